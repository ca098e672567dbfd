"""From the slices of an event to its picture."""

import numpy as np

from rtsnn.compiler.kernel import helper, kernel
from rtsnn.compiler.lanes import load, load_scaled, maximum, splat, store, total
from rtsnn.compiler.records import WIDTH, blocks_for
from rtsnn.memory.hearing.analyser import FAINTEST, PEAK, SUMMARIES
from rtsnn.memory.hearing.pictures import COLUMNS, DEPTH_DB, EDGE_DB, STEPS_AN_OCTAVE, to_levels
from rtsnn.memory.hearing.series import ends_above, highest, quantile, smoothed

_OVERSUBTRACTION, _FLOOR = 1.1, 0.7  # times the background
_MOST_SLICES = 4096


def paint(slices: np.ndarray, background: np.ndarray, signed: bool) -> np.ndarray:
    """The picture of an event's slices, with the background taken out. Unless `signed`, its courses are flat."""
    count, rows = len(slices), slices.shape[1] - SUMMARIES
    picture = np.empty((rows + 1, COLUMNS), np.uint8)
    excess = np.empty((count + 1, WIDTH * blocks_for(len(background))), np.float32)
    courses = np.zeros((rows - len(background), COLUMNS))
    _paint(slices, background, signed, excess, np.empty(max(count, rows)), courses, picture)
    return picture


@kernel
def _paint(
    slices: np.ndarray,
    background: np.ndarray,
    signed: bool,
    excess: np.ndarray,
    scratch: np.ndarray,
    courses: np.ndarray,
    picture: np.ndarray,
) -> None:
    powers, unit = len(background), highest(slices[:, PEAK]) + FAINTEST
    floor = max(_FLOOR * quantile(background, 0.5, scratch), FAINTEST) / unit
    totals = scratch[: len(slices)]
    _subtract(slices, background, unit, excess, totals)
    loudest = highest(totals)
    first, last = ends_above(totals, loudest * 10 ** (-EDGE_DB / 10))
    to_levels(excess[first : last + 1], 10 ** (DEPTH_DB / 10), floor)

    stride = 1 + (last + 1 - first) // _MOST_SLICES
    levels = excess[-1]
    for column in range(COLUMNS):
        start, stop = _stretch((last - first) // stride + 1, column, scratch)
        weights = scratch[: stop - start]
        for band in range(0, powers, WIDTH):
            level = splat(0.5)
            for step, weight in enumerate(weights):
                level += load(excess[first + (start + step) * stride], band) * weight
            store(levels, band, level)
        for band in range(powers):
            picture[band, column] = np.int32(levels[band])
        for channel in range(len(courses) if signed else 0):
            means = slices[first : last + 1 : stride, powers + channel]
            for step, weight in enumerate(weights):
                courses[channel, column] += weight * (means[start + step] - (means[0] + means[-1]) / 2)
    _draw_courses(courses, np.sqrt(loudest * unit), picture[powers:])
    picture[-1] = np.rint(min(STEPS_AN_OCTAVE * np.log2(last + 1 - first), 255))


@helper
def _subtract(slices: np.ndarray, background: np.ndarray, unit: float, excess: np.ndarray, totals: np.ndarray) -> None:
    """Smooth the powers over time, and keep what is above the background."""
    powers, last, gain = len(background), len(slices) - 1, 1 / unit
    for at in range(len(slices)):
        before, now, after = slices[max(at - 1, 0), :powers], slices[at, :powers], slices[min(at + 1, last), :powers]
        sums = splat(0)
        for band in range(0, powers, WIDTH):
            heard = smoothed(
                load_scaled(before, band, gain), load_scaled(now, band, gain), load_scaled(after, band, gain)
            )
            left = maximum(heard - load_scaled(background, band, _OVERSUBTRACTION * gain), 0)
            store(excess[at], band, left)
            sums += left
        totals[at] = total(sums)


@helper
def _stretch(count: int, column: int, scratch: np.ndarray) -> tuple[int, int]:
    """The slices of a column. Their weights, left in `scratch`, interpolate a short event and average a long one."""
    centre, reach = column * (count - 1) / (COLUMNS - 1), max(count / COLUMNS, 1)
    start = max(int(centre - reach + 1), 0)
    weights, whole = scratch[: min(int(centre + reach) + 1, count) - start], 0.0
    for step in range(len(weights)):
        weights[step] = max(1 - abs(start + step - centre) / reach, 0)
        whole += weights[step]
    for step in range(len(weights)):
        weights[step] /= whole
    return start, start + len(weights)


@helper
def _draw_courses(courses: np.ndarray, vibration: float, rows: np.ndarray) -> None:
    """Where an event is mostly vibration, its courses stay small."""
    extent = max(vibration, FAINTEST)
    for value in courses.flat:
        extent = max(extent, abs(value))
    for at, value in enumerate(courses.flat):
        rows.flat[at] = np.rint(128 + 127 * value / extent)
