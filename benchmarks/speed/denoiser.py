"""The `paper`, `sensor` and `levels` presets beside Brian2, OneEuroFilter and SciPy, each on one core."""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from OneEuroFilter import OneEuroFilter
from scipy import signal

from benchmarks.report import heading, one_core, row, seconds, times
from rtsnn import Denoiser
from rtsnn.fhn.graph import link_weights
from rtsnn.settings import PRESETS

RATE = 1000


def stream(frames: int, channels: int = 1) -> np.ndarray:
    noise = np.random.default_rng(0).normal(0, 0.3, (frames, channels))
    return (0.5 * np.sin(np.arange(frames) / 170)[:, None] + noise).astype(np.float32)


def seconds_a_sample(process: Callable[[np.ndarray], object], samples: np.ndarray, chunk: int) -> float:
    chunks = np.split(samples, len(samples) // chunk)
    return seconds(lambda: [process(part) for part in chunks], budget_s=1)[0] / samples.size


def brian2_rate(python: str, channels: int, gated: bool) -> float:
    """Node steps a second."""
    settings = Denoiser(RATE, "paper").settings
    job = {
        "weights": (settings.coupling * link_weights(settings.nodes, settings.rewiring, settings.seed)).tolist(),
        "constants": {name: getattr(settings, name) for name in ("a", "b", "beta", "gamma", "eps_v", "eps_w", "noise")},
        "sample_rate": RATE,
        "channels": channels,
        "frames": 2**21 // channels,
        "gated": gated,
    }
    command = [python, "-P", Path(__file__).parents[1] / "peers/brian2_network.py"]
    printed = subprocess.run(command, input=json.dumps(job), stdout=subprocess.PIPE, text=True, check=True).stdout
    return 2**21 * settings.nodes / float(printed.split()[-1])


def paper_table(python: str) -> None:
    heading("Channels", "rtsnn", "Brian2", "Ratio", "Brian2 with no gate or output", "Ratio")
    for channels in 1, 64:
        denoiser, samples = Denoiser(RATE, "paper", channels), stream(2**21 // channels, channels)
        ours = denoiser.settings.nodes / seconds_a_sample(denoiser.process, samples, 4096)
        gated, bare = (brian2_rate(python, channels, gate) for gate in (True, False))
        row(channels, f"{ours / 1e6:,.0f}", gated / 1e6, times(ours / gated), bare / 1e6, times(ours / bare))


def sensor_table() -> None:
    heading("256-sample chunks", "Million samples a second", "Over OneEuroFilter")
    one_euro, samples = OneEuroFilter(RATE, mincutoff=1.0, beta=0.01), stream(2**17)[:, 0]
    contenders = {
        "OneEuroFilter": lambda chunk: [one_euro(value) for value in chunk.tolist()],
        "`sensor`": Denoiser(RATE).process,
        "`sensor`, with the lookahead of a whole recording": Denoiser(RATE, lookahead_s=0.128).process,
        "`levels`": Denoiser(RATE, "levels").process,
    }
    taken = {name: seconds_a_sample(process, samples, 256) for name, process in contenders.items()}
    for name, time_s in taken.items():
        row(name, f"{1e-6 / time_s:.2f}", times(taken["OneEuroFilter"] / time_s))


def coupled_table() -> None:
    heading("64 channels, 256-frame chunks", "Million samples a second", "Cost over the channels apart")
    samples, stages = stream(2**13, 64), {"`related`": {"related": True}, "`reference`": {"reference": [0]}}
    stages = {"apart": {}, **stages, "`drift_hz`": {"drift_hz": 1}}
    taken = {
        name: seconds_a_sample(Denoiser(RATE, channels=64, **stage).process, samples, 256)
        for name, stage in stages.items()
    }
    for name, time_s in taken.items():
        row(name, f"{1e-6 / time_s:.2f}", times(time_s / taken["apart"]))


def one_frame_table() -> None:
    heading("One-frame call", "Microseconds", "Share of `sosfilt`'s")
    sections, state, samples = signal.butter(4, 0.1, output="sos"), np.zeros((2, 2)), stream(5000)[:, 0]
    peer = seconds_a_sample(lambda frame: signal.sosfilt(sections, frame, zi=state), samples, 1)
    row("`scipy.signal.sosfilt` with state", peer * 1e6, 1)
    for preset in PRESETS:
        time_s = seconds_a_sample(Denoiser(16_000, preset).process, samples, 1)
        row(f"`{preset}`", time_s * 1e6, f"{time_s / peer:.2f}")


@one_core()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--brian2-python", default=sys.executable, metavar="PATH", help="a Python that has Brian2")
    paper_table(parser.parse_args().brian2_python)
    sensor_table()
    coupled_table()
    one_frame_table()


if __name__ == "__main__":
    main()
