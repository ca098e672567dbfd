import subprocess
import sys
import time

import numpy as np
import pytest

from rtsnn import Denoiser, RemoteClassifier, RemoteDenoiser, RemoteListener, Subscriber
from rtsnn.demo.sounds import RATE, SOUNDS
from tests.daemons import Daemon, wait_until


@pytest.fixture(scope="module")
def daemon():
    with Daemon() as daemon:
        yield daemon


def watch(daemon, *flags):
    command = [sys.executable, "-m", "rtsnn", "watch", "--connect", daemon.endpoint, *flags]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def is_watched(daemon):
    return any(stream.subscribers for stream in daemon.status().named)


def test_only_those_who_ask_get_the_input_and_gates(daemon):
    chunk = np.random.default_rng(0).normal(size=(500, 2))
    with (
        Subscriber(daemon.endpoint, "pump") as plain,
        Subscriber(daemon.endpoint, "pump", inside=True) as curious,
        RemoteDenoiser(daemon.endpoint, 1000, channels=2, name="pump") as sender,
    ):
        local = Denoiser(1000, channels=2)
        np.testing.assert_array_equal(sender.process(chunk), local.process(chunk))
        outside, inside = plain.receive(10), curious.receive(10)
    assert outside.input is outside.gates is None
    np.testing.assert_array_equal(inside.samples, outside.samples)
    np.testing.assert_array_equal(inside.input, chunk)
    np.testing.assert_array_equal(inside.gates, local.nodes().gate)


def test_it_shows_the_only_stream_with_its_gates_and_events(daemon):
    examples = [0.2 * SOUNDS["whoop"](np.arange(5000) / RATE, pitch) for pitch in (0.96, 0.98, 1, 1.02, 1.04)]
    stream = np.pad(examples[2], RATE) + np.random.default_rng(0).normal(0, 0.002, 5000 + 2 * RATE)
    with Daemon("classifier") as classifier, RemoteClassifier(classifier.endpoint, sample_rate=RATE) as teacher:
        teacher.partial_fit(examples, ["[red]whoop"] * 5)
        with (
            RemoteDenoiser(daemon.endpoint, RATE, "audio", name="mic") as sender,
            RemoteListener(classifier.endpoint, name="mic") as listener,
            watch(daemon, "--classifier", classifier.endpoint, "--seconds", "3") as watcher,
        ):
            wait_until(lambda: is_watched(daemon) and is_watched(classifier))
            for chunk in stream.reshape(-1, 1000):
                sender.process(chunk)
                listener.process(chunk)
                time.sleep(0.005)
            screen, _ = watcher.communicate(timeout=30)
    assert watcher.returncode == 0
    for words in "mic: 16000 Hz", "input", "output", "⣿", "latest: [red]whoop", "of 56 nodes are open":
        assert words in screen


def test_it_says_how_to_name_a_stream(daemon):
    with watch(daemon) as watcher:
        assert "--name" in watcher.communicate(timeout=30)[1]
    assert watcher.returncode == 1
