"""Small statistics of values that run over time, most of them pieces of kernels."""

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import Lanes


def column_quantiles(rows: np.ndarray, share: float) -> np.ndarray:
    """`np.quantile(rows, share, axis=0)`, whose fixed cost would be most of the time spent on a short clip."""
    ordered, (rank, rest) = np.sort(rows, axis=0), divmod(share * (len(rows) - 1), 1)
    return (1 - rest) * ordered[int(rank)] + rest * ordered[int(rank) + (rest > 0)]


@helper
def smoothed(before: Lanes, now: Lanes, after: Lanes) -> Lanes:
    """A value, or a vector, averaged with its neighbours."""
    return 0.3 * (before + after) + 0.4 * now


@helper
def smooth(values: np.ndarray, out: np.ndarray) -> None:
    last = len(values) - 1
    for at in range(last - 1):
        out[at + 1] = smoothed(values[at], values[at + 1], values[at + 2])
    for at in 0, last:
        out[at] = smoothed(values[max(at - 1, 0)], values[at], values[min(at + 1, last)])


@helper
def highest(values: np.ndarray) -> float:
    """0 at the least."""
    peak = 0.0
    for value in values:
        peak = value if value > peak else peak  # one instruction, where `max` takes several to look for NaN
    return peak


@helper
def ends_above(values: np.ndarray, least: float) -> tuple[int, int]:
    """The first and the last value that reach `least`."""
    first, last = 0, len(values) - 1
    while first < last and values[first] < least:
        first += 1
    while first < last and values[last] < least:
        last -= 1
    return first, last


@helper
def quantile(values: np.ndarray, share: float, scratch: np.ndarray) -> float:
    """`sorted(values)[int(share * len(values))]`, by a quickselect that does not branch on each value."""
    count, rank, draw = len(values), int(share * len(values)), 1
    for at in range(count):
        scratch[at] = values[at]
    while True:
        draw = draw * 48271 % (2**31 - 1)  # a fixed place would be slow on some shapes, such as a hill
        pivot, below, above = scratch[draw % count], 0, 0
        for at in range(count):
            below += scratch[at] < pivot
            above += scratch[at] > pivot
        if below <= rank < count - above:
            return pivot
        side, rank = (1.0, rank) if rank < below else (-1.0, rank - count + above)
        candidates, count = scratch[:count], 0
        for value in candidates:
            scratch[np.uint64(count)] = value
            count += side * value < side * pivot
