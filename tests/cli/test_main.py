"""What every command shares: parsing, and importing no more than it needs."""

import re
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from rtsnn.cli.main import main

HEAVY = {"numba", "pyarrow", "PIL", "matplotlib", "pandas", "zmq", "tqdm", "rich", "sounddevice", "soxr"}


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("--version", 0, r"^rtsnn \d+\.\d+"),
        ("", 0, "install-units"),
        ("clean a b", 2, "invalid choice"),
        ("denoise a b --sample-rate 100", 2, "see 'rtsnn denoise --help'"),
        ("denoise --connect a.csv b.csv", 2, "put --connect last"),
        ("classify words.rtsnn a.wav", 2, "put --model before it"),
    ],
)
def test_a_command_line_that_runs_nothing_says_what_to_type(words, status, said, capsys):
    with pytest.raises(SystemExit) as ended:
        main(words.split())
    assert ended.value.code == status
    assert re.search(said, "".join(capsys.readouterr()))


@pytest.mark.parametrize(
    ("words", "needed"),
    [
        ("--help", set()),
        ("denoise a.wav b.wav", {"numba"}),
        ("train a.npz --out m", {"numba"}),
        ("train a.csv --out m", {"numba", "pyarrow"}),
    ],
)
def test_a_command_imports_only_the_heavy_libraries_that_it_needs(words, needed, tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(100), 1000)
    np.savez(tmp_path / "a.npz", x=[[0.5], [1.5]], y=[0, 1])
    (tmp_path / "a.csv").write_text("x,label\n0.5,a\n1.5,b\n")
    command = [sys.executable, "-X", "importtime", "-m", "rtsnn", *words.split()]
    printed = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stderr
    assert HEAVY & set(re.findall(r"\| +(\w+)", printed)) == needed
