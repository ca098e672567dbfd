"""A table of text with separators between its cells, as loggers and instruments write it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise, repeat
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from rtsnn.errors import InputError
from rtsnn.io.formats.tables.cells import Cells, cell_text
from rtsnn.io.formats.tables.columns import Column, describe_columns, value_reader
from rtsnn.io.formats.tables.layout import LINES_OF_SETTINGS, are_comments, find_layout
from rtsnn.io.formats.tables.numbers import ABSENT, LABEL, rewrite
from rtsnn.io.formats.tables.rows import Rows
from rtsnn.io.formats.tables.stated import column_rates, table_rate
from rtsnn.io.formats.tables.table import MAX_BATCH_CELLS, Batch, Rewrite, Table, check_width
from rtsnn.io.formats.tables.text import Text

_TOTALS = ("total", "totals", "grand total", "grand totals", "sum", "mean", "average")


class LogTable(Table):
    def __init__(self, text: Text, separator: str | None) -> None:
        head, *excerpts = text.excerpts
        self.layout = layout = find_layout(head, None if separator is None else separator.encode())
        check_width(layout.width)
        self._text, self.size, self.notes = text, text.size, text.notes
        parts = [head[len(layout.preamble) :], *excerpts]
        rows = self._split(b"".join(self._split(part).cells.text if b'"' in part else part for part in parts))
        grid = rows.grid(layout.width)
        self.above = above = [list(map(cell_text, cells)) for cells in Rows.split(layout.preamble, layout.separator)]
        self.columns = describe_columns(grid, self._headings(grid), layout.separator)
        self.stated_rate = table_rate([*above, *self._take_out_settings(grid)])
        stated = zip(self.columns, chain(layout.units, repeat("")), column_rates(above), strict=False)
        self.columns = [replace(one, unit=unit, stated_rate=hz) if unit or hz else one for one, unit, hz in stated]
        self._read, self._valued = value_reader(self.columns), [one.index for one in self.columns if one.format]
        self._has_margin = np.mean(grid[:, 0].lengths > 0) < 0.5
        self._captions = {*_TOTALS, *(_caption(cells[0]) for cells in above)} - {""}
        self.preview = self._batch(rows, rows.lines())
        if text.size is not None:
            self.rows = round((text.size - len(layout.preamble)) * len(self.preview.values) / len(rows.cells.text))

    def batches(self) -> Iterator[Batch]:
        line, skip, pending = len(self.layout.preamble.splitlines()) + 1, len(self.layout.preamble), b""
        for block in self._text.blocks:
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

    def array(self, batch: Batch, column: Column) -> pa.Array:
        return batch.cells[:, column.index].texts()

    def rewriter(self, file: BinaryIO, name: Path) -> Rewrite | None:
        self._text.write(file, [self.layout.preamble])

        def write(batch: Batch, columns: np.ndarray, values: np.ndarray, changed: np.ndarray) -> None:
            marks = [self.columns[index].decimal for index in columns]
            self._text.write(file, rewrite(batch.cells.take(columns, axis=1), values, changed, marks))

        return write

    def _headings(self, grid: Cells) -> list[str]:
        """From the header, or else from labels in the cells."""
        labels = (re.match(LABEL, cell_text(cell)) for cell in grid[0].tolist())
        names = self.layout.names or [label[0].rstrip(" :=") if label else "" for label in labels]
        if len(names) == self.layout.width - 1:
            full = grid[grid[:, -1].trimmed().lengths > 0, 0].trimmed()
            distinct = set(full[full.contain(r"^\d+$|[A-DF-Za-df-z]")].tolist())
            if len(distinct) > 0.9 * len(full) > 0.45 * len(grid):
                names = ["", *names]  # R leaves its column of row names out of the header
        return [*names, *[""] * self.layout.width][: self.layout.width]

    def _take_out_settings(self, grid: Cells) -> list[list[str]]:
        """A short list of names and values beside the first samples is no signal. Returns its lines."""
        settings, top = [], min(LINES_OF_SETTINGS, len(grid) * 4 // 5)
        for right in [right for left, right in pairwise(self.columns) if right.format and not left.format]:
            both = grid[:, right.index - 1 : right.index + 1]
            if np.count_nonzero(both[top:, 1].trimmed().lengths) < min(2, len(grid) // 16):  # a footer may follow
                pairs = [list(map(cell_text, both[row].tolist())) for row in np.flatnonzero(both[:top, 1].lengths)]
                if len({name for name, _ in pairs if name}) == sum(any(pair) for pair in pairs):
                    self.columns[right.index] = replace(right, format=None)
                    settings += pairs
        return settings

    def _split(self, text: bytes) -> Rows:
        rows, most = Rows.split(text, self.layout.separator), MAX_BATCH_CELLS // self.layout.width
        return rows if len(rows) <= most else Rows.split(text[: rows.start(most)], self.layout.separator)

    def _batch(self, rows: Rows, lines: np.ndarray) -> Batch:
        width, widths, lines = self.layout.width, rows.widths, lines[:-1]
        grid = rows.grid(width)
        values = self._read(grid)
        unread = np.isnan(values if len(self._valued) == width else values.take(self._valued, axis=1))
        is_stray, is_blank = np.zeros((2, len(rows)), bool)
        if len(holed := np.unique(np.flatnonzero(unread) // len(self._valued))):
            is_blank[holed], is_stray[holed] = self._sort_rows(grid[holed], widths[holed], unread[holed])
        if len(long := np.flatnonzero(widths > width)):
            long = long[rows.beyond(width, long).contain(r"\w")]
            is_stray[long] |= rows.beyond(width, long).contain(r"^\W*\d")
        if self._has_margin and len(noted := np.flatnonzero(grid[:, 0].lengths)):
            is_stray[noted] |= self._are_captions(grid[noted, 0])
        overfull, strays = lines[long[~unread[long].all(axis=1)]].tolist(), lines[is_stray & ~is_blank]
        if (left_out := is_blank | is_stray).any():
            (samples,) = np.nonzero(~left_out)
            grid, values, lines = grid.take(samples, axis=0), values.take(samples, axis=0), lines.take(samples)
        return Batch(grid, values, lines, strays, overfull)

    def _are_captions(self, starts: Cells) -> np.ndarray:
        """Which rows start as a total or a line of the preamble does, and so are no samples."""
        return np.array([_caption(cell_text(cell)) in self._captions for cell in starts.tolist()], bool)

    def _sort_rows(self, grid: Cells, widths: np.ndarray, unread: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of rows with holes: which are empty or comments, and which are totals, headers and other strays."""
        valued = grid.take(self._valued, axis=1)
        words = unread & (valued.lengths > 0)
        words[words] = ~valued[words].matches(ABSENT)
        valueless = unread.all(axis=1)
        blank = np.array(valueless)
        blank[blank] = ~grid[blank].trimmed().lengths.any(axis=1)
        led_by_word = words[:, 0] if self._valued[0] == 0 else valueless
        blank[led_by_word] |= are_comments(grid[led_by_word, 0])
        stray = valueless & ((widths <= self._valued[-1]) | words.any(axis=1))
        stray[words[:, 0]] |= self._are_captions(grid[words[:, 0], 0])
        return blank, stray


def _caption(text: str) -> str:
    return text.casefold().rstrip(":")
