"""A table as a recording: its signal columns in, and the same table out with only those changed."""

from collections.abc import Iterator

import numpy as np

from rtsnn.columns import TIME_UNITS
from rtsnn.errors import InputError
from rtsnn.io.formats.tables.misreadings import check_misreadings
from rtsnn.io.formats.tables.roles import Lane, find_lanes
from rtsnn.io.formats.tables.table import Batch, Table
from rtsnn.io.reading import ReadOptions
from rtsnn.printing import format_rate, listed, plural
from rtsnn.stream.block import Block, Channels, Source

_MAX_STRAYS_IN_A_ROW = 200


class TableSource(Source):
    def __init__(self, table: Table, options: ReadOptions) -> None:
        options.refuse("a table", "channels", "format")
        self.table, self.frames, self.is_live = table, table.rows, table.rows is None
        self._lanes = main, *others = find_lanes(table, options)
        self.names = [column.name for column in main.signals]
        self.sample_rate, self.rate_is_guess, self.has_time = main.rate, main.is_guess, bool(main.time)
        self.others = [Channels(lane.rate or main.rate or 1, [one.name for one in lane.signals]) for lane in others]
        self._signals = np.concatenate([lane.indices for lane in self._lanes])
        for lane in self._lanes:
            check_misreadings(table, lane, None if options.columns else self.frames)
        self._gaps = self._strays = self._first = 0

    def blocks(self) -> Iterator[Block]:
        unbroken = 0
        for batch in self.table.batches():
            unbroken = 0 if len(batch.values) else unbroken + len(batch.strays)
            if unbroken > _MAX_STRAYS_IN_A_ROW and not self.is_live:
                raise InputError(
                    f"its rows stop matching the first ones before line {batch.strays[-1]}; "
                    "give each table, without what comes before it, as its own input"
                )
            if len(batch.strays):
                self._first = self._first or batch.strays[0]
                self._strays += len(batch.strays)
            main, *others = parts = [self._block(batch, lane) for lane in self._lanes]
            yield Block(main.samples, main.gaps, main.timestamps, (batch, _joined(parts)), others=others)

    def _block(self, batch: Batch, lane: Lane) -> Block:
        times = lane.times(batch)
        gaps = lane.clock.gaps(times) if lane.clock else None
        self._gaps += 0 if gaps is None else int(np.count_nonzero(gaps))
        return Block(
            batch.values.take(lane.indices, axis=1), gaps, times * TIME_UNITS[lane.unit] if lane.unit else None
        )

    def changes(self, block: Block) -> tuple[Batch, np.ndarray, np.ndarray, np.ndarray]:
        """A cleaned block as the arguments of a `Rewrite`. Give it each block once, in order."""
        (batch, raw), cleaned = block.origin, _joined([block, *block.others])
        changed = self._changed(raw, cleaned)
        if (np.diff(self._signals) < 0).any():
            order = np.argsort(self._signals)
            cleaned, changed = cleaned.take(order, axis=1), changed.take(order, axis=1)
        return batch, np.sort(self._signals), cleaned, changed

    def _changed(self, raw: np.ndarray, cleaned: np.ndarray) -> np.ndarray:
        return np.isfinite(cleaned) & np.isfinite(raw) & (cleaned != raw)

    def describe(self) -> str:
        used = {column.index for lane in self._lanes for column in (*lane.time, *lane.signals)}
        kept = [column for column in self.table.columns if column.format and column.index not in used]
        parts = [*self.table.notes, *map(_described, self._lanes)]
        return "; ".join(parts) + (f"; left as they are: {listed(kept)}" if kept else "")

    def remarks(self) -> list[str]:
        remarks = [f"{plural(self._gaps, 'gap')} in time, taken as missing samples"] if self._gaps else []
        if self._strays:
            remarks += [f"{plural(self._strays, 'line')} not taken as samples, the first being line {self._first}"]
        return remarks + self.table.remarks()


def _joined(lanes: list[Block]) -> np.ndarray:
    return np.hstack([lane.samples for lane in lanes]) if lanes[1:] else lanes[0].samples


def _described(lane: Lane) -> str:
    time = " + ".join(map(str, lane.time)) or "none"
    if lane.unit and lane.time[-1].numeric:
        time += f" in {lane.unit}" + (" (a guess; see --time-unit)" if lane.is_guess else "")
    return f"time {time}; {format_rate(lane.rate)}; {plural(len(lane.signals), 'channel')}: {listed(lane.signals)}"
