"""The picture of a monitored stream: each signal, the score that raised its alarms, and the alarms."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rtsnn.plots.figures import ACCENT, AFTER, BEFORE, picture
from rtsnn.plots.trace import Thinned
from rtsnn.printing import plural
from rtsnn.results import Alarm
from rtsnn.stream.monitoring import Monitoring

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CHANNELS_DRAWN, _ALARMS_DRAWN, _ALARMS_NAMED = 6, 500, 6
_READINGS = 2000  # of the score, at least, over what has been watched


class Traced(Monitoring):
    """A monitoring stage that keeps an outline of its stream, in bounded memory."""

    def __init__(self, monitor: Any, fit: Callable[[np.ndarray], np.ndarray], opening: int, learnt: Any) -> None:
        super().__init__(monitor, fit, opening, learnt)
        self.lowest, self.highest, self.scores = Thinned(np.fmin), Thinned(np.fmax), Thinned(np.fmax)
        self.opening, self.alarms = opening, list[Alarm]()
        self.skips = [(0, 0)]
        """Frames of the outline, and those of the input that they stand for, on either side of each long gap."""

    def times(self, outline: Thinned, sample_rate: float) -> np.ndarray:
        return np.interp(outline.edges, *np.transpose([*self.skips, (self.lowest.count, self.frames)])) / sample_rate

    def _hear(self, samples: np.ndarray) -> None:
        known = np.where(np.isfinite(samples), samples, np.nan)
        self.lowest.add(known)
        self.highest.add(known)
        self.scores.add(np.full_like(known[: max(self._opening - self.frames, 0)], np.nan))
        super()._hear(samples)

    def _watch(self, samples: np.ndarray) -> None:
        step = max(self.scores.count // _READINGS, 4)
        for part in np.split(samples, range(step, len(samples), step)):
            super()._watch(part)
            self.scores.add(np.tile(self._monitor.scores, (len(part), 1)))

    def _skip(self, frames: int) -> None:
        if len(self.skips) < _ALARMS_DRAWN:
            self.skips += (self.lowest.count - 1, self.frames), (self.lowest.count, self.frames + frames)
        super()._skip(frames)

    def _place(self, alarms: list[Alarm]) -> None:
        told = len(self._alarms)
        super()._place(alarms)
        self.alarms += [alarm for alarm in self._alarms[told:] if alarm.end is not None]
        del self.alarms[_ALARMS_DRAWN:]


def save_monitor_plot(
    path: str | os.PathLike[str], trace: Traced, rate: float, title: str, names: Sequence[str]
) -> None:
    alarmed = {alarm.channel for alarm in trace.alarms}
    drawn = sorted(sorted(range(len(names)), key=lambda channel: channel not in alarmed)[:_CHANNELS_DRAWN])
    with picture(path, 12, 2.6 + 1.7 * len(drawn)) as figure:
        *rows, last = figure.subplots(len(drawn) + 1, sharex=True)
        for channel, axes in zip(drawn, rows, strict=True):
            draw_signal(axes, trace, channel, rate)
            axes.set_title(names[channel])
        draw_score(last, trace, rate)
        last.set_title("The highest score of any channel; an alarm is raised at 1")
        last.set_xlabel("seconds")
        figure.suptitle(f"{title}: {plural(len(trace.alarms), 'alarm')}", x=0.01, ha="left", size=13)


def draw_signal(axes: "Axes", trace: Traced, channel: int, rate: float) -> None:
    times = trace.times(trace.lowest, rate)
    axes.fill_between(times[:-1], trace.lowest.rows[:, channel], trace.highest.rows[:, channel], color=AFTER, lw=0.6)
    axes.set_xlim(0, times[-1])
    axes.margins(y=0.25)
    if trace.opening:
        axes.axvspan(0, trace.opening / rate, color=BEFORE, alpha=0.35, lw=0)
        axes.text(0, 1, " learnt as normal", va="top", size=8, transform=axes.get_xaxis_transform())
    for number, alarm in enumerate(alarm for alarm in trace.alarms if alarm.channel == channel):
        axes.axvspan(alarm.start / rate, (alarm.end or 0) / rate, color=ACCENT, alpha=0.25, lw=0.5)
        if number < _ALARMS_NAMED:
            side = "right" if alarm.start / rate > 0.8 * times[-1] else "left"
            place = alarm.start / rate, (0.93, 0.02)[number % 2]
            axes.text(*place, f" {alarm.reason} ", ha=side, size=8, color=ACCENT, transform=axes.get_xaxis_transform())


def draw_score(axes: "Axes", trace: Traced, rate: float) -> None:
    axes.plot(trace.times(trace.scores, rate)[:-1], np.fmax.reduce(trace.scores.rows, axis=1), color=AFTER)
    axes.axhline(1, color=ACCENT, linestyle="--")
    axes.set_yscale("symlog", linthresh=1)
    axes.set_ylim(0, max(axes.get_ylim()[1], 2))
    axes.yaxis.set_major_formatter("{x:g}")
