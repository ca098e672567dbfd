"""An event as a picture of fixed size, whatever its length and loudness.

Time runs along the columns. The rows are each channel's bands, in steps above a floor; then each channel's course,
the path of its mean; then one row that holds the event's length.
"""

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import largest, load, log, maximum, splat, store
from rtsnn.compiler.records import WIDTH

COLUMNS = 48
STEPS_A_DB = 4
STEPS_A_NEPER = STEPS_A_DB * 10 / np.log(10)  # of power
STEPS_AN_OCTAVE = 16  # of length
DEPTH_DB = 50  # from an event's peak down to its floor, unless the background is higher
EDGE_DB = 23  # ends that are fainter than this are cut off, since noise would hide them
POWERS = np.expm1(np.arange(256) / STEPS_A_NEPER).astype(np.float32)  # of each level, in floors


@helper
def to_levels(powers: np.ndarray, depth: float, floor: float) -> None:
    """Turn powers into steps above `floor`, or above their peak over `depth` if that is higher."""
    peaks = splat(1e-30)
    for at in range(0, powers.size, WIDTH):
        peaks = maximum(peaks, load(powers, at))
    gain = 1 / max(largest(peaks) / depth, floor)
    for at in range(0, powers.size, WIDTH):
        store(powers, at, STEPS_A_NEPER * log(load(powers, at) * gain + 1))


def octaves(pictures: np.ndarray) -> np.ndarray:
    """The base 2 logarithm of each event's length in slices."""
    return pictures[..., -1, 0] / STEPS_AN_OCTAVE


def longest_pause(pictures: np.ndarray, channels: int) -> np.ndarray:
    """The longest quiet stretch inside each event, in slices."""
    totals = POWERS[pictures[:, : -channels - 1]].sum(axis=1)
    loud = totals >= totals.max(axis=1, keepdims=True) * 10 ** (-EDGE_DB / 10)
    since = np.arange(COLUMNS) - np.maximum.accumulate(loud * np.arange(COLUMNS), axis=1)
    return since.max(axis=1) / COLUMNS * 2 ** octaves(pictures)
