"""Exactly-once delivery, and never hanging."""

import asyncio
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from rtsnn import Denoiser, InputError, RemoteDenoiser
from rtsnn.client.aio import AsyncRemoteDenoiser
from rtsnn.protocol.errors import DaemonError, DaemonTimeoutError
from tests.daemons import Daemon, paused
from tests.raw import noise


@pytest.fixture(scope="module")
def daemon():
    with Daemon(config="limits.node_steps = 200_000") as daemon:
        yield daemon


def test_a_crash_changes_no_sample(daemon):
    """Kills land with chunks in flight, after a change of strength, and just before a flush."""
    local, chunks = Denoiser(1000, lookahead_s=0.02), (3000 * noise(120, 500)).astype(np.int16)
    with RemoteDenoiser(daemon.endpoint, 1000, lookahead_s=0.02) as remote:
        for index, chunk in enumerate(chunks):
            if index == 50:
                local.strength = remote.strength = 0.4
            if index in (3, 52):
                daemon.signal(signal.SIGSTOP)
            remote.submit(chunk)
            if index in (3, 52):
                daemon.restart()
            np.testing.assert_array_equal(remote.collect().samples, local.process(chunk))
        remote.checkpoint()
        daemon.restart()
        np.testing.assert_array_equal(remote.flush(), local.flush(), strict=True)
        assert daemon.status().counts["restores"] == 1


def test_a_long_chunk_is_split_and_joined(daemon):
    signal, times = noise(40_000, 2), np.arange(40_000) / 1000
    with RemoteDenoiser(daemon.endpoint, 1000, channels=2) as remote:
        remote.submit(signal, times)
        cleaned = remote.collect()
    np.testing.assert_array_equal(cleaned.samples, Denoiser(1000, channels=2).process(signal))
    np.testing.assert_array_equal(cleaned.timestamp, times)
    assert cleaned.gap == 0


def test_pipelining_keeps_order_when_the_caller_reuses_its_buffer(daemon):
    signal, buffer = noise(100, 64), np.empty(64, np.float32)

    def chunks():
        for buffer[:] in signal:
            yield buffer

    with RemoteDenoiser(daemon.endpoint, 1000) as remote:
        cleaned = np.concatenate(list(remote.process_all(chunks())))
    np.testing.assert_array_equal(cleaned, Denoiser(1000).process(signal.ravel()))


def test_the_window_is_bounded(daemon):
    with RemoteDenoiser(daemon.endpoint, 1000, window=2) as remote:
        with pytest.raises(InputError, match="nothing to collect"):
            remote.collect()
        remote.submit(noise(5))
        remote.submit(noise(5))
        with pytest.raises(InputError, match="collect"):
            remote.submit(noise(5))


def test_a_call_that_timed_out_can_be_made_again(daemon):
    signal = noise(3, 200)
    with RemoteDenoiser(daemon.endpoint, 1000, timeout_s=0.6) as remote:
        cleaned = [remote.process(signal[0])]
        with paused(daemon), pytest.raises(DaemonTimeoutError, match=daemon.endpoint):
            remote.process(signal[1])
        cleaned += [remote.process(signal[1]), remote.process(signal[2])]
    np.testing.assert_array_equal(np.concatenate(cleaned), Denoiser(1000).process(signal.ravel()))


def test_a_live_source_drops_through_a_pause_and_is_told_how_much(daemon):
    received, slowest_s = [], 0
    with RemoteDenoiser(daemon.endpoint, 1000, window=4) as remote:

        def run(ticks):
            nonlocal slowest_s
            for _ in range(ticks):
                started = time.monotonic()
                remote.offer(noise(20))
                received.extend(remote.ready())
                slowest_s = max(slowest_s, time.monotonic() - started)
                time.sleep(0.02)

        with paused(daemon):
            run(100)
        assert remote.dropped == 96 * 20
        run(25)
        received += [remote.collect() for _ in range(remote.pending)]
        assert remote.offer(noise(20))
        received.append(remote.collect())
    assert slowest_s < 1
    assert sum(cleaned.gap for cleaned in received) == remote.dropped
    assert sum(len(cleaned.samples) for cleaned in received) + remote.dropped == 126 * 20


def test_asyncio_streams_survive_a_crash_and_a_cancellation(daemon):
    async def stream(remote, seed):
        signal = noise(10, 100, seed=seed)
        cleaned = await asyncio.gather(*map(remote.process, signal))
        np.testing.assert_array_equal(np.concatenate(cleaned), Denoiser(1000).process(signal.ravel()))

    async def main():
        async with (
            AsyncRemoteDenoiser(daemon.endpoint, 1000) as first,
            AsyncRemoteDenoiser(daemon.endpoint, 1000) as second,
        ):
            daemon.signal(signal.SIGSTOP)
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(first.process(noise(7)), 0.05)
            await asyncio.gather(stream(first, 1), stream(second, 2), asyncio.to_thread(daemon.restart))
            assert (await first.clean(noise(3), 12.5)).timestamp == 12.5
            await first.reset()
            assert len(await second.flush()) == second.latency
            await asyncio.gather(stream(first, 3), stream(second, 4))

    asyncio.run(main())


def test_the_first_chunk_is_always_answered(daemon):
    for _ in range(50):
        with RemoteDenoiser(daemon.endpoint, 1000) as remote:
            assert len(remote.process(noise(3))) == 3
    assert daemon.status().streams == 0
    with pytest.raises(DaemonError, match="closed"):
        remote.process(noise(3))


def test_with_no_daemon_the_process_names_the_endpoint_and_exits_without_numba(tmp_path):
    script = """
import sys, rtsnn
try:
    rtsnn.RemoteDenoiser("ipc://absent.sock", 1000, timeout_s=0.3)
except rtsnn.RtsnnError as error:
    print(error, "numba" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=20, cwd=tmp_path)
    assert done.stdout.startswith("no answer from ipc://absent.sock within 0.3 s: no daemon is running")
    assert (done.stdout.split()[-1], done.stderr) == ("False", "")


def test_by_default_a_hung_daemon_is_waited_for_but_one_that_has_gone_is_not(monkeypatch):
    signal = noise(2, 100)
    with Daemon() as daemon, ThreadPoolExecutor() as pool:
        monkeypatch.setattr("rtsnn.client.connection.TIMEOUT_S", 0.5)
        with RemoteDenoiser(daemon.endpoint, 1000) as remote:
            head = remote.process(signal[0])
            with paused(daemon):
                tail = pool.submit(remote.process, signal[1])
                time.sleep(2)
            np.testing.assert_array_equal(np.r_[head, tail.result()], Denoiser(1000).process(signal.ravel()))
            daemon.kill()
            with pytest.raises(DaemonTimeoutError, match=r"within 0\.5 s: no daemon is running"):
                remote.process(signal[0])


def test_on_default_settings_a_caller_outlasts_a_restart_by_the_watchdog(daemon):
    unit = (Path(__file__).parents[2] / "systemd/rtsnn-denoiser.service").read_text()
    watchdog_s = int(re.search(r"WatchdogSec=(\d+)", unit)[1])
    with RemoteDenoiser(daemon.endpoint, 1000) as remote, ThreadPoolExecutor() as pool:
        daemon.signal(signal.SIGSTOP)
        cleaned = pool.submit(remote.process, noise(100))
        time.sleep(watchdog_s)
        daemon.restart()
        np.testing.assert_array_equal(cleaned.result(), Denoiser(1000).process(noise(100)))
