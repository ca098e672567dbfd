"""The audio preset beside Speex, WebRTC and RNNoise, on one core."""

from collections.abc import Callable

import numpy as np

from benchmarks.peers.audio import DENOISERS, Stream
from benchmarks.report import heading, one_core, row, seconds, times

CASES = (16_000, 256), (16_000, 1024), (48_000, 256), (48_000, 960)
FRAMES = 2**16


def feeding(stream: Stream, chunks: np.ndarray) -> Callable[[], object]:
    encoded = list(map(stream.encode, chunks))
    return lambda: list(map(stream.process, encoded))


@one_core()
def main() -> None:
    heading("Rate, Hz", "Chunk", "Times real time", *(f"Speed over {name}" for name in list(DENOISERS)[1:]))
    bursts = np.random.default_rng(0).normal(0, 0.05, FRAMES) * (1.2 + np.sin(np.arange(FRAMES) / 900))
    for rate, chunk in CASES:
        chunks = bursts[: FRAMES // chunk * chunk].reshape(-1, chunk)
        ours, *peers = seconds(*(feeding(make(rate, chunk), chunks) for make in DENOISERS.values()), rounds=12)
        row(f"{rate:,}", f"{chunk:,}", f"{chunks.size / rate / ours:,.0f}", *(times(peer / ours) for peer in peers))


if __name__ == "__main__":
    main()
