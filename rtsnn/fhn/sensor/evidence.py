"""How prediction errors become scales and weights."""

from typing import Any

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import Lanes, lanes, maximum, minimum, splat, where
from rtsnn.compiler.records import record

FRESH_RATE, HURRY = 0.1, 3.0  # a fresh average starts at this rate, and the short one keeps this many times faster
OUTLIER_SQUARE = 64.0
FLOOR = 1e-14

SCALES = record("variance recent rate")


@helper
def likelihood(square: Lanes) -> Lanes:
    """(1 + square / 16)^-8: Student's t, for a squared error in units of its variance."""
    base = maximum(16 / (16 + square), 1e-3)
    base *= base
    base *= base
    return base * base


@helper
def start_scales(scales: Any) -> None:
    scale = lanes(scales)
    scale.variance = scale.recent = splat(1)
    scale.rate = splat(FRESH_RATE)


@helper
def follow_scales(scales: Any, fitted: Any, squares: Lanes) -> None:
    """Average each lane's squared errors over a long memory, which starts afresh when the recent ones disagree."""
    scale = lanes(scales)
    squares = minimum(squares, OUTLIER_SQUARE * scale.variance) + FLOOR
    scale.recent += maximum(HURRY * scale.rate, fitted.recent_rate) * (squares - scale.recent)
    rate = maximum(scale.rate / (1 + scale.rate), fitted.scale_rate)
    rate = where(scale.recent > fitted.louder * scale.variance, FRESH_RATE, rate)
    scale.rate = where(scale.recent < fitted.quieter * scale.variance, FRESH_RATE, rate)
    scale.variance += scale.rate * (squares - scale.variance)
