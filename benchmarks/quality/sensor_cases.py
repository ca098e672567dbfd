"""Signals with known noise for scoring the `sensor` and `levels` presets. None was used to choose their constants."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pywt
from scipy import signal


class Case(NamedTuple):
    name: str
    clean: np.ndarray
    noisy: np.ndarray
    settings: dict[str, Any]


def snr(clean: np.ndarray, output: np.ndarray) -> float:
    """In dB at zero lag, leaving out the first tenth."""
    scored = slice(len(clean) // 10, None)
    return float(10 * np.log10(np.var(clean[scored]) / np.mean(np.square(output - clean)[scored])))


def sensor_cases(data: Path | None) -> Iterator[Case]:
    """All are taken to be sampled at 1 kHz; only `bandwidth_hz` depends on that."""
    random, n = np.random.default_rng(2027), np.arange(30_000)

    def white(name: str, clean: np.ndarray, noise_ratio: float) -> Case:
        return Case(name, clean, clean + random.normal(0, noise_ratio * clean.std(), len(clean)), {})

    waves = np.sin(n / 530) + 0.7 * np.sin(n / 190 + 1)
    yield white("slow waves", waves, 0.7)
    yield white("three tones", np.sin(np.outer(n, [0.043, 0.19, 0.77])) @ [1, 0.8, 0.6], 0.7)
    yield white("tone 9 dB under the noise", np.sin(0.51 * n), 2.8)
    yield white("sweep", signal.chirp(n, 0.0005, len(n), 0.03), 0.7)
    yield white("steps", random.normal(size=100).repeat(300), 0.4)
    yield white("square wave", signal.square(n / 45, 0.3), 0.6)
    yield white("random walk", np.cumsum(random.normal(size=len(n))), 0.1)
    yield white("piecewise polynomial", pywt.data.demo_signal("Piece-Polynomial", 12_288), 0.4)
    spikes = random.normal(0, 6, len(n)) * (random.random(len(n)) < 0.015)
    yield Case("spikes", waves, waves + spikes + random.normal(0, 0.2, len(n)), {})
    yield Case("changing noise", waves, waves + random.normal(0, np.where(n // 4000 % 2, 0.7, 0.07)), {})
    yield Case("quantised", waves, np.rint(5 * waves + random.normal(0, 0.3, len(n))) / 5, {})
    rumble = signal.lfilter(*signal.butter(2, 0.12), random.normal(0, 1, len(n)))
    yield Case("low-passed noise, `bandwidth_hz=8`", waves, waves + rumble, {"bandwidth_hz": 8})
    if data:
        for record in 106, 115:
            yield white(f"MIT-BIH ECG {record}", np.load(data / f"ecg/mitdb_{record}.npy")[:30_000].astype(float), 0.5)
        yield white("CWRU bearing", np.load(data / "bearing/inner_021_load2.npy")[:30_000].astype(float), 0.8)


def level_cases() -> Iterator[Case]:
    random = np.random.default_rng(2027)
    for hold, noise in (25, 0.25), (250, 0.35), (80, 0.8), (800, 1.2):
        clean = random.integers(0, 2, 100_000 // hold).repeat(hold).astype(float)
        name = f"{hold} samples a bit, noise {noise} of the step"
        yield Case(name, clean, clean + random.normal(0, noise, len(clean)), {"preset": "levels"})
