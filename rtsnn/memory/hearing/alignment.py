"""How far apart two events are, once their timing is aligned and the same noise hides the same parts of both."""

from functools import cache

import numpy as np

from rtsnn.jit import kernel
from rtsnn.memory.hearing import pictures

_SHALLOWEST_DB, _DEEPEST_DB = 10, 40
_CLEARANCE_DB = 5  # above a floor, for what is left of the noise
_RIPPLES = 16  # cosines across a channel's bands; finer ones would follow pitch
_LOUDNESS_WEIGHT = 0.3  # of the first cosine, since most events rise and fall alike
_STEADY_SHARE = 0.3  # of the mean spectrum, which is put down to the voice or the microphone
_SLACK = 6  # steps by which one event may run ahead of the other
_HOLDING_COST = 1.2
_JITTER = 3  # slices; where they happen to fall changes a short event more than a long one
_FREE_OCTAVES, _OCTAVE_COST = 0.3, 0.3  # of difference in length


def distances(picture: np.ndarray, others: np.ndarray, channels: int) -> np.ndarray:
    """From 0 for the same event to about 1 for unrelated ones."""
    every = np.concatenate([picture[None], others])
    steps = _steps(every, channels)
    aligned = np.empty(len(others))
    _align(steps[0], steps[1:], np.empty((2, steps.shape[1] + 1)), aligned)
    octaves = pictures.octaves(every)
    aligned /= 1 + _JITTER / np.maximum(2 ** octaves[1:], 2 * _JITTER)
    return aligned * np.exp(_OCTAVE_COST * np.maximum(np.abs(octaves[1:] - octaves[0]) - _FREE_OCTAVES, 0))


def _steps(every: np.ndarray, channels: int) -> np.ndarray:
    """`(events, steps, features)`, as far down as both the first event and the others can be seen."""
    levels, courses, _ = pictures.split(every, channels)
    depths_db = levels.max(axis=(1, 2)) / pictures.STEPS_A_DB
    depth_db = max(min(depths_db[0] - _CLEARANCE_DB, depths_db[1:].mean() - _CLEARANCE_DB, _DEEPEST_DB), _SHALLOWEST_DB)
    seen = pictures.masked(levels, float(depth_db)).reshape(len(every), channels, -1, pictures.COLUMNS)
    ripples = (_cosines(seen.shape[2]) @ seen).reshape(len(every), -1, pictures.COLUMNS)
    ripples -= _STEADY_SHARE * ripples.mean(axis=2, keepdims=True)
    ripples /= np.linalg.norm(ripples, axis=(1, 2), keepdims=True) / np.float32(pictures.COLUMNS**0.5) + 1e-3
    features = np.concatenate([ripples, courses / np.float32(128) - 1], axis=1).swapaxes(1, 2)
    return np.ascontiguousarray(features[:, ::2] + features[:, 1::2]) / 2


@cache
def _cosines(bands: int) -> np.ndarray:
    cosines = np.cos(np.pi * np.arange(min(_RIPPLES, bands))[:, None] * (np.arange(bands) + 0.5) / bands)
    cosines[0] *= _LOUDNESS_WEIGHT / np.sqrt(2)
    return cosines.astype(np.float32)


@kernel
def _align(steps: np.ndarray, others: np.ndarray, costs: np.ndarray, aligned: np.ndarray) -> None:
    """Dynamic time warping: the mean distance between steps along the cheapest pairing that keeps their order."""
    count, features = steps.shape
    for index, other in enumerate(others):
        before, now = costs[0], costs[1]
        before[:] = np.inf
        before[0] = 0
        for own in range(count):
            now[:] = np.inf
            for their in range(max(own - _SLACK, 0), min(own + _SLACK + 1, count)):
                squares = np.float32(0)
                for feature in range(features):
                    squares += (steps[own, feature] - other[their, feature]) ** 2
                apart = np.sqrt(squares)
                held = min(before[their + 1], now[their]) + _HOLDING_COST * apart
                now[their + 1] = min(before[their] + 2 * apart, held)
            before, now = now, before
        aligned[index] = before[count] / (2 * count)
