"""Random changes to a sound: its tone, its speed, its room and its level over time."""

import numpy as np
import soxr
from scipy.signal import butter, oaconvolve, sosfilt

from training.audio.corpus import RATE

Random = np.random.Generator


def between(random: Random, low: float, high: float) -> float:
    """Uniform on a log scale."""
    return float(low * (high / low) ** random.random())


def ratio(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def unit(sound: np.ndarray) -> np.ndarray:
    return (sound / (np.sqrt(np.dot(sound, sound) / len(sound)) + 1e-20)).astype(np.float32, copy=False)


def toned(random: Random, sound: np.ndarray, spread_db: float) -> np.ndarray:
    """Pass through a random equaliser: a shelf and three peaks."""
    corner, gain = np.tan(np.pi * between(random, 150, 3000) / RATE), ratio(random.normal(0, 1.3 * spread_db)) ** 0.5
    sections = [[corner * gain + 1, corner * gain - 1, 0, corner / gain + 1, corner / gain - 1, 0]]
    for _ in range(3):
        turn, gain = 2 * np.pi * between(random, 70, 7000) / RATE, ratio(random.normal(0, spread_db)) ** 0.5
        width, middle = np.sin(turn) / between(random, 0.8, 4), -2 * np.cos(turn)
        sections.append([1 + width * gain, middle, 1 - width * gain, 1 + width / gain, middle, 1 - width / gain])
    table = np.array(sections)
    return _filtered(table / table[:, 3:4], sound)


def cut(random: Random, sound: np.ndarray, side: str, low_hz: float, high_hz: float, order: int) -> np.ndarray:
    """A Butterworth `lowpass` or `highpass` with a random corner."""
    return _filtered(butter(order, between(random, low_hz, high_hz), side, fs=RATE, output="sos"), sound)


def _filtered(sections: np.ndarray, sound: np.ndarray) -> np.ndarray:
    # The small constant keeps a filter's state from turning denormal, and slow, in digital silence.
    return sosfilt(sections, sound + 1e-15).astype(np.float32)


def at_speed(sound: np.ndarray, speed: float) -> np.ndarray:
    return sound if speed == 1 else soxr.resample(sound, round(40 * speed), 40, "MQ")


def decaying(random: Random, seconds: float) -> np.ndarray:
    """A burst of noise that falls by a neper every `seconds`."""
    times = np.arange(2 + min(int(6 * seconds * RATE), RATE), dtype=np.float32) / RATE
    return random.standard_normal(len(times), np.float32) * np.exp(-times / np.float32(seconds))


def in_a_room(random: Random, sound: np.ndarray, least_db: float, most_db: float) -> np.ndarray:
    """Add echoes, at a level between these two against the direct sound."""
    echoes = np.pad(toned(random, decaying(random, between(random, 0.015, 0.12)), 4), (random.integers(20, 200), 0))
    echoes *= ratio(random.uniform(least_db, most_db)) / np.linalg.norm(echoes)
    echoes[0] = 1
    return oaconvolve(sound, echoes)[: len(sound)]


def wander(random: Random, frames: int, turns_per_second: float, spread: float) -> np.ndarray:
    """Straight lines between random values."""
    step = max(int(RATE / turns_per_second), 1)
    knots = random.normal(0, spread, (frames // step + 2, 1)).astype(np.float32)
    return (knots[:-1] + np.diff(knots, axis=0) * np.linspace(0, 1, step, False, dtype=np.float32)).ravel()[:frames]


def swelling(random: Random, sound: np.ndarray, turns_per_second: float, spread_db: float) -> np.ndarray:
    return sound * np.exp(wander(random, len(sound), turns_per_second, spread_db / 8.686))
