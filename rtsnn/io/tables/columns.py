"""What each column of a table is called, and whether it holds numbers, dates or text."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rtsnn.io.tables import arrow
from rtsnn.io.tables.dates import STAMP, DateFormat
from rtsnn.io.tables.layout import Layout, cell_text
from rtsnn.io.tables.numbers import ABSENT, LABEL, UNIT, NumberFormat, matches, number_pattern, trim
from rtsnn.io.tables.rows import Rows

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


def describe_columns(rows: Rows, layout: Layout) -> list[Column]:
    polled = [_poll(cells) for cells in rows.columns]
    numbers = NumberFormat(_decimal_mark(pa.concat_arrays(polled), layout.separator))
    formats = [_format(cells, numbers) for cells in rows.columns]
    names = layout.names or [_label(cells) for cells in polled]
    if len(names) == len(polled) - 1 and _names_rows(polled[0]) and not _is_empty(polled[-1]):
        names = ["", *names]  # R leaves its column of row names out of the header
    headings, units = (chain(texts, [""] * len(polled)) for texts in (names, layout.units))
    return [Column(index, next(headings), next(units), found) for index, found in enumerate(formats)]


def _poll(cells: pa.Array) -> pa.Array:
    return cells.take(arrow.from_numpy(np.arange(0, len(cells), max(len(cells) // _CELLS_POLLED, 1))))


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
