"""`rtsnn live` and a real sound server's own devices, on PulseAudio and on PipeWire."""

import json
import signal
import subprocess
import sys

import numpy as np
import psutil
import pytest
import soundfile
from scipy.signal import correlate

from tests.daemons import Daemon, wait_until
from tests.sound_server import RATE, PipeWire, SoundServer, needs_pipewire, needs_sound_server

pytestmark = needs_sound_server

LIVE = [sys.executable, "-m", "rtsnn", "live"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
HISS = np.random.default_rng(0).normal(0, 0.1, 60 * RATE)


@pytest.fixture(params=[SoundServer, pytest.param(PipeWire, marks=needs_pipewire)])
def server(request):
    with request.param() as server:
        yield server


def offer(server, *flags):
    process = server.start([*LIVE, "--virtual-microphone", *flags], **PIPES)
    assert (line := process.stderr.readline()).startswith("cleaning "), line
    return process


def listed(server, kind):
    return {each["name"]: each for each in json.loads(server.pactl("--format=json", "list", kind))}


def is_gone(server):
    listings = "".join(server.pactl("list", "short", kind) for kind in ("sources", "sinks", "modules"))
    return "rtsnn" not in listings.replace(str(server.folder), "")


def heard(server, source):
    """The fourth second of hiss that a call gets from `source`."""
    recording = server.record(source)
    server.speak(HISS)
    wait_until(lambda: np.count_nonzero(recording()) > 4 * RATE)
    return recording()[0, -RATE:]


def likeness(sound):
    """How closely the best tenth of a second matches some part of the hiss, since a busy machine breaks it up."""
    parts = [part for part in sound.reshape(10, -1) if part.any()]
    return max(correlate(HISS, part).max() / np.linalg.norm(part) / (0.1 * np.sqrt(len(part))) for part in parts)


def test_a_call_finds_it_by_name_and_hears_the_microphone(server):
    offer(server, "Clean voice (2)", "--strength", "0")
    (source,) = [each for each in listed(server, "sources").values() if each["description"] == "Clean voice (2)"]
    assert not source["monitor_source"]  # calls hide monitors
    assert likeness(sound := heard(server, source["name"])) > 0.7
    assert sound.std() == pytest.approx(0.1, rel=0.3)


def test_it_is_cleaned_and_nothing_reaches_the_speaker(server):
    speaker = server.record("speaker.monitor" if isinstance(server, PipeWire) else "wire.monitor", 2)
    offer(server)
    assert 0 < heard(server, "rtsnn").std() < HISS.std() / 4
    assert speaker().size
    assert not speaker()[1].any()


def test_made_the_default_it_does_not_hear_itself(server):
    del server.env["PULSE_SOURCE"]
    server.pactl("set-default-source", "microphone")
    wait_until(lambda: server.pactl("get-default-source") == "microphone\n")
    offer(server, "--strength", "0")
    server.pactl("set-default-source", "rtsnn")
    wait_until(lambda: server.pactl("get-default-source") == "rtsnn\n")
    assert likeness(heard(server, "rtsnn")) > 0.7


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_it_is_gone_when_the_command_ends(server, number):
    process = offer(server)
    assert not is_gone(server)
    process.send_signal(number)
    assert process.wait(20) == 0
    assert is_gone(server)


def test_it_is_gone_after_an_error(server):
    with Daemon() as daemon:
        process = offer(server, "--connect", daemon.endpoint, "--timeout-s", "1")
    assert process.wait(20) == 1
    assert is_gone(server)


def test_it_is_gone_after_kill_9(server):
    offer(server).kill()
    wait_until(lambda: is_gone(server))


def test_the_next_start_replaces_one_whose_watchdog_was_killed_too(server):
    process = offer(server)
    for each in [*psutil.Process(process.pid).children(), process]:
        each.kill()
    process.wait()
    assert not is_gone(server)
    process = offer(server)
    assert server.pactl("list", "short", "sinks").count("rtsnn") == 1
    process.terminate()
    process.wait(20)
    assert is_gone(server)


def test_a_name_in_use_is_refused_and_others_leave_it_alone(server):
    offer(server)
    twin = subprocess.run([*LIVE, "--virtual-microphone"], env=server.env, **PIPES)
    assert (twin.returncode, twin.stderr.count("\n")) == (1, 1)
    assert "already a microphone called 'rtsnn'" in twin.stderr
    assert offer(server, "Büro", "--seconds", "0.2").wait(20) == 0
    assert "\trtsnn\t" in server.pactl("list", "short", "sources")


def test_it_stops_if_its_feed_is_removed_and_does_not_play_on_elsewhere(server):
    process = offer(server)
    modules = server.pactl("list", "short", "modules").splitlines()
    server.pactl("unload-module", next(line.split()[0] for line in modules if "sink_name=rtsnn" in line))
    assert process.wait(20) == 1
    assert is_gone(server)


def test_sources_and_sinks_are_listed_and_opened_at_their_own_rate(server, tmp_path):
    server.pactl("load-module", "module-null-sink", "sink_name=desk rate=32000 sink_properties=device.description=Desk")
    lines = subprocess.check_output([*LIVE, "--list-devices", "--json"], env=server.env).splitlines()
    devices = {device["server_name"]: device for device in map(json.loads, lines)}
    assert devices.keys() == {None, *listed(server, "sources"), *listed(server, "sinks")}
    assert [devices["desk"][key] for key in ("name", "inputs", "outputs", "sample_rate")] == ["Desk", 0, 2, 32_000]
    own_rate = listed(server, "sources")["microphone"]["sample_specification"].split()[-1]
    for wanted, rate in [("desk", "32000Hz"), (str(devices["desk.monitor"]["number"]), "32000Hz"), ("pulse", own_rate)]:
        flags = "--input-device", wanted, "--seconds", "0.1", "--out", tmp_path / "take.wav", "--overwrite"
        assert server.start([*LIVE, *flags]).wait(120) == 0
        assert f"{soundfile.info(tmp_path / 'take.wav').samplerate}Hz" == rate


@pytest.mark.parametrize(
    ("flags", "words"), [(["it's"], "letters"), ([""], "letters"), (["--play"], "--play"), (["--rate", "9"], "rate")]
)
def test_bad_flags_get_one_line(flags, words):
    with SoundServer() as server:
        result = subprocess.run([*LIVE, "--virtual-microphone", *flags], env=server.env, **PIPES)
        assert (result.returncode, result.stderr.count("\n"), is_gone(server)) == (1, 1, True)
    assert words in result.stderr


def test_without_a_server_it_says_so():
    with SoundServer() as server:
        server.process.kill()
        server.process.wait()
        result = subprocess.run([*LIVE, "--virtual-microphone"], env=server.env, **PIPES)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "not running" in result.stderr
