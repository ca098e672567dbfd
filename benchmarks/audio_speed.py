"""The audio preset beside Speex, WebRTC and RNNoise, on one core, in CPU time; the best of several rounds."""

import time

import numpy as np

from benchmarks.audio_peers import DENOISERS, Stream

CASES = (16_000, 256), (16_000, 1024), (48_000, 256), (48_000, 960)
FRAMES, ROUNDS = 2**16, 12


def seconds(stream: Stream, chunks: np.ndarray) -> float:
    encoded, process = list(map(stream.encode, chunks)), stream.process
    began = time.thread_time()
    for chunk in encoded:
        process(chunk)
    return time.thread_time() - began


def main() -> None:
    print("| Rate, Hz | Chunk | Denoiser | Times real time | rtsnn's speed over it |\n| --- | --- | --- | --- | --- |")
    bursts = np.random.default_rng(0).normal(0, 0.05, FRAMES) * (1.2 + np.sin(np.arange(FRAMES) / 900))
    for rate, chunk in CASES:
        chunks = bursts[: FRAMES // chunk * chunk].reshape(-1, chunk)
        streams = [make(rate, chunk) for make in DENOISERS.values()]
        best = np.min([[seconds(stream, chunks) for stream in streams] for _ in range(ROUNDS)], axis=0)
        for name, spent in zip(DENOISERS, best, strict=True):
            print(f"| {rate} | {chunk} | {name} | {chunks.size / rate / spent:.0f} | {spent / best[0]:.2f} |")


if __name__ == "__main__":
    main()
