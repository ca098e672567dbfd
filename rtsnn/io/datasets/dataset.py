"""What the readers are asked for, and what they return."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rtsnn.memory.examples import Examples


@dataclass(frozen=True)
class Wanted:
    """How to read examples: the user's choices, and the form that a model expects."""

    label: str | None = None
    """A table's label column."""
    chosen: tuple[str, ...] = ()
    """A table's feature columns, as the user names them."""
    shape: tuple[int, ...] = ()
    features: tuple[str, ...] = ()
    """A model's feature names."""
    classes: tuple[int | str, ...] = ()


@dataclass(frozen=True)
class Dataset:
    examples: Examples
    labels: np.ndarray
    notes: tuple[str, ...] = ()
    """What the reader decided that the user should know."""

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(self, examples=self.examples[rows], labels=self.labels[rows])

    def __len__(self) -> int:
        return len(self.labels)
