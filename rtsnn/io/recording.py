"""What every reader offers: a rate, named channels, and samples block by block."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from rtsnn.errors import InputError

PathLike = str | os.PathLike[str]

BLOCK_SAMPLES = 2**16
TIME_UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86_400.0}


@dataclass(frozen=True)
class ReadOptions:
    """What a user may say about an input; each field is a flag of the same name."""

    rate: float | None = None
    columns: Sequence[str] | None = None
    time: str | None = None
    time_unit: str | None = None
    separator: str | None = None
    format: str | None = None
    channels: int | None = None

    def refuse(self, kind: str, *names: str) -> None:
        """Refuse options that mean nothing for this kind of input, rather than ignore them."""
        for name in names:
            if getattr(self, name) is not None:
                raise InputError(f"is {kind}, so --{name.replace('_', '-')} does not apply; leave it out")


@dataclass(frozen=True)
class Block:
    samples: np.ndarray
    """Floats of shape `(frames, channels)`."""
    gaps: np.ndarray | None = None
    """How many frames were lost before each one; infinite where time jumps back."""
    origin: Any = None
    """What the writer of the same format needs to put the samples back in place."""


Write = Callable[[Block, np.ndarray], None]
"""Takes a block that was read, and its cleaned samples."""


class Source(ABC):
    """An open input, to be read once."""

    sample_rate: float | None
    names: list[str]
    """One for each channel."""
    frames: int | None = None
    """The length, or a close estimate; None if a pipe does not say."""
    rate_is_guess = False
    is_piped = False

    @abstractmethod
    def blocks(self) -> Iterator[Block]: ...

    def read(self) -> np.ndarray:
        """All the samples at once."""
        return np.concatenate([block.samples for block in self.blocks()] or [np.empty((0, len(self.names)))])

    def describe(self) -> str:
        """What the input was taken to be."""
        return f"{format_rate(self.sample_rate)}, {plural(len(self.names), 'channel')}"

    def remarks(self) -> list[str]:
        """What a user should know, once everything has been read."""
        return []


def numbered_channels(count: int) -> list[str]:
    return [f"channel {number}" for number in range(1, count + 1)]


def block_frames(channels: int) -> int:
    return max(BLOCK_SAMPLES // channels, 1)


def is_binary(head: bytes) -> bool:
    controls = len(head) - len(head.translate(None, bytes([*range(9), *range(14, 27), *range(28, 32)])))
    return controls > len(head) / 32


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_rate(rate: float | None) -> str:
    if rate is None:
        return "no rate"
    if rate < 1:
        return f"one sample every {1 / rate:.5g} s"
    return f"{rate / 1e6:.5g} MHz" if rate >= 1e6 else f"{rate:.6g} Hz"


def input_name(path: PathLike) -> str:
    return "standard input" if os.fspath(path) == "-" else os.fspath(path)


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Put a file's name in front of any complaint about it."""
    name = input_name(path)
    try:
        yield
    except InputError as error:
        if not str(error).startswith(f"{name}: "):
            error.args = (f"{name}: {error}",)
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{error.filename or name}: {error.strerror}; check the path") from None
