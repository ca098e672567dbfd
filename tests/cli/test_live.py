"""`rtsnn live` against a real sound server."""

import json
import os
import pty
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import soundfile
from scipy.signal import correlate

from tests.daemons import Daemon, paused
from tests.sound_server import RATE, SoundServer, needs_sound_server
from tests.streams import load_recording

pytestmark = needs_sound_server

LIVE = [sys.executable, "-m", "rtsnn", "live"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
HISS = (np.random.default_rng(0).normal(0, 0.1, 60 * RATE) * 2**15).round() / 2**15


@pytest.fixture
def server():
    with SoundServer() as server:
        yield server


@pytest.fixture(scope="module")
def daemon():
    with Daemon() as daemon:
        yield daemon


class Live:
    """A running command, with hiss at its microphone."""

    def __init__(self, server, *flags):
        self.process = server.start([*LIVE, "--json", "--rate", str(RATE), *flags], **PIPES)
        self.after(0)
        server.speak(HISS)

    def after(self, seconds):
        """The first reading once this much more sound has been heard."""
        readings = map(json.loads, self.process.stdout)
        reading = next(readings)
        until = reading["seconds"] + seconds
        while reading["seconds"] < until:
            reading = next(readings)
        return reading

    def stop(self, number=signal.SIGINT):
        self.process.send_signal(number)
        output, errors = self.process.communicate(timeout=20)
        assert self.process.returncode == 0, errors
        return json.loads(output.splitlines()[-1])


def true_delay_ms(microphone, speaker):
    """From the last second on the wire."""
    return correlate(speaker[-RATE:], microphone[-RATE:][: RATE // 4], "valid").argmax() * 1000 / RATE


def assert_unbroken_hiss(path, seconds):
    recording, rate = soundfile.read(path)
    heard = np.trim_zeros(recording)
    start = correlate(HISS[: 2 * RATE], heard[: RATE // 4], "valid").argmax()
    assert rate == RATE
    assert len(heard) > seconds * RATE
    np.testing.assert_array_equal(heard, HISS[start:][: len(heard)])


def test_devices_are_listed(server):
    table = subprocess.check_output([*LIVE, "--list-devices"], env=server.env, text=True)
    lines = subprocess.check_output([*LIVE, "--list-devices", "--json"], env=server.env).splitlines()
    assert "pulse" in table
    assert any(device["name"] == "pulse" and device["inputs"] for device in map(json.loads, lines))


def test_the_speaker_is_quieter_than_a_hissing_microphone(server):
    wire, live = server.tap(), Live(server)
    reading = live.after(2)
    microphone, speaker = wire()[:, -RATE // 2 :]
    assert 0 < speaker.std() < microphone.std() / 4
    assert reading["input_db"] == pytest.approx(20 * np.log10(abs(microphone).max()), abs=4)
    assert reading["output_db"] < reading["input_db"] - 6


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_recording_holds_every_sample(server, tmp_path, number):
    live = Live(server, "--out", tmp_path / "take.wav", "--strength", "0", "--input-device", "pulse")
    live.after(1)
    last = live.stop(number)
    assert soundfile.info(tmp_path / "take.wav").duration == pytest.approx(last["seconds"], abs=0.006)
    assert_unbroken_hiss(tmp_path / "take.wav", 0.5)


@pytest.mark.parametrize("name", ["take.csv", "take.npy"])
def test_seconds_ends_a_recording_in_any_format_and_a_second_take_needs_overwrite(server, tmp_path, name):
    command = [*LIVE, "--rate", str(RATE), "--seconds", "0.5", "--out", tmp_path / name]
    assert server.start(command).wait(120) == 0
    assert server.start(command).wait(120) == 1
    assert 0.5 <= len(load_recording(tmp_path / name).samples) / RATE < 1.5


def test_kill_9_leaves_the_recording(server, tmp_path):
    live = Live(server, "--out", tmp_path / "take.wav", "--strength", "0")
    heard = live.after(1.5)["seconds"]
    live.process.kill()
    live.process.wait()
    assert soundfile.info(tmp_path / "take.wav").duration > heard - 0.1
    assert_unbroken_hiss(tmp_path / "take.wav", 0.5)


def test_delay_returns_to_normal_after_the_daemon_pauses(server, daemon, tmp_path):
    wire = server.tap()
    live = Live(server, "--connect", daemon.endpoint, "--strength", "0", "--play", "--out", tmp_path / "take.wav")
    before = live.after(1.5)
    with paused(daemon):
        live.after(1.75)
    after = live.after(3)
    assert 1.5 * RATE < after["dropped_frames"] - before["dropped_frames"] < 3 * RATE
    assert after["gaps"] > before["gaps"]
    for _ in range(10):  # on a busy machine a hold-up can spoil any one measurement
        shown, true = live.after(0.5)["delay_ms"], true_delay_ms(*wire())
        if shown < before["delay_ms"] + 40 and abs(shown - true) < 25:
            break
    else:
        pytest.fail(f"the delay was {before['delay_ms']} ms; now it is {true} ms, shown as {shown} ms")
    last = live.stop()
    assert soundfile.info(tmp_path / "take.wav").duration == pytest.approx(last["seconds"], abs=0.006)
    assert_unbroken_hiss(tmp_path / "take.wav", 5)


def test_delay_returns_to_normal_after_the_command_is_suspended(server):
    live = Live(server)
    before = live.after(0.5)
    live.process.send_signal(signal.SIGSTOP)
    time.sleep(1)
    live.process.send_signal(signal.SIGCONT)
    readings = [live.after(seconds) for seconds in (3, 0, 0, 0)]
    assert min(reading["delay_ms"] for reading in readings) < before["delay_ms"] + 100
    assert readings[-1]["dropped_frames"] > 0.8 * RATE


def test_a_recording_alone_loses_nothing_while_the_daemon_pauses(server, daemon, tmp_path):
    live = Live(server, "--connect", daemon.endpoint, "--strength", "0", "--out", tmp_path / "take.flac")
    with paused(daemon):
        time.sleep(2)
    live.after(2.5)
    assert live.stop()["dropped_frames"] == 0
    assert_unbroken_hiss(tmp_path / "take.flac", 2)


def test_a_dead_daemon_is_reported_and_the_recording_kept(server, tmp_path):
    with Daemon() as daemon:
        flags = "--connect", daemon.endpoint, "--timeout-s", "1", "--strength", "0", "--out", tmp_path / "take.wav"
        live = Live(server, *flags)
        live.after(1)
    assert live.process.wait(20) == 1
    assert daemon.endpoint in live.process.stderr.read()
    assert_unbroken_hiss(tmp_path / "take.wav", 0.5)


def test_a_dead_sound_server_is_reported_and_the_recording_kept(server, tmp_path):
    live = Live(server, "--out", tmp_path / "take.wav", "--play", "--strength", "0")
    live.after(1)
    server.process.kill()
    assert live.process.wait(20) == 1
    assert "the audio device stopped" in live.process.stderr.read()
    assert_unbroken_hiss(tmp_path / "take.wav", 0.5)


def test_a_terminal_shows_meters_delay_and_drops(server):
    screen, terminal = pty.openpty()
    assert server.start([*LIVE, "--seconds", "0.5", "--channels", "2"], stderr=terminal).wait(120) == 0
    shown = os.read(screen, 4096).decode()
    os.close(screen)
    os.close(terminal)
    assert shown.count("\rin .......... -99 dB out .......... -99 dB delay ") >= 2
    assert " ms, dropped " in shown


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--input-device", "tin can"], "--list-devices"),
        (["--output-device", "999"], "--output-device"),
        (["--channels", "500"], "--channels"),
        (["--rate", "100"], "sample_rate"),
        (["--seconds", "0"], "--seconds"),
        (["--out", "take.doc"], ".wav"),
    ],
)
def test_bad_flags_get_one_line(server, tmp_path, flags, words):
    result = subprocess.run([*LIVE, *flags], env=server.env, cwd=tmp_path, **PIPES)
    assert (result.returncode, result.stderr.count("\n"), list(tmp_path.iterdir())) == (1, 1, [])
    assert words in result.stderr


def test_without_a_device_it_says_what_to_start(server):
    server.process.kill()
    server.process.wait()
    result = subprocess.run([*LIVE, "--list-devices"], env=server.env, **PIPES)
    if "hw:" in result.stdout:
        pytest.skip("this machine has a sound card")
    assert result.returncode == 1
    assert "no audio devices" in result.stderr


def test_a_portaudio_that_cannot_start_gets_one_line(tmp_path):
    (tmp_path / "alsa.conf").write_text("pcm.!default { type")
    result = subprocess.run(LIVE, env=os.environ | {"ALSA_CONFIG_PATH": str(tmp_path / "alsa.conf")}, **PIPES)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "PortAudio could not start" in result.stderr


def test_without_portaudio_it_says_what_to_install():
    hidden = "import ctypes.util; ctypes.util.find_library = lambda _: None; import runpy"
    result = subprocess.run(
        [sys.executable, "-c", hidden + "; runpy.run_module('rtsnn', {}, '__main__')", "live"], **PIPES
    )
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "libportaudio2" in result.stderr
