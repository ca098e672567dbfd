"""What a table's columns are for, judged by their names and values: clocks, counters, flags and signals.

Files and data frames are judged by the same rules, so this needs only NumPy.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

Role = Literal["clock", "counter", "flag", "signal", "text"]

ROWS_TO_JUDGE = 8
TIME_UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86_400.0}

# An abbreviation counts only at the end of a name, and a word anywhere in it.
_UNIT_SPELLINGS = {
    "ns": ("ns|nsec", "nanos|nanoseconds?"),
    "us": ("us|μs|usec", "micros|microseconds?"),
    "ms": ("ms|msec", "millis|milliseconds?"),
    "s": ("s|secs?|second", "seconds"),
    "min": ("mins?", "minutes"),
    "h": ("h|hrs?", "hours"),
    "d": ("d", "days|doy"),
}
_TIME_NAME = re.compile(
    r"\b(?:\w*time|timestamps?|timer|clock|date|epoch|elapsed|ticks?|zeit|temps|tiempo|tempo)\d*\b"
    r"|^(?:ts?|x axis|x value(?: \d+)?)$"
)
_COUNTER_NAME = re.compile(
    r"(?:(?:sample|packet|frame|row|record) )?(?:index|idx|counter|seq|sequence|number|no|nr)"
    r"|row|record|(?:sub )?frame|scan"
)
_FLAG_NAME = re.compile(r"\b(?:id|flags?|status|state|label|class|marker|event|trigger|mode|code|crc|checksum)\b")
_CALENDAR_NAME = re.compile("year|month|day|hour|minute|second")
_MAX_CODE = 9  # the largest whole number that passes for a state rather than a reading
_JITTER_ROWS = 32  # a clock may step back, but not for this long


@dataclass(frozen=True)
class Series:
    """A column's name, and some or all of its values in order."""

    name: str
    """Empty if it has none."""
    values: np.ndarray | None
    """Finite floats, or None for text."""
    unit: str = ""
    dated: bool = False
    """Whether the values were dates or times of day."""
    integral: bool = False
    """Whether they were stored as integers, or written with no decimal mark."""

    @classmethod
    def of(cls, name: object, column: ArrayLike) -> Self:
        array, text = np.asarray(column), name if isinstance(name, str) else ""
        if array.dtype.kind not in "biufmM":
            return cls(text, None)
        values = array[np.isfinite(array)].astype(float)
        return cls(text, values, dated=array.dtype.kind in "mM", integral=array.dtype.kind in "biu")

    @cached_property
    def words(self) -> str:
        return words_of(without_unit(self.name))

    @property
    def named_as_time(self) -> bool:
        return self.dated or bool(_TIME_NAME.search(self.words))

    @cached_property
    def steps(self) -> np.ndarray:
        return np.empty(0) if self.values is None else self.values[1:] - self.values[:-1]

    @cached_property
    def time_unit(self) -> str | None:
        """The unit of time in its name or given with it; else the one in which it is a date since 1970."""
        if self.dated:
            return "s"
        return _stated_unit(self.name, self.unit) or (None if self.values is None else _epoch_unit(self.values))


def column_roles(names: Sequence[object], columns: Sequence[ArrayLike]) -> list[Role]:
    """The role of each of a table's columns, given as one-dimensional arrays. Only signals should be cleaned."""
    return judge([Series.of(name, column) for name, column in zip(names, columns, strict=True)])


def judge(table: Sequence[Series], partial: bool = False, timed: bool = True) -> list[Role]:
    """Each column's role.

    In the `partial` start of a stream, a quiet column proves nothing. Unless `timed`, rising does not make a clock.
    """
    valued = [index for index, series in enumerate(table) if series.values is not None]
    roles: list[Role] = ["text"] * len(table)
    for index in valued:
        may_lead = timed and index == valued[0] and len(valued) > 1
        roles[index] = _role(table[index], may_lead, partial)
    if roles.count("clock") > 1 and (first := table[valued[0]]).name:
        roles[valued[0]] = _role(first, False, partial)  # beside a known clock, rising is not enough
    if "signal" not in roles:
        # A table that holds nothing else was saved for its flags: a logic trace, say.
        flags = [index for index in valued if roles[index] == "flag"]
        unnamed = [index for index in flags if not is_flag_name(table[index].name)]
        others = [index for index in valued if roles[index] != "clock" or not table[index].named_as_time]
        for index in unnamed or flags[-1:] or others[-1:]:
            roles[index] = "signal"
    return roles


def best_clock(clocks: Sequence[Series]) -> int:
    """Which to time the rows by: one that moves, whose unit is known, that is named as time, with the finest steps."""
    claims = [
        (clock.steps.any(), bool(clock.time_unit), clock.named_as_time, np.count_nonzero(clock.steps))
        for clock in clocks
    ]
    return claims.index(max(claims))


def is_flag_name(name: str) -> bool:
    words = words_of(without_unit(name))
    return bool(_FLAG_NAME.search(words) or _CALENDAR_NAME.fullmatch(words))


def is_paced(steps: np.ndarray, spread: float = 4) -> bool:
    """Rising on nearly every row, by steps of which the longer are at most `spread` times the shorter."""
    if len(steps) < 2 or np.mean(steps > 0) < 0.95:
        return False
    short, long = np.percentile(steps, [25, 75])
    return bool(long <= spread * short)


def words_of(name: str) -> str:
    """A name in lower case, with spaces between its words: "Time_ms" and "timeMs" give "time ms"."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def without_unit(name: str) -> str:
    return re.sub(r"\s*[(\[].*[)\]]$", "", unicodedata.normalize("NFKC", name))


def _role(series: Series, may_lead: bool, partial: bool) -> Role:
    values, steps = series.values, series.steps
    assert values is not None
    if _is_known_clock(series, may_lead):
        return "clock"
    whole = bool((values == np.rint(values)).all())
    counts = whole and len(steps) > 1 and np.mean(steps == 1) >= 0.8  # but for wrapping round and lost rows
    if counts or (whole and _COUNTER_NAME.fullmatch(series.words)):
        return "counter"
    if len(values) >= (ROWS_TO_JUDGE if partial else 3):
        if may_lead and is_paced(steps):
            return "clock"
        if series.words in ("", "x") and len(values) >= ROWS_TO_JUDGE and is_paced(steps, spread=1.01):
            return "clock"
    if whole and (is_flag_name(series.name) or (not partial and _is_state(series, values))):
        return "flag"
    return "signal"


def _is_known_clock(series: Series, may_lead: bool) -> bool:
    """Named as time or in a unit of time, and running one way."""
    values, steps = series.values, series.steps
    if series.dated or values is None:
        return series.dated
    if series.name == "T" and not series.time_unit:  # perhaps a temperature
        return may_lead and bool((steps > 0).all())
    if series.named_as_time:
        leaps = values[_JITTER_ROWS:] - values[:-_JITTER_ROWS]
        return not steps.any() or _run_one_way(steps, 0.8) or (len(leaps) > _JITTER_ROWS and _run_one_way(leaps, 0.95))
    if len(steps) == 0:
        return bool(_stated_unit(series.name, series.unit))
    return _run_one_way(steps, 0.8) and bool(series.time_unit)


def _run_one_way(steps: np.ndarray, share: float) -> bool:
    """Whether the rises outnumber the falls, or the reverse, by this share of both. Standing still does not count."""
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(abs(rises - falls) >= share * max(int(rises + falls), 1))


def _is_state(series: Series, values: np.ndarray) -> bool:
    """On or off, or a small code that seldom changes."""
    if np.abs(values).max(initial=0) > _MAX_CODE:
        return False
    on_or_off = values.max(initial=0) == 1 and values.min() >= 0
    return bool(on_or_off or (series.integral and np.count_nonzero(series.steps) <= len(values) / 20))


def _stated_unit(name: str, unit: str) -> str | None:
    name = unicodedata.normalize("NFKC", name)
    if re.search(r"\b[nuμm]S\b", f"{name} {unit}") and not _TIME_NAME.search(words_of(name)):
        return None  # siemens
    if bracketed := re.search(r"[(\[](.*)[)\]]", name):
        suffix, words = bracketed[1].strip().lower(), ""
    elif ("/" in name and not re.match("(?i)t|zeit", name)) or len(name) == 1:
        suffix = words = ""  # "t/s" ends in a unit of time; "m/s" does not, and a lone "h" is a name
    else:
        words = words_of(name)
        suffix = words.rpartition(" ")[2]
    for text in (words_of(unit), suffix):
        for symbol, spellings in _UNIT_SPELLINGS.items():
            if re.fullmatch("|".join(spellings), text):
                return symbol
    return next((symbol for symbol, (_, word) in _UNIT_SPELLINGS.items() if re.search(rf"\b(?:{word})\b", words)), None)


def _epoch_unit(times: np.ndarray) -> str | None:
    """The unit in which these are times since 1970, between the years 2000 and 2100."""
    middle, steps = times[len(times) // 2] if len(times) else 0, np.diff(times)
    unit = next((unit for unit in ("s", "ms", "us", "ns") if 9.5e8 < middle * TIME_UNITS[unit] < 4.1e9), None)
    # A timer in microseconds gets as far within an hour, but its even steps are no round number of minutes.
    is_timer = unit == "s" and is_paced(steps, 1.1) and (step := np.median(steps)) > 600 and 2 < step % 60 < 58
    return None if is_timer else unit
