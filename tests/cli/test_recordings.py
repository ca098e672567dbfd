"""What comes from a pipe or a port is kept, whatever goes wrong."""

import json
import os
import pty
import resource
import select
import signal
import subprocess
import sys
import termios
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
import soundfile

import rtsnn
from rtsnn import InputError
from tests.daemons import Daemon, wait_until
from tests.streams import load_recording

VALUES = np.round(np.sin(np.arange(21_000) / 30) + np.random.default_rng(0).normal(0, 0.2, 21_000), 4)
ROWS = [f"{n / 100},{value}\n".encode() for n, value in enumerate(VALUES)]
HEADER = b"time (s),x\n"
FIRST, REST = HEADER + b"".join(ROWS[:20_000]), b"".join(ROWS[20_000:])
COMMAND = [sys.executable, "-m", "rtsnn", "denoise"]
PIPES = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@contextmanager
def running(words, **options):
    with subprocess.Popen([*COMMAND, *words.split()], **PIPES | options, bufsize=0) as process:
        try:
            yield process
        finally:
            process.kill()


def record(words, data, **options):
    result = subprocess.run([*COMMAND, *words.split()], input=data, capture_output=True, **options)
    return result.returncode, result.stderr.decode()


def lines():
    return Path("rec.csv").read_bytes().splitlines(keepends=True) if Path("rec.csv").exists() else []


def assert_cleaned(rows):
    times, values = np.loadtxt(rows, delimiter=",").T
    np.testing.assert_array_equal(times, np.arange(len(rows)) / 100)
    np.testing.assert_allclose(values, rtsnn.Denoiser(100).process(VALUES[: len(rows)]), rtol=1e-6)


@pytest.mark.parametrize(
    ("trouble", "kept", "counted"),
    [
        pytest.param(b'199.995,"0.5\n', b"# garbled: 199.995,\\x220.5\n", "1 garbled line", id="stray quote"),
        pytest.param(b"\0\xff\x03,7\n", b"# garbled: \\x00\\xff\\x03,7\n", "1 garbled line", id="noise"),
        pytest.param(b"ERROR: sensor lost\n" * 20_000, None, "20,000 lines not taken", id="error messages"),
        pytest.param(b"199.995,0.5,3\n" * 20_000, None, "20,000 lines not taken", id="extra column"),
    ],
)
def test_bad_lines_are_counted_and_the_stream_goes_on(trouble, kept, counted):
    status, said = record("- rec.csv", FIRST + trouble + REST)
    assert (status, counted in said) == (0, True), said
    assert b"".join(lines()[20_001:-1000]) == (kept or trouble)
    assert_cleaned(lines()[1:20_001] + lines()[-1000:])


def test_rows_after_a_stray_quote_are_not_held_back():
    with running("- rec.csv") as process:
        process.stdin.write(HEADER + b"".join(ROWS[:50]) + b'0.495,"\n' + b"".join(ROWS[50:60]))
        wait_until(lambda: len(lines()) == 62, 60)


def test_quoted_cells_with_line_breaks_are_no_garble():
    text = b"time (s),x,note\n" + b"".join(row[:-1] + b',"5"" pipe,\nleft"\n' for row in ROWS)
    assert record("- rec.csv --strength 0", text)[0] == 0
    assert Path("rec.csv").read_bytes() == text


@pytest.mark.parametrize("seed", range(3))
def test_raw_samples_are_never_taken_for_a_table(seed):
    status, said = record("- rec.csv --rate 100", np.random.default_rng(seed).bytes(10 ** (4 + seed)))
    assert (status, "--format" in said, lines()) == (1, True, [])


@pytest.mark.parametrize("name", ["rec.csv", "rec.npy"])
def test_kill_9_leaves_every_row_that_had_come(name):
    def saved():
        return len(np.load(name)) if name == "rec.npy" and Path(name).exists() else len(lines()) - 1

    with running(f"- {name}") as process:
        process.stdin.write(FIRST)
        wait_until(lambda: Path(name).exists() and Path(name).stat().st_size > 200 and saved() == 20_000, 60)
        process.send_signal(signal.SIGKILL)
        process.wait()
    assert (saved(), [path.name for path in Path().iterdir()]) == (20_000, [name])


@pytest.mark.parametrize("suffix", ["wav", "rf64", "w64", "aiff", "au", "caf", "flac", "ogg", "opus", "mp3"])
def test_kill_9_leaves_sound_up_to_the_last_second(suffix):
    def seconds():
        with suppress(InputError):
            return len(load_recording(f"rec.{suffix}").samples) / 16_000
        return 0

    with running(f"- rec.{suffix} --format s16le --rate 16000 --strength 0") as process:
        process.stdin.write(np.random.default_rng(0).normal(0, 1000, 165_000).astype("<i2").tobytes())
        wait_until(lambda: seconds() > 9.32, 60)
        process.send_signal(signal.SIGKILL)
        process.wait()
    assert seconds() > 9.32
    assert suffix == "mp3" or len(soundfile.read(f"rec.{suffix}")[0]) > 165_000 - 16_000  # it guesses an MP3's length


def test_a_failed_write_keeps_what_was_written():
    record("- warm.csv", FIRST)  # the kernels' cache is written without the limit
    status, said = record(
        "- rec.csv", FIRST, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000,) * 2)
    )
    assert (status, "is in rec.csv" in said, Path("rec.csv").stat().st_size) == (1, True, 200_000)
    assert_cleaned(lines()[1:-1])


def test_a_lost_daemon_leaves_the_cleaned_rows_and_then_those_that_it_never_answered():
    with Daemon() as daemon, running(f"- rec.csv --connect {daemon.endpoint} --timeout-s 2") as process:
        process.stdin.write(FIRST)
        wait_until(lambda: len(lines()) == 20_001, 60)
        daemon.process.kill()
        daemon.process.wait()
        process.stdin.write(b"".join(ROWS[20_000:20_005]))
        time.sleep(0.5)  # so that the rest wait in the pipe
        process.stdin.write(b"".join(ROWS[20_005:20_010]))
        assert process.wait(60) == 1
        assert (
            b"the last 10 frames went out as they came in; what came until then is in rec.csv" in process.stderr.read()
        )
    assert_cleaned(lines()[1:20_001])
    assert lines()[20_001:] == ROWS[20_000:20_010]


def test_a_fault_in_the_input_still_lets_out_what_the_lookahead_held():
    status, said = record("- rec.npy --lookahead-s 0.5", FIRST + b"9" * 2**25)
    assert (status, "is in rec.npy" in said) == (1, True)
    np.testing.assert_array_equal(np.load("rec.npy")[:, 0], rtsnn.denoise(VALUES[:20_000], 100, lookahead_s=0.5))


def test_json_lines_are_known_after_noise_and_half_a_line():
    objects = [b'{"t": %.2f, "x": %.4f, "note": "a,"}\n' % (n / 100, VALUES[n]) for n in range(200)]
    assert record("- rec.jsonl", b'\0\xff\n: 0.5, "note": "a"}\n' + b"".join(objects))[0] == 0
    cleaned = [json.loads(line)["x"] for line in Path("rec.jsonl").read_bytes().splitlines()[1:]]
    np.testing.assert_allclose(cleaned, rtsnn.Denoiser(100).process(VALUES[:200]), rtol=1e-6)


def test_a_named_stream_is_an_input_like_any_other():
    with (
        Daemon() as daemon,
        rtsnn.RemoteDenoiser(daemon.endpoint, 100, name="pump", strength=0) as sender,
        running("rtsnn://pump rec.csv --strength 0", env=os.environ | {"RTSNN_DENOISER": daemon.endpoint}) as process,
    ):
        values = iter(VALUES)
        wait_until(lambda: len(sender.process([next(values)])) and len(lines()) > 20, 60)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    times, recorded = np.loadtxt(lines()[1:], delimiter=",").T
    np.testing.assert_array_equal(recorded, VALUES[np.rint(100 * times).astype(int)])


def test_a_pipe_that_fails_before_its_first_sample_replaces_nothing():
    Path("rec.csv").write_text("precious")
    assert record("- rec.csv --overwrite --connect ipc://absent --timeout-s 0.2", FIRST)[0] == 1
    assert (lines(), len(list(Path().iterdir()))) == ([b"precious"], 1)


@pytest.mark.parametrize(
    "noise",
    [
        b"",
        b"\0",
        b"\xf8\xff\n",
        b"\xff\xfe\0\x80\n",
        b"\x03\x04\x13\xfe\r\n7\0\x1c",
        np.random.default_rng(0).bytes(3000) + b"\0\n",
    ],
    ids=len,
)
def test_a_serial_port_gets_no_echo_and_noise_as_it_opens_is_passed_over(noise):
    instrument, port = pty.openpty()
    # As under systemd, where a port that is opened carelessly becomes the controlling terminal.
    with running(f"{os.ttyname(port)} rec.csv", start_new_session=True) as process:
        wait_until(lambda: not termios.tcgetattr(port)[3] & termios.ECHO, 60)
        os.write(instrument, noise)
        for row in [HEADER, *ROWS[:100]]:
            os.write(instrument, row.replace(b"\n", b"\r\n"))
        wait_until(lambda: lines() and lines()[-1].startswith(b"0.99,"), 60)
        assert not select.select([instrument], [], [], 0)[0]
        os.close(instrument)  # the cable is pulled
        assert process.wait(60) == 0
        assert (b"garbled line" in process.stderr.read()) == bool(noise)
    os.close(port)
    assert lines()[-101] == b"time (s),x\r\n"
    assert_cleaned(lines()[-100:])
