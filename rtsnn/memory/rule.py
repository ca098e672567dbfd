"""The patent's readout rule (claims 5 and 6), shared by both presets. A weight of 0 is a synapse that is absent."""

import numpy as np

from rtsnn.compiler.kernel import helper

_WEAKEST = 0.1  # a synapse that falls below this is pruned; it can be created again


@helper
def strengthened(weight: np.float32, newborn: float) -> np.float32:
    """w + log(1 + w), or a new synapse."""
    return weight + np.log1p(weight) if weight > 0 else np.float32(newborn)


@helper
def weakened(weight: np.float32, k: float) -> np.float32:
    """w - k log(1 + w)."""
    left = weight - np.float32(k) * np.log1p(weight) if weight > 0 else weight
    return left if left >= _WEAKEST else np.float32(0)
