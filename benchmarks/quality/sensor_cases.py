"""Signals with known noise for scoring the `sensor` and `levels` presets. None was used to fit them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pywt
from scipy import signal

_UCR = {
    "a whale's accelerometer": "151_MesoplodonDensirostris",
    "an insect feeding": "173_insectEPG1",
    "power demand": "212_Italianpowerdemand",
    "walking": "249_weallwalk",
}


class Case(NamedTuple):
    name: str
    clean: np.ndarray
    noisy: np.ndarray
    settings: dict[str, Any]


def snr(clean: np.ndarray, output: np.ndarray) -> float:
    """In dB at zero lag, leaving out the first tenth."""
    scored = slice(len(clean) // 10, None)
    return float(10 * np.log10(np.var(clean[scored]) / np.mean(np.square(output - clean)[scored])))


def standard(samples: np.ndarray) -> np.ndarray:
    return (samples - samples.mean(axis=0, dtype=float)) / samples.std(axis=0, dtype=float)


def generated_cases() -> Iterator[Case]:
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
    yield Case("quantised", waves, np.rint(5 * waves + random.normal(0, 0.3, len(n))) / 5, {})


def recorded_cases(data: Path) -> Iterator[Case]:
    """Real recordings, with white noise 6 dB below them."""
    random = np.random.default_rng(2027)
    recordings = {f"MIT-BIH ECG {record}": np.load(data / f"ecg/mitdb_{record}.npy") for record in (106, 119, 212)}
    for name, file in _UCR.items():
        recordings[name] = np.load(data / f"series/anomaly/ucr/{file}.npz")["x"][:, 0]
    recordings["a phone at the waist"] = np.load(data / "series/activity/exp20_user10.npz")["x"][:, 1]
    recordings["EEG"] = np.load(data / "body/eeg_32.npy")[:, 20]
    recordings["a faulty bearing"] = np.load(data / "bearing/inner_021_load2.npy")
    for name, samples in recordings.items():
        clean = standard(samples[:30_000])
        yield Case(name, clean, clean + random.normal(0, 0.5, len(clean)), {})


def real_noise_cases(data: Path) -> Iterator[tuple[Case, np.ndarray]]:
    """Slow waves with steps, 10 dB above each kind of noise; and 2,000 other frames of that noise alone."""
    random, n = np.random.default_rng(2028), np.arange(30_000)
    clean = standard(np.sin(n / 700) + 0.5 * np.sin(n / 260) + random.normal(size=10).repeat(3000))
    white = random.normal(size=(5, 32_000))
    noises = {
        "third-order Butterworth at 0.15 of the rate": signal.lfilter(*signal.butter(3, 0.3), white[0]),
        "Bessel at 0.06 of the rate": signal.lfilter(*signal.bessel(2, 0.12), white[1]),
        "mean of six samples": signal.lfilter(np.ones(6), 1, white[2]),
        "band-passed": signal.lfilter(*signal.butter(1, (0.05, 0.3), "band"), white[4]),
        "an MPU6050 gyroscope at rest": np.load(data / "rest/gyroscope.npy"),
        "an HMC5883L compass at rest": np.load(data / "rest/compass.npy"),
        "muscle, from ECG electrodes": np.load(data / "ecg/nstdb_ma.npy")[:32_000],
        "electrode motion": np.load(data / "ecg/nstdb_em.npy")[:32_000],
    }
    for name, samples in noises.items():
        noise = 0.3 * standard(samples)
        yield Case(name, clean, clean + noise[2000:], {}), noise[:2000]
    noisy, sample = clean + 0.3 * white[3, 2000:], 0.3 * white[3, :2000]
    yield Case("white, each reading logged three times", clean, noisy[::3].repeat(3), {}), sample[::3].repeat(3)


def level_cases() -> Iterator[Case]:
    random = np.random.default_rng(2027)
    for hold, noise in (25, 0.25), (250, 0.35), (80, 0.8), (800, 1.2):
        clean = random.integers(0, 2, 100_000 // hold).repeat(hold).astype(float)
        name = f"{hold} samples a bit, noise {noise} of the step"
        yield Case(name, clean, clean + random.normal(0, noise, len(clean)), {"preset": "levels"})
