"""A table's columns, and its rows as blocks of values."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rtsnn.errors import InputError
from rtsnn.io.recording import naming
from rtsnn.io.tables import arrow
from rtsnn.io.tables.dates import STAMP, DateFormat
from rtsnn.io.tables.layout import COMMENT, cell_text, find_layout
from rtsnn.io.tables.numbers import ABSENT, LABEL, UNIT, NumberFormat, matches, number_pattern, trim
from rtsnn.io.tables.rows import Rows, split_rows
from rtsnn.io.text import line_blocks, survey

_CELLS_POLLED = 400
_TOTAL = r"(?i:(?:grand )?totals?|sum|mean|average):?"
_MAX_COLUMNS = 100_000


@dataclass(frozen=True)
class Column:
    index: int
    heading: str
    """Empty if the table does not name it."""
    unit: str
    format: NumberFormat | DateFormat | None
    """None for text."""

    def __str__(self) -> str:
        return repr(self.heading) if self.heading else self.name

    @property
    def name(self) -> str:
        return self.heading or f"column {self.index + 1}"

    @property
    def numeric(self) -> bool:
        return isinstance(self.format, NumberFormat)

    @property
    def bare_name(self) -> str:
        """The heading without a unit in brackets."""
        return re.sub(r"\s*[(\[].*[)\]]$", "", unicodedata.normalize("NFKC", self.heading))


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
        self.columns = self._columns(rows)
        self.preview = self._batch(rows, 0)
        """Rows from all over the table, in order, by which to judge its columns."""

    @classmethod
    def from_file(cls, file: BinaryIO, separator: str | None = None) -> Self:
        head, *excerpts = survey(file)
        return cls(head, excerpts, line_blocks(iter(lambda: file.read(2**20), b"")), separator)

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
            cut_short = Rows(
                [arrow.strings([b""])] * self.layout.width, arrow.strings([pending]), b"", 0, np.ones(1, bool)
            )
            yield self._batch(cut_short, line)

    def _split(self, text: bytes) -> Rows:
        return split_rows(text, self.layout.separator, self.layout.width)

    def _columns(self, rows: Rows) -> list[Column]:
        polled = [_poll(cells) for cells in rows.columns]
        numbers = NumberFormat(_decimal_mark(pa.concat_arrays(polled), self.layout.separator))
        formats = [_format(cells, numbers) for cells in rows.columns]
        names = self.layout.names or [_label(cells) for cells in polled]
        if len(names) == len(polled) - 1 and _names_rows(polled[0]) and not _is_empty(polled[-1]):
            names = ["", *names]  # R leaves its column of row names out of the header
        headings, units = (chain(texts, [""] * len(polled)) for texts in (names, self.layout.units))
        return [Column(index, next(headings), next(units), found) for index, found in enumerate(formats)]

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


def _poll(cells: pa.Array) -> pa.Array:
    return cells.take(arrow.from_numpy(np.arange(0, len(cells), max(len(cells) // _CELLS_POLLED, 1))))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def _decimal_mark(cells: pa.Array, separator: bytes) -> str:
    if b"," not in bytes(arrow.joined(cells)):
        return "."
    points, commas = (matches(cells, number_pattern(mark)).sum() for mark in ".,")
    return "," if commas > points or (commas == points and separator != b",") else "."


def _format(every: pa.Array, numbers: NumberFormat) -> NumberFormat | DateFormat | None:
    """What at least half of a column's filled cells hold."""
    cells = _poll(every.filter(pc.binary_length(trim(every)).cast(pa.bool_())))
    if len(cells) == 0:
        return None
    readable = np.isfinite(numbers.read(cells))
    if readable.all():
        return numbers
    filled = cells.filter(arrow.from_numpy(~matches(cells, ABSENT))).drop_null()
    if readable.any() and 2 * readable.sum() >= len(filled):
        return numbers
    if 2 * matches(filled, STAMP).sum() > len(filled):
        return DateFormat.fitting(every)
    units = pc.extract_regex(trim(filled), f"^{number_pattern(numbers.decimal)}(?P<unit>{UNIT})$").flatten()[0]
    commonest = Counter(units.drop_null().to_pylist()).most_common(1)
    return replace(numbers, unit=commonest[0][0]) if commonest and 2 * commonest[0][1] > len(filled) else None


def _label(cells: pa.Array) -> str:
    found = re.match(LABEL, cell_text(cells.view(pa.binary())[0].as_py() or b""))
    return found[0].rstrip(" :=") if found else ""


def _is_empty(cells: pa.Array) -> bool:
    return not pc.max(pc.binary_length(trim(cells))).as_py()


def _names_rows(cells: pa.Array) -> bool:
    return len(pc.unique(cells)) == len(cells) and bool(matches(cells, r"\d+|.*[A-Za-z].*").all())
