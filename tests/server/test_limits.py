import time

import numpy as np
import psutil
import pytest

from rtsnn import Denoiser, RemoteDenoiser
from rtsnn.protocol.errors import BusyError, LimitError
from rtsnn.protocol.messages import Limits
from rtsnn.server.service import Blueprint
from rtsnn.server.stream import frames_allowed
from tests.daemons import Daemon, wait_until
from tests.raw import Raw, chunk, noise, opening

LIMITS = "limits = {message_bytes = 400_000, channels = 200, nodes = 200, streams = 40, subscriptions = 2}"


@pytest.fixture(scope="module")
def shared():
    with Daemon(config=LIMITS) as daemon:
        yield daemon


@pytest.fixture
def daemon(shared):
    yield shared
    shared.reconfigure(LIMITS)
    wait_until(lambda: shared.status().streams == 0)


@pytest.mark.parametrize(
    ("settings", "key"),
    [({"channels": 201}, "channels"), ({"nodes": 201}, "nodes"), ({"channels": 200, "nodes": 200}, "message_bytes")],
)
def test_a_stream_past_a_limit_is_refused_by_the_limits_name(daemon, settings, key):
    with pytest.raises(LimitError, match=f"limits.{key}"):
        RemoteDenoiser(daemon.endpoint, 1000, "paper", **settings)


def test_too_long_a_chunk_is_refused(daemon):
    with Raw(daemon.endpoint) as raw:
        request = opening()
        frames = raw.ask(request)["max_frames"]
        assert raw.ask(chunk(request["stream"], 0, noise(frames + 1)))["code"] == "limit"
        assert raw.ask(chunk(request["stream"], 0, noise(frames)))["op"] == "result"


def test_a_full_daemon_refuses_until_a_client_goes(daemon):
    with Raw(daemon.endpoint) as raw:
        for _ in range(40):
            raw.open()
        with pytest.raises(BusyError, match=r"limits\.streams"):
            RemoteDenoiser(daemon.endpoint, 1000)
    time.sleep(0.2)
    RemoteDenoiser(daemon.endpoint, 1000).close()


def test_total_memory_is_limited(daemon):
    with RemoteDenoiser(daemon.endpoint, 1000):
        daemon.reconfigure(f"limits.memory_bytes = {daemon.status().state_bytes * 3 // 2}")
        with pytest.raises(BusyError, match=r"limits\.memory_bytes"):
            RemoteDenoiser(daemon.endpoint, 1000)


def test_subscriptions_are_limited(daemon):
    with Raw(daemon.endpoint) as raw:
        replies = [raw.ask({"op": "subscribe", "name": name}) for name in "abac"]
    assert [reply.get("code") for reply in replies] == [None, None, None, "busy"]


def test_an_idle_stream_expires_and_its_client_never_notices(daemon):
    daemon.reconfigure("limits.idle_s = 0.2")
    signal = noise(2, 100)
    with RemoteDenoiser(daemon.endpoint, 1000) as remote:
        head = remote.process(signal[0])
        wait_until(lambda: daemon.status().streams == 0)
        cleaned = np.concatenate([head, remote.process(signal[1])])
    np.testing.assert_array_equal(cleaned, Denoiser(1000).process(signal.ravel()))


def test_memory_and_descriptors_level_off_under_abandoned_streams(daemon):
    process = psutil.Process(daemon.process.pid)

    def abandon(count):
        for _ in range(count):
            with Raw(daemon.endpoint) as raw:
                assert raw.ask(opening())["op"] == "opened"
        wait_until(lambda: daemon.status().streams == 0)
        return process.memory_info().rss, process.num_fds()

    memory, descriptors = abandon(300)
    later_memory, later_descriptors = abandon(2000)
    assert later_memory - memory < 4 * 2**20
    assert later_descriptors <= descriptors + 2


def test_a_client_that_never_reads_loses_its_stream_and_nobody_else_does(daemon):
    with RemoteDenoiser(daemon.endpoint, 1000) as remote, Raw(daemon.endpoint, rcvhwm=1) as deaf:
        stream, before = deaf.open(), daemon.status().counts
        for seq in range(400):
            deaf.send(chunk(stream, seq, np.zeros(1000)))
            remote.process(noise(10))
        wait_until(lambda: daemon.status().counts["stalled_replies"] > before["stalled_replies"])
        assert daemon.status().streams == 1


def test_large_unread_replies_count_against_the_memory_limit(daemon):
    daemon.reconfigure("limits.memory_bytes = 1_000_000")
    before = daemon.status().counts["stalled_replies"]
    with Raw(daemon.endpoint, rcvhwm=1) as deaf, RemoteDenoiser(daemon.endpoint, 1000) as remote:
        stream = deaf.open(settings={"sample_rate": 1000, "channels": 5})
        for seq in range(8):  # too few to fill ZeroMQ's queue
            deaf.send({"op": "inspect", "stream": stream, "seq": seq, "checkpoint": True})
        wait_until(lambda: daemon.status().counts["stalled_replies"] > before)
        assert len(remote.process(np.zeros(40_000))) == 40_000


def test_light_requests_overtake_heavy_ones_and_the_window_is_enforced():
    with (
        Daemon(config="workers = 1\nlimits.node_steps = 40_000_000") as daemon,
        Raw(daemon.endpoint) as heavy,
        Raw(daemon.endpoint) as light,
    ):
        big, small = heavy.open(settings={"sample_rate": 1000, "preset": "paper", "nodes": 256}), light.open()
        for seq in range(20):
            heavy.send(chunk(big, seq, noise(2**17 if seq < 8 else 1)))
        assert heavy.receive().get("code", "busy") == "busy"
        assert light.ask(chunk(small, 0, noise(10)))["op"] == "result"
        heavy.send({"op": "ping", "id": 1})
        replies = [heavy.receive() for _ in range(20)]
        assert next(reply for reply in replies if reply["op"] == "pong")["waiting"] > 0
        assert any(reply.get("code") == "busy" for reply in replies)


def test_the_defaults_admit_seven_hundred_channels_of_64_kib():
    blueprint = Blueprint(None, 1000, channels=700, node_steps=700 * 56, state_bytes=700 * 2**16, frame_s=0)
    assert frames_allowed(blueprint, 2**16, Limits()) >= 256


def test_a_wide_stream_recovers_on_default_limits():
    signal = noise(2, 20, 700)
    with Daemon() as daemon, RemoteDenoiser(daemon.endpoint, 1000, channels=700) as remote:
        head = remote.process(signal[0])
        remote.checkpoint()
        daemon.restart()
        cleaned = np.concatenate([head, remote.process(signal[1])])
    np.testing.assert_array_equal(cleaned, Denoiser(1000, channels=700).process(signal.reshape(-1, 700)))
