"""Generated signals for the denoiser's tests."""

import numpy as np

from rtsnn.demo import sensors


def snr(clean, output, skip=0.1):
    start = int(skip * len(clean))
    return 10 * np.log10(clean[start:].var() / (np.mean((clean - output)[start:] ** 2) + 1e-300))


def noise(frames, size=1.0, seed=0):
    return np.random.default_rng(seed).normal(0, size, frames)


def tones(frames=20_000):
    time = np.arange(frames)
    return np.sin(time / 150) + 0.5 * np.sin(time / 41)


def bits(frames=20_000, hold=200, seed=1):
    return np.random.default_rng(seed).choice([0.0, 1.0], frames // hold).repeat(hold)


def heartbeats():
    return sensors.heartbeats(21_600, np.random.default_rng(2))
