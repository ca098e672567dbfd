"""A table's rows, as blocks of values."""

import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import BinaryIO, Self

import numpy as np

from rtsnn.errors import InputError
from rtsnn.io.formats.tables.cells import Cells
from rtsnn.io.formats.tables.columns import Column, describe_columns
from rtsnn.io.formats.tables.dates import DateFormat
from rtsnn.io.formats.tables.layout import are_comments, find_layout
from rtsnn.io.formats.tables.numbers import ABSENT, NumberFormat
from rtsnn.io.formats.tables.rows import Rows
from rtsnn.io.formats.tables.text import file_blocks, survey

_TOTAL = r"(?i:(?:grand )?totals?|sum|mean|average):?"
_MAX_COLUMNS = 100_000
_MAX_BATCH_CELLS = 2**22  # a block of short lines in a wide table would otherwise fill the memory


@dataclass(frozen=True)
class Batch:
    """A block of text, and those of its rows that are samples."""

    cells: Cells
    values: np.ndarray
    """One for each cell; NaN for text."""
    lines: np.ndarray
    """Each sample's line number."""
    strays: np.ndarray
    """The numbers of the lines that are neither samples, comments nor empty."""


class Table:
    """A table whose layout and columns are judged from `head`, its first lines, and `excerpts` from further on."""

    def __init__(self, head: bytes, excerpts: Iterable[bytes], blocks: Iterator[bytes], separator: str | None) -> None:
        """`blocks` yields the whole text, in whole lines."""
        self.layout = layout = find_layout(head, None if separator is None else separator.encode())
        if layout.width > _MAX_COLUMNS:
            raise InputError(f"has {layout.width} columns, and the limit is {_MAX_COLUMNS}; put one sample in each row")
        self._blocks = blocks
        texts = [head[len(layout.preamble) :], *excerpts]
        rows = self._split(b"".join(self._split(text).cells.text if b'"' in text else text for text in texts))
        self.columns = describe_columns(rows.grid(layout.width), layout)
        self._valued = [column.index for column in self.columns if column.format]
        self._by_format: dict[NumberFormat | DateFormat, list[int]] = {}
        for column in self.columns:
            if column.format:
                self._by_format.setdefault(column.format, []).append(column.index)
        self.preview = self._batch(rows, rows.lines())
        """Rows from all over the table, in order, by which to judge its columns."""

    @classmethod
    def from_file(cls, file: BinaryIO, separator: str | None = None) -> Self:
        head, *excerpts = survey(file)
        return cls(head, excerpts, file_blocks(file), separator)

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
            while rows := self._split(pending):
                lines = line + rows.lines()
                yield self._batch(rows, lines)
                line, pending = lines[-1], pending[len(rows.cells.text) :]
        if len(pending.splitlines()) > 1:
            raise InputError(f"line {line} opens a quote that is never closed; close or remove it")
        if pending:  # the logger stopped in the middle of a quoted cell
            cells = replace(self.preview.cells[:0], text=pending)
            yield Batch(cells, self.preview.values[:0], self.preview.lines[:0], np.array([line]))

    def _split(self, text: bytes) -> Rows:
        rows, most = Rows.split(text, self.layout.separator), _MAX_BATCH_CELLS // self.layout.width
        return rows if len(rows) <= most else Rows.split(text[: rows.start(most)], self.layout.separator)

    def _batch(self, rows: Rows, lines: np.ndarray) -> Batch:
        width, widths, lines = self.layout.width, rows.widths, lines[:-1]
        grid = rows.grid(width)
        values = self._read(grid)
        unread = np.isnan(values if len(self._valued) == width else values.take(self._valued, axis=1))
        is_stray, is_blank = np.zeros((2, len(rows)), bool)
        if len(long := np.flatnonzero(widths > width)):
            is_stray[long] = rows.beyond(width, long).contain(r"^\W*\d")
        if len(holed := np.unique(np.flatnonzero(unread) // len(self._valued))):
            is_blank[holed], is_stray[holed] = self._sort_rows(
                grid[holed], widths[holed], unread[holed], is_stray[holed]
            )
        if not (is_blank | is_stray).any():
            return Batch(grid, values, lines, lines[:0])
        (samples,) = np.nonzero(~(is_blank | is_stray))
        return Batch(grid.take(samples, axis=0), values.take(samples, axis=0), lines[samples], lines[is_stray])

    def _read(self, grid: Cells) -> np.ndarray:
        """Columns of one format are read together, so that a wide table costs no more than a long one."""
        parts = [(form.read(grid.take(indices, axis=1)), indices) for form, indices in self._by_format.items()]
        if parts and parts[0][0].shape == grid.starts.shape:
            return parts[0][0]
        values = np.full(grid.starts.shape, np.nan)
        for part, indices in parts:
            values[:, indices] = part
        return values

    def _sort_rows(
        self, grid: Cells, widths: np.ndarray, unread: np.ndarray, overfull: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Of rows with holes: which are empty or comments, and which are totals, headers and other strays."""
        valued = grid.take(self._valued, axis=1)
        words = unread & (valued.lengths > 0)
        words[words] = ~valued[words].matches(ABSENT)
        valueless = unread.all(axis=1)
        blank = valueless & ~overfull
        blank[blank] = ~grid[blank].trimmed().lengths.any(axis=1)
        led_by_word = words[:, 0] if self._valued[0] == 0 else valueless
        blank[led_by_word] |= are_comments(grid[led_by_word, 0])
        stray = overfull | (valueless & ((widths <= self._valued[-1]) | words.any(axis=1)))
        stray[words[:, 0]] |= grid[words[:, 0], 0].matches(_TOTAL)
        return blank, stray & ~blank


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()
