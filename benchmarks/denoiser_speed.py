"""The `paper`, `sensor` and `levels` presets beside Brian2, OneEuroFilter and SciPy, each on one core."""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from OneEuroFilter import OneEuroFilter
from scipy import signal

from rtsnn import Denoiser
from rtsnn.fhn.graph import link_weights

RATE = 1000
REPEATS = 3


def fastest(work: Callable[[], object]) -> float:
    times = []
    for _ in range(REPEATS + 1):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def stream(frames: int, channels: int = 1) -> np.ndarray:
    noise = np.random.default_rng(0).normal(0, 0.3, (frames, channels))
    return (0.5 * np.sin(np.arange(frames) / 170)[:, None] + noise).astype(np.float32)


def seconds_a_sample(process: Callable[[np.ndarray], object], samples: np.ndarray, chunk: int) -> float:
    chunks = np.split(samples, len(samples) // chunk)
    return fastest(lambda: [process(part) for part in chunks]) / samples.size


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
    command = [python, "-P", Path(__file__).with_name("brian2_peer.py")]
    seconds = subprocess.run(command, input=json.dumps(job), stdout=subprocess.PIPE, text=True, check=True).stdout
    return 2**21 * settings.nodes / float(seconds.split()[-1])


def paper_table(python: str) -> None:
    print("| Channels | rtsnn | Brian2 | Ratio | Brian2 with no gate or output | Ratio |\n" + "| --- " * 6 + "|")
    for channels in 1, 64:
        denoiser, samples = Denoiser(RATE, "paper", channels), stream(2**21 // channels, channels)
        ours = denoiser.settings.nodes / seconds_a_sample(denoiser.process, samples, 4096)
        peers = [brian2_rate(python, channels, gated) for gated in (True, False)]
        print(f"| {channels} | {ours / 1e6:,.0f} |", *(f"{peer / 1e6:.1f} | {ours / peer:.0f}x |" for peer in peers))


def sensor_table() -> None:
    print("\n| Filter, 256-sample chunks | Million samples a second | Against OneEuroFilter |\n" + "| --- " * 3 + "|")
    one_euro, samples = OneEuroFilter(RATE, mincutoff=1.0, beta=0.01), stream(2**18)[:, 0]
    contenders = {
        "OneEuroFilter": lambda chunk: [one_euro(value) for value in chunk.tolist()],
        "`sensor`": Denoiser(RATE).process,
        "`sensor`, 100 samples of lookahead": Denoiser(RATE, lookahead_s=0.1).process,
        "`levels`": Denoiser(RATE, "levels").process,
    }
    times = {name: seconds_a_sample(process, samples, 256) for name, process in contenders.items()}
    for name, seconds in times.items():
        print(f"| {name} | {1e-6 / seconds:.2f} | {times['OneEuroFilter'] / seconds:.1f}x |")


def one_frame_table() -> None:
    print("\n| One-frame call | Microseconds | Share of `sosfilt`'s |\n" + "| --- " * 3 + "|")
    sections, state, samples = signal.butter(4, 0.1, output="sos"), np.zeros((2, 2)), stream(20_000)[:, 0]
    peer = seconds_a_sample(lambda frame: signal.sosfilt(sections, frame, zi=state), samples, 1)
    print(f"| `scipy.signal.sosfilt` with state | {peer * 1e6:.1f} | 1 |")
    for preset in "sensor", "levels", "audio", "paper":
        seconds = seconds_a_sample(Denoiser(16_000, preset).process, samples, 1)
        print(f"| `{preset}` | {seconds * 1e6:.1f} | {seconds / peer:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--brian2-python", default=sys.executable, metavar="PATH", help="a Python that has Brian2")
    paper_table(parser.parse_args().brian2_python)
    sensor_table()
    one_frame_table()


if __name__ == "__main__":
    main()
