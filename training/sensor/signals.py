"""Random signals of many kinds, each with white noise. No recording goes in, so any can be used to test the result."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import signal

Random = np.random.Generator


class Example(NamedTuple):
    kind: str
    clean: np.ndarray
    noisy: np.ndarray


def between(random: Random, low: float, high: float) -> float:
    """Uniform on a logarithmic scale."""
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def standard(x: np.ndarray) -> np.ndarray:
    return (x - x.mean()) / (x.std() + 1e-12)


def coloured(random: Random, frames: int, gain: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Gaussian noise whose amplitude at each frequency, in cycles a sample, is `gain`."""
    frequencies = np.maximum(np.fft.rfftfreq(2 * frames), 0.25 / frames)
    return standard(np.fft.irfft(np.fft.rfft(random.normal(size=2 * frames)) * gain(frequencies))[:frames])


def wander(random: Random, frames: int, corner: float) -> np.ndarray:
    return coloured(random, frames, lambda f: 1 / (1 + (f / corner) ** 3))


def drift(random: Random, frames: int) -> np.ndarray:
    corner, order = between(random, 2e-4, 0.15), random.choice([1, 1.5, 2, 3, 6])
    return coloured(random, frames, lambda f: 1 / np.sqrt(1 + (f / corner) ** (2 * order)))


def resonances(random: Random, frames: int) -> np.ndarray:
    peaks = [
        (between(random, 0.004, 0.4), between(random, 1, 60), random.uniform(0.2, 1))
        for _ in range(random.integers(1, 5))
    ]
    return coloured(
        random,
        frames,
        lambda f: sum(size / np.hypot(1 - (f / at) ** 2, f / at / q) / np.sqrt(q * at) for at, q, size in peaks),
    )


def tones(random: Random, frames: int) -> np.ndarray:
    frequency, unsteadiness, total = (
        between(random, 5e-4, 0.4),
        random.choice([0, between(random, 1e-4, 0.1)]),
        np.zeros(frames),
    )
    for _ in range(random.integers(1, 5)):
        course = frequency * (1 + unsteadiness * wander(random, frames, between(random, 1e-4, 3e-3)))
        swell = 1 + 3 * unsteadiness * wander(random, frames, 1e-3)
        total += random.uniform(0.3, 1) * swell * np.sin(2 * np.pi * (np.cumsum(course) + random.random()))
        frequency = min(frequency * (1 + random.choice([-0.5, 1]) * between(random, 0.02, 1.9)), 0.47)
    return total


def sweep(random: Random, frames: int) -> np.ndarray:
    start = between(random, 3e-4, 0.1)
    return np.sin(2 * np.pi * np.cumsum(np.geomspace(start, min(start * between(random, 0.1, 20), 0.4), frames)))


def _pieces(random: Random, frames: int, mean: float) -> np.ndarray:
    """The number of the piece that each frame is in. Their lengths are equal, or random."""
    if random.random() < 0.3:
        return (np.arange(frames) / mean).astype(int)
    return np.cumsum(random.random(frames) < 1 / mean)


def _softened(random: Random, x: np.ndarray) -> np.ndarray:
    """As it is, or through a sensor that is slow or that rings."""
    form = random.random()
    if form < 0.5:
        return x
    if form < 0.8:
        return signal.lfilter(*signal.butter(random.integers(1, 3), between(random, 0.01, 0.4)), x)
    pole = np.exp(between(random, 0.03, 1) * (1j - between(random, 0.05, 0.6)))
    return signal.lfilter([1], np.poly([pole, pole.conjugate()]).real, x)


def steps(random: Random, frames: int) -> np.ndarray:
    piece = _pieces(random, frames, between(random, 30, frames / 6))
    levels, slopes = random.normal(size=(2, piece[-1] + 1))
    ramps = np.cumsum((slopes * (random.random(len(slopes)) < 0.6))[piece])
    return _softened(
        random,
        levels[piece] * random.choice([0, 1, 1, 1])
        + standard(ramps) * random.choice([0.02, 1]) * (random.random() < 0.5)
        + 0.01 * levels[piece],
    )


def bits(random: Random, frames: int) -> np.ndarray:
    piece = _pieces(random, frames, between(random, 10, frames / 12))
    return random.integers(0, 2, piece[-1] + 1)[piece].astype(float)


def _shape(random: Random, phase: np.ndarray, seed: int) -> np.ndarray:
    """One cycle from phase 0 to 1: a few waves of very different widths, or levels and ramps."""
    random = np.random.default_rng(seed)
    if random.random() < 0.25:
        corners, levels = np.sort(random.random(count := random.integers(2, 14))), random.normal(size=count)
        return (
            np.interp(phase, corners, levels, period=1)
            if random.random() < 0.4
            else levels[np.searchsorted(corners, phase) % count]
        )
    centre, total, narrowest = 0.4, np.zeros_like(phase), between(random, 0.006, 0.1)
    for number in range(random.integers(2, 7)):
        width = narrowest if number == 0 else between(random, narrowest, max(0.08, 2 * narrowest))
        at, height = (centre, 1) if number == 0 else (centre + random.normal(0, 3 * width), random.normal(0, 0.3))
        total += height * np.exp(-0.5 * (((phase - at + 0.5) % 1 - 0.5) / width) ** 2)
    return total


def cycles(random: Random, frames: int) -> np.ndarray:
    """A shape that comes round at a steady or a wandering pace, as in a machine, a gait or breathing."""
    period, unsteadiness = (
        between(random, 12, min(1500, frames / 6)),
        random.choice([0, between(random, 0.002, 0.2)], p=[0.3, 0.7]),
    )
    phase = np.cumsum(np.exp(unsteadiness * wander(random, frames, between(random, 0.05, 0.5) / period))) / period % 1
    first, second = (_shape(random, phase, seed) for seed in random.integers(2**32, size=2))
    swell, change = (between(random, 0.3, 4) * unsteadiness * wander(random, frames, 0.2 / period) for _ in range(2))
    return standard(first) * (1 + swell) + standard(second) * change


def machine(random: Random, frames: int) -> np.ndarray:
    """A shape that comes round exactly."""
    period = between(random, 12, min(1500, frames / 5))
    period = round(period) if random.random() < 0.5 else period
    return _softened(random, _shape(random, np.arange(frames) / period % 1, random.integers(2**32)))


def beats(random: Random, frames: int) -> np.ndarray:
    """A shape that keeps its length but comes when it will, and now and then an odd one."""
    period, jitter, odd_share = (
        between(random, 40, min(1000, frames / 8)),
        between(random, 0.01, 0.4),
        random.choice([0, 0.03, 0.3]),
    )
    phase, total, start = np.arange(int(period)) / int(period), np.zeros(frames + 2 * int(period)), 0.0
    seeds, variation = random.integers(2**32, size=3), between(random, 0.01, 0.3)
    while start < frames:
        seed = seeds[random.integers(1, 3) if random.random() < odd_share else 0]
        shape = _shape(random, (phase - start % 1 / period) % 1, seed)
        total[int(start) : int(start) + len(phase)] += (
            (shape - shape[0]) * signal.windows.tukey(len(phase), 0.2) * (1 + variation * random.normal())
        )
        start += period * np.exp(jitter * random.normal())
    return total[:frames]


def transients(random: Random, frames: int) -> np.ndarray:
    """Knocks, bumps and peaks at random times, no two alike."""
    total, time, scale, rings = np.zeros(frames), np.arange(frames), between(random, 2, 100), random.random() < 0.5
    for at in random.uniform(0, frames, int(np.clip(frames / scale / between(random, 8, 100), 4, 100))):
        since = (time - at) / (scale * between(random, 0.4, 2.5))
        ringing = (since > 0) * np.exp(-np.abs(since) / 2) * np.sin(random.uniform(1, 4) * since)
        total += random.normal() * (ringing if rings else 1 / (1 + since**2) ** 2)
    return total


KINDS = (
    drift,
    drift,
    resonances,
    tones,
    tones,
    sweep,
    steps,
    steps,
    bits,
    machine,
    cycles,
    cycles,
    beats,
    beats,
    beats,
    transients,
)


def example(seed: int, frames: int, kind: Callable[[Random, int], np.ndarray] | None = None) -> Example:
    random, is_plain = np.random.default_rng(seed), kind is not None
    kind = kind or KINDS[seed % len(KINDS)]
    clean, twist = standard(kind(random, frames)), 1 if is_plain else random.random()
    other = standard(KINDS[random.integers(len(KINDS))](random, frames))
    if twist < 0.15:
        clean += between(random, 0.1, 1) * other
    elif twist < 0.27:
        clean = np.where(_pieces(random, frames, frames / 4) % 2, other, clean)
    elif twist < 0.37:
        clean *= np.exp(wander(random, frames, between(random, 2e-4, 3e-3)))
    if not is_plain and random.random() < (0.7 if kind in (beats, cycles) else 0.25):  # real things are never exact
        size, power = between(random, 0.03, 0.5), random.uniform(0.6, 1.4)
        clean += size * coloured(random, frames, lambda f: f**-power)
    size = between(random, 0.25, 1.2) if random.random() < 0.6 else between(random, 0.02, 3)
    noise = random.standard_t(random.choice([6, 1000], p=[0.1, 0.9]), frames)
    return Example(kind.__name__, standard(clean), standard(clean) + size * noise)
