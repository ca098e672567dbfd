"""Which column is time, which are signals, and which must be left alone: counters, flags and text."""

import re
from dataclasses import dataclass

import numpy as np

from rtsnn.errors import InputError
from rtsnn.io.formats.tables.clock import epoch_unit, stated_unit, words_of
from rtsnn.io.formats.tables.columns import Column
from rtsnn.io.formats.tables.dates import DAY_S, DateFormat
from rtsnn.io.formats.tables.table import Table
from rtsnn.io.reading import ReadOptions

ROWS_TO_JUDGE = 8

_TIME_WORDS = re.compile(r"\b(?:\w*time|timestamps?|timer|date|epoch|elapsed|ticks?|zeit|temps|tiempo|tempo)\b|^ts?$")
_COUNTER_NAME = re.compile(
    r"(?:(?:sample|packet|frame|row|record) )?(?:index|idx|counter|seq|sequence|number|no|nr)|row"
)
_FLAG_WORDS = re.compile(r"\b(?:id|flags?|status|state|label|class|marker|event|trigger|mode|code|crc|checksum)\b")
_CALENDAR_NAME = re.compile("year|month|day|hour|minute|second")
_MAX_CODE = 9  # the largest whole number that passes for a state rather than a reading


@dataclass(frozen=True)
class Roles:
    time: list[Column]
    """None, one, or a date and a time of day."""
    signals: list[Column]


def assign_roles(table: Table, options: ReadOptions, partial: bool = False) -> Roles:
    """Judge columns by name and values. With a `partial` preview, as of a pipe, a quiet column proves nothing."""
    asked = None if options.columns is None else [column for name in options.columns for column in table.find(name)]
    candidates = [column for column in table.columns if column.format and column not in (asked or [])]
    time = _chosen_time(table, options.time) if options.time else _found_time(table, candidates, partial)
    if asked is not None:
        for column in asked:
            if not column.numeric or column in time:
                raise InputError(f"{column.name!r} is {'time' if column.format else 'text'}; leave it out of --columns")
        return Roles(time, list(dict.fromkeys(asked)))
    numeric = [column for column in candidates if column.numeric and column not in time]
    measured = [column for column in numeric if not _is_bookkeeping(column, _values(table, column))]
    signals = [column for column in measured if partial or not _is_flag(table, column)]
    # A table that holds nothing else was saved for its flags: a logic trace, say.
    if not (signals := signals or measured or numeric[-1:]):
        raise InputError("has no column of numbers to clean; check its separator, or name it with --separator")
    return Roles(time, signals)


def _values(table: Table, column: Column) -> np.ndarray:
    values = table.preview.values[:, column.index]
    return values[np.isfinite(values)]


def _chosen_time(table: Table, name: str) -> list[Column]:
    if name.lower() == "none":
        return []
    column = table.find(name)[0]
    if column.format is None:
        raise InputError(f"{column.name!r} holds no numbers or dates; pass another --time, or --time none and --rate")
    return _with_date(table, column)


def _found_time(table: Table, candidates: list[Column], partial: bool) -> list[Column]:
    """Of the columns that run one way, the one with the best claim, and then the finest steps."""
    if sum(column.format is not None for column in table.columns) < 2:
        return []
    claims = []
    for column in candidates:
        values = _values(table, column)
        if claim := _claim_to_time(column, values, leads=column is candidates[0], partial=partial):
            claims.append((claim, np.count_nonzero(np.diff(values)), -column.index))
    return _with_date(table, table.columns[-max(claims)[2]]) if claims else []


def _claim_to_time(column: Column, values: np.ndarray, leads: bool, partial: bool) -> int:
    """2 for a clock whose unit is known, 1 for one whose unit is not, and 0 for anything else."""
    steps = np.diff(values)
    dated = isinstance(column.format, DateFormat)
    rises, falls = int(np.count_nonzero(steps > 0)), int(np.count_nonzero(steps < 0))
    if len(steps) and abs(rises - falls) < 0.8 * max(rises + falls, 1):
        return 0
    named = _named_as_time(column) and (column.heading != "T" or leads)  # T may be a temperature
    if len(steps) == 0:
        return 2 * (dated or named)
    if dated or epoch_unit(values) or (named and stated_unit(column)):
        return 2
    if named:
        return int(column.heading != "T" or rises + falls == len(steps))
    enough = len(values) >= (ROWS_TO_JUDGE if partial else 3)
    return int(leads and enough and not _counts(steps) and not _named_as_counter(column) and _paces(steps))


def _with_date(table: Table, column: Column) -> list[Column]:
    """A time of day goes with the date in the column beside it."""
    if isinstance(column.format, DateFormat) and (_values(table, column) < 2 * DAY_S).all():
        for other in table.columns[max(column.index - 1, 0) : column.index + 2]:
            if other is not column and isinstance(other.format, DateFormat) and not any(_values(table, other) % DAY_S):
                return [other, column]
    return [column]


def _named_as_time(column: Column) -> bool:
    return bool(_TIME_WORDS.search(words_of(column.bare_name)) or stated_unit(column))


def _named_as_counter(column: Column) -> bool:
    return bool(_COUNTER_NAME.fullmatch(words_of(column.bare_name)))


def _counts(steps: np.ndarray) -> bool:
    """Up by one, but for wrapping round and lost rows."""
    return len(steps) > 1 and bool(np.mean(steps == 1) >= 0.8)


def _paces(steps: np.ndarray) -> bool:
    """Rising on nearly every row, by steps of one order of size."""
    short, long = np.percentile(steps, [25, 75])
    return bool(np.mean(steps > 0) >= 0.95 and long <= 4 * short)


def _is_bookkeeping(column: Column, values: np.ndarray) -> bool:
    """A counter, an identifier or another clock."""
    steps, name = np.diff(values), words_of(column.bare_name)
    if (values == np.rint(values)).all() and (
        _counts(steps) or _named_as_counter(column) or _FLAG_WORDS.search(name) or _CALENDAR_NAME.fullmatch(name)
    ):
        return True
    never_falls = len(steps) > 1 and np.mean(steps >= 0) >= 0.98
    return bool(never_falls and (_TIME_WORDS.search(name) or stated_unit(column) or epoch_unit(values)) and name != "t")


def _is_flag(table: Table, column: Column) -> bool:
    """On or off, or a small code that seldom changes."""
    values = _values(table, column)
    if (values != np.rint(values)).any() or np.abs(values).max(initial=0) > _MAX_CODE:
        return False
    if set(values.tolist()) in ({0, 1}, {1}):
        return True
    written_whole = not table.preview.cells[:, column.index].contain("[.,]").any()
    return written_whole and int(np.count_nonzero(np.diff(values))) <= len(values) / 20


class Doubts:
    """On a pipe a column shows what it is only in time, so it is left alone while it could be a flag or a clock."""

    def __init__(self, signals: int, first_may_be_time: bool) -> None:
        self._flags = np.full(signals, signals > 1)
        self._last_time = -np.inf if first_may_be_time and signals > 1 else np.nan

    def spare(self, samples: np.ndarray) -> np.ndarray:
        """Which of these samples to leave as they are."""
        on_or_off = (samples == 0) | (samples == 1) | np.isnan(samples)
        flags = np.logical_and.accumulate(np.vstack([self._flags, on_or_off]))
        times = np.concatenate([[self._last_time], samples[:, 0]])
        rising = np.logical_and.accumulate((np.diff(times) > 0) & (times[1:] >= 0))
        self._flags, self._last_time = flags[-1].copy(), times[-1] if rising.all() else np.nan
        flags[1:, 0] |= rising
        return flags[1:]
