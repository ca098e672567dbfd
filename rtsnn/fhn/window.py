"""The gate's statistic: each node's cross-correlation with the input, over a sliding window.

The window is a fixed ring of `SLOTS` records, each holding the sums over one hop of samples. Totals are rebuilt from
the ring at every hop, so they cannot drift, and a spike is forgotten exactly when it leaves the window.
"""

from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import Lanes, clip, lanes, maximum, splat, sqrt
from rtsnn.compiler.records import record
from rtsnn.settings import StreamSettings

SLOTS = 8
MAX_HOP = 2**16  # float32 sums over more samples lose too many digits
SUMS = record("x y xx yy xy")
RING = np.dtype((SUMS, (SLOTS,)))


def hop_frames(settings: StreamSettings, default_frames: float) -> int:
    """Frames a slot, for the window that the settings ask for."""
    frames = default_frames if settings.window_s is None else settings.window_s * settings.sample_rate
    return int(np.clip(round(frames / SLOTS), 1, MAX_HOP))


@helper
def observe(slot: Any, x: Lanes, y: Lanes) -> None:
    """Add one sample of the input `x` and of a block's outputs `y` to a slot."""
    sums = lanes(slot)
    sums.x += x
    sums.y += y
    sums.xx += x * x
    sums.yy += y * y
    sums.xy += x * y


@helper
def clear(slot: Any) -> None:
    sums = lanes(slot)
    sums.x = sums.y = sums.xx = sums.yy = sums.xy = splat(0)


@helper
def moments(ring: np.ndarray, count: float) -> tuple[Lanes, Lanes, Lanes]:
    """var(x), var(y) and cov(x, y) over a block's ring, which holds `count` samples."""
    x = y = xx = yy = xy = splat(0)
    for slot in range(len(ring)):
        sums = lanes(ring[slot])
        x, y, xx, yy, xy = x + sums.x, y + sums.y, xx + sums.xx, yy + sums.yy, xy + sums.xy
    share = 1 / count
    x, y = x * share, y * share
    return maximum(xx * share - x * x, 0), maximum(yy * share - y * y, 0), xy * share - x * y


@helper
def correlation(var_x: Lanes, var_y: Lanes, covariance: Lanes) -> Lanes:
    """C = cov(x, y) / sqrt(var(x) var(y)); zero where either is flat."""
    return clip(covariance / (sqrt(var_x) * sqrt(var_y) + 1e-20), -1, 1)
