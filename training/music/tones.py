"""Generated noise that could pass for music, since it has a pitch or a beat. Few such recordings are free."""

import numpy as np
from scipy.signal import oaconvolve

from training.audio.corpus import RATE
from training.audio.effects import Random, between, decaying, swelling, unit, wander


def machine(random: Random, frames: int) -> np.ndarray:
    """One to three sources."""
    makers = random.choice([_hum, _whine, _knocks, _alarm], random.choice([1, 1, 2, 3]), p=(0.4, 0.22, 0.3, 0.08))
    sound = sum(unit(maker(random, frames)) * random.lognormal(0, 0.8) for maker in makers)
    return unit(swelling(random, sound, between(random, 0.2, 20), random.choice([0, 0, 1, 3])))


def _turns(random: Random, frames: int, hz: float) -> np.ndarray:
    """The phase of a shaft, which may hold its speed, hunt or rev."""
    drift = wander(random, frames, between(random, 0.15, 1.5), random.choice([0, 0, 0, 0.002, 0.01, 0.04, 0.15]))
    return np.cumsum(np.exp(drift), dtype=np.float64) * (hz / RATE)


def _harmonics(random: Random, turns: np.ndarray, count: int) -> np.ndarray:
    levels = random.lognormal(0, 1, count) * np.arange(1, count + 1) ** -random.uniform(0, 1.5)
    cycle = np.fft.irfft([0, *levels * np.exp(2j * np.pi * random.random(count))], 16_384).astype(np.float32)
    return cycle[(turns * len(cycle)).astype(int) % len(cycle)]


def _hum(random: Random, frames: int) -> np.ndarray:
    """The mains, a fan or an engine."""
    hz = random.choice([50, 60, 100, 120]) if random.random() < 0.4 else between(random, 15, 600)
    return _harmonics(random, _turns(random, frames, hz), min(int(between(random, 1, 80)), int(0.42 * RATE / hz)))


def _whine(random: Random, frames: int) -> np.ndarray:
    """A few unrelated tones, as of gears."""
    turns = _turns(random, frames, 1)
    return sum(_harmonics(random, between(random, 40, 3500) * turns, 1) for _ in range(random.integers(1, 6)))


def _knocks(random: Random, frames: int) -> np.ndarray:
    """An object struck in time: slowly as in a clock, or quickly as in a flawed bearing."""
    turns = _turns(random, frames, between(random, 0.7, 300)) + wander(random, frames, 80, 0.01)
    knocks = np.diff(np.floor(np.maximum.accumulate(turns)), prepend=0).astype(np.float32)
    life = between(random, 0.001, 0.03)
    thud = decaying(random, life)
    times = np.arange(len(thud)) / RATE
    ring = random.random(4) ** 2 @ np.sin(2 * np.pi * random.uniform(100, 3900, (4, 1)) * times) * np.exp(-times / life)
    force = swelling(random, knocks, between(random, 3, 100), random.uniform(0, 8))
    return oaconvolve(force, unit(ring + thud * random.random() ** 2), "same")


def _alarm(random: Random, frames: int) -> np.ndarray:
    """A beeper of one pitch, or a siren."""
    times, hz = np.arange(frames) / RATE, between(random, 400, 3000)
    cycle = times / between(random, 0.3, 4)
    if random.random() < 0.3:
        return _harmonics(random, np.cumsum(hz / 3 * (1.3 + 0.3 * np.sin(2 * np.pi * cycle))) / RATE, 2)
    return _harmonics(random, hz * times, int(3900 / hz)) * (cycle % 1 < random.uniform(0.1, 0.6))
