"""A whole table in memory, for rows that are examples rather than samples."""

import re
from pathlib import Path

import numpy as np

from rtsnn.errors import InputError
from rtsnn.io.formats.tables.arrow import to_texts
from rtsnn.io.formats.tables.table import Batch
from rtsnn.io.opening import open_table
from rtsnn.io.reading import ReadOptions
from rtsnn.printing import plural

_MAX_CELLS, _MAX_BYTES = 200_000_000, 4 * 10**9
_NUMBER = re.compile(r"[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?")


class LoadedTable:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        with open_table(path, options) as table:
            self._table, self._batches, rows = table, list[Batch](), 0
            self._check_size(table.rows or 0)
            for batch in table.batches():
                self._batches.append(batch)
                self._check_size(rows := rows + len(batch.lines))
        if not rows:
            raise InputError("has no rows; give one example a row")
        self._texts: dict[int, list[str]] = {}
        self.names = [column.name for column in table.columns]
        self.places = {name: index for index, name in reversed(list(enumerate(self.names)))}
        self.has_header = any(column.heading for column in table.columns)
        self.numeric = {column.index for column in table.columns if column.numeric}
        self.lines = np.concatenate([batch.lines for batch in self._batches])
        """Each row's line number in the file."""
        by_column = np.empty((len(self.names), len(self.lines)))
        self.values = np.concatenate([batch.values.T for batch in self._batches], axis=1, out=by_column)
        """By column, with NaN where a cell has no number."""
        self.notes = [*table.notes, *table.remarks()]
        if len(strays := np.concatenate([batch.strays for batch in self._batches])):
            self.notes.append(f"{plural(len(strays), 'line')} not taken as examples, the first being line {strays[0]}")
        self._check_rows()

    def find(self, name: str) -> list[int]:
        return self._table.finder(name)

    def texts(self, column: int) -> list[str]:
        if column not in self._texts:
            table, spellings = self._table, dict[str, str]()
            cells = (cell for batch in self._batches for cell in to_texts(table.array(batch, table.columns[column])))
            self._texts[column] = [spellings.setdefault(cell, cell) for cell in cells]
        return self._texts[column]

    def _check_size(self, rows: int) -> None:
        if rows * len(self._table.columns) > _MAX_CELLS or (self._table.size or 0) > _MAX_BYTES:
            raise InputError(f"has over {_MAX_CELLS:,} cells or {_MAX_BYTES // 10**9} GB, the limit; use a part of it")

    def _check_rows(self) -> None:
        """A cell too many shifts all that follow it, and a spoilt first row may pass for a header."""
        overfull = [line for batch in self._batches for line in batch.overfull]
        last = self._table.columns[-1]
        if self.has_header and not last.heading and not all(texts := self.texts(last.index)):
            overfull += self.lines[list(map(bool, texts))].tolist()
        if overfull:
            raise InputError(
                f"line {min(overfull)} has more cells than the others; put quotes round any cell that holds a separator"
            )
        above = self._table.above[-1] if self._table.above else []
        numbers = [float(cell) for cell in above if _NUMBER.fullmatch(cell)]
        # A header's own numbers rise, as wavelengths do.
        is_header = above[1:] == self.names[1:] and numbers == sorted(set(numbers))
        if len(above) == len(self.names) and 2 * len(numbers) >= len(self.numeric) > 0 and not is_header:
            raise InputError(
                f"the line {','.join(above)[:80]!r} is neither a header nor a whole row of numbers; mend or remove it"
            )
