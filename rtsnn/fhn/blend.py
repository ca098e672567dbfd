"""The last stage of every preset: blend the cleaned samples with the delayed input, and mark missing ones."""

import math

import numpy as np

from rtsnn.jit import helper, kernel

BLEND = np.dtype([("frames", np.int64), ("missing", np.int64), ("strength", np.float64), ("target", np.float64)])
MISSING = float(np.finfo(np.float64).max)  # stands for NaN in the delay line, so that all state stays finite


@kernel
def blend(raw: np.ndarray, cleaned: np.ndarray, state_bytes: np.ndarray, line: np.ndarray, slew: float) -> None:
    """cleaned = delayed + strength (cleaned - delayed), with `strength` moving to its target by `slew` a frame."""
    state, start = state_bytes.view(BLEND)[0], 0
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
            _swap(run, line[row : row + frames])
        _mix(run, cleaned[start : start + frames], state.strength)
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
def _swap(run: np.ndarray, line: np.ndarray) -> None:
    samples, waiting = run.flat, line.flat
    for index in range(run.size):
        samples[index], waiting[index] = waiting[index], samples[index]


@helper
def _mix(run: np.ndarray, cleaned: np.ndarray, strength: float) -> None:
    delayed, result = run.flat, cleaned.flat
    for index in range(run.size):
        mixed = (1 - strength) * delayed[index] + strength * result[index]
        result[index] = math.nan if delayed[index] == MISSING else mixed
