"""The demo's picture: what went in on the left, what came back on the right."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from rtsnn.demo import pump, sensors, sounds
from rtsnn.plots.figures import ACCENT, AFTER, BEFORE, picture
from rtsnn.plots.monitor import Traced, draw_score, draw_signal

_TRUTH = "#222222"


def draw(path: Path, trials: list[sensors.Trial], hearing: sounds.Hearing, watched: Traced) -> None:
    with picture(path, 12, 11.5) as figure:
        rows = figure.subplots(len(trials) + 2, 2, sharex="row")
        for left, right in rows[:-1]:
            right.sharey(left)
        for trial, (left, right) in zip(trials, rows, strict=False):
            _draw_trial(trial, left, right)
        _draw_hearing(hearing, *rows[-2])
        _draw_pump(watched, *rows[-1])
        figure.suptitle("Noisy signals through the rtsnn daemons, with nothing tuned", x=0.01, ha="left", size=13)
        legend = figure.legend(
            [rows[0, 0].lines[0], *rows[0, 1].lines],
            ["sent", "came back", "true signal"],
            loc="outside upper right",
            ncols=3,
        )
        for line in legend.get_lines():
            line.set_linewidth(2)


def _draw_trial(trial: sensors.Trial, left: Axes, right: Axes) -> None:
    shown = slice(sensors.FRAMES - round(trial.shown_s * sensors.RATE), None)
    time = np.arange(sensors.FRAMES)[shown] / sensors.RATE
    left.plot(time, trial.noisy[shown], color=BEFORE, linewidth=0.8)
    right.plot(time, trial.cleaned[shown], color=AFTER, linewidth=1.4)
    right.plot(time, trial.truth[shown], color=_TRUTH, linewidth=0.6, linestyle="--")
    left.set_title(f"{trial.name.capitalize()}: signal-to-noise ratio {trial.snr(trial.noisy):.0f} dB")
    right.set_title(f"Cleaned, with no delay: {trial.snr(trial.cleaned):.0f} dB")
    low, high = np.percentile(trial.noisy[shown], [0.3, 99.7])
    left.set(xlim=(time[0], time[-1]), ylim=(low - 0.15 * (high - low), high + 0.15 * (high - low)))


def _draw_hearing(hearing: sounds.Hearing, left: Axes, right: Axes) -> None:
    time, top = np.arange(len(hearing.noisy)) / sounds.RATE, np.abs(hearing.noisy).max()
    left.plot(time, hearing.noisy, color=BEFORE, linewidth=0.5)
    right.plot(time, hearing.cleaned, color=AFTER, linewidth=0.5)
    for axes, events, colour in (left, hearing.played, _TRUTH), (right, hearing.heard, ACCENT):
        for event in events:
            start, end = event.start / sounds.RATE, event.end / sounds.RATE
            axes.plot([start, end], [1.1 * top] * 2, color=colour, linewidth=2)
            axes.text((start + end) / 2, 1.25 * top, str(event.label), color=colour, ha="center", size=8)
        axes.set(xlabel="seconds", xlim=(0, time[-1]), ylim=(-1.1 * top, 1.7 * top))
    left.set_title("Sounds in noise, and what was played")
    right.set_title(f"Cleaned, and what the classifier heard after {sounds.EXAMPLES} examples of each")


def _draw_pump(watched: Traced, left: Axes, right: Axes) -> None:
    draw_signal(left, watched, 0, pump.RATE)
    draw_score(right, watched, pump.RATE)
    left.set(title=f"A pump whose bearing rings from {pump.FAULT_S} s", xlabel="seconds")
    right.set(title="The monitor's score; an alarm is raised at 1", xlabel="seconds")
