"""Cutting text into cells so that joining them gives back every byte: quotes, padding and line ends."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rtsnn.errors import InputError
from rtsnn.io.tables import arrow

BLANKS = b" "
"""As a separator, any run of spaces and tabs."""

_MARK = b"\x1f"
_BLANK_LED_CELL = re.compile(rb'\s*(?:"[^"]*"|\S+)')


class Record(NamedTuple):
    """One row: a line, or several if a quoted cell has line breaks."""

    cells: list[bytes]
    text: bytes


@dataclass(frozen=True)
class Rows:
    """A block of rows, by column."""

    columns: list[pa.Array]
    """Cells as written; null where a row is too short."""
    tails: pa.Array
    """Whatever follows the last column, line end included."""
    joiner: bytes
    size: int
    """How many bytes of the text these rows took up."""
    overfull: np.ndarray
    """Which rows have more cells with digits than the table has columns."""

    def __len__(self) -> int:
        return len(self.tails)

    def text(self, replaced: dict[int, pa.Array]) -> memoryview:
        """The rows as they were written, but for the replaced columns."""
        columns = [replaced.get(index, cells) for index, cells in enumerate(self.columns)]
        lines = pc.binary_join_element_wise(*columns, arrow.string(self.joiner), null_handling="skip")
        return arrow.joined(pc.binary_join_element_wise(lines, self.tails, arrow.string(b"")))


def split_rows(text: bytes, separator: bytes, width: int) -> Rows:
    """Cut whole lines into `width` columns. A last row whose quote is still open is left out."""
    return _regular_rows(text, separator, width) or _irregular_rows(text, separator, width)


def split_records(text: bytes, separator: bytes) -> Iterator[Record]:
    """Cut any text into rows, one at a time. A last row whose quote is still open is left out."""
    lines = iter(text.splitlines(keepends=True))
    for line in lines:
        if separator == BLANKS:
            yield Record(_BLANK_LED_CELL.findall(line) or [b""], line)
        elif b'"' not in line:
            yield Record(line.rstrip(b"\r\n").split(separator), line)
        elif record := _quoted_record(chain([line], lines), separator):
            yield record


def _quoted_record(lines: Iterator[bytes], separator: bytes) -> Record | None:
    taken: list[bytes] = []

    def feed() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line.decode("latin-1")
        raise EOFError

    try:
        values = next(csv.reader(feed(), delimiter=separator.decode(), skipinitialspace=True))
    except EOFError:
        return None
    except csv.Error:
        raise InputError(f"a quote is never closed in the row {taken[0][:60]!r}; close or remove it") from None
    # The parser says how many separators each cell hides, and the cell keeps its own spelling.
    text = b"".join(taken)
    pieces = iter(text.rstrip(b"\r\n").split(separator))
    spans = (value.count(separator.decode()) + 1 for value in values)
    return Record([separator.join([next(pieces) for _ in range(span)]) for span in spans], text)


def _regular_rows(text: bytes, separator: bytes, width: int) -> Rows | None:
    """The fast way, for lines that all have `width` cells and the same line end."""
    ending = b"\r\n" if text.endswith(b"\r\n") else text[-1:]
    if ending not in (b"\n", b"\r\n", b"\r"):
        return None
    marked, delimiter = text, separator
    if separator == BLANKS or b'"' in text:
        if _MARK in text or (separator == BLANKS and b"\t" in text):
            return None
        marked, delimiter = _mark_separators(text, separator), _MARK
    names = [str(index) for index in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(marked),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
            pyarrow.csv.ParseOptions(delimiter=delimiter.decode(), quote_char=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    count = table.num_rows
    if count != np.count_nonzero(np.frombuffer(text, np.uint8) == ending[-1]):
        return None
    columns = [column.chunk(0) for column in table.combine_chunks().columns]
    if sum(len(arrow.joined(cells)) for cells in columns) + count * (width - 1 + len(ending)) != len(text):
        return None
    if b'"' in text and any((arrow.to_floats(pc.count_substring(cells, '"')) % 2).any() for cells in columns):
        return None
    return Rows(columns, pa.repeat(arrow.string(ending), count), separator, len(text), np.zeros(count, bool))


def _mark_separators(text: bytes, separator: bytes) -> bytes:
    """Replace those that end a cell: not the ones between quotes, nor blanks that only pad.

    Arrow could skip these itself, but would drop the quotes and the padding.
    """
    codes = np.frombuffer(text, np.uint8).copy()
    ends_cell = (codes == ord(separator)) & ~np.logical_xor.accumulate(codes == ord('"'))
    if separator == BLANKS:
        ends_cell &= np.roll(codes, 1) > ord(BLANKS)
    codes[ends_cell] = ord(_MARK)
    return codes.tobytes()


def _irregular_rows(text: bytes, separator: bytes, width: int) -> Rows:
    joiner = b"" if separator == BLANKS else separator
    records = list(split_records(text, separator))
    kept = [record.cells[:width] for record in records]
    tails = [record.text[len(joiner.join(cells)) :] for record, cells in zip(records, kept, strict=True)]
    columns = [arrow.strings(cells) for cells in zip_longest(*kept)]
    columns += [pa.nulls(len(records), pa.string())] * (width - len(columns))
    overfull = arrow.to_mask(pc.match_substring_regex(arrow.strings(tails), r"^\W*\d"))
    return Rows(columns, arrow.strings(tails), joiner, sum(len(record.text) for record in records), overfull)
