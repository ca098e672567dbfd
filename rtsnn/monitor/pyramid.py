"""A channel at every time scale. Each level keeps its last 16 cells, and a cell spans two of the level below.

A window is seen in four views, each as up to 16 numbers:

    VALUES    each cell's mean
    ENVELOPE  each cell's standard deviation
    SPECTRUM  the logarithm of the window's power in each octave, from a Daubechies wavelet cascade
    LINKS     each cell's mean, less what the other channels predict of it
"""

from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper, kernel
from rtsnn.compiler.lanes import load, log, maximum, splat, store, total
from rtsnn.compiler.records import WIDTH, record

LEVELS, CELLS = 12, 16
VALUES, ENVELOPE, SPECTRUM, LINKS = VIEWS = range(4)
VIEW_COUNT = len(VIEWS)
FIRST_LEVELS = 0, 2, 1, 0  # of each view: narrower cells have no deviation, or too few octaves
TICK = 4  # the frames between the narrowest windows that are judged; wider ones are an eighth of a window apart
LEAST_POWER = 2e-5  # of the channel's variance: fainter changes in an octave are not news

_CELL_ROW = np.float32, CELLS
LEVEL = record(
    "",
    means=_CELL_ROW,
    deviations=_CELL_ROW,
    residuals=_CELL_ROW,
    smooth=(np.float32, WIDTH),  # the latest output of the cascade's low-pass filter
    powers=(np.float32, (CELLS, CELLS)),  # a ring, with a row of octaves for each cell
    whole=np.int64,  # cells since the start, or since a gap that shows at this level
)
PYRAMID = record("", levels=(LEVEL, LEVELS), last=np.float64, flat=np.int64, missing=np.int64)
"""`flat` and `missing` count the latest frames that have repeated `last`, or had no value."""
SCALE = np.dtype([("centre", np.float64), ("unit", np.float64)])

_DB4 = 0.2303778, 0.7148466, 0.6308808, -0.0279838, -0.1870348, 0.0308414, 0.0328830, -0.0105974
_LOW_PASS = (np.array(_DB4[::-1]) / sum(_DB4)).astype(np.float32)  # oldest tap first
_HIGH_PASS = _LOW_PASS * np.array([1, -1] * 4, np.float32)
_FARTHEST = 1e5  # in units; float32 holds every distance between such values


@helper
def push(pyramids: np.ndarray, scales: np.ndarray, links: np.ndarray, frame: np.ndarray, count: int, top: int) -> int:
    """Take in a stream's `count`th frame, and return how many of the `top` levels it gave a new cell."""
    filled = 1
    while filled < top and count % (1 << filled) == 0:
        filled += 1
    for channel in range(len(pyramids)):
        pyramid = pyramids[channel]
        _start_cell(pyramid, scales[channel], frame[channel], count)
        for level in range(1, filled):
            _join_cells(pyramid.levels[level - 1], pyramid.levels[level], level, count >> level)
        for level in range(top if pyramid.missing > 1 else 0):  # a lone missing sample repeats the last
            if 2 * pyramid.missing >= 1 << level:
                pyramid.levels[level].whole = 0
    for level in range(filled if len(links) else 0):
        for channel in range(len(pyramids)):
            residual = np.float32(0)
            for other in range(len(pyramids)):
                residual += links[channel, other] * pyramids[other].levels[level].means[CELLS - 1]
            _append(pyramids[channel].levels[level].residuals, residual)
    return filled


@helper
def _start_cell(pyramid: Any, scale: Any, sample: float, count: int) -> None:
    level = pyramid.levels[0]
    if np.isfinite(sample):
        pyramid.flat, pyramid.missing = (pyramid.flat + 1) * (sample == pyramid.last), 0
        pyramid.last = sample
        value = np.float32(min(max((sample - scale.centre) / scale.unit, -_FARTHEST), _FARTHEST))
    else:
        pyramid.missing += 1
        value = level.means[CELLS - 1]
    _append(level.means, value)
    _filter(level, value, 0, count)


@helper
def _join_cells(below: Any, cells: Any, level: int, count: int) -> None:
    older, newer = below.means[CELLS - 2], below.means[CELLS - 1]
    within = (below.deviations[CELLS - 2] ** 2 + below.deviations[CELLS - 1] ** 2) / 2
    _append(cells.means, (older + newer) / 2)
    _append(cells.deviations, np.sqrt(within + ((newer - older) / 2) ** 2))
    first, second = below.powers[(2 * count - 1) % CELLS], below.powers[2 * count % CELLS]
    for start in range(0, CELLS, WIDTH):
        store(cells.powers[count % CELLS], start, 0.5 * (load(first, start) + load(second, start)))
    _filter(cells, total(load(below.smooth, 0) * load(_LOW_PASS, 0)), level, count)


@helper
def _filter(cells: Any, value: Any, level: int, count: int) -> None:
    _append(cells.smooth, value)
    cells.powers[count % CELLS, level] = total(load(cells.smooth, 0) * load(_HIGH_PASS, 0)) ** 2
    cells.whole += 1


@helper
def _append(row: np.ndarray, value: Any) -> None:
    for start in range(0, len(row), WIDTH):
        store(row, start, load(row, start + 1))
    row[len(row) - 1] = value


@helper
def is_due(level: int, count: int) -> bool:
    """Whether the window that ends with this frame is one that is judged."""
    return count % max(2 << level, TICK) == 0


@helper
def look(pyramids: np.ndarray, channel: int, view: int, level: int, window: np.ndarray) -> bool:
    """Fill in a view of the latest window, unless it has a gap."""
    cells = pyramids[channel].levels[level]
    whole = cells.whole - (CELLS - 2) * (view == SPECTRUM)  # the filters must have settled too
    for other in range(len(pyramids) if view == LINKS else 0):
        whole = min(whole, pyramids[other].levels[level].whole)
    if whole <= CELLS:  # the first cell after a gap holds part of it
        return False
    for start in range(0, CELLS, WIDTH):
        if view == SPECTRUM:
            summed = splat(0)
            for cell in range(CELLS):
                summed += load(cells.powers[cell], start)
            store(window, start, log(maximum(summed / CELLS, 0) + LEAST_POWER))
        else:
            row = cells.means if view == VALUES else cells.deviations if view == ENVELOPE else cells.residuals
            store(window, start, load(row, start))
    return True


@kernel
def collect(
    samples: np.ndarray, count: int, pyramids: Any, scales: Any, links: Any, wanted: Any, windows: Any, whole: Any
) -> None:
    """Every window of each `wanted` channel, view and level that ends in `samples`, which follow `count` frames.

    `windows` and `whole` have a place for each cell: first those of level 0, then of level 1, and so on.
    """
    places = windows.shape[2]
    for frame in range(len(samples)):
        for level in range(push(pyramids, scales, links, samples[frame], count + frame + 1, wanted.shape[2])):
            place = places - (places >> level) + (frame >> level)
            for channel in range(len(pyramids)):
                for view in range(VIEW_COUNT):
                    if wanted[channel, view, level]:
                        whole[channel, view, place] = look(
                            pyramids, channel, view, level, windows[channel, view, place]
                        )
