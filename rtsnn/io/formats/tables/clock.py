"""The sample rate that a table states or implies, and the gaps in its time column."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from rtsnn.io.formats.tables.cells import cell_text
from rtsnn.io.formats.tables.columns import Column
from rtsnn.io.formats.tables.dates import DAY_S
from rtsnn.io.formats.tables.layout import Layout
from rtsnn.io.formats.tables.numbers import NumberFormat
from rtsnn.io.formats.tables.rows import Rows
from rtsnn.io.reading import TIME_UNITS

_UNIT_WORDS = {
    "ns": "ns|nanos|nanoseconds?|nsec",
    "us": "us|μs|micros|microseconds?|usec",
    "ms": "ms|millis|milliseconds?|msec",
    "s": "s|secs?|seconds?",
    "min": "min|mins|minutes",
    "h": "h|hrs?|hours",
    "d": "d|days",
}
_NUMBER = r"(?P<number>\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)"
_STATED_RATE = re.compile(
    rf"(?:\bsampl\w*[ _]?(?:rate|freq\w*)|^\W*(?:rate|fs|srate))[\W_]*(?P<before>[kmg]?(?:hz|sa?/s|sps))?\W*{_NUMBER}"
    r"\s*(?P<after>[kmg]?(?:hz|sa?/s|sps))?"
)
_STATED_STEP = re.compile(
    r"(?:\b(?:sampl\w*|time)[ _]?(?:interval|period|step|increment)|^\W*(?:x?increment|interval|delta[ _]?[xt]|dt))"
    rf"[\W_]*(?P<before>[nuμm]?s\b)?\W*{_NUMBER}\s*(?P<after>[nuμm]?s\b|min)?"
)
_LOGGING_INTERVALS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600)
_BUNCHES = 4  # fewer long steps than this are gaps
_RUN = 32  # rows over which jitter and rounded times average out


def words_of(name: str) -> str:
    """A name in lower case, with spaces between its words: "Time_ms" and "timeMs" give "time ms"."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def stated_unit(column: Column) -> str | None:
    """The unit of time in a column's heading, units row or cells."""
    heading = unicodedata.normalize("NFKC", column.heading)
    if bracketed := re.search(r"[(\[](.*)[)\]]", heading):
        suffix = bracketed[1].strip().lower()
    else:
        # "t/s" and "time_ms" end in a unit of time; "m/s" does not, and a lone "h" is a name.
        is_rate = "/" in heading and not re.match("(?i)t|zeit", heading)
        suffix = "" if is_rate or len(heading) == 1 else words_of(heading).rpartition(" ")[2]
    in_cells = column.format.unit if isinstance(column.format, NumberFormat) else ""
    for text in (words_of(in_cells or column.unit), suffix):
        for unit, spellings in _UNIT_WORDS.items():
            if re.fullmatch(spellings, text):
                return unit
    return None


def epoch_unit(times: np.ndarray) -> str | None:
    """The unit in which these are times since 1970, between the years 2000 and 2100."""
    middle = np.median(times) if len(times) else 0
    return next((unit for unit in ("s", "ms", "us", "ns") if 9.5e8 < middle * TIME_UNITS[unit] < 4.1e9), None)


def likely_unit(column: Column, times: np.ndarray, step: float) -> str:
    """The unit of a clock that does not say: fractions are of a second, and whole steps are a guess."""
    round_interval = np.isclose(step * DAY_S, _LOGGING_INTERVALS_S, rtol=0.01).any()
    if 36_526 < np.median(times) < 73_050 and (round_interval or "date" in words_of(column.heading)):
        return "d"  # a spreadsheet's serial dates, from 2000 to 2100
    return "s" if step <= 1 or step % 60 == 0 else "ms"


def stated_rate(layout: Layout) -> float | None:
    """A rate or an interval in the preamble: a label, with its number beside or below it."""
    rows = [list(map(cell_text, cells)) for cells in Rows.split(layout.preamble, layout.separator)]
    phrases = [" ".join(row[index : index + 4]) for row in rows for index in range(len(row))]
    phrases += [f"{label} {value}" for row, below in pairwise(rows) for label, value in zip(row, below, strict=False)]
    for phrase in (unicodedata.normalize("NFKC", phrase).lower() for phrase in phrases):
        if (found := _STATED_RATE.search(phrase) or _STATED_STEP.search(phrase)) is None:
            continue
        number, unit = float(found["number"].replace(",", ".")), found["after"] or found["before"] or "s"
        if not 0 < number < np.inf:
            continue
        if found.re is _STATED_RATE:
            return number * {"k": 1e3, "m": 1e6, "g": 1e9}.get(unit[0], 1)
        return 1 / (number * TIME_UNITS[unit.replace("μ", "u")])
    return None


@dataclass
class Clock:
    """Follows a time column, in the column's own unit."""

    step: float
    """From one sample to the next; negative if the newest row comes first."""
    longest: float
    """The longest step that is still jitter, in steps."""
    daily: bool = False
    """Whether it is a time of day, which starts again at midnight."""
    _last: float = np.nan
    _rows_since: int = 0

    @classmethod
    def fitting(cls, times: np.ndarray, daily: bool) -> Self | None:
        """The clock of some times, or None if they do not advance."""
        steps = np.diff(times)
        steps = steps[np.isfinite(steps)]
        direction = np.sign(np.sign(steps).sum())
        if direction == 0:
            return None
        steps = steps * direction
        typical = float(np.median(steps))
        usual = _median_over_runs(steps[steps >= 0])
        if typical <= 0 or (usual > 2 * typical and np.count_nonzero(steps > usual) >= _BUNCHES):
            # Rows stamped in bunches, by a coarse clock or as packets arrive: the long steps are no gaps.
            tick = float(np.median(steps[steps > 2 * max(typical, 0)]))
            step = float(steps[(steps >= 0) & (steps <= 1.75 * tick)].mean())
            return cls(direction * step, 1.75 * tick / step, daily)
        short, long = np.percentile(steps, [25, 75])
        longest = max(1.75 * typical, long + 3 * (long - short))
        step = _median_over_runs(steps[np.abs(steps) <= longest])
        return cls(direction * step, longest / step, daily)

    def gaps(self, times: np.ndarray) -> np.ndarray | None:
        """How many frames were lost before each of these rows, or None if none was."""
        steps = np.diff(times, prepend=self._last) / self.step
        if len(times) and (np.abs(steps) <= self.longest).all():
            self._last, self._rows_since = times[-1], 0
            return None
        (stamped,) = np.nonzero(np.isfinite(times))
        elapsed = np.diff(times[stamped], prepend=self._last)
        if self.daily:
            elapsed = (elapsed + DAY_S / 2) % DAY_S - DAY_S / 2
        # Rows without a time take up their usual share of it.
        steps = elapsed / self.step - (np.diff(stamped, prepend=-1 - self._rows_since) - 1)
        self._rows_since += len(times)
        if len(stamped):
            self._last, self._rows_since = times[stamped[-1]], len(times) - 1 - stamped[-1]
        lost, back = steps > self.longest, elapsed / self.step < -self.longest
        if not (lost.any() or back.any()):
            return None
        gaps = np.zeros(len(times))
        gaps[stamped] = np.where(back, np.inf, np.where(lost, np.rint(steps) - 1, 0))
        return gaps


def _median_over_runs(steps: np.ndarray) -> float:
    run = min(_RUN, len(steps))
    return float(np.median(steps[: len(steps) // run * run].reshape(-1, run).mean(axis=1)))
