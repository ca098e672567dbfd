"""Feeding a stream that has lost frames: a short gap goes in as missing samples, and a long one starts it afresh."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rtsnn.io.recording import Block, block_frames


class Stretch(NamedTuple):
    skipped: float
    """The length of a long gap just before it, or 0; infinite where time jumps back."""
    samples: np.ndarray
    real: np.ndarray
    """False for the frames that stand in for a short gap."""


def stretches(block: Block, longest_bridged: int) -> Iterator[Stretch]:
    """Cut a block at its long gaps, and wherever filling the short ones would make it too large."""
    samples, gaps = block.samples, block.gaps
    if gaps is None:
        if len(samples):
            yield Stretch(0, samples, np.ones(len(samples), bool))
        return
    long = gaps > longest_bridged
    taken = np.where(long, 0, gaps).astype(np.int64) + 1
    overflows = np.diff(np.cumsum(taken) // block_frames(samples.shape[1]), prepend=-1) > 0
    for start, stop in pairwise([*np.flatnonzero(long | overflows), len(samples)]):
        real = np.zeros(taken[start:stop].sum(), bool)
        real[np.cumsum(taken[start:stop]) - 1] = True
        filled = np.full((len(real), samples.shape[1]), np.nan, samples.dtype)
        filled[real] = samples[start:stop]
        yield Stretch(gaps[start] if long[start] else 0, filled, real)
