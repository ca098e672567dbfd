"""The covariance that noise alone gives each band, learnt with no noise sample."""

from typing import Any

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import Lanes, clip, lanes, load, minimum, store
from rtsnn.compiler.records import FLOATS, WIDTH, record

SPANS, SPAN_S = 4, 0.35  # a ring of minima; speech is taken to pause in each band within its length
FOLLOW_S = 0.25
FLOOR = record("noise", minima=(FLOATS, SPANS))

LEAST, MOST = 3.1, 29.0  # times the minimum
STEP_UP = 2.1


@helper
def lowest(floor: Any, power: Lanes, span: int, fresh: bool) -> Lanes:
    """Note `power` in the current span, which it opens if `fresh`, and return the least of all spans."""
    least = power if fresh else minimum(power, load(floor.minima, span * WIDTH))
    store(floor.minima, span * WIDTH, least)
    for other in range(SPANS):
        least = minimum(least, load(floor.minima, other * WIDTH))
    return least


@helper
def assume(floor: Any, power: Lanes) -> Lanes:
    """Fill every span with `power`, for want of anything earlier."""
    for span in range(SPANS):
        store(floor.minima, span * WIDTH, power)
    return power


@helper
def follow(floor: Any, power: Lanes, least: Lanes, gate: Lanes, rate: float) -> None:
    """Move towards `power` while the gate is shut. The minimum bounds the result, so that a gate cannot stick."""
    noise = lanes(floor).noise
    noise += rate * (1 - gate) * (1 - gate) * (minimum(power, STEP_UP * noise) - noise)
    lanes(floor).noise = clip(noise, LEAST * least, MOST * least)
