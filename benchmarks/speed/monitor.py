"""The monitor on a generated pump at 12 kHz: by the length of its normal data, by channels, and over a socket."""

import time
from functools import partial

import numpy as np

import rtsnn
from benchmarks.report import duration, heading, row, seconds
from rtsnn.demo.pump import RATE, vibration
from tests.daemons import Daemon

CASES = (3, 1), (30, 1), (300, 1), (30, 8)  # seconds of normal data, and channels
CHUNK = 1200


def main() -> None:
    random = np.random.default_rng(0)
    heading("Normal data", "Channels", "Learning", "One frame a call", "Times real time", "The same, by socket")
    with Daemon("classifier") as daemon:
        for normal_s, channels in CASES:
            normal, stream = (
                np.stack([vibration(s * RATE, random) for _ in range(channels)], 1) for s in (normal_s, 2)
            )
            rtsnn.Monitor(RATE).learn(stream[:, 0]).process([0])
            began = time.perf_counter()
            local = rtsnn.Monitor(RATE, channels).learn(normal)
            learning_s = time.perf_counter() - began
            with rtsnn.RemoteMonitor.of(local, daemon.endpoint) as remote:
                chunks = stream.reshape(-1, CHUNK, channels)
                feeds = (local, stream[:, None]), (local, chunks), (remote, chunks)
                single, *whole = seconds(*(partial(feed, *each) for each in feeds), budget_s=1)
            speeds = (f"{len(stream) / RATE / taken:.0f}" for taken in whole)
            row(f"{normal_s} s", channels, duration(learning_s), duration(single / len(stream)), *speeds)


def feed(monitor: "rtsnn.Monitor | rtsnn.RemoteMonitor", chunks: np.ndarray) -> None:
    for chunk in chunks:
        monitor.process(chunk)


if __name__ == "__main__":
    main()
