"""The example clients, run as their readers would."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from rtsnn import Denoiser
from tests.daemons import Daemon
from tests.raw import noise
from tests.sound_server import running

CLIENTS = Path(__file__).parents[2] / "clients"
needs_node = pytest.mark.skipif(
    not (shutil.which("node") and (CLIENTS / "node/node_modules").exists()),
    reason="needs Node.js, and 'npm install --prefix clients/node'",
)


@pytest.fixture(scope="module")
def daemon():
    with Daemon() as daemon:
        yield daemon


@pytest.mark.parametrize(
    "command",
    [[sys.executable, CLIENTS / "plain.py"], pytest.param(["node", CLIENTS / "node/denoise.js"], marks=needs_node)],
    ids=["python", "node"],
)
def test_an_independent_client_loses_nothing_in_a_crash(daemon, command):
    assert "import rtsnn" not in command[1].read_text()
    signal = noise(2, 256 * 40)
    with subprocess.Popen([*command, daemon.endpoint, "1000"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        client.stdin.write(signal[0].tobytes())
        client.stdin.flush()
        head = client.stdout.read(signal[0].nbytes)
        daemon.restart()
        tail, _ = client.communicate(signal[1].tobytes(), 60)
    assert (client.returncode, daemon.status().counts["restores"]) == (0, 1)
    np.testing.assert_array_equal(np.frombuffer(head + tail, np.float32), Denoiser(1000).process(signal.ravel()))


def test_the_subscriber_example_hears_the_sensor_example(daemon):
    options = {"env": os.environ | {"RTSNN_DENOISER": daemon.endpoint}, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([sys.executable, CLIENTS / "subscriber.py"], **options) as subscriber,
        subprocess.Popen([sys.executable, CLIENTS / "sensor.py"], **options) as sensor,
    ):
        try:
            assert subscriber.stdout.readline().endswith("missed 0\n")
        finally:
            subscriber.kill()
            sensor.kill()


def test_the_events_example_hears_the_words_example():
    with Daemon("classifier") as classifier:
        options = {
            "env": os.environ | {"RTSNN_CLASSIFIER": classifier.endpoint},
            "stdout": subprocess.PIPE,
            "text": True,
        }
        with (
            running([sys.executable, CLIENTS / "events.py"], **options) as subscriber,
            running([sys.executable, CLIENTS / "words.py"], **options) as sender,
        ):
            assert [sender.stdout.readline().split()[2] for _ in range(3)] == ["rising", "falling", "rising"]
            assert subscriber.stdout.readline().endswith("missed 0\n")
