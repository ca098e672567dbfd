"""The last stage of every preset: blend the cleaned samples with the delayed input, and mark missing ones."""

import math

import numpy as np

from rtsnn.jit import kernel

BLEND = np.dtype([("frames", np.int64), ("missing", np.int64), ("strength", np.float64), ("target", np.float64)])
MISSING = float(np.finfo(np.float64).max)  # stands for NaN in the delay line, so that all state stays finite


@kernel
def blend(raw: np.ndarray, cleaned: np.ndarray, states: np.ndarray, line: np.ndarray, slew: float) -> None:
    """cleaned = delayed + strength (cleaned - delayed), with `strength` moving to its target by `slew` a frame."""
    state = states[0]
    frames, channels = raw.shape
    if len(line) == 0 and state.strength == state.target == 1:
        # The common case is a flat loop, which vectorises.
        flat_raw, flat_cleaned, missing = raw.flat, cleaned.flat, 0
        for index in range(raw.size):
            present = math.isfinite(flat_raw[index])
            missing += not present
            flat_cleaned[index] = flat_cleaned[index] if present else math.nan
        state.missing += missing
    else:
        row, strength, target = state.frames % max(len(line), 1), state.strength, state.target
        for frame in range(frames):
            strength = min(max(target, strength - slew), strength + slew)
            for channel in range(channels):
                delayed = raw[frame, channel]
                if not math.isfinite(delayed):
                    state.missing += 1
                    delayed = MISSING
                if len(line):
                    delayed, line[row, channel] = line[row, channel], delayed
                mixed = (1 - strength) * delayed + strength * cleaned[frame, channel]
                cleaned[frame, channel] = math.nan if delayed == MISSING else mixed
            row = row + 1 if row + 1 < len(line) else 0
        state.strength = strength
    state.frames += frames
