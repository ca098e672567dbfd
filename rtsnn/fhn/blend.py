"""The last stage of every preset: blend in the delayed input, mark missing samples, fit the type, and keep count."""

import math

import numpy as np

from rtsnn.compiler.kernel import helper, kernel

BLEND = np.dtype([("frames", np.int64), ("missing", np.int64), ("strength", np.float64), ("target", np.float64)])
MISSING = float(np.finfo(np.float64).max)  # stands for NaN in the delay line, so that all state stays finite
TALLY = np.dtype([("samples", np.int64), *((name, np.float64) for name in ("origin", "sum", "squares", "removed"))])
"""Of one channel: the sums of the input less its first sample, of the square of that, and of the squared change."""
_LARGEST_TALLIED = 1e140  # keeps the squares finite


@kernel
def blend(
    raw: np.ndarray,
    cleaned: np.ndarray,
    states: np.ndarray,
    line: np.ndarray,
    tallies: np.ndarray,
    first: int,
    slew: float,
    lowest: float,
    highest: float,
    rounds: bool,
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
        _mix(run, cleaned[start : start + frames], state.strength, lowest, highest, rounds)
        if state.frames >= len(line):
            _count(run, cleaned[start : start + frames], tallies[first:])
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
def _mix(run: np.ndarray, cleaned: np.ndarray, strength: float, lowest: float, highest: float, rounds: bool) -> None:
    """Results saturate at the type's limits, and an integer type's are rounded."""
    delayed, result = run.flat, cleaned.flat
    for index in range(run.size):
        mixed = (1 - strength) * delayed[index] + strength * result[index]
        mixed = delayed[index] if delayed[index] == result[index] else mixed  # no rounding error on what was kept
        mixed = min(max(np.rint(mixed) if rounds else mixed, lowest), highest)
        result[index] = math.nan if delayed[index] == MISSING else mixed


@helper
def _count(run: np.ndarray, cleaned: np.ndarray, tallies: np.ndarray) -> None:
    for channel in range(run.shape[1]):
        tally = tallies[channel]
        samples, origin, total, squares, removed = tally.samples, tally.origin, tally.sum, tally.squares, tally.removed
        for frame in range(len(run)):
            x, change = run[frame, channel], run[frame, channel] - cleaned[frame, channel]
            if abs(x) < _LARGEST_TALLIED and abs(change) < _LARGEST_TALLIED:
                origin = origin if samples else x
                samples, total, squares = samples + 1, total + (x - origin), squares + (x - origin) ** 2
                removed += change * change
        tally.samples, tally.origin, tally.sum, tally.squares, tally.removed = samples, origin, total, squares, removed
