"""What flows through a stream, where it comes from and where it goes."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rtsnn.printing import format_rate, plural
from rtsnn.results import Alarm, Event

BLOCK_SAMPLES = 2**16
_LONG_SAMPLES = 2**19


@dataclass(frozen=True)
class Block:
    samples: np.ndarray
    """Floats of shape `(frames, channels)`; there may be no frames."""
    gaps: np.ndarray | None = None
    """How many frames were lost before each one; infinite where time jumps back."""
    timestamps: np.ndarray | None = None
    """Each frame's time in seconds, if the input has a clock of its own."""
    origin: Any = None
    """What the writer of the same format needs to put the samples back in place."""
    events: Sequence[Event] = ()
    others: Sequence["Block"] = ()
    """The same stretch of the input for each of its source's `others`."""
    alarms: Sequence[Alarm] = ()


class Channels(NamedTuple):
    sample_rate: float
    names: list[str]


Sink = Callable[[Block], None]


class Source(ABC):
    """An open input, to be read once."""

    sample_rate: float | None
    names: list[str]
    """One for each channel."""
    frames: int | None = None
    """The length, or a close estimate; None if it is not known."""
    others: Sequence[Channels] = ()
    """Its channels at other rates, which `names` and `samples` leave out."""
    rate_is_guess = False
    is_live = False
    """Whether it comes as it happens and cannot be read again, as from a pipe, a port or a device."""
    stop: threading.Event | None = None
    """If it has one, setting this ends the blocks with what has already come."""

    @abstractmethod
    def blocks(self) -> Iterator[Block]: ...

    @property
    def is_long(self) -> bool:
        """Whether it is worth a progress bar and extra threads."""
        return (self.frames or 0) * len(self.names) >= _LONG_SAMPLES

    def read(self) -> np.ndarray:
        """All the samples at once."""
        return np.concatenate([block.samples for block in self.blocks()] or [np.empty((0, len(self.names)))])

    def describe(self) -> str:
        """What the input was taken to be."""
        return f"{format_rate(self.sample_rate)}, {plural(len(self.names), 'channel')}"

    def remarks(self) -> list[str]:
        """What a user should know, once everything has been read."""
        return []


def after_gap(lost: int, samples: np.ndarray, timestamps: np.ndarray | None = None) -> Block:
    return Block(samples, np.pad([lost], (0, len(samples) - 1)) if lost else None, timestamps)


def numbered_channels(count: int) -> list[str]:
    return [f"channel {number}" for number in range(1, count + 1)]


def block_frames(channels: int) -> int:
    return max(BLOCK_SAMPLES // channels, 1)
