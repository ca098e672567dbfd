"""A table's rows, as blocks of values."""

import os
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np
import pyarrow as pa

from rtsnn.errors import InputError
from rtsnn.io.recording import naming
from rtsnn.io.tables import arrow
from rtsnn.io.tables.columns import Column, describe_columns
from rtsnn.io.tables.layout import COMMENT, cell_text, find_layout
from rtsnn.io.tables.numbers import ABSENT, matches
from rtsnn.io.tables.rows import Rows, split_rows
from rtsnn.io.text import line_blocks, survey

_TOTAL = r"(?i:(?:grand )?totals?|sum|mean|average):?"
_BLOCK_ROWS, _BLOCK_BYTES = 4096, (2**20, 2**23)  # each column costs a few calls a block, however short it is
_MAX_COLUMNS = 100_000


@dataclass(frozen=True)
class Batch:
    """A block of rows, and the values in those that are samples."""

    rows: Rows
    first_line: int
    is_sample: np.ndarray
    is_stray: np.ndarray
    """Rows that are neither samples, comments nor empty."""
    values: dict[int, np.ndarray]
    """By column index, for columns of numbers and dates."""

    def cells(self, column: int) -> pa.Array:
        return self.rows.columns[column].filter(arrow.from_numpy(self.is_sample))


class Table:
    """A table whose layout and columns are judged from `head`, its first lines, and `excerpts` from further on."""

    def __init__(self, head: bytes, excerpts: Iterable[bytes], blocks: Iterator[bytes], separator: str | None) -> None:
        """`blocks` yields the whole text, in whole lines."""
        self.layout = layout = find_layout(head, None if separator is None else separator.encode())
        if layout.width > _MAX_COLUMNS:
            raise InputError(f"has {layout.width} columns, and the limit is {_MAX_COLUMNS}; put one sample in each row")
        self._blocks = blocks
        texts = [head[len(layout.preamble) :], *excerpts]
        whole = (text[: self._split(text).size] if b'"' in text else text for text in texts)
        rows = self._split(b"".join(whole))
        self.columns = describe_columns(rows, layout)
        self.preview = self._batch(rows, 0)
        """Rows from all over the table, in order, by which to judge its columns."""

    @classmethod
    def from_file(cls, file: BinaryIO, separator: str | None = None) -> Self:
        head, *excerpts = survey(file)
        line_bytes = len(head) // (head.count(b"\n") + head.count(b"\r") + 1)
        size = int(np.clip(line_bytes * _BLOCK_ROWS, *_BLOCK_BYTES))
        return cls(head, excerpts, line_blocks(iter(lambda: file.read(size), b"")), separator)

    def find(self, name: str) -> list[Column]:
        """The columns that a user means: by name in any letter case, with or without the unit, or by number from 1."""
        wanted = name.strip()
        found = (
            [column for column in self.columns if column.name == wanted]
            or [column for column in self.columns if _folded(wanted) in map(_folded, (column.name, column.bare_name))]
            or [column for column in self.columns if wanted == str(column.index + 1)]
        )
        if not found:
            names = ", ".join(repr(column.name) for column in self.columns[:20])
            raise InputError(f"has no column {wanted!r}; give a number from 1 to {len(self.columns)} or one of {names}")
        return found

    def batches(self) -> Iterator[Batch]:
        """Read the table, once."""
        line, skip, pending = len(self.layout.preamble.splitlines()) + 1, len(self.layout.preamble), b""
        for block in self._blocks:
            pending, skip = pending + block[skip:], max(skip - len(block), 0)
            if rows := self._split(pending):
                yield self._batch(rows, line)
                line, pending = line + len(rows), pending[rows.size :]
        if pending.count(b"\n") > 1:
            raise InputError(f"line {line} opens a quote that is never closed; close or remove it")
        if pending:  # the logger stopped in the middle of a quoted cell
            no_cells = [arrow.strings([b""])] * self.layout.width
            yield self._batch(Rows(no_cells, arrow.strings([pending]), b"", len(pending), np.ones(1, bool)), line)

    def _split(self, text: bytes) -> Rows:
        return split_rows(text, self.layout.separator, self.layout.width)

    def _batch(self, rows: Rows, first_line: int) -> Batch:
        values = {
            column.index: column.format.read(rows.columns[column.index]) for column in self.columns if column.format
        }
        unread = np.isnan(list(values.values())).reshape(len(values), len(rows))
        is_sample, is_stray = ~rows.overfull, rows.overfull
        if unread.any():
            is_sample, is_stray = self._sort_rows(rows, list(values), unread)
        if not is_sample.all():
            values = {index: column[is_sample] for index, column in values.items()}
        return Batch(rows, first_line, is_sample, is_stray, values)

    def _sort_rows(self, rows: Rows, indices: list[int], unread: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Tell samples, which may have holes, from empty rows, comments, totals and the like."""
        words = np.zeros_like(unread)
        for place in np.flatnonzero(unread.any(axis=1)):
            holes = rows.columns[indices[place]].filter(arrow.from_numpy(unread[place])).fill_null(arrow.string(b""))
            words[place, unread[place]] = ~matches(holes, ABSENT)
        valueless = unread.all(axis=0)
        comment = (words[0] if indices[0] == 0 else valueless) & matches(rows.columns[0], f"(?s){COMMENT}.*")
        empty = valueless & ~rows.overfull
        if empty.any():
            empty &= np.all([matches(cells.fill_null(arrow.string(b"")), "") for cells in rows.columns], axis=0)
        short = arrow.to_mask(rows.columns[indices[-1]].is_null())
        total = matches(rows.columns[0], _TOTAL) if words[0].any() else False
        stray = ~(comment | empty) & (rows.overfull | total | (valueless & (short | words.any(axis=0))))
        return ~(comment | empty | stray), stray


class LoadedTable:
    """A whole table in memory."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._batches = list(table.batches())
        self.names = [column.name for column in table.columns]
        self.has_header = bool(table.layout.names)
        self.numeric = [column.index for column in table.columns if column.numeric]

    @cached_property
    def lines(self) -> np.ndarray:
        """Each row's line number in the file."""
        return np.concatenate([batch.first_line + np.flatnonzero(batch.is_sample) for batch in self._batches])

    def find(self, name: str) -> list[int]:
        return [column.index for column in self._table.find(name)]

    def numbers(self, column: int) -> np.ndarray:
        """A column of numbers, with NaN where a cell has none."""
        return np.concatenate([batch.values[column] for batch in self._batches])

    def texts(self, column: int) -> list[str]:
        cells = chain.from_iterable(batch.cells(column).view(pa.binary()).to_pylist() for batch in self._batches)
        return [cell_text(cell or b"") for cell in cells]


def read_table(path: str | os.PathLike[str], separator: str | None = None) -> LoadedTable:
    with naming(path), Path(path).open("rb") as file:
        return LoadedTable(Table.from_file(file, separator))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()
