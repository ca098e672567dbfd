"""`rtsnn denoise` on pipes."""

import io
import signal
import struct
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest
import soundfile

import rtsnn

NOISY = (3000 * np.sin(np.arange(4000) / 30)[:, None] + np.random.default_rng(0).normal(0, 300, (4000, 2))).astype(
    "<i2"
)
COMMAND = [sys.executable, "-m", "rtsnn", "denoise", "-"]


def live(samples, rate, preset="sensor"):
    """A pipe has no lookahead."""
    return rtsnn.denoise(samples, rate, preset, **({} if preset == "audio" else {"lookahead_s": 0}))


def through(words, data):
    return subprocess.run([*COMMAND, *words.split()], input=data, capture_output=True)


@contextmanager
def running(words):
    with subprocess.Popen([*COMMAND, *words.split()], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def send(process, data):
    process.stdin.write(data)
    process.stdin.flush()


def recorder_header(rate, channels):
    """What a recorder writes when it cannot know the length."""
    form = struct.pack("<IHHIIHH", 16, 1, channels, rate, rate * channels * 2, channels * 2, 16)
    return b"RIFF" + struct.pack("<I", 2**31 + 36) + b"WAVEfmt " + form + b"data" + struct.pack("<I", 2**31)


def assert_cleaned(samples, rate, preset):
    expected = live(NOISY.astype(np.float32) / 32768, rate, preset) * 32768
    np.testing.assert_allclose(np.reshape(samples, (-1, 2)), expected, atol=0.51)


def test_raw_samples_are_answered_as_they_arrive_even_when_a_read_ends_in_mid_sample():
    data, answered = NOISY.tobytes(), b""
    with running("- --format S16_LE --rate 1000 --channels 2") as process:
        for start, stop in [(0, 7), (7, 9), (9, 1001), (1001, len(data))]:
            send(process, data[start:stop])
            answered += process.stdout.read(stop // 4 * 4 - len(answered))
    assert_cleaned(np.frombuffer(answered, "<i2"), 1000, "sensor")


@pytest.mark.parametrize(("name", "dtype"), [("f32le", "<f4"), ("float64", "<f8"), ("s32be", ">i4")])
def test_other_raw_formats_give_the_same_result_in_their_own_type(name, dtype):
    result = through(f"- --format {name} --rate 1000 --channels 2", (NOISY * 1000.0).astype(dtype).tobytes() + b"\0")
    np.testing.assert_allclose(np.frombuffer(result.stdout, dtype) / 1000, live(NOISY, 1000).ravel(), atol=2)
    assert b"dropped 1 byte" in result.stderr


def test_a_recorders_wav_stream_needs_no_flags_and_comes_out_as_wav():
    samples, rate = soundfile.read(
        io.BytesIO(through("-", recorder_header(16_000, 2) + NOISY.tobytes()).stdout), dtype="int16"
    )
    assert rate == 16_000
    assert_cleaned(samples, 16_000, "audio")


def test_what_follows_the_samples_of_a_wav_file_is_not_taken_for_sound():
    wav = io.BytesIO()
    soundfile.write(wav, NOISY, 1000, format="WAV")
    output = through("-", wav.getvalue() + b"LIST\4\0\0\0INFO").stdout
    assert len(output) == len(wav.getvalue())
    assert_cleaned(soundfile.read(io.BytesIO(output), dtype="int16")[0], 1000, "sensor")


def test_samples_past_the_length_in_a_header_are_sound_and_a_second_file_is_refused(tmp_path):
    wav = recorder_header(1000, 2)[:-4] + struct.pack("<I", 400) + NOISY.tobytes()
    assert through(str(tmp_path / "long.wav"), wav).returncode == 0
    assert_cleaned(soundfile.read(tmp_path / "long.wav", dtype="int16")[0], 1000, "sensor")
    result = through(str(tmp_path / "two.wav"), 2 * wav[:444])
    assert (result.returncode, soundfile.info(tmp_path / "two.wav").frames) == (1, 100)
    assert b"second sound file" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_ctrl_c_or_a_closed_terminal_ends_a_live_recording_and_keeps_it(number, tmp_path):
    with running(str(tmp_path / "take.wav")) as process:
        send(process, recorder_header(1000, 2) + NOISY.tobytes() + bytes(2**20))  # returns once the start was read
        process.send_signal(number)
        assert process.wait() == 0
    assert_cleaned(soundfile.read(tmp_path / "take.wav", len(NOISY), dtype="int16")[0], 1000, "sensor")


def converse(words, greeting, lines):
    with running(words) as process:
        send(process, greeting)
        time.sleep(1 if greeting else 0)  # so that it is judged before any sample comes
        answers = []
        for line in lines:
            send(process, line.encode())
            assert answers or process.stdout.read(len(greeting)) == greeting
            answers.append(process.stdout.readline().decode())
    return answers


def test_each_line_of_a_logger_is_answered_before_the_next_is_sent():
    answers = converse(
        "- --rate 100", b"Booting v2\r\nFound 3 sensors\r\n", [f"{value}\r\n" for value in NOISY[:50, 0]]
    )
    assert all(answer.endswith("\r\n") for answer in answers)
    np.testing.assert_allclose(list(map(float, answers)), live(NOISY[:50, 0].astype(float), 100), rtol=1e-6)


def test_a_loggers_unnamed_clock_and_flag_are_left_alone():
    rows = np.column_stack([np.arange(50) * 10 + np.arange(50) % 3, NOISY[:50, 0], np.arange(50) // 10 % 2])
    answers = np.loadtxt(converse("- --rate 100", b"", [f"{ms} {value} {on}\n" for ms, value, on in rows]))
    np.testing.assert_array_equal(answers[:, [0, 2]], rows[:, [0, 2]])
    np.testing.assert_allclose(answers[:, 1], live(rows[:, 1].astype(float), 100), rtol=1e-6)


def test_a_logger_joined_in_mid_line_gives_its_rate_by_its_times():
    text = "17\n" + "".join(f"{n / 100},{x},{y}\n" for n, (x, y) in enumerate(NOISY[:200].tolist()))
    result = through("-", text.encode())
    assert b"100 Hz" in result.stderr
    cleaned = np.loadtxt(io.BytesIO(result.stdout), delimiter=",", skiprows=1)
    np.testing.assert_allclose(cleaned[:, 1:], live(NOISY[:200].astype(float), 100), rtol=1e-6)


@pytest.mark.parametrize(
    ("words", "data", "message"),
    [
        ("-", b"", "is empty"),
        ("-", b"1.5\n2.5\n1.5\n", "--rate"),
        ("- --rate 8000", NOISY.tobytes(), "--format"),
        ("- --format s16le", NOISY.tobytes(), "--rate"),
        ("- --format S24_LE --rate 8000", NOISY.tobytes(), "unknown --format"),
        ("-", recorder_header(8000, 1)[:30], "cut short"),
        ("-", recorder_header(8000, 2).replace(b"\x10\0data", b"\x08\0data"), "padded"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_pipe_that_cannot_be_read_gets_one_line(words, data, message):
    result = through(words, data)
    (line,) = result.stderr.decode().splitlines()
    assert (result.returncode, result.stdout) == (1, b"")
    assert message in line
