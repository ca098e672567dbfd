"""Count the packed and the scalar arithmetic instructions in every kernel's x86 machine code."""

import gc
import re
import tempfile

import numba
from numba.core.dispatcher import Dispatcher

from benchmarks.report import heading, row

PACKED = re.compile(
    r"^\tv(?:p(?:add|sub|mul|madd|and|xor|min|max|cmp|sad)\w*|(?:add|sub|mul|div|fn?m|min|max)\w*p[sd])\t", re.M
)
SCALAR = re.compile(r"^\t(?:v(?:add|sub|mul|div|fn?m|min|max)\w*s[sd]|popcnt\w*)\t", re.M)


def run_everything() -> None:
    from rtsnn.fhn import denoiser  # only now, since a kernel settles on its cache when it is imported
    from rtsnn.listener import warmup
    from rtsnn.monitor import monitor

    denoiser.warm_up()
    warmup.warm_up()
    monitor.warm_up()


def main() -> None:
    with tempfile.TemporaryDirectory() as numba.config.CACHE_DIR:  # a cached kernel keeps no listing
        run_everything()
    heading("Kernel", "Packed", "Scalar")
    kernels = [each for each in gc.get_objects() if isinstance(each, Dispatcher) and each.targetoptions.get("nogil")]
    for name, kernel in sorted((f"{each.__module__}.{each.__name__}", each) for each in kernels if each.signatures):
        listing = kernel.inspect_asm(kernel.signatures[0]).partition(".Lfunc_end0")[0]
        row(f"`{name.removeprefix('rtsnn.')}`", len(PACKED.findall(listing)), len(SCALAR.findall(listing)))


if __name__ == "__main__":
    main()
