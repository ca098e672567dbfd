"""What a denoiser shows of its nodes."""

from typing import NamedTuple

import numpy as np


class NodeReadout(NamedTuple):
    """Each node as of the last frame; every array has the shape `(channels, nodes)`."""

    output: np.ndarray
    """What the node would contribute, in the input's units."""
    correlation: np.ndarray
    """Its normalised cross-correlation with the input over the gate's window."""
    gate: np.ndarray
    """Its weight in the fused output; 0 when shut."""
