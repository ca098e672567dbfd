"""Each event as it might come another time: in noise, through another microphone, at another pitch and pace."""

import numpy as np

from rtsnn.compiler.kernel import helper, kernel
from rtsnn.compiler.lanes import Lanes, load, splat, store
from rtsnn.compiler.records import WIDTH
from rtsnn.memory.hearing.pictures import COLUMNS, DEPTH_DB, EDGE_DB, POWERS, to_levels
from rtsnn.memory.hearing.series import ends_above, highest

_SHALLOWEST_DB, _TILT_DB, _SHIFT, _WARP = 20, 4, 0.06, 0.12  # how far variants stray
_EVENLY = np.linspace(0, 1, COLUMNS)
_BOW = np.sin(np.pi * _EVENLY)


def varied(pictures: np.ndarray, bands: int, channels: int, rng: np.random.Generator) -> np.ndarray:
    count, variants = len(pictures), pictures.copy()
    tilt_db = rng.normal(0, _TILT_DB, count)
    depth_db = rng.uniform(_SHALLOWEST_DB, DEPTH_DB + 5, count).clip(max=DEPTH_DB)
    edge_db = np.minimum(rng.uniform(15, EDGE_DB + 10, count), depth_db - 8)
    warp, pitch = rng.uniform(-_WARP, _WARP, count), rng.uniform(1 - _SHIFT, 1 + _SHIFT, count)
    gains = np.tile(10 ** (np.outer(tilt_db, np.linspace(-1, 1, bands)) / 10), channels).astype(np.float32)
    changes = np.column_stack([10 ** (depth_db / 10), 10 ** (-edge_db / 10), warp, pitch])
    levels, retuned = np.empty((2, channels * bands, COLUMNS), np.float32)
    _vary(pictures, bands, gains, changes, levels, retuned, variants)
    return variants


@kernel
def _vary(
    pictures: np.ndarray,
    bands: int,
    gains: np.ndarray,
    changes: np.ndarray,
    levels: np.ndarray,
    retuned: np.ndarray,
    variants: np.ndarray,
) -> None:
    for index in range(len(pictures)):
        picture, variant, (depth, edge, warp, pitch) = pictures[index], variants[index], changes[index]
        for row in range(len(levels)):
            for column in range(COLUMNS):
                levels[row, column] = POWERS.flat[picture[row, column]] * gains[index, row]
        first, last = _loud_part(levels, edge, retuned[0])
        to_levels(levels, depth, 1)
        for row in range(len(levels)):
            band, share = _between((row % bands) * pitch, bands)
            below, above = levels[row - row % bands + band], levels[row - row % bands + min(band + 1, bands - 1)]
            for column in range(0, COLUMNS, WIDTH):
                store(retuned[row], column, _mixed(load(below, column), load(above, column), share))
        for column in range(COLUMNS):
            at, share = _between(first + (last - first) * (_EVENLY[column] + warp * _BOW[column]), COLUMNS)
            here, after = np.uint64(at), np.uint64(min(at + 1, COLUMNS - 1))
            for row in range(len(levels)):
                variant[row, column] = np.rint(_mixed(retuned[row, here], retuned[row, after], share))
            for row in range(len(levels), len(picture) - 1):
                variant[row, column] = np.rint(_mixed(float(picture[row, here]), float(picture[row, after]), share))


@helper
def _loud_part(powers: np.ndarray, edge: float, totals: np.ndarray) -> tuple[int, int]:
    for column in range(0, COLUMNS, WIDTH):
        sums = splat(0)
        for row in range(len(powers)):
            sums += load(powers[row], column)
        store(totals, column, sums)
    return ends_above(totals, edge * highest(totals))


@helper
def _between(place: float, size: int) -> tuple[int, np.float32]:
    """The index before a place, and how far it is to the next."""
    place = min(max(place, 0), size - 1)
    return int(place), np.float32(place - int(place))


@helper
def _mixed(first: Lanes, second: Lanes, share: np.float32) -> Lanes:
    return first + (second - first) * share
