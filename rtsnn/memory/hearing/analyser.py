"""Samples to slices, one for each hop of a window.

A slice is a row: each channel's power in each band, each channel's mean, then the powers' `LOUDNESS` and `PEAK`.
Slices are float64, since a signal may be in any unit. Kernels scale them by a peak, and then work in float32.
"""

from typing import NamedTuple

import numpy as np

from rtsnn.compiler import fourier
from rtsnn.compiler.kernel import helper, kernel
from rtsnn.compiler.lanes import Lanes, absolute, load, load_scaled, log, splat, store, total, where
from rtsnn.compiler.records import WIDTH
from rtsnn.memory.hearing.series import highest
from rtsnn.memory.recordings import LARGEST_SAMPLE
from rtsnn.memory.scratch import floats

LOUDNESS = -2  # the mean log power, in which a faint band counts as much as a strong one
PEAK = -1
SUMMARIES = 2  # those two columns
FAINTEST = 1e-250  # a power that stands for silence

_FULL_SCALE = 1e9  # what the largest sample becomes, so that the faintest swing's power is still a float32
_SMALLEST_PEAK = 1e-140


class _Plan(NamedTuple):
    hop: int
    blank: float
    columns: int  # hops that eight windows cover
    taper: np.ndarray
    sources: np.ndarray  # for each sample of a window, where `_deal` leaves its vector
    places: np.ndarray
    turns: np.ndarray
    corners: np.ndarray  # the first bin from each corner on
    slopes: np.ndarray  # each bin's weight in the band that rises over it, and in the one that falls


class Analyser:
    """Measures triangular bands, whose `corners` are in cycles a frame. `blank` is the mean of no samples."""

    def __init__(self, window: int, hop: int, corners: np.ndarray, channels: int, blank: float = 0) -> None:
        self.window, self.hop, self.channels = window, hop, channels
        self.powers = channels * (len(corners) - 2)
        self.width = self.powers + channels + SUMMARIES
        size, columns = fourier.size_for(window), -(-window // hop) + WIDTH - 1
        taper, frames, bins = np.hanning(window + 2)[1:-1], np.arange(window), np.fft.rfftfreq(size)
        rise = np.interp(bins, corners, np.arange(len(corners))) - (np.searchsorted(corners, bins, "right") - 1)
        self._plan = _Plan(
            hop,
            float(blank),
            columns,
            (taper / taper.sum()).astype(np.float32),
            (frames % hop * columns + frames // hop).astype(np.uint32),
            fourier.places(size),
            fourier.turns(size),
            np.searchsorted(bins, corners),
            (np.column_stack([rise, 1 - rise]) * window / size).astype(np.float32),
        )
        self._scratch_size = WIDTH * (size + len(corners)) + hop * columns

    def count(self, frames: int) -> int:
        """How many whole windows there are in so many frames."""
        return max((frames - self.window) // self.hop + 1, 0)

    def frames(self, count: int) -> int:
        """The reverse of `count`."""
        return self.window + (count - 1) * self.hop

    def measure(self, samples: np.ndarray, slices: np.ndarray) -> None:
        """Fill `slices` from contiguous float64 `(frames, channels)` samples, which must be enough for them."""
        _measure(samples, self._plan, floats(self._scratch_size), slices)


@kernel
def _measure(samples: np.ndarray, plan: _Plan, points: np.ndarray, slices: np.ndarray) -> None:
    channels, bands = samples.shape[1], len(plan.corners) - 2
    results = points[WIDTH * len(plan.places) :]  # a vector for each band, then the means
    dealt = results[WIDTH * (bands + 1) :]
    for first in range(0, len(slices), WIDTH):
        count = min(len(slices) - first, WIDTH)
        covered = samples[first * plan.hop :][: len(plan.taper) + (count - 1) * plan.hop]
        unit = _largest(covered.view(np.int64)) / _FULL_SCALE
        for channel in range(channels):
            origin = _deal(covered[:, channel], 1 / unit, plan, dealt)
            store(results, WIDTH * bands, _taper(dealt, plan, points))
            fourier.transform(points, plan.turns)
            _sum_bands(points, plan, results)
            for lane in range(count):
                row, mean = slices[first + lane], results[WIDTH * bands + lane]
                for band in range(bands):
                    row.flat[channel * bands + band] = results.flat[WIDTH * band + lane] * unit**2
                row[channels * bands + channel] = plan.blank if np.isnan(mean) else origin + mean * unit
        summarise(slices[first : first + count], channels * bands)


@helper
def _largest(bits: np.ndarray) -> float:
    """The largest magnitude that is not missing. Floats are ordered as their bits are, which compare in vectors."""
    largest, limit = np.float64(_SMALLEST_PEAK).view(np.int64), np.float64(LARGEST_SAMPLE).view(np.int64)
    for at in range(bits.size):
        magnitude = bits.flat[at] & (2**63 - 1)
        largest = max(largest, magnitude if magnitude <= limit else np.int64(0))
    return np.int64(largest).view(np.float64)


@helper
def _deal(signal: np.ndarray, gain: float, plan: _Plan, dealt: np.ndarray) -> float:
    """Lay samples out with a hop in each column, so that one load takes the same sample of eight windows.

    They are stored from an origin, which is returned, and as NaN where they are missing.
    """
    origin = 0.0
    for sample in signal:
        if abs(sample) <= LARGEST_SAMPLE:
            origin = sample
            break
    for column in range(plan.columns):
        hop = signal[column * plan.hop :][: plan.hop]
        for frame, sample in enumerate(hop):
            swing = (sample - origin) * gain if abs(sample) <= LARGEST_SAMPLE else np.nan
            dealt.flat[frame * plan.columns + column] = swing
        for frame in range(len(hop), plan.hop):
            dealt.flat[frame * plan.columns + column] = 0
    return origin


@helper
def _taper(dealt: np.ndarray, plan: _Plan, points: np.ndarray) -> Lanes:
    """Take each window's mean out, fade its ends, and return the mean. A missing sample counts as the mean."""
    origin = load(dealt, 0)  # sums start from one of the samples, so that a flat window leaves exactly nothing
    origin = where(absolute(origin) < np.inf, origin, 0)
    swing, weight = splat(0), splat(0)
    for frame, share in enumerate(plan.taper):
        samples = load(dealt, plan.sources[frame]) - origin
        present = absolute(samples) < np.inf
        swing += where(present, share * samples, 0)
        weight += where(present, share, 0)
    mean = origin + swing / weight
    for frame, share in enumerate(plan.taper):
        samples = load(dealt, plan.sources[frame]) - mean
        store(points, plan.places[frame], where(absolute(samples) < np.inf, share * samples, 0))
    for place in plan.places[len(plan.taper) :]:
        store(points, place, splat(0))
    return mean


@helper
def _sum_bands(points: np.ndarray, plan: _Plan, powers: np.ndarray) -> None:
    """Between two corners one band rises and the band before it falls."""
    rising = splat(0)
    for corner in range(len(plan.corners) - 1):
        falling, rising = rising, splat(0)
        for bin_ in range(plan.corners[corner], plan.corners[corner + 1]):
            power = fourier.power(points, plan.turns, bin_)
            rising += power * plan.slopes.flat[2 * bin_]
            falling += power * plan.slopes.flat[2 * bin_ + 1]
        if corner:
            store(powers, WIDTH * (corner - 1), falling)


@kernel
def summarise(slices: np.ndarray, powers: int) -> None:
    """Work out the loudness and the peak of slices from their first `powers` values."""
    for at in range(len(slices)):
        row = slices[at]
        peak = highest(row[:powers])
        row[LOUDNESS], row[PEAK] = _mean_log(row[:powers], peak), peak


@helper
def _mean_log(powers: np.ndarray, peak: float) -> float:
    """The mean logarithm of powers up to `peak`, where none counts as `FAINTEST`."""
    unit, logs, heard = peak + FAINTEST, splat(0), splat(0)
    for at in range(0, len(powers), WIDTH):
        shares = load_scaled(powers, at, 1 / unit)
        logs += where(shares > 0, log(shares), 0)
        heard += where(shares > 0, 1, 0)
    return (total(logs) + total(heard) * (np.log(unit) - np.log(FAINTEST))) / len(powers) + np.log(FAINTEST)
