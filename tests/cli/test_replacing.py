"""No command replaces a file unasked, makes its contents more readable, or prints its name as terminal codes."""

import os
import pty
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from rtsnn.atomic import replacing
from rtsnn.cli.main import main

COMMAND = [sys.executable, "-m", "rtsnn"]
LOG = "time (s),x\n" + "".join(f"{n / 100},{n * 7 % 11}.5\n" for n in range(100))
FLOWERS = "length,width,species\n" + "".join(f"{n % 2 * 3}.{n},0.{n * 7},{'ab'[n % 2]}\n" for n in range(20))
WRITERS = [
    ("denoise log.csv out.csv", "out.csv"),
    ("denoise log.csv out.wav", "out.wav"),
    ("denoise log.csv /dev/null --plot out.png", "out.png"),
    ("evaluate model.rtsnn flowers.csv --plot out.png", "out.png"),
    ("classify new.csv --model model.rtsnn --plot out.png", "out.png"),
]


@pytest.fixture(autouse=True)
def inputs(rtsnn):
    usual = os.umask(0o022)
    Path("log.csv").write_text(LOG)
    Path("flowers.csv").write_text(FLOWERS)
    Path("new.csv").write_text("length,width\n3.1,0.7\n")
    rtsnn("train flowers.csv --out model.rtsnn")
    yield
    os.umask(usual)


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.mark.parametrize(("line", "output"), [*WRITERS, ("train flowers.csv --out old.rtsnn", "old.rtsnn")])
def test_only_overwrite_replaces_a_file(line, output, rtsnn):
    Path(output).write_text("precious")
    assert "--overwrite" in rtsnn(line, fails=True)
    assert Path(output).read_text() == "precious"
    rtsnn(f"{line} --overwrite")
    assert Path(output).read_bytes() != b"precious"


@pytest.mark.parametrize("words", ["log.csv second.csv", "- second.csv"])
def test_a_script_loses_neither_the_second_of_two_files_nor_its_last_recording(words):
    Path("second.csv").write_text("precious")
    result = subprocess.run([*COMMAND, "denoise", *words.split()], input=LOG, text=True, capture_output=True)
    assert (result.returncode, Path("second.csv").read_text()) == (1, "precious")


def test_a_yes_at_the_terminal_replaces_it():
    Path("second.csv").write_text("precious")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\n")
    subprocess.run([*COMMAND, "denoise", "log.csv", "second.csv"], stdin=terminal, stderr=terminal, check=True)
    os.close(keyboard)
    os.close(terminal)
    assert Path("second.csv").read_text().startswith("time (s),x\n")


@pytest.mark.parametrize(("line", "output"), WRITERS)
@pytest.mark.parametrize("given", [0o600, 0o644])
def test_an_output_is_no_more_readable_than_its_input(line, output, given, rtsnn):
    for name in "log.csv", "flowers.csv", "new.csv":
        Path(name).chmod(given)
    rtsnn(line)
    assert mode(output) == given


def test_a_private_file_on_standard_input_narrows_the_file_that_it_replaces():
    Path("log.csv").chmod(0o640)
    Path("out.csv").touch(0o644)
    with Path("log.csv").open() as log:
        subprocess.run([*COMMAND, "denoise", "-", "out.csv", "--overwrite"], stdin=log, check=True)
    assert mode("out.csv") == 0o640


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to give files away")
def test_a_replaced_file_keeps_its_owner_and_another_group_gains_no_access():
    Path("log.csv").chmod(0o640)
    Path("out.csv").touch(0o644)
    os.chown("out.csv", 1234, 4321)
    with replacing("out.csv", ["log.csv"]) as scratch:
        assert mode(scratch) == 0o600
    assert (Path("out.csv").stat().st_uid, Path("out.csv").stat().st_gid, mode("out.csv")) == (1234, 4321, 0o600)


@pytest.mark.parametrize(
    "line", ["denoise {} out.csv", "denoise log.csv {}", "denoise x{} out.csv", "denoise x{} log.csv clean/"]
)
def test_a_files_name_is_printed_as_text(line, capsys):
    name = "\x1b]0;owned\x07\r.csv"
    Path(name).write_text(LOG)
    capsys.readouterr()
    main([word.format(name) for word in line.split()])
    said = capsys.readouterr().err
    assert r"\x1b]0;owned\x07\r.csv" in said
    assert said.replace("\n", "").isprintable()
