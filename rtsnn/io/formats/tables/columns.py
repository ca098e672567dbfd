"""What each column of a table is called, and whether it holds numbers, dates or text."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pyarrow.compute as pc

from rtsnn.io.formats.tables.cells import Cells, cell_text
from rtsnn.io.formats.tables.dates import STAMP, DateFormat
from rtsnn.io.formats.tables.layout import Layout
from rtsnn.io.formats.tables.numbers import ABSENT, LABEL, UNIT, NumberFormat, number_pattern

_CELLS_POLLED = 400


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


def describe_columns(grid: Cells, layout: Layout) -> list[Column]:
    polled = _poll(grid).trimmed()
    spellings = [NumberFormat(mark) for mark in _decimal_marks(polled, layout.separator)]
    are_usual = np.isfinite(spellings[0].read(polled)).sum(axis=0) > 0.95 * len(polled)
    formats = [spellings[0] if usual else _format(grid[:, index], spellings) for index, usual in enumerate(are_usual)]
    names = layout.names or list(map(_label, polled[0].tolist()))
    if len(names) == layout.width - 1 and _names_rows(polled[polled[:, -1].lengths > 0, 0]):
        names = ["", *names]  # R leaves its column of row names out of the header
    headings, units = (chain(texts, [""] * layout.width) for texts in (names, layout.units))
    return [Column(index, next(headings), next(units), found) for index, found in enumerate(formats)]


def _poll(cells: Cells) -> Cells:
    return cells[:: max(len(cells) // _CELLS_POLLED, 1)]


def _decimal_marks(polled: Cells, separator: bytes) -> str:
    """The table's own mark first, then one that a column from elsewhere may have."""
    if not polled.contain(",").any():
        return "."
    points, commas = (polled.matches(number_pattern(mark)).sum() for mark in ".,")
    if separator == b",":
        return ",." if commas > points else "."
    return ",." if commas >= points else ".,"


def _format(column: Cells, spellings: list[NumberFormat]) -> NumberFormat | DateFormat | None:
    """What at least half of a column's filled cells hold."""
    column = column.trimmed()
    column = column[column.lengths > 0]
    polled = _poll(column)
    filled = polled[~polled.matches(ABSENT)]
    readable = {spelling: np.isfinite(spelling.read(filled)).sum() for spelling in spellings}
    numbers = max(readable, key=readable.__getitem__)
    if 2 * readable[numbers] >= max(len(filled), 1):
        return numbers
    if 2 * filled.matches(STAMP).sum() > len(filled):
        return DateFormat.fitting(column)
    units = pc.extract_regex(filled.array(), f"^{number_pattern(numbers.decimal)}(?P<unit>{UNIT})$").flatten()[0]
    commonest = Counter(units.drop_null().to_pylist()).most_common(1)
    return replace(numbers, unit=commonest[0][0]) if commonest and 2 * commonest[0][1] > len(filled) else None


def _label(cell: bytes) -> str:
    found = re.match(LABEL, cell_text(cell))
    return found[0].rstrip(" :=") if found else ""


def _names_rows(cells: Cells) -> bool:
    """Whether nearly all are distinct, and are whole numbers or words."""
    return len(set(cells[cells.contain(r"^\d+$|[A-Za-z]")].tolist())) > 0.9 * len(cells)
