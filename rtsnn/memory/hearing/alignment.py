"""How far apart two events are, once their timing is aligned and the same noise hides the same parts of both.

An event and up to seven others go through the kernel together, one in each lane.
"""

from functools import cache

import numpy as np

from rtsnn.compiler.kernel import helper, kernel
from rtsnn.compiler.lanes import Lanes, load, minimum, splat, sqrt, store
from rtsnn.compiler.records import WIDTH
from rtsnn.memory.hearing.pictures import COLUMNS, POWERS, STEPS_A_DB, STEPS_AN_OCTAVE, to_levels
from rtsnn.memory.scratch import floats

_SHALLOWEST_DB, _DEEPEST_DB = 10, 40
_CLEARANCE_DB = 5  # above a floor, for what is left of the noise
_RIPPLES = 16  # cosines across a channel's bands; finer ones would follow pitch
_LOUDNESS_WEIGHT = 0.3  # of the first cosine, since most events rise and fall alike
_STEADY_SHARE = 0.3  # of the mean spectrum, which is put down to the voice or the microphone
_SLACK = 6  # steps by which one event may run ahead of the other
_HOLDING_COST = 1.2
_JITTER = 3  # slices; where they happen to fall changes a short event more than a long one
_FREE_OCTAVES, _OCTAVE_COST = 0.3, 0.3  # of difference in length
_STEPS = COLUMNS // 2
_ROW = COLUMNS * WIDTH  # values in a row of every lane's picture


def distances(picture: np.ndarray, others: np.ndarray, bands: int, channels: int) -> np.ndarray:
    """From 0 for the same event to about 1 for unrelated ones."""
    assert len(others) < WIDTH
    cosines, found = _cosines(bands), np.empty(len(others))
    scratch = floats((bands + channels * (len(cosines) + 1) + 2) * _ROW + WIDTH * len(POWERS))
    _compare(np.concatenate([picture[None], others]), channels, cosines, scratch, found)
    return found


@cache
def _cosines(bands: int) -> np.ndarray:
    """With rows of zeros, to make whole groups of four."""
    cosines = np.cos(np.pi * np.arange(min(_RIPPLES, bands))[:, None] * (np.arange(bands) + 0.5) / bands)
    cosines[0] *= _LOUDNESS_WEIGHT / np.sqrt(2)
    return np.pad(cosines, ((0, -len(cosines) % 4), (0, 0))).astype(np.float32)


@kernel
def _compare(events: np.ndarray, channels: int, cosines: np.ndarray, masks: np.ndarray, found: np.ndarray) -> None:
    ripples, bands = cosines.shape
    seen = masks[WIDTH * len(POWERS) :]
    features = seen[(bands + 1) * _ROW :][: channels * (ripples + 1) * _ROW]
    _mask(events, channels * bands, masks)
    seen[: bands * _ROW] = 0
    for channel in range(channels):
        for lane in range(len(events)):
            levels, mask = events[lane, channel * bands : (channel + 1) * bands], masks[lane * len(POWERS) :]
            for at in range(levels.size):
                seen.flat[at * WIDTH + lane] = mask[levels.flat[at]]
        _transform(seen, cosines, features[channel * ripples * _ROW :])
    _normalise(features[: channels * ripples * _ROW])
    courses = features[channels * ripples * _ROW :]
    courses[:] = 0
    for lane in range(len(events)):
        for at, height in enumerate(events[lane, channels * bands : -1].flat):
            courses[at * WIDTH + lane] = height / 128 - 1
    store(masks, 0, _align(features, seen))
    for other in range(len(found)):
        own, octaves = events[0, -1, 0] / STEPS_AN_OCTAVE, events[1 + other, -1, 0] / STEPS_AN_OCTAVE
        forgiven = 1 + _JITTER / max(2**octaves, 2 * _JITTER)
        found[other] = masks[1 + other] / forgiven * np.exp(_OCTAVE_COST * max(abs(octaves - own) - _FREE_OCTAVES, 0))


@helper
def _mask(events: np.ndarray, rows: int, masks: np.ndarray) -> None:
    """For each event, what each level becomes in noise that hides what the first or the others cannot show."""
    peaks = masks[WIDTH * len(POWERS) :]
    for lane in range(len(events)):
        levels, peak = events[lane, :rows], np.uint8(0)
        for at in range(levels.size):
            peak = max(peak, levels.flat[at])
        peaks[lane] = peak
    shallower = min(peaks[0], peaks[1 : len(events)].mean()) / STEPS_A_DB
    depth = 10 ** (max(min(shallower - _CLEARANCE_DB, _DEEPEST_DB), _SHALLOWEST_DB) / 10)
    for lane in range(len(events)):
        mask = masks[lane * len(POWERS) :][: len(POWERS)]
        for level in range(len(POWERS)):
            mask[level] = POWERS[min(level, int(peaks[lane]))]
        to_levels(mask, depth, 1)


@helper
def _transform(seen: np.ndarray, cosines: np.ndarray, ripples: np.ndarray) -> None:
    """ripples = cosines @ seen, four rows and two columns at a time so that the sums stay in registers."""
    for row in range(0, len(cosines), 4):
        for at in range(0, _ROW, 2 * WIDTH):
            a = b = c = d = splat(0), splat(0)
            for band in range(cosines.shape[1]):
                pair = load(seen, band * _ROW + at), load(seen, band * _ROW + at + WIDTH)
                a, b = _add(a, pair, cosines[row, band]), _add(b, pair, cosines[row + 1, band])
                c, d = _add(c, pair, cosines[row + 2, band]), _add(d, pair, cosines[row + 3, band])
            for step, sums in enumerate((a, b, c, d)):
                store(ripples, (row + step) * _ROW + at, sums[0])
                store(ripples, (row + step) * _ROW + at + WIDTH, sums[1])


@helper
def _add(sums: tuple[Lanes, Lanes], pair: tuple[Lanes, Lanes], weight: float) -> tuple[Lanes, Lanes]:
    return sums[0] + pair[0] * weight, sums[1] + pair[1] * weight


@helper
def _normalise(ripples: np.ndarray) -> None:
    """Take the steady share out of each row, and scale the columns to a mean square length of 1."""
    squares = splat(0)
    for row in range(0, len(ripples), _ROW):
        sums = splat(0)
        for at in range(row, row + _ROW, WIDTH):
            sums += load(ripples, at)
        for at in range(row, row + _ROW, WIDTH):
            changing = load(ripples, at) - _STEADY_SHARE / COLUMNS * sums
            store(ripples, at, changing)
            squares += changing * changing
    gain = 1 / (sqrt(squares / COLUMNS) + 1e-3 * STEPS_A_DB)
    for at in range(0, len(ripples), WIDTH):
        store(ripples, at, load(ripples, at) * gain)


@helper
def _align(features: np.ndarray, costs: np.ndarray) -> Lanes:
    """Dynamic time warping: the mean distance from lane 0, along the cheapest pairing that keeps the steps' order."""
    for at in range(0, len(features) // 2, WIDTH):  # a step is two columns
        store(features, at, 0.5 * (load(features, 2 * at) + load(features, 2 * at + WIDTH)))
    before, now = costs[: (_STEPS + 1) * WIDTH], costs[(_STEPS + 1) * WIDTH :][: (_STEPS + 1) * WIDTH]
    before[:] = np.inf
    store(before, 0, splat(0))
    for own in range(0, _STEPS * WIDTH, WIDTH):
        now[:] = np.inf
        for their in range(max(own - _SLACK * WIDTH, 0), min(own + (_SLACK + 1) * WIDTH, _STEPS * WIDTH), WIDTH):
            squares = splat(0)
            for row in range(0, len(features) // 2, _STEPS * WIDTH):
                gap = load(features, row + their) - features.flat[row + own]
                squares += gap * gap
            apart = sqrt(squares)
            held = minimum(load(before, their + WIDTH), load(now, their)) + _HOLDING_COST * apart
            store(now, their + WIDTH, minimum(load(before, their) + 2 * apart, held))
        before, now = now, before
    return load(before, _STEPS * WIDTH) / (2 * _STEPS)
