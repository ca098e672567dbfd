"""The sample rate that a time column implies, and its gaps."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rtsnn.columns import TIME_UNITS, Series
from rtsnn.io.formats.tables.dates import DAY_S

_LOGGING_INTERVALS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600)
_PERIODS = (3600, DAY_S, 2**16, 2**24, 2**32)  # after which stopwatches, times of day and timers start again
_BUNCHES = 4  # fewer long steps than this are gaps
_RUN = 32  # rows over which jitter and rounded times average out


def likely_unit(series: Series, step: float, stated_rate: float | None) -> tuple[str | None, bool]:
    """The unit of a clock that does not say, and whether that is a guess: the one that gives a likely rate."""
    if stated_rate:
        return next(
            (unit for unit, size in TIME_UNITS.items() if abs(step * size * stated_rate - 1) < 0.05), None
        ), False
    assert series.values is not None
    round_interval = np.isclose(step * DAY_S, _LOGGING_INTERVALS_S, rtol=0.01).any()
    if 36_526 < np.median(series.values) < 73_050 and (round_interval or "date" in series.words):
        return "d", True  # a spreadsheet's serial dates, from 2000 to 2100
    if step <= 1 or (step % 60 == 0 and step <= 3600) or step == DAY_S:
        return "s", step >= 1
    is_round_ms = np.isclose(step / 1000, (2, 2.5, 3, 5, 15, 30, 60, 120, 300, 600, 900), rtol=0.01).any()
    return "ms" if step < 1500 or is_round_ms else "us" if step < 2e6 else "ns", True


@dataclass
class Clock:
    """Follows a time column, in the column's own unit."""

    step: float
    """From one sample to the next; negative if the newest row comes first."""
    longest: float
    """The longest step that is still jitter, in steps."""
    _last: float = np.nan
    _rows_since: int = 0

    @classmethod
    def fitting(cls, times: np.ndarray) -> Self | None:
        """The clock of some times, or None if they do not advance."""
        steps = np.diff(times)
        steps = steps[np.isfinite(steps)]
        if not steps.any():
            return None
        direction = np.sign(np.sign(steps).sum()) or 1
        steps = steps * direction
        typical = float(np.median(steps))
        usual = float(np.median(_runs(steps if len(steps) > 4 * _RUN else steps[steps >= 0]).mean(axis=1)))
        if typical <= 0 or (usual > 2 * typical and np.count_nonzero(steps > usual) >= _BUNCHES):
            # Rows stamped in bunches, by a coarse clock or as packets arrive: the long steps are no gaps.
            jitter = longest = 1.75 * float(np.median(steps[steps > 2 * max(typical, 0)]))
        else:
            (short, long), jitter = np.percentile(steps, [25, 75]), _made_up(steps, typical)
            longest = max(1.75 * typical, long + 3 * (long - short), typical + 2 * jitter)
        kept = steps[np.abs(steps) <= longest]
        fitted = jitter > typical and len(kept) > _RUN
        step = np.polyfit(np.arange(len(kept)), kept.cumsum(), 1)[0] if fitted else np.median(_runs(kept).mean(axis=1))
        return cls(float(direction * step), float(longest / step)) if step > 0 else None

    def gaps(self, times: np.ndarray) -> np.ndarray | None:
        """How many frames were lost before each of these rows, or None if none was."""
        steps = np.diff(times, prepend=self._last)
        if len(times) and max(steps.max(), -steps.min()) <= self.longest * abs(self.step):
            self._last, self._rows_since = times[-1], 0
            return None
        (stamped,) = np.nonzero(np.isfinite(times))
        elapsed = np.diff(times[stamped], prepend=self._last) / self.step
        for period in np.divide(_PERIODS, abs(self.step)):
            wrapped = (elapsed < -self.longest) & (np.abs(elapsed + period) <= max(self.longest, min(_RUN, period / 8)))
            elapsed[wrapped] += period
        # Rows without a time take up their usual share of it.
        steps = elapsed - (np.diff(stamped, prepend=-1 - self._rows_since) - 1)
        self._rows_since += len(times)
        if len(stamped):
            self._last, self._rows_since = times[stamped[-1]], len(times) - 1 - stamped[-1]
        lost, back = steps > self.longest, elapsed < -self.longest
        if not (lost.any() or back.any()):
            return None
        gaps = np.zeros(len(times))
        gaps[stamped] = np.where(back, np.inf, np.where(lost, np.rint(steps) - 1, 0))
        return gaps


def _runs(steps: np.ndarray, run: int = _RUN) -> np.ndarray:
    run = min(run, len(steps))
    return steps[: len(steps) // run * run].reshape(-1, run)


def _made_up(steps: np.ndarray, typical: float) -> float:
    """The time that the clock makes up in the worst tenth of its runs. That is jitter: a lost row is never made up."""
    step = np.mean(near) if len(near := steps[np.abs(steps - typical) < 0.4 * typical]) else typical
    lateness = np.cumsum(_runs(steps, min(max(len(steps) // 8, _RUN), 4 * _RUN)) - step, axis=1)
    falls = np.sort((np.maximum.accumulate(lateness, axis=1) - lateness).max(axis=1))
    return float(falls[-max(len(falls) // 10, _BUNCHES)]) if len(falls) >= _BUNCHES else 0.0
