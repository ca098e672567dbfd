"""What each column of a table is called, and whether it holds numbers, dates or text."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from rtsnn.io.formats.tables.cells import Cells
from rtsnn.io.formats.tables.dates import STAMP, DateFormat
from rtsnn.io.formats.tables.numbers import ABSENT, UNIT, NumberFormat, number_pattern

_CELLS_POLLED = 400


@dataclass(frozen=True)
class Column:
    index: int
    heading: str
    """Empty if the table does not name it."""
    format: NumberFormat | DateFormat | None
    """None for text."""
    integral: bool = False
    """Whether it is stored as integers."""
    unit: str = ""
    stated_rate: float | None = None
    """If the header gives it one of its own."""

    def __str__(self) -> str:
        return repr(self.heading) if self.heading else self.name

    @property
    def name(self) -> str:
        return self.heading or f"column {self.index + 1}"

    @property
    def numeric(self) -> bool:
        return isinstance(self.format, NumberFormat)

    @property
    def decimal(self) -> str:
        return self.format.decimal if isinstance(self.format, NumberFormat) else "."


def describe_columns(grid: Cells, headings: Sequence[str], separator: bytes = b",") -> list[Column]:
    polled = _poll(grid).trimmed()
    spellings = [NumberFormat(mark) for mark in _decimal_marks(polled, separator)]
    values = spellings[0].read(polled)
    are_usual = np.isfinite(values).sum(axis=0) > 0.95 * len(polled)
    integral = ~(values > np.floor(values)).any(axis=0)
    integral[integral] = ~polled[:, integral].contain(r"[.,]|\d[eE]").any(axis=0)
    return [
        Column(index, heading, spellings[0] if usual else _format(grid[:, index], spellings), bool(integral[index]))
        for index, (heading, usual) in enumerate(zip(headings, are_usual, strict=True))
    ]


def value_reader(columns: list[Column]) -> Callable[[Cells], np.ndarray]:
    """Columns of one format are read together, so that a wide table costs no more than a long one."""
    forms = {column.format for column in columns if column.format}
    places = {form: np.flatnonzero([column.format == form for column in columns]) for form in forms}

    def read(grid: Cells) -> np.ndarray:
        values = np.full(grid.starts.shape, np.nan)
        for form, indices in places.items():
            values[:, indices] = form.read(grid.take(indices, axis=1))
        return values

    return forms.pop().read if [*map(len, places.values())] == [len(columns)] else read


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
