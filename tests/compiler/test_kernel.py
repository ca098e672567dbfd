import os
import subprocess
import sys

KERNEL = """
import logging
import numpy as np
from rtsnn.fhn.blend import BLEND, TALLY, blend

logging.basicConfig(level=logging.INFO)
cleaned = np.zeros((1, 1))
blend(np.full((1, 1), 7.0), cleaned, np.zeros(1, BLEND), np.zeros((0, 1)), np.zeros(1, TALLY), 0, 1.0, 0.0, 9.0, False)
print(cleaned.item())
"""


def says_it_compiles(cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    done = subprocess.run([sys.executable, "-c", KERNEL], env=environment, capture_output=True, text=True)
    assert done.stdout == "7.0\n", done.stderr
    return "compiling" in done.stderr


def test_kernels_compile_once_and_again_only_after_damage(tmp_path):
    assert says_it_compiles(tmp_path)
    assert not says_it_compiles(tmp_path)
    for pattern in "*.nbc", "*.nbi":
        for path in tmp_path.rglob(pattern):
            os.truncate(path, 100)
        assert says_it_compiles(tmp_path)
    assert not says_it_compiles(tmp_path)


def test_a_full_disk_costs_only_another_compile(tmp_path):
    for size in 0, 4096:  # no room for the index; room for it, but not for the kernel
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / str(size))}
        command = ["prlimit", f"--fsize={size}", sys.executable, "-c", KERNEL]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.stdout == "7.0\n", done.stderr
        assert done.stderr.count("cannot keep the compiled kernels") == 1
        assert says_it_compiles(tmp_path / str(size))
