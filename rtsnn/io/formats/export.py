"""Any source as typed columns, for a table in another format than its own."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rtsnn.errors import InputError
from rtsnn.io.formats.tables import arrow
from rtsnn.io.formats.tables.columns import Column
from rtsnn.io.formats.tables.source import TableSource
from rtsnn.io.formats.tables.table import Batch, Table
from rtsnn.io.reading import check_one_rate
from rtsnn.stream.block import Block, Sink, Source


def own_writer(file: BinaryIO, name: Path, source: Source) -> Sink | None:
    """A copy of the source's own text, if that is what `name` asks for."""
    if isinstance(source, TableSource) and (rewrite := source.table.rewriter(file, name)):
        return lambda block: rewrite(*source.changes(block))
    return None


def exporter(source: Source) -> Callable[[Block], pa.RecordBatch]:
    """A table keeps all its columns. Other sources get a time, and a column for each channel."""
    written = 0
    if not isinstance(source, TableSource):
        check_one_rate(source, "a table")

    def export(block: Block) -> pa.RecordBatch:
        nonlocal written
        frames, written = np.arange(written, written + len(block.samples)), written + len(block.samples)
        times = frames / (source.sample_rate or 1) if block.timestamps is None else block.timestamps
        if not isinstance(source, TableSource):
            arrays = [arrow.from_numpy(values) for values in (times, *block.samples.T)]
            return pa.record_batch(arrays, _unique(["time (s)", *source.names]))
        table, (batch, signals, cleaned, changed) = source.table, source.changes(block)
        names = [column.name + (f" ({column.unit})" if column.unit else "") for column in table.columns]
        arrays = [_typed(table, batch, column, column.index in signals) for column in table.columns]
        for index, values, mask in zip(signals, cleaned.T, changed.T, strict=True):
            arrays[index] = pc.if_else(arrow.from_numpy(mask), _stored(values, arrays[index].type), arrays[index])
        if not source.has_time and source.sample_rate == table.stated_rate:  # the preamble that gave it is left behind
            names, arrays = ["time (s)", *names], [arrow.from_numpy(times), *arrays]
        return pa.record_batch(arrays, _unique(names))

    return export


def _unique(names: list[str]) -> list[str]:
    counts, unique = Counter[str](), []
    for name in names:
        unique.append(f"{name}.{counts[name]}" if counts[name] else name)
        counts[name] += 1
    return unique


def _typed(table: Table, batch: Batch, column: Column, is_signal: bool) -> pa.Array:
    """Numbers that were text become floats; but whole ones beside the signals stay exact, and 007 stays 007."""
    try:
        (cells := table.array(batch, column)).validate(full=True)
    except pa.ArrowInvalid:
        raise InputError(f"{column} has text that is not UTF-8; name its encoding with --encoding") from None
    if not column.numeric or table.is_typed:
        return arrow.plain(cells) if is_signal else cells
    values = batch.values[:, column.index]
    present = arrow.from_numpy(~np.isnan(values))
    if column.integral and not is_signal:
        if pc.any(pc.match_substring_regex(table.array(table.preview, column), r"^0\d|\d{20}|\d\D")).as_py():
            return cells
        with suppress(pa.ArrowInvalid):  # fractions, further on
            return pc.if_else(present, cells, arrow.NULL).cast(pa.int64())
    return pc.if_else(present, arrow.from_numpy(values), pa.nulls(len(values), pa.float64()))


def _stored(values: np.ndarray, kind: pa.DataType) -> pa.Array:
    """Integers are rounded, and saturate."""
    if pa.types.is_boolean(kind):
        values = values >= 0.5
    elif pa.types.is_integer(kind):
        limits = np.iinfo(str(kind))
        values = np.clip(np.rint(np.nan_to_num(values)), limits.min, np.nextafter(limits.max + 1.0, 0))
    return arrow.from_numpy(values).cast(kind, safe=False)
