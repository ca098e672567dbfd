"""Tell spikes from steps, which look alike on their first sample, by how this stream's past surprises ended."""

from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper

SURPRISE = 7.0  # standard deviations of the prediction error
LEARNING_RATE = 0.15
FIRST_GUESS = 0.45  # of the share of surprises that are spikes; one spike tips it past a half
WILD = 20.0  # until then, only a sample this many times the signal's own swing is held back
WATCH = 4  # samples after a surprise that decide what it was

SPIKES = np.dtype([(name, np.float64) for name in ("share", "anchor", "size", "watching", "returned", "held")])


@helper
def is_spike(spikes: Any, x: float, prediction: float, spread: float, swing: float) -> bool:
    """Whether to hold `x` back from the nodes. A stream full of spikes has runs of up to three held back."""
    size = abs(x - prediction)
    surprising = size > SURPRISE * spread
    if spikes.watching > 0:
        distance = min(abs(x - spikes.anchor), size) if spikes.held > 0 else abs(x - spikes.anchor)
        spikes.returned += distance < max(3 * spread, spikes.size / 4)
        spikes.watching -= 1
        if spikes.watching <= 0:
            spikes.share += LEARNING_RATE * ((spikes.returned >= WATCH - 1) - spikes.share)
    elif surprising:
        spikes.anchor, spikes.size, spikes.watching, spikes.returned = prediction, size, WATCH, 0
    if spikes.share > 0.8:
        hold = surprising and spikes.held < 3
    else:
        suspect = spikes.share > 0.5 or (spikes.share >= FIRST_GUESS and size > WILD * swing)
        hold = surprising and spikes.watching == WATCH and suspect
    spikes.held = spikes.held + 1 if surprising and (hold or spikes.held > 0) else 0
    return hold
