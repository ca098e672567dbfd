"""What the engine asks of a preset."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from rtsnn.compiler.records import aligned
from rtsnn.readout import NodeReadout


class Parts(NamedTuple):
    """Which parts of a population are in place; only the ablation benchmarks take any out."""

    window: bool = True
    weighing: bool = True
    coupling: bool = True
    cubic: bool = True
    bank: bool = True
    loops: bool = True
    wells: bool = True
    recall: bool = True
    perceptron: bool = True


WHOLE = Parts()
SHARED_S = 400e-6  # less work than this is not worth waking a thread for


class Population(Protocol):
    """A preset's nodes, graph and gate, built from settings. It holds constants only; the caller holds the state."""

    nodes: int
    latency: int
    sample_s: float
    """Roughly how long one sample takes, which decides whether a chunk is worth waking a thread for."""

    together: int
    """Channels are run in groups of this many, which must not be parted, or the cores would change the samples."""

    channel: np.dtype
    """One channel's whole state, as a record. It may come back from a client, with any finite floats and any
    non-negative integers in it, so a kernel takes every index from it modulo the size of what it indexes."""

    shared: np.dtype = np.dtype([])
    """What coupled channels keep in common, as one record under the same rules. Such channels all run `together`."""

    def runner(self, shared: np.ndarray) -> Callable[[np.ndarray, np.ndarray], None]:
        """`run`, for the stream that has this `shared` record."""
        return self.run

    def start(self, state: np.ndarray) -> None:
        """Prepare a zeroed array of `channel` records for a new stream."""

    def run(self, state: np.ndarray, samples: np.ndarray) -> None:
        """Clean `(frames, channels)` samples in place, `latency` frames late. Non-finite ones are missing.

        Nothing is checked: the samples must be contiguous float64, and `state` the records `as_bytes`.
        """

    def readout(self, state: np.ndarray) -> NodeReadout: ...

    def tallies(self, state: np.ndarray) -> list[np.ndarray]:
        """The parts of the state that the report reads, which outlast a flush."""
        return []

    def findings(self, channel: np.void, variance: float) -> dict[str, Any]:
        """What the preset adds to one channel's report."""
        return {}


class Scratch(threading.local):
    """Working memory for a kernel, one record to a thread, since populations are shared between streams."""

    def __init__(self, dtype: np.dtype) -> None:
        self.records = aligned(1, dtype)


def per_node(field: np.ndarray, nodes: int) -> np.ndarray:
    """A copy of a lane field as `(channels, nodes)`, without its padding."""
    return field.reshape(len(field), -1)[:, :nodes].copy()


def as_bytes(state: np.ndarray) -> np.ndarray:
    """A row of bytes for each channel, so that one compiled kernel serves records of any length."""
    return np.ndarray((len(state), state.nbytes // len(state)), np.uint8, state)
