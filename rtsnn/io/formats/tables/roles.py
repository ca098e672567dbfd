"""Which of a table's columns are signals, and which clock times each of them."""

from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import groupby

import numpy as np

from rtsnn.columns import TIME_UNITS, Role, Series, best_clock, is_paced, judge
from rtsnn.errors import InputError
from rtsnn.io.formats.tables.clock import Clock, likely_unit
from rtsnn.io.formats.tables.columns import Column
from rtsnn.io.formats.tables.dates import DAY_S, DateFormat
from rtsnn.io.formats.tables.numbers import NumberFormat
from rtsnn.io.formats.tables.table import Batch, Table
from rtsnn.io.reading import ReadOptions

_SAME_RATE = 0.01


@dataclass
class Lane:
    """Signals that share a rate."""

    time: list[Column]
    """None, one, or a date and a time of day."""
    rate: float | None
    clock: Clock | None = None
    unit: str | None = None
    """The clock's, if the rate comes from it."""
    is_guess: bool = False
    signals: list[Column] = field(default_factory=list)

    @cached_property
    def indices(self) -> np.ndarray:
        return np.array([column.index for column in self.signals])

    def times(self, batch: Batch) -> np.ndarray:
        return reduce(np.add, [batch.values[:, column.index] for column in self.time] or [np.zeros(len(batch.values))])


def find_lanes(table: Table, options: ReadOptions) -> list[Lane]:
    """A table's signals by their rates, starting with the most samples a second."""
    series = [_series(table, column) for column in table.columns]
    roles = judge(series, partial=table.rows is None, timed=options.time is None)
    asked = [table.columns[index] for name in options.columns or () for index in table.finder(name)]
    clocks = [column for column in table.columns if roles[column.index] == "clock" and column not in asked]
    best = _best(clocks, series) if clocks else None
    main = _lane(table, series, _chosen_time(table, options.time) if options.time else best, options)
    for column in asked:
        if not column.numeric or column in main.time:
            raise InputError(f"{column.name!r} is {'time' if column.format else 'text'}; leave it out of --columns")
    signals = list(dict.fromkeys(asked)) or [
        column for column in table.columns if roles[column.index] == "signal" and column not in main.time
    ]
    if not signals:
        raise InputError("has no column of numbers to clean; check its separator, or name it with --separator")
    own = {} if options.rate or options.time else _own_lanes(table, series, roles, options)
    lanes = {main.rate: main}
    for column in signals:
        lane = own.get(column.index, main)
        alike = (rate for rate in lanes if rate and lane.rate and abs(rate / lane.rate - 1) < _SAME_RATE)
        lanes.setdefault(next(alike, lane.rate), lane).signals.append(column)
    return sorted((one for one in lanes.values() if one.signals), key=lambda one: -(one.rate or 0) * len(one.signals))


def _series(table: Table, column: Column) -> Series:
    values = table.preview.values[:, column.index]
    unit = (column.format.unit if isinstance(column.format, NumberFormat) else "") or column.unit
    dated = isinstance(column.format, DateFormat)
    return Series(column.heading, values[np.isfinite(values)] if column.format else None, unit, dated, column.integral)


def _chosen_time(table: Table, name: str) -> Column | None:
    column = None if name.lower() == "none" else table.columns[table.finder(name)[0]]
    if column and column.format is None:
        raise InputError(f"{column.name!r} holds no numbers or dates; pass another --time, or --time none and --rate")
    return column


def _own_lanes(table: Table, series: list[Series], roles: list[Role], options: ReadOptions) -> dict[int, Lane]:
    """Where clocks and signals take turns, each clock times those beside it; with no clock, the header may."""
    if "clock" not in roles:
        return {column.index: Lane([], column.stated_rate) for column in table.columns if column.stated_rate}
    columns = table.columns[::-1] if "signal" in roles[: roles.index("clock")] else table.columns
    turns = groupby(columns, lambda column: roles[column.index] == "clock")
    lanes, lane = dict[int, Lane](), None
    for are_clocks, run in ((are_clocks, list(run)) for are_clocks, run in turns if roles.count("clock") > 1):
        if are_clocks:
            lane = _lane(table, series, clock := _best(run, series), options)
            lane = lane if lane.unit and not lane.is_guess and is_paced(series[clock.index].steps) else None
        elif lane:
            lanes |= {column.index: lane for column in run if roles[column.index] == "signal"}
    is_outranked = len(set(map(id, lanes.values()))) == 1 and any(one.dated for one in series)
    return {} if is_outranked else lanes


def _best(clocks: list[Column], series: list[Series]) -> Column:
    return clocks[best_clock([series[clock.index] for clock in clocks])]


def _lane(table: Table, series: list[Series], column: Column | None, options: ReadOptions) -> Lane:
    lane = Lane(_with_date(table, column) if column else [], options.rate or table.stated_rate)
    lane.clock = Clock.fitting(lane.times(table.preview)) if column else None
    if column and lane.clock and not options.rate:
        step, timer = abs(lane.clock.step), series[column.index]
        lane.unit = (options.time_unit if column.numeric else None) or timer.time_unit
        if lane.unit is None:
            lane.unit, lane.is_guess = likely_unit(timer, step, column.stated_rate or table.stated_rate)
        if lane.unit:
            lane.rate = float(f"{1 / (step * TIME_UNITS[lane.unit]):.7g}")
    return lane


def _with_date(table: Table, column: Column) -> list[Column]:
    """A time of day goes with the date in the column beside it."""
    values = table.preview.values
    if not column.numeric and not (values[:, column.index] >= 2 * DAY_S).any():
        for other in table.columns[max(column.index - 1, 0) : column.index + 2]:
            is_date = isinstance(other.format, DateFormat) and not (values[:, other.index] % DAY_S > 0).any()
            if is_date and other != column:
                return [other, column]
    return [column]
