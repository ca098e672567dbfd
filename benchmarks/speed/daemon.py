"""What the socket costs: the denoiser daemon beside a bare pyzmq echo and the same work in process."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np
import psutil
import zmq

from benchmarks.report import duration, heading, row, seconds
from rtsnn import Denoiser, RemoteDenoiser
from tests.daemons import Daemon
from tests.raw import noise

RATE = 1000
ECHO = """
import sys, zmq
router = zmq.Context().socket(zmq.ROUTER)
router.bind(sys.argv[1])
print(router.last_endpoint.decode(), flush=True)
while True:
    router.send_multipart(router.recv_multipart())
"""


@contextmanager
def echo(endpoint: str) -> Iterator[Callable[[np.ndarray], object]]:
    with (
        subprocess.Popen([sys.executable, "-c", ECHO, endpoint], stdout=subprocess.PIPE, text=True) as server,
        zmq.Context.instance().socket(zmq.DEALER) as dealer,
    ):
        try:
            dealer.connect(server.stdout.readline().strip())
            yield lambda samples: (dealer.send(samples), dealer.recv())
        finally:
            server.kill()


def round_trips(daemon: Daemon) -> None:
    heading("256 samples over", "Echo p50 / p99", "In process p50", "Daemon p50 / p99", "Daemon less kernel, in echoes")
    samples = noise(256)
    for name, endpoint, spare in (
        ("ipc", daemon.endpoint, f"ipc://{daemon.folder}/echo.sock"),
        ("tcp", daemon.tcp, "tcp://127.0.0.1:*"),
    ):
        with echo(spare) as bounce, RemoteDenoiser(endpoint, RATE) as remote:
            calls = [partial(call, samples) for call in (bounce, Denoiser(RATE).process, remote.process)]
            bare, (local, _), served = seconds(*calls, budget_s=2, rounds=40, percentile=[50, 99])
        spreads = [" / ".join(map(duration, pair)) for pair in (bare, served)]
        row(name, spreads[0], duration(local), spreads[1], f"{(served[0] - local) / bare[0]:.2f}")


def large_chunks(daemon: Daemon) -> None:
    heading("Chunk", "In process, million samples a second", "Daemon, one at a time", "Daemon, pipelined")
    for frames, channels in (65_536, 1), (16_384, 8), (1024, 64):
        chunks, local = noise(8, frames, channels), Denoiser(RATE, channels=channels)
        with RemoteDenoiser(daemon.endpoint, RATE, channels=channels) as remote:
            ways = [partial(map, local.process), partial(map, remote.process), remote.process_all]
            calls = [lambda way=way, chunks=chunks: list(way(chunks)) for way in ways]
            alone, serial, pipelined = seconds(*calls, rounds=9)
        shares = (f"{alone / served:.0%}" for served in (serial, pipelined))
        row(f"{frames:,} x {channels}", f"{chunks.size / alone / 1e6:.2f}", *shares)


def streams_a_core(daemon: Daemon) -> None:
    heading("Stream", "Chunk", "Daemon's CPU time a chunk", "Real-time streams a core")
    process = psutil.Process(daemon.process.pid)
    for preset, rate, frames in ("sensor", 1000, 20), ("sensor", 1000, 256), ("audio", 16_000, 320):
        with ExitStack() as stack:
            remotes = [stack.enter_context(RemoteDenoiser(daemon.endpoint, rate, preset)) for _ in range(200)]
            samples, rounds, before = noise(frames), 100, sum(process.cpu_times()[:2])
            for _ in range(rounds):
                for remote in remotes:
                    remote.submit(samples)
                for remote in remotes:
                    remote.collect()
            each_s = (sum(process.cpu_times()[:2]) - before) / (rounds * len(remotes))
        row(f"`{preset}`, {rate:,} Hz", f"{frames} frames", duration(each_s), f"{frames / rate / each_s:,.0f}")


def cores(daemon: Daemon) -> None:
    heading("Clients sending 65,536-frame chunks", "Million samples a second", "Cores in use")
    process, chunks = psutil.Process(daemon.process.pid), [noise(65_536)] * 60

    def send(_: int) -> None:
        with RemoteDenoiser(daemon.endpoint, RATE) as remote:
            for _cleaned in remote.process_all(chunks):
                pass

    for clients in 1, 2 * daemon.status().workers:
        started, before = time.perf_counter(), sum(process.cpu_times()[:2])
        with ThreadPoolExecutor(clients) as pool:
            list(pool.map(send, range(clients)))
        taken_s, used = time.perf_counter() - started, sum(process.cpu_times()[:2]) - before
        row(clients, f"{clients * len(chunks) * 65_536 / taken_s / 1e6:.2f}", f"{used / taken_s:.2f}")


if __name__ == "__main__":
    with Daemon("denoiser", "--bind", "tcp://127.0.0.1:*") as served:
        for table in round_trips, large_chunks, streams_a_core, cores:
            table(served)
