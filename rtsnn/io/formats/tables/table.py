"""What a table offers, whatever its format: typed columns, and rows in batches."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from rtsnn.errors import InputError
from rtsnn.io.formats.tables.columns import Column
from rtsnn.io.reading import column_finder

_MAX_COLUMNS = 100_000
MAX_BATCH_CELLS = 2**22  # a block of short lines in a wide table would otherwise fill the memory


@dataclass(frozen=True)
class Batch:
    """A stretch of a file, and those of its rows that are samples."""

    cells: Any
    """As the format holds them."""
    values: np.ndarray
    """One for each cell; NaN for text."""
    lines: np.ndarray
    """Each sample's line number."""
    strays: np.ndarray
    """The numbers of the lines that are neither samples, comments nor empty."""
    overfull: Sequence[int] = ()
    """The numbers of the lines with more cells than the table has columns."""


Rewrite = Callable[[Batch, np.ndarray, np.ndarray, np.ndarray], None]
"""Takes a batch, some columns in rising order, their new values, and a mask of those that have changed."""


class Table(ABC):
    columns: list[Column]
    preview: Batch
    """Rows from all over the table, in order, by which to judge its columns."""
    rows: int | None = None
    """A close estimate; None for a pipe."""
    size: int | None = None
    """Unpacked, in bytes; likewise."""
    is_typed = False
    """Whether its columns are stored with their types, and not as text."""
    stated_rate: float | None = None
    above: Sequence[list[str]] = ()
    """The cells of each line above the samples."""
    notes: tuple[str, ...] = ()
    """What the reader chose for the user."""

    @abstractmethod
    def batches(self) -> Iterator[Batch]:
        """Read the table, once."""

    @abstractmethod
    def array(self, batch: Batch, column: Column) -> pa.Array:
        """A column as it is stored, which in a file of text is as strings."""

    def remarks(self) -> list[str]:
        """What a user should know, once everything has been read."""
        return []

    def rewriter(self, file: BinaryIO, name: Path) -> Rewrite | None:
        """Start a copy in which only some cells differ, if this table is text of the form that `name` asks for."""
        return None

    @cached_property
    def finder(self) -> Callable[[str], list[int]]:
        return column_finder([column.name for column in self.columns])


def check_width(width: int) -> None:
    if width > _MAX_COLUMNS:
        raise InputError(f"has {width} columns, and the limit is {_MAX_COLUMNS}; put one sample in each row")
