"""The last stage of every preset: blend in the delayed input, mark missing samples, and fit the caller's type."""

import math

import numpy as np

from rtsnn.chunks import SAMPLE_TYPES
from rtsnn.compiler.kernel import helper, kernel

BLEND = np.dtype([("frames", np.int64), ("missing", np.int64), ("strength", np.float64), ("target", np.float64)])
MISSING = float(np.finfo(np.float64).max)  # stands for NaN in the delay line, so that all state stays finite
CEILINGS = {dtype: float((np.iinfo if dtype.kind == "i" else np.finfo)(dtype).max) for dtype in SAMPLE_TYPES}
_LARGEST_INTEGER = 2.0**31


@kernel
def blend(
    raw: np.ndarray, cleaned: np.ndarray, states: np.ndarray, line: np.ndarray, first: int, slew: float, ceiling: float
) -> None:
    """cleaned = delayed + strength (cleaned - delayed), with `strength` moving to its target by `slew` a frame.

    The samples are those of the delay line's channels from `first` on.
    """
    state, start = states[0], 0
    while start < len(raw):
        # Each run has one strength and does not wrap around the delay line, so its loop vectorises.
        row, frames = state.frames % max(len(line), 1), len(raw) - start
        if state.strength != state.target:
            state.strength, frames = min(max(state.target, state.strength - slew), state.strength + slew), 1
        if len(line):
            frames = min(frames, len(line) - row)
        run = raw[start : start + frames]
        state.missing += _mark_missing(run)
        if len(line):
            _swap(run, line[row : row + frames], first)
        _mix(run, cleaned[start : start + frames], state.strength, ceiling)
        state.frames, start = state.frames + frames, start + frames


@helper
def _mark_missing(run: np.ndarray) -> int:
    samples, missing = run.flat, 0
    for index in range(run.size):
        present = math.isfinite(samples[index])
        missing += not present
        samples[index] = samples[index] if present else MISSING
    return missing


@helper
def _swap(run: np.ndarray, line: np.ndarray, first: int) -> None:
    samples, waiting = run.flat, line.flat
    rows, width = (1, run.size) if run.shape == line.shape else run.shape
    for row in range(rows):
        here, there = row * width, row * line.shape[1] + first
        for index in range(width):
            samples[here + index], waiting[there + index] = waiting[there + index], samples[here + index]


@helper
def _mix(run: np.ndarray, cleaned: np.ndarray, strength: float, ceiling: float) -> None:
    """Results saturate at the type's ceiling, and an integer type's are rounded."""
    delayed, result = run.flat, cleaned.flat
    for index in range(run.size):
        mixed = (1 - strength) * delayed[index] + strength * result[index]
        mixed = min(max(np.rint(mixed) if ceiling < _LARGEST_INTEGER else mixed, -ceiling - 1), ceiling)
        result[index] = math.nan if delayed[index] == MISSING else mixed
