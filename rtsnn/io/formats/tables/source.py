"""A table as a recording: its signal columns in, and the same table out with only those changed."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import BinaryIO

import numpy as np

from rtsnn.errors import InputError
from rtsnn.io.formats.tables.clock import Clock, epoch_unit, likely_unit, stated_rate, stated_unit
from rtsnn.io.formats.tables.columns import Column
from rtsnn.io.formats.tables.dates import DAY_S
from rtsnn.io.formats.tables.misreadings import check_misreadings
from rtsnn.io.formats.tables.numbers import NumberFormat, rewrite
from rtsnn.io.formats.tables.plain import plain_writer
from rtsnn.io.formats.tables.roles import ROWS_TO_JUDGE, Doubts, assign_roles
from rtsnn.io.formats.tables.table import Batch, Table
from rtsnn.io.reading import TIME_UNITS, ReadOptions
from rtsnn.printing import format_rate, plural
from rtsnn.stream.block import Block, Sink, Source

_NAMES_LISTED = 6
_MAX_STRAYS_IN_A_ROW = 200


class TableSource(Source):
    def __init__(self, table: Table, options: ReadOptions, size: int | None) -> None:
        """`size` is the file's, in bytes, or None for a pipe."""
        options.refuse("a table", "channels")
        self._table, self.is_live = table, size is None
        self._roles = roles = assign_roles(table, options, partial=self.is_live)
        self.names = [column.name for column in roles.signals]
        self._signals = [column.index for column in roles.signals]
        self.has_time = bool(roles.time)
        if size is not None:
            self.frames = round(
                (size - len(table.layout.preamble)) * len(table.preview.values) / len(table.preview.cells.text)
            )
        check_misreadings(table, roles, None if options.columns else self.frames)
        self._doubts = None
        if self.is_live and options.columns is None:
            unjudged = len(table.preview.values) < ROWS_TO_JUDGE and not (roles.time or options.time)
            self._doubts = Doubts(len(self.names), unjudged and not roles.signals[0].heading)
        self._set_rate(options)
        self._gaps = self._strays = self._first_stray = 0

    def _set_rate(self, options: ReadOptions) -> None:
        times = self._times(self._table.preview)
        column = self._roles.time[-1] if self._roles.time else None
        daily = column is not None and not column.numeric and bool(np.nanmax(times, initial=0) <= DAY_S)
        self._clock = Clock.fitting(times, daily)
        self._time_unit, self._tick_s = None, 0.0
        self.sample_rate = options.rate or stated_rate(self._table.layout)
        if column is None or self._clock is None or options.rate:
            return
        step, times = abs(self._clock.step), times[np.isfinite(times)]
        unit = (options.time_unit or stated_unit(column) or epoch_unit(times)) if column.numeric else "s"
        if unit is None and self.sample_rate is None:
            unit = likely_unit(column, times, step)
            self.rate_is_guess = step >= 1 or unit != "s"
        if unit is not None:
            self._time_unit, self._tick_s = unit if column.numeric else None, TIME_UNITS[unit]
            self.sample_rate = float(f"{1 / (step * TIME_UNITS[unit]):.7g}")

    def _times(self, batch: Batch) -> np.ndarray:
        return sum((batch.values[:, column.index] for column in self._roles.time), np.zeros(len(batch.values)))

    def blocks(self) -> Iterator[Block]:
        unbroken = 0
        for batch in self._table.batches():
            unbroken = 0 if len(batch.values) else unbroken + len(batch.strays)
            if unbroken > _MAX_STRAYS_IN_A_ROW and not self.is_live:
                raise InputError(
                    f"its rows stop matching the first ones before line {batch.strays[-1]}; "
                    "give each table, without what comes before it, as its own input"
                )
            times = self._times(batch)
            gaps = self._clock.gaps(times) if self._clock else None
            self._gaps += 0 if gaps is None else int(np.count_nonzero(gaps))
            if len(batch.strays):
                self._first_stray = self._first_stray or batch.strays[0]
                self._strays += len(batch.strays)
            samples = batch.values.take(self._signals, axis=1)
            yield Block(samples, gaps, times * self._tick_s if self._tick_s else None, (batch.cells, samples))

    def rewriter(self, file: BinaryIO) -> Sink:
        """Start a copy of this table in which only the signal cells differ."""
        file.write(self._table.layout.preamble)
        order = np.argsort(self._signals)
        formats = [self._roles.signals[place].format for place in order]
        commas = np.array([isinstance(form, NumberFormat) and form.decimal == "," for form in formats])

        def write(block: Block) -> None:
            cleaned, (cells, raw) = block.samples, block.origin
            changed = np.isfinite(cleaned) & np.isfinite(raw) & (cleaned != raw)
            if self._doubts:
                changed &= ~self._doubts.spare(raw)
            changed, cleaned = changed.take(order, axis=1), cleaned.take(order, axis=1)
            cells = cells.take(sorted(self._signals), axis=1)[changed]
            file.writelines(rewrite(cells, cleaned[changed], np.tile(commas, (len(changed), 1))[changed]))
            file.flush()

        return write

    def describe(self) -> str:
        time = " + ".join(map(str, self._roles.time)) or "none"
        if self._time_unit:
            time += f" in {self._time_unit}" + (" (a guess; see --time-unit)" if self.rate_is_guess else "")
        used = {*self._roles.time, *self._roles.signals}
        kept = [column for column in self._table.columns if column.format and column not in used]
        return (
            f"time {time}; {format_rate(self.sample_rate)}; {plural(len(self.names), 'channel')}: "
            + _listed(self._roles.signals)
            + (f"; left as they are: {_listed(kept)}" if kept else "")
        )

    def remarks(self) -> list[str]:
        remarks = [f"{plural(self._gaps, 'gap')} in time, taken as missing samples"] if self._gaps else []
        if self._strays:
            remarks.append(
                f"{plural(self._strays, 'line')} not taken as samples, the first being line {self._first_stray}"
            )
        return remarks


def read_table(file: BinaryIO, options: ReadOptions) -> TableSource:
    return TableSource(Table.from_file(file, options.separator), options, os.fstat(file.fileno()).st_size)


def write_table(file: BinaryIO, name: Path, source: Source) -> AbstractContextManager[Sink]:
    return nullcontext(source.rewriter(file) if isinstance(source, TableSource) else plain_writer(file, name, source))


def _listed(columns: list[Column]) -> str:
    if len(columns) <= _NAMES_LISTED:
        return ", ".join(map(str, columns))
    return f"{columns[0]}, {columns[1]} ... {columns[-1]}"
