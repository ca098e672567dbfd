"""An event as a picture of fixed size, whatever its length and loudness.

Time runs along the columns. The rows are each channel's bands, in steps above a floor; then each channel's course,
the path of its mean; then one row that holds the event's length.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from rtsnn.memory.hearing.activity import FAINTEST, quantile, smoothed

COLUMNS = 48
STEPS_A_DB = 4
DEPTH_DB = 50  # from an event's peak down to its floor, unless the background is higher

_EDGE_DB = 23  # ends that are fainter than this are cut off, since noise would hide them
_OVERSUBTRACTION, _FLOOR = 1.1, 0.7  # times the background
_STEPS_AN_OCTAVE = 16  # of length
_MOST_SLICES = 4096
_STRIP = 12  # rows in which a course is drawn
_SHALLOWEST_DB, _TILT_DB, _SHIFT, _WARP = 20, 4, 0.06, 0.12  # how far variants stray


class Parts(NamedTuple):
    """Views of one picture or of several."""

    levels: np.ndarray
    courses: np.ndarray
    length: np.ndarray


def split(pictures: np.ndarray, channels: int) -> Parts:
    return Parts(pictures[..., : -channels - 1, :], pictures[..., -channels - 1 : -1, :], pictures[..., -1, :])


def octaves(pictures: np.ndarray) -> np.ndarray:
    """The base 2 logarithm of each event's length in slices."""
    return pictures[..., -1, 0] / _STEPS_AN_OCTAVE


def paint(slices: np.ndarray, background: np.ndarray, signed: bool) -> np.ndarray:
    """The picture of an event's slices, with the background taken out. Unless `signed`, its courses are flat."""
    bands = len(background)
    excess = np.maximum(smoothed(slices[:, :bands]) - _OVERSUBTRACTION * background, 0)
    totals = excess.sum(axis=1)
    loud = np.flatnonzero(totals >= totals.max() * 10 ** (-_EDGE_DB / 10))
    length = loud[-1] + 1 - loud[0]
    kept = slice(loud[0], loud[-1] + 1, 1 + length // _MOST_SLICES)
    excess, means = excess[kept], slices[kept, bands:]
    floor = max(excess.max() * 10 ** (-DEPTH_DB / 10), _FLOOR * quantile(background, 0.5), FAINTEST)
    stretch = _stretch(len(excess))
    picture = np.empty((slices.shape[1] + 1, COLUMNS))
    parts = split(picture, means.shape[1])
    parts.levels[:] = STEPS_A_DB * 10 * np.log10(excess.T / floor + 1) @ stretch
    courses = signed * (means - (means[0] + means[-1]) / 2).T @ stretch
    # Where an event is mostly vibration, its courses stay small.
    parts.courses[:] = 128 + 127 * courses / max(np.abs(courses).max(), np.sqrt(totals.max()), FAINTEST)
    parts.length[:] = min(_STEPS_AN_OCTAVE * np.log2(length), 255)
    return np.rint(picture).astype(np.uint8)


def longest_pause(pictures: np.ndarray, channels: int) -> np.ndarray:
    """The longest quiet stretch inside each event, in slices."""
    totals = _powers(split(pictures, channels).levels).sum(axis=1)
    loud = totals >= totals.max(axis=1, keepdims=True) * 10 ** (-_EDGE_DB / 10)
    since = np.arange(COLUMNS) - np.maximum.accumulate(loud * np.arange(COLUMNS), axis=1)
    return since.max(axis=1) / COLUMNS * 2 ** octaves(pictures)


def masked(levels: np.ndarray, depth_db: float | np.ndarray) -> np.ndarray:
    """Levels in dB as they would be in a noise that left only the top `depth_db` of each picture."""
    return _above_floor(_powers(levels), depth_db)


def varied(pictures: np.ndarray, channels: int, rng: np.random.Generator) -> np.ndarray:
    """Each event as it might come another time: in noise, through another microphone, at another pitch and pace."""
    count, (levels, courses, _) = len(pictures), split(pictures, channels)
    bands = levels.shape[1] // channels
    tilt_db = rng.normal(0, _TILT_DB, (count, 1, 1)) * np.tile(np.linspace(-1, 1, bands), channels)[:, None]
    powers = _powers(levels) * (10 ** (tilt_db / 10)).astype(np.float32)
    depth_db = rng.uniform(_SHALLOWEST_DB, DEPTH_DB + 5, (count, 1, 1)).clip(max=DEPTH_DB).astype(np.float32)
    edge_db = np.minimum(rng.uniform(15, _EDGE_DB + 10, (count, 1)), depth_db[:, 0] - 8)
    totals = powers.sum(axis=1)
    loud = totals >= totals.max(axis=1, keepdims=True) * 10 ** (-edge_db / 10)
    first, last = loud.argmax(axis=1)[:, None], COLUMNS - 1 - loud[:, ::-1].argmax(axis=1)[:, None]
    evenly = np.linspace(0, 1, COLUMNS)
    times = first + (last - first) * (evenly + rng.uniform(-_WARP, _WARP, (count, 1)) * np.sin(np.pi * evenly))
    retime = _interpolation(times, COLUMNS).swapaxes(1, 2)
    retune = _interpolation(np.arange(bands) * rng.uniform(1 - _SHIFT, 1 + _SHIFT, (count, 1)), bands)
    moved = retune[:, None] @ (_above_floor(powers, depth_db) @ retime).reshape(count, channels, bands, COLUMNS)
    variants = pictures.copy()
    split(variants, channels).levels[:] = np.rint(STEPS_A_DB * moved).reshape(levels.shape)
    split(variants, channels).courses[:] = np.rint(courses @ retime)
    return variants


def view_rows(bands: int, channels: int, signed: bool) -> int:
    rows = channels * (bands + signed * _STRIP)
    return max(rows + rows % 2, 8)


def view(pictures: np.ndarray, channels: int, signed: bool) -> np.ndarray:
    """Grey images for the edge detectors: blurred levels, and under them each course drawn as a line."""
    levels, courses, _ = split(pictures, channels)
    rows = levels.shape[1]
    images = np.zeros((len(pictures), view_rows(rows // channels, channels, signed), COLUMNS), np.float32)
    # Half of each band's mean is put down to the voice or the microphone.
    images[:, :rows] = levels - 0.5 * levels.mean(axis=2, keepdims=True, dtype=np.float32)
    images[:, :rows] -= images[:, :rows].min(axis=(1, 2), keepdims=True)
    if signed:
        offsets = courses[:, :, None] * np.float32((_STRIP - 1) / 255) - np.arange(_STRIP, dtype=np.float32)[:, None]
        lines = 255 * np.exp(-0.5 * np.square(offsets))
        images[:, rows : rows + channels * _STRIP] = lines.reshape(len(pictures), -1, COLUMNS)
    return np.minimum(blur(images.shape[1]) @ images @ blur(COLUMNS).T, 255).astype(np.uint8)


@cache
def blur(size: int) -> np.ndarray:
    """A matrix that smooths over about one neighbour each way."""
    distances = np.subtract.outer(np.arange(size), np.arange(size))
    weights = np.exp(-0.5 * np.square(distances)) * (np.abs(distances) <= 3)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def _powers(levels: np.ndarray) -> np.ndarray:
    return np.exp(levels * np.float32(np.log(10) / 10 / STEPS_A_DB)) - 1


def _above_floor(powers: np.ndarray, depth_db: float | np.ndarray) -> np.ndarray:
    peaks = np.maximum(powers.max(axis=(-2, -1), keepdims=True), 1e-6)
    return 10 * np.log10(powers * np.minimum(10 ** (depth_db / 10) / peaks, 1) + 1)


def _stretch(slices: int) -> np.ndarray:
    """`(slices, COLUMNS)` weights, which interpolate a short event and average a long one."""
    distances = np.abs(np.arange(slices)[:, None] - np.linspace(0, slices - 1, COLUMNS))
    weights = np.maximum(1 - distances / max(slices / COLUMNS, 1), 0)
    return weights / weights.sum(axis=0)


def _interpolation(places: np.ndarray, size: int) -> np.ndarray:
    """For each row of places, the matrix that reads a vector of `size` there."""
    places = places.clip(0, size - 1).astype(np.float32)
    return np.maximum(1 - np.abs(places[..., None] - np.arange(size, dtype=np.float32)), 0)
