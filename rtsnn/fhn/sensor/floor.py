"""The noise floor: the most white noise that a stream can be carrying, by minimum statistics.

It asks nothing of the network, so a signal that the nodes have yet to learn is not taken for noise. Each block of
samples gives an upper bound on the noise. The floor is the lowest mean bound over spans of 1, 2, 4 ... blocks, and a
quiet span is remembered for many times its own length. So the floor falls at once, and rises only on lasting evidence.
"""

import math
from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import absolute, load, splat, store, total, where
from rtsnn.compiler.records import WIDTH, record

BLOCK, ORDER = 32, 6  # samples, and terms of the linear predictor: enough to cancel three tones
SPANS = 8
SPANS_REMEMBERED, LONGEST_MEMORY = 32, 1024  # the second is in blocks; a minimum lasts between one and two of these
BIAS, SCATTER = 0.69, 0.33  # of a block's bound in white noise: its mean, and its relative standard deviation
CALM = 12  # samples of a block that make up its calmest part
CALM_BIAS, CALM_SCATTER = 0.55, 2.5  # the same of its bound; the scatter is over the other's, with room for rounding
CALM_MARGIN = 1.3  # so that it sets the floor only where pulses have raised the other bound
NEAR = 2.5  # a ratio of variances that chance seldom gives one block
_WINDOW = WIDTH + BLOCK  # the predictor also needs the samples just before the block
_ROUNDING = 1e-5  # of a block's swing; float32 cannot tell less noise than this from none
_UNSET = 1e300

FLOOR = record(
    "",
    window=(np.float64, (_WINDOW,)),
    sums=(np.float64, (2, SPANS)),  # of the bounds in each unfinished span
    lowest=(np.float64, (2, SPANS)),  # the least mean of each span, in this epoch and the last
    noise=np.float64,  # the floor, as a standard deviation
    typical=np.float64,  # its variance without the margins, for the report: the mean of the bounds near it
    heard=np.int64,
)
SCRATCH = record(
    "",
    forward=(np.float32, (_WINDOW,)),
    backward=(np.float32, (WIDTH + _WINDOW,)),
    bends=(np.float32, (BLOCK,)),
    taps=(np.float32, (2, WIDTH)),
)


@helper
def is_known(floor: Any) -> bool:
    return floor.heard >= _WINDOW


@helper
def forget(floor: Any) -> None:
    """For when the samples are about to be counted or filtered in another way."""
    floor.heard, floor.noise = 0, 0
    for index in range(SPANS):
        floor.sums[0, index] = floor.sums[1, index] = 0


@helper
def listen(floor: Any, x: float, span: float, step: float, scratch: Any) -> None:
    """Take in a sample of a stream whose values so far cover `span`, and are rounded to `step`."""
    place = floor.heard if floor.heard < WIDTH else WIDTH + (floor.heard - WIDTH) % BLOCK
    floor.window[place] = x
    floor.heard += 1
    if place == _WINDOW - 1:
        _remember(floor, _bounds(floor.window, span, step, scratch), (floor.heard - WIDTH) // BLOCK)
        for index in range(WIDTH):
            floor.window[index] = floor.window[BLOCK + index]


@helper
def _remember(floor: Any, bounds: tuple[float, float], blocks: int) -> None:
    variance = _UNSET
    for index in range(SPANS):
        length = 1 << index
        epoch = min(SPANS_REMEMBERED * length, LONGEST_MEMORY)
        if (blocks - 1) % epoch == 0:
            floor.lowest[1, index] = floor.lowest[0, index] if blocks > 1 else _UNSET
            floor.lowest[0, index] = _UNSET
        floor.sums[0, index] += bounds[0]
        floor.sums[1, index] += bounds[1]
        if blocks % length == 0:
            # The least of n spans is low by chance, by about sqrt(2 ln n) standard deviations.
            chance = 1 + math.sqrt(2 * math.log(min(blocks, 2 * epoch) // length))
            margin = math.exp(chance * SCATTER / math.sqrt(length))
            mean = min(
                floor.sums[0, index] * margin,
                floor.sums[1, index] * margin**CALM_SCATTER * CALM_MARGIN if index else _UNSET,
            )
            floor.lowest[0, index] = min(floor.lowest[0, index], mean / length)
            floor.sums[0, index] = floor.sums[1, index] = 0
        variance = min(variance, floor.lowest[0, index], floor.lowest[1, index])
    floor.noise = math.sqrt(variance)
    if bounds[0] < NEAR * variance:
        floor.typical += (bounds[0] - floor.typical) / min(blocks, 64)
    floor.typical = min(max(floor.typical, variance / NEAR), NEAR * variance)


@helper
def _bounds(window: np.ndarray, span: float, step: float, scratch: Any) -> tuple[float, float]:
    """The largest variance of white noise that these samples allow: as a whole, and in their calmest part."""
    mean = swing = 0.0
    for x in window:
        mean += x / _WINDOW
    for x in window:
        swing = max(swing, abs(x - mean))
    scale = 1 / (swing + 1e-300)
    for index in range(_WINDOW):
        scratch.forward[index] = scratch.backward[WIDTH + index] = (window[index] - mean) * scale
    sizes, repeats = splat(0), 0
    for first in range(0, _WINDOW, WIDTH):
        sizes += absolute(load(scratch.forward, first))
    for index in range(1, _WINDOW):
        repeats += window[index] == window[index - 1]
    calm, whole = _calmest(scratch) / CALM_BIAS, _between_jumps(scratch.forward, min(span * scale, 1e9))
    whole = min(whole, _burg(scratch) / BIAS)
    if whole < _ROUNDING**2:  # no noise at all, unless one wild sample has only made it too small to see
        whole = calm = 0.0 if total(sizes) > _WINDOW / 4 else _ROUNDING**2
    # Noise that is under one step of the converter hides wherever the signal lies midway between two.
    hidden = step * step / 6 if swing < 2 * step and repeats > _WINDOW / 2 else 0.0
    return max(whole * swing * swing, hidden), max(calm * swing * swing, step * step / 4)


@helper
def _calmest(scratch: Any) -> float:
    """The mean of the smallest squared second differences. Pulses in every block cannot raise it."""
    x, bends = scratch.forward, scratch.bends
    for first in range(WIDTH, _WINDOW, WIDTH):
        bend = load(x, first) - 2 * load(x, first - 1) + load(x, first - 2)
        store(bends, first - WIDTH, bend * bend)
    sums = count = splat(0)
    for first in range(0, BLOCK, WIDTH):
        rank, squares = splat(0), load(bends, first)
        for index in range(BLOCK):
            rank += where(bends[index] < squares, 1, 0)
        sums, count = sums + where(rank < CALM, squares, 0), count + where(rank < CALM, 1, 0)
    return total(sums) / total(count)


@helper
def _between_jumps(x: np.ndarray, span: float) -> float:
    """A bound for what no linear predictor can follow: straight lines with corners, and jumps across the whole span.

    The jumps are those of a logic level, or of an angle or a counter that wraps.
    """
    straight = middling = count = sums = squares = splat(0)
    for first in range(WIDTH, _WINDOW, WIDTH):
        step, last_step = load(x, first) - load(x, first - 1), load(x, first - 1) - load(x, first - 2)
        straight += where(absolute(step - last_step) < 1e-4 * absolute(step), 1, 0)
        middling += where(absolute(absolute(step) - 0.45 * span) < 0.15 * span, 1, 0)
        small = where(absolute(step) < 0.45 * span, 1, 0)
        count, sums, squares = count + small, sums + small * step, squares + small * step * step
    if total(straight) > 0.6 * BLOCK:
        return 0.0
    kept = total(count)
    if total(middling) > 0 or not 2 < kept < BLOCK - 1:
        return math.inf
    return (total(squares) - total(sums) ** 2 / kept) / (2 * kept)


@helper
def _burg(scratch: Any) -> float:
    """Fit a linear predictor by Burg's method. White noise passes its error filter with the gain sum(taps^2)."""
    forward, backward, taps = scratch.forward, scratch.backward, scratch.taps
    store(taps[0], 0, splat(0))
    store(backward, 0, splat(0))
    taps[0, 0], error = 1, 0.0
    for order in range(1, ORDER + 1):
        products = squares = splat(0)
        for first in range(WIDTH, _WINDOW, WIDTH):
            ahead, behind = load(forward, first), load(backward, WIDTH + first - 1)
            products += ahead * behind
            squares += ahead * ahead + behind * behind
        reflection = -2 * total(products) / (total(squares) + 1e-30)
        error = total(squares) * (1 - reflection * reflection) / (2 * BLOCK)
        for first in range(BLOCK, -1, -WIDTH):
            ahead, behind = load(forward, first), load(backward, WIDTH + first - 1)
            store(forward, first, ahead + reflection * behind)
            store(backward, WIDTH + first, behind + reflection * ahead)
        store(taps[1], 0, load(taps[0], 0))
        for index in range(1, order + 1):
            taps[0, index] += reflection * taps[1, order - index]
    return error / total(load(taps[0], 0) * load(taps[0], 0))
