"""The spectrum of a stream's quiet stretches, by Welch's method, and whether it is that of filtered noise.

A filter on the chip leaves noise that is flat at low frequencies, falls smoothly above, and is steady and Gaussian.
Heartbeats, muscle and vibration are not Gaussian. Brain waves are, but they rise toward low frequencies, have peaks,
and wax and wane. A random signal in white noise falls only as far as a shelf.
"""

import math
from typing import Any

import numpy as np

from rtsnn.compiler import fourier
from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import absolute, load, splat, store, total
from rtsnn.compiler.records import WIDTH, bundle, record
from rtsnn.fhn.nodes import bounded
from rtsnn.noise_profile import DEPTH

SIZE, HOP = 512, 256
BINS = SIZE // 2 + 1
EAGER, RESTED = 24, 4  # after this many hops, only one in so many is looked at
MEMORY, LEAST_SEEN = 32, 7  # windows
STEP = 5.6  # mean absolute changes, or 4.5 standard deviations; a larger change is a step, and is left out
EDGES = np.array([4, 8, 11, 16, 23, 32, 45, 64, 90, 128])  # of bands, in bins; slow signals own the lowest four
PLATEAU = 2  # the first bands
CHANCE = 1.4  # the standard deviation of the logarithm of one bin's power, as it counts in a band's mean

# Limits, in natural logarithms of power. Each is loosened by what chance allows.
TILT = 0.33  # between the lowest band and the plateau
RISE = 0.1  # from one band to a later one
CORNER = 1.0  # the most that it may have fallen an octave above the plateau
LEAST_FALL, STOPPED = 0.4, 1.8  # at the top; and past which it may rise again, as a moving average's does
COLOURED = 4.0  # times the weakest band's power, from which a noise sample is worth suggesting
HEAVIEST_TAILS, UNSTEADIEST = 1.07, 1.55  # over those of steady Gaussian noise

SPECTRUM = record(
    "",
    changes=(np.float32, (SIZE,)),  # from each sample to the next, as a ring
    power=(np.float32, (BINS + WIDTH - 1,)),  # scaled so that white noise gives its variance
    last=np.float64,
    least=np.float64,  # the power of the weakest band, which no white noise can exceed
    middle=np.float64,  # and of the octaves above the slow signals
    tails=np.float64,  # mean(d^2) / mean(|d|)^2 of second differences, over that of Gaussian noise
    unsteadiness=np.float64,  # the variance of the bands' levels between windows, over that of steady noise
    loud=np.float64,  # the share of windows that were left out
    windows=np.int64,
    heard=np.int64,
)
SCRATCH = record("", points=(np.float32, (SIZE * WIDTH,)), samples=(np.float32, (SIZE,)), power=SPECTRUM["power"])


def design() -> np.ndarray:
    taper = np.hanning(SIZE + 2)[1:-1]
    taper, time = taper / np.linalg.norm(taper), np.arange(SIZE) - (SIZE - 1) / 2
    tables = {"taper": taper, "time": time, "mean": taper / taper.sum(), "slope": taper * time / (taper @ time**2)}
    return bundle(
        **{name: np.float32(table) for name, table in tables.items()},
        turns=fourier.turns(SIZE),
        places=fourier.places(SIZE),
    )


@helper
def listen(spectrum: Any, constants: Any, scratch: Any, x: float) -> bool:
    """Take in a sample, and return whether the spectrum has changed."""
    spectrum.changes[spectrum.heard % SIZE] = bounded(x - spectrum.last, 1e9) if spectrum.heard else 0.0
    spectrum.last = x
    spectrum.heard += 1
    if (
        spectrum.heard % HOP
        or spectrum.heard < SIZE
        or (spectrum.heard > EAGER * HOP and spectrum.heard % (RESTED * HOP))
    ):
        return False
    _without_steps(spectrum, scratch.samples)
    tails = max(_tails(scratch.samples, 1), _tails(scratch.samples, 4), _tails(scratch.samples, 16))
    _periodogram(constants, scratch)
    return _absorb(spectrum, scratch.power, tails)


@helper
def mean(power: np.ndarray, low: int, high: int) -> float:
    sums = 1e-30
    for index in range(low, high):
        sums += power[index]
    return sums / (high - low)


@helper
def is_filtered(spectrum: Any, lenience: float) -> bool:
    """Whether it is the spectrum of filtered noise; `lenience` is 1 to decide so, and more to stay decided."""
    power, chance = spectrum.power, lenience * 2 * CHANCE / math.sqrt(max(min(spectrum.windows, MEMORY), 1))
    plateau, least = mean(power, EDGES[0], EDGES[PLATEAU + 1]), math.inf
    fits = (
        abs(math.log(mean(power, EDGES[0], EDGES[1]) / mean(power, EDGES[1], EDGES[3])))
        < lenience * TILT + 0.4 * chance
    )
    fits &= math.log(plateau / mean(power, EDGES[3], EDGES[5])) < lenience * CORNER
    for band in range(1, len(EDGES) - 1):
        low, high = EDGES[band], EDGES[band + 1]
        level, doubt = math.log(_median_of_thirds(power, low, high) / plateau), chance / math.sqrt(high - low)
        fits &= level - doubt < max(least, -STOPPED) + lenience * RISE
        least = min(least, level + doubt, doubt)
    top = math.log(_median_of_thirds(power, SIZE // 4, BINS) / plateau)
    fits &= top < least + RISE or top < -STOPPED
    fits &= top < -LEAST_FALL - 0.3 * chance / lenience**2 and (
        top < math.log(DEPTH) or top > -STOPPED or not _is_shelf(power, chance / lenience**2)
    )
    return fits and is_like_noise(spectrum, lenience)


@helper
def is_like_noise(spectrum: Any, lenience: float) -> bool:
    steady = spectrum.unsteadiness < UNSTEADIEST * math.sqrt(lenience) and (lenience > 1 or spectrum.loud < 0.35)
    return spectrum.windows >= LEAST_SEEN and spectrum.tails < HEAVIEST_TAILS and steady


@helper
def may_be_coloured_noise(spectrum: Any) -> bool:
    return is_like_noise(spectrum, 1.0) and spectrum.middle > COLOURED * spectrum.least


@helper
def _is_shelf(power: np.ndarray, chance: float) -> bool:
    """Whether the top octave is as flat as white noise would be."""
    sums = squares = 0.0
    for low in range(SIZE // 4, SIZE // 2, 16):
        level = math.log(_median_of_thirds(power, low, low + 16))
        sums, squares = sums + level / 8, squares + level * level / 8
    return squares - sums * sums < 0.008 + 0.6 * chance**2 / 16


@helper
def _median_of_thirds(power: np.ndarray, low: int, high: int) -> float:
    """A wide band's level, whatever line it holds."""
    if high - low < 16:
        return mean(power, low, high)
    third = (high - low) // 3
    a, b, c = mean(power, low, low + third), mean(power, low + third, high - third), mean(power, high - third, high)
    return max(min(a, b), min(max(a, b), c))


@helper
def _without_steps(spectrum: Any, samples: np.ndarray) -> None:
    sizes = splat(0)
    for first in range(0, SIZE, WIDTH):
        sizes += absolute(load(spectrum.changes, first))
    limit, x = STEP * total(sizes) / SIZE, np.float32(0)
    for index in range(SIZE):
        change = spectrum.changes[(spectrum.heard + index) % SIZE]
        samples[index] = x = x + (change if abs(change) < limit else np.float32(0))


@helper
def _tails(x: np.ndarray, lag: int) -> float:
    sizes = squares = splat(0)
    for first in range(32, SIZE, WIDTH):
        bend = load(x, first) - 2 * load(x, first - lag) + load(x, first - 2 * lag)
        sizes, squares = sizes + absolute(bend), squares + bend * bend
    return min(2 / math.pi * (SIZE - 32) * (total(squares) + 1e-20) / (total(sizes) ** 2 + 1e-30), 10.0)


@helper
def _periodogram(constants: Any, scratch: Any) -> None:
    """Of the samples less their straight trend."""
    offsets = slopes = splat(0)
    for first in range(0, SIZE, WIDTH):
        x = load(scratch.samples, first)
        offsets, slopes = offsets + x * load(constants.mean, first), slopes + x * load(constants.slope, first)
    offset, slope = total(offsets), total(slopes)
    for index in range(SIZE):
        x = (scratch.samples[index] - offset - slope * constants.time[index]) * constants.taper[index]
        store(scratch.points, constants.places[index], splat(x))
    fourier.transform(scratch.points, constants.turns)
    for index in range(BINS):
        scratch.power[index] = total(fourier.power(scratch.points, constants.turns, index)) / WIDTH


@helper
def _absorb(spectrum: Any, power: np.ndarray, tails: float) -> bool:
    """Average in a window unless it is far louder than the rest. One that is far quieter starts the average afresh."""
    loudest, level, scatter = -math.inf, 0.0, 0.0
    for low in (4, 8, 16, 32):
        ratio = math.log(mean(power, low, 2 * low) / mean(spectrum.power, low, 2 * low))
        excess = ratio * math.sqrt(low) / CHANCE
        loudest, level, scatter = (
            max(loudest, excess),
            level + ratio * low / 60,
            scatter + (low > 4) * min(excess**2, 12) / 3,
        )
    if spectrum.windows == 0 or level < -1.0:
        spectrum.windows, spectrum.loud, spectrum.unsteadiness, loudest, scatter = 0, 0, 0, 0.0, 1.0
    is_loud = spectrum.windows > 2 and (loudest > 4 or tails > 1.3 * spectrum.tails)
    spectrum.loud += (is_loud - spectrum.loud) / min(spectrum.windows + 2, MEMORY)
    if is_loud:
        return False
    spectrum.windows += 1
    share = 1 / min(spectrum.windows, MEMORY)
    spectrum.tails += share * (tails - spectrum.tails)
    spectrum.unsteadiness += share * (scatter * (1 - share * (spectrum.windows > 1)) - spectrum.unsteadiness)
    for first in range(0, BINS, WIDTH):
        store(
            spectrum.power,
            first,
            load(spectrum.power, first) + share * (load(power, first) - load(spectrum.power, first)),
        )
    least, spectrum.middle = math.inf, _median_of_thirds(spectrum.power, 8, 56)
    for low in range(1, BINS, 32):
        least = min(least, _median_of_thirds(spectrum.power, low, low + 32))
    spectrum.least = least * (1 + 1.7 * CHANCE * math.sqrt(share / 32))  # the least of eight is low by chance
    return True
