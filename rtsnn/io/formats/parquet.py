"""Parquet, read and written a batch of rows at a time."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rtsnn.columns import TIME_UNITS
from rtsnn.errors import InputError
from rtsnn.io.formats.export import exporter
from rtsnn.io.formats.tables import arrow
from rtsnn.io.formats.tables.cells import Cells
from rtsnn.io.formats.tables.columns import Column, describe_columns
from rtsnn.io.formats.tables.dates import DateFormat
from rtsnn.io.formats.tables.numbers import NumberFormat
from rtsnn.io.formats.tables.source import TableSource
from rtsnn.io.formats.tables.table import Batch, Table, check_width
from rtsnn.io.reading import ReadOptions
from rtsnn.stream.block import Block, Sink, Source

_BATCH_BYTES, _GROUP_BYTES, _MAX_ROW_BYTES = 2**21, 2**25, 2**24
_EXCERPTS, _EXCERPT_SHARE = 16, 32  # each is one part in so many of a batch


class ParquetTable(Table):
    is_typed = True

    def __init__(self, file: BinaryIO, options: ReadOptions) -> None:
        options.refuse("Parquet", "separator", "encoding", "sheet")
        with _reading():
            self._file = pq.ParquetFile(file, buffer_size=2**16, pre_buffer=False)
            self.schema, self.rows = self._file.schema_arrow, self._file.metadata.num_rows
            check_width(len(self.schema))
            if not self.rows or not len(self.schema):
                raise InputError("has no rows; check the export that made it")
            first = next(self._file.iter_batches(_EXCERPTS))
            if (row_bytes := max(first.nbytes // len(first), 8 * len(self.schema))) > _MAX_ROW_BYTES:
                raise InputError(f"has rows of over {_MAX_ROW_BYTES >> 20} MB; put one sample in each row")
            self._batch_rows, self.size = max(_BATCH_BYTES // row_bytes, _EXCERPTS), row_bytes * self.rows
            sample = pa.Table.from_batches(self._excerpts()).combine_chunks().to_batches()[0]
        self.columns = [_describe(index, name, sample.column(index)) for index, name in enumerate(self.schema.names)]
        self.preview = self._batch(sample, 0)

    def _excerpts(self) -> Iterator[pa.RecordBatch]:
        """From the start of several row groups, or from further into a few."""
        count = self._file.num_row_groups
        groups = range(0, count, -(-count // _EXCERPTS))
        whole = (self.rows or 0) <= self._batch_rows
        taken = self._batch_rows if whole else max(self._batch_rows // _EXCERPT_SHARE, _EXCERPTS)
        for group in groups:
            for rows in islice(self._file.iter_batches(self._batch_rows, [group]), _EXCERPTS // len(groups)):
                yield rows.slice(0, taken)

    def batches(self) -> Iterator[Batch]:
        done = 0
        with _reading():
            for rows in self._file.iter_batches(self._batch_rows):
                yield self._batch(rows, done)
                done += len(rows)

    def array(self, batch: Batch, column: Column) -> pa.Array:
        return batch.cells.column(column.index)

    def _batch(self, rows: pa.RecordBatch, done: int) -> Batch:
        values = np.stack([_values(rows.column(column.index), column) for column in self.columns], axis=1)
        return Batch(rows, values, np.arange(done, done + len(rows)) + 1, np.empty(0, int))


@contextmanager
def write_parquet(file: BinaryIO, name: Path, source: Source) -> Iterator[Sink]:
    """Parquet keeps its schema and metadata."""
    table = source.table if isinstance(source, TableSource) else None
    schema = table.schema if isinstance(table, ParquetTable) else None
    export, held, writer = exporter(source), list[pa.RecordBatch](), None

    def write(block: Block) -> None:
        nonlocal schema, writer
        rows = export(block)
        if writer is None:
            schema = rows.schema if schema is None else schema
            repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
            writer = stack.enter_context(pq.ParquetWriter(file, schema, use_dictionary=repeating))
        try:
            held.append(pa.record_batch(rows.columns, names=writer.schema.names).cast(writer.schema))
        except pa.ArrowInvalid as error:
            raise InputError(f"a column changes its type further on ({error}); write .csv or .jsonl") from None
        if len(held) * held[-1].nbytes > _GROUP_BYTES:
            writer.write_table(pa.Table.from_batches(held))
            held.clear()

    with ExitStack() as stack:
        yield write
        if writer is None:
            write(Block(np.empty((0, len(source.names)))))
        if writer and held:
            writer.write_table(pa.Table.from_batches(held))


def _describe(index: int, name: str, cells: pa.Array) -> Column:
    cells = arrow.plain(cells)
    kind, heading = cells.type, "" if name.startswith("__index_level_") else name  # as pandas names a nameless index
    if arrow.is_text(kind):
        return replace(describe_columns(_as_cells(cells)[:, None], [heading])[0], index=index)
    if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
        return Column(index, heading, DateFormat(""))
    integral = pa.types.is_integer(kind) or pa.types.is_boolean(kind)
    numeric = integral or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    return Column(index, heading, NumberFormat() if numeric else None, integral)


def _values(cells: pa.Array, column: Column) -> np.ndarray:
    if column.format is None:
        return np.full(len(cells), np.nan)
    cells = arrow.plain(cells)
    if arrow.is_text(cells.type):
        return column.format.read(_as_cells(cells))
    if column.numeric:
        return arrow.to_floats(cells)
    ticks = cells.view(pa.int64() if cells.type.bit_width == 64 else pa.int32())
    return arrow.to_floats(ticks) * TIME_UNITS[getattr(cells.type, "unit", "d")]


def _as_cells(texts: pa.Array) -> Cells:
    texts = texts.cast(pa.string()).fill_null(arrow.EMPTY)
    bounds = np.append(0, np.cumsum(arrow.lengths(texts)))
    return Cells(bytes(arrow.joined(texts)), bounds[:-1], bounds[1:])


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError, StopIteration) as error:
        raise InputError(f"is not a whole Parquet file ({error}); copy or save it again") from None
