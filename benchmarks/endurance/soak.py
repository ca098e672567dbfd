"""A daemon's memory and descriptors under a light, mixed load, for ten minutes."""

import argparse
import signal
import sys
import time
from contextlib import ExitStack

import numpy as np
import psutil

from benchmarks.report import heading, row
from rtsnn import Denoiser, RemoteDenoiser
from rtsnn.client.subscriber import Subscriber
from tests.daemons import Daemon
from tests.raw import Raw, chunk, noise

RATE, FRAMES = 1000, 100
STEADY_STREAMS = 20
SAMPLES = 10
MAX_GROWTH_MIB, MAX_NEW_DESCRIPTORS = 2, 4


def pester(daemon: Daemon, turn: int) -> None:
    """Abandon a stream, after a long chunk and a malformed one; now and then, ask for status or a reload."""
    with Raw(daemon.endpoint) as raw:
        stream = raw.open(name=f"abandoned-{turn}", settings={"sample_rate": RATE, "seed": turn})
        raw.ask({"op": "subscribe", "name": f"absent-{turn}"})
        raw.ask(chunk(stream, 0, noise(10_000), checkpoint=True))
        raw.ask(b"\xc1")
    if turn % 50 == 0:
        daemon.status()
        daemon.signal(signal.SIGHUP)


def run(seconds: float) -> bool:
    with ExitStack() as stack:
        daemon = stack.enter_context(Daemon(config="limits.idle_s = 5"))
        process = psutil.Process(daemon.process.pid)
        remotes = [
            stack.enter_context(RemoteDenoiser(daemon.endpoint, RATE, name=f"steady-{index}"))
            for index in range(STEADY_STREAMS)
        ]
        stack.enter_context(Subscriber(daemon.endpoint, "steady-0"))  # which never reads
        listener = stack.enter_context(Subscriber(daemon.endpoint, "steady-0"))
        local, wrong, turn, rows, started = Denoiser(RATE), 0, 0, [], time.monotonic()
        while len(rows) < SAMPLES:
            samples = noise(FRAMES, seed=turn)
            outputs = [remote.process(samples) for remote in remotes] + [listener.receive(10).samples]
            wrong += int((np.array(outputs) != local.process(samples)).sum())
            pester(daemon, turn)
            turn += 1
            time.sleep(max(0, started + turn * FRAMES / RATE - time.monotonic()))
            if (elapsed := time.monotonic() - started) > seconds * (len(rows) + 1) / SAMPLES:
                rows.append((elapsed, turn, process.memory_info().rss / 2**20, process.num_fds()))
        counts = daemon.status().counts

    heading("Seconds", "Streams abandoned", "Resident memory, MiB", "Descriptors")
    for cells in rows:
        row(*cells)
    print(f"\n{counts['requests']:,} requests, {counts['faults']} faults, {wrong} wrong samples")
    (*_, memory, descriptors), (*_, last_memory, last_descriptors) = rows[SAMPLES // 3], rows[-1]
    flat = last_memory - memory < MAX_GROWTH_MIB and last_descriptors - descriptors < MAX_NEW_DESCRIPTORS
    return flat and not wrong and not counts["faults"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    sys.exit(0 if run(parser.parse_args().seconds) else 1)
