"""The audio preset beside Speex, WebRTC, RNNoise and GTCRN, on one core."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.peers.audio import Stream, denoisers
from benchmarks.report import heading, one_core, row, seconds, times

CASES = (16_000, 256), (16_000, 1024), (48_000, 256), (48_000, 960)
FRAMES = 2**16


def feeding(stream: Stream, chunks: np.ndarray) -> Callable[[], object]:
    encoded = list(map(stream.encode, chunks))
    return lambda: list(map(stream.process, encoded))


@one_core()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    makers = denoisers(parser.parse_args().data)
    heading("Rate, Hz", "Chunk", "Times real time", *(f"Speed over {name}" for name in list(makers)[1:]))
    bursts = np.random.default_rng(0).normal(0, 0.05, FRAMES) * (1.2 + np.sin(np.arange(FRAMES) / 900))
    for rate, chunk in CASES:
        chunks = bursts[: FRAMES // chunk * chunk].reshape(-1, chunk)
        streams = [make(rate, chunk) for name, make in makers.items() if name != "GTCRN" or rate == 16_000]
        ours, *peers = seconds(*(feeding(stream, chunks) for stream in streams), rounds=12)
        ratios = [times(peer / ours) for peer in peers] + [""] * (len(makers) - len(streams))
        row(f"{rate:,}", f"{chunk:,}", f"{chunks.size / rate / ours:,.0f}", *ratios)


if __name__ == "__main__":
    main()
