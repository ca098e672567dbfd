"""A stage of a stream, and the one rule for gaps: a short one goes in as missing samples, a long one starts afresh."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from rtsnn.stream.block import Block, block_frames


class Processor(ABC):
    longest_bridged: int
    """The longest gap, in frames, that counts as short."""

    @abstractmethod
    def feed(self, samples: np.ndarray, real: np.ndarray) -> None:
        """Take frames in. `real` is False for those that stand in for a short gap."""

    @abstractmethod
    def flush(self, skipped: float = 0) -> None:
        """Settle what is owed, and start afresh `skipped` frames later."""

    @abstractmethod
    def answers(self, block: Block | None) -> Iterator[Block]:
        """What is ready, now that `block` has gone in; None follows the last flush."""

    def abandon(self) -> list[Block]:
        """After a fault: the blocks that went in and were never answered."""
        return []

    def push(self, block: Block) -> Iterator[Block]:
        for skipped, samples, real in _stretches(block, self.longest_bridged):
            if skipped:
                self.flush(skipped)
            self.feed(samples, real)
        return self.answers(block)

    def finish(self) -> Iterator[Block]:
        self.flush()
        return self.answers(None)


def _stretches(block: Block, longest_bridged: int) -> Iterator[tuple[float, np.ndarray, np.ndarray]]:
    """Cut a block at its long gaps, and wherever filling the short ones would make it too large."""
    samples, gaps = block.samples, block.gaps
    if gaps is None or not len(samples):
        yield 0, samples, np.ones(len(samples), bool)
        return
    long = gaps > longest_bridged
    taken = np.where(long, 0, gaps).astype(np.int64) + 1
    overflows = np.diff(np.cumsum(taken) // block_frames(samples.shape[1]), prepend=-1) > 0
    for start, stop in pairwise([*np.flatnonzero(long | overflows), len(samples)]):
        real = np.zeros(taken[start:stop].sum(), bool)
        real[np.cumsum(taken[start:stop]) - 1] = True
        filled = np.full((len(real), samples.shape[1]), np.nan, samples.dtype)
        filled[real] = samples[start:stop]
        yield gaps[start] if long[start] else 0, filled, real
