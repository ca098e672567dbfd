"""Tell a channel that is stuck, railed or muted from one that is only coarsely quantised."""

from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper

LEARNING_RATE = 0.02
SHORTEST_RUN = 3
LONGEST_RUN = 500

REPEATS = np.dtype([(name, np.float64) for name in ("last", "run", "share")])


@helper
def is_stuck(repeats: Any, x: float, last_was_heard: bool) -> bool:
    """Whether `x` prolongs a run of equal samples that is too long for this channel, or repeats a spike."""
    repeats.run = repeats.run + 1 if x == repeats.last else 0
    repeats.last = x
    if repeats.run > min(SHORTEST_RUN + 8 * repeats.share / (1.001 - repeats.share), LONGEST_RUN):
        return True
    repeats.share += LEARNING_RATE * ((repeats.run > 0) - repeats.share)
    return repeats.run > 0 and not last_was_heard
