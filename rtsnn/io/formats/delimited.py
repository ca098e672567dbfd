"""CSV and its kin. What a spreadsheet would run as a formula is written with the apostrophe that keeps it text."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rtsnn.io.formats.export import exporter, own_writer
from rtsnn.io.formats.tables import arrow
from rtsnn.io.formats.tables.logs import LogTable
from rtsnn.io.formats.tables.text import Text
from rtsnn.io.reading import ReadOptions
from rtsnn.stream.block import Block, Sink, Source

_FORMULA = r"^([=+\-@\t\r])"


def read_text(file: io.BufferedReader, options: ReadOptions) -> LogTable:
    options.refuse("text", "sheet")
    return LogTable(Text.read(file, options.encoding), options.separator)


@contextmanager
def write_text(file: BinaryIO, name: Path, source: Source) -> Iterator[Sink]:
    export, separator = exporter(source), "\t" if name.suffix.lower() == ".tsv" else ","
    options, headed = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator), False

    def write(block: Block) -> None:
        nonlocal headed
        rows = export(block)
        if not headed:
            header = io.StringIO()
            csv.writer(header, delimiter=separator, lineterminator="\n").writerow(map(_as_text, rows.schema.names))
            headed = bool(file.write(header.getvalue().encode()))
        pyarrow.csv.write_csv(
            pa.record_batch([*map(_for_spreadsheets, rows.columns)], rows.schema.names), file, options
        )
        file.flush()

    if own := own_writer(file, name, source):
        yield own
        return
    yield write
    if not headed:
        write(Block(np.empty((0, len(source.names)))))


def _as_text(heading: str) -> str:
    return re.sub(_FORMULA, r"'\1", heading)


def _for_spreadsheets(cells: pa.Array) -> pa.Array:
    cells = arrow.plain(cells)
    if not (pa.types.is_primitive(cells.type) or pa.types.is_decimal(cells.type) or arrow.is_text(cells.type)):
        spelt = (
            cell if isinstance(cell, str | None) else msgspec.json.encode(cell).decode() for cell in cells.to_pylist()
        )
        cells = arrow.from_texts([cell or "" for cell in spelt])
    return pc.replace_substring_regex(cells, _FORMULA, r"'\1") if arrow.is_text(cells.type) else cells
