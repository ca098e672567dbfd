"""What the readers are asked for, and what they return."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from rtsnn.io.recording import ReadOptions
from rtsnn.memory.examples import Examples
from rtsnn.memory.recordings import Recordings


@dataclass(frozen=True)
class Wanted:
    """How to read examples: the user's choices, and the form that a model expects."""

    label: str | None = None
    """A table's label column."""
    reading: ReadOptions = field(default_factory=ReadOptions)
    shape: tuple[int, ...] = ()
    features: tuple[str, ...] = ()
    """A model's feature or channel names."""
    classes: tuple[int | str, ...] = ()
    sample_rate: float | None = None
    """A model's, if it is of recordings."""
    kind: str | None = None

    @property
    def recordings(self) -> bool:
        """Whether a table or an array is to be read as signals over time, and not as rows of features."""
        return bool(self.sample_rate or self.kind or self.reading.rate or self.reading.time)


@dataclass(frozen=True)
class Dataset:
    examples: Examples | Recordings
    labels: np.ndarray
    notes: tuple[str, ...] = ()
    """What the reader decided that the user should know."""

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(self, examples=self.examples[rows], labels=self.labels[rows])

    def __len__(self) -> int:
        return len(self.labels)
