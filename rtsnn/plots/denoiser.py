"""The picture behind `rtsnn denoise --plot`: before, after, what was removed, spectrum and gates."""

import os
import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, NullFormatter

from rtsnn.plots.figures import ACCENT, AFTER, BEFORE, picture
from rtsnn.plots.trace import Summary, Traced
from rtsnn.printing import format_rate

_WIDTH_IN, _ROW_IN = 14, 2.4
_REMOVED = "#e8912d"
_SPECTROGRAM_RANGE_DB = 60
_TIME_UNITS = ((7200, 3600, "h"), (600, 60, "min"), (0.5, 1, "s"), (5e-4, 1e-3, "ms"), (0, 1e-6, "µs"))
_GATES_EXPLAINED = (
    "Each row is one model neuron that follows the input in its own way.\n"
    "Its gate opens (dark) while it agrees with the signal, and shuts (white)\n"
    "when it does not. The output is the blend of the open ones."
)
_NODE_LABELS = {"audio": "node (low to high pitch)"}


def save_denoise_plot(path: str | os.PathLike[str], trace: Traced, title: str, names: list[str]) -> None:
    audio = trace.settings.preset == "audio"
    drawn = 1 if audio else trace.channels
    rows = 4 if audio else drawn + 1
    with picture(path, _WIDTH_IN, 0.8 + _ROW_IN * max(rows, 2.6)) as figure:
        shown = f"; showing {drawn} of {len(names)} channels" if drawn < len(names) else ""
        rate = format_rate(trace.settings.sample_rate)
        figure.suptitle(f"{title}: {rate}, preset {trace.settings.preset}{shown}", x=0.01, ha="left", size=12)
        if trace.fed == 0:
            figure.text(0.5, 0.5, "no samples", ha="center")
            return
        drawing = _Drawing(figure, trace, rows)
        if audio:
            drawing.sound()
        else:
            drawing.signals([names[index] for index in trace.drawn])
        drawing.legend()


class _Drawing:
    def __init__(self, figure: Figure, trace: Traced, rows: int) -> None:
        self._figure, self._trace = figure, trace
        self._grid = figure.add_gridspec(rows, 3, width_ratios=[2.3, 1.2, 1])
        self._rate = trace.settings.sample_rate
        _, seconds, unit = next(choice for choice in _TIME_UNITS if trace.fed / self._rate >= choice[0])
        self._tick = 1 / (self._rate * seconds)  # the length of a frame on the time axis
        self._time_label = f"time from the start ({unit}{', long gaps shortened' if trace.breaks else ''})"
        self._signals = ((trace.before, BEFORE), (trace.after, AFTER))
        self._removed = trace.removed, _REMOVED

    def signals(self, names: list[str]) -> None:
        for channel, name in enumerate(names):
            rows = self._grid[channel, 0].subgridspec(2, 1, height_ratios=[2.4, 1])
            whole, removed = (self._figure.add_subplot(rows[place]) for place in range(2))
            whole.tick_params(labelbottom=False)
            close, spectrum = (self._figure.add_subplot(self._grid[channel, place]) for place in (1, 2))
            self._outline(whole, channel, self._signals)
            self._outline(removed, channel, [self._removed])
            removed.set_ylabel("removed")
            whole.set_ylabel(textwrap.fill(textwrap.shorten(name, 66) if " " in name else name[:66], 24))
            self._close_up(close, whole, channel)
            self._spectrum(spectrum, channel)
            if channel == 0:
                whole.set_title("The whole recording")
                close.set_title("Close-up, where most was removed")
                spectrum.set_title("Spectrum")
        close.set_xlabel(self._time_label)
        spectrum.set_xlabel("frequency (Hz)")
        self._gates(f"Gates of {names[0][:40]}: which nodes make up the output")
        note = self._figure.add_subplot(self._grid[-1, 1:])
        note.text(0.17, 0.5, _GATES_EXPLAINED, va="center", color="0.3", linespacing=1.5, in_layout=False)
        note.set_axis_off()

    def sound(self) -> None:
        whole = self._figure.add_subplot(self._grid[0, :2])
        self._outline(whole, 0, self._signals)
        whole.set(title="Waveform", ylabel="full scale = 1")
        spectrum = self._figure.add_subplot(self._grid[:2, 2])
        self._spectrum(spectrum, 0)
        spectrum.set(title="Spectrum", xlabel="frequency (Hz)")
        if self._trace.before.spectra.count:
            self._spectrograms()
        self._gates("Gates: open where a node hears more than noise", columns=slice(2))

    def legend(self) -> None:
        colours = {"before": BEFORE, "after": AFTER, "removed": _REMOVED}
        keys = [Line2D([], [], color=colour, lw=5, label=name) for name, colour in colours.items()]
        if self._trace.breaks:
            keys.append(Line2D([], [], color=ACCENT, ls=":", label="long gap"))
        self._figure.legend(handles=keys, loc="upper right", ncols=len(keys), fontsize=11, borderaxespad=0.1)

    def _outline(self, axes: Axes, channel: int, signals: Sequence[tuple[Summary, str]]) -> None:
        for summary, colour in signals:
            # Zigzagging between each stretch's extremes draws what plotting every sample would.
            extremes = np.stack([summary.lowest.rows[:, channel], summary.highest.rows[:, channel]], axis=1)
            axes.plot(np.repeat(summary.lowest.edges[:-1], 2) * self._tick, extremes.ravel(), colour, lw=0.8)
        for frame in self._trace.breaks:
            axes.axvline(frame * self._tick, color=ACCENT, ls=":")
        axes.set_xlim(0, self._trace.fed * self._tick)
        axes.ticklabel_format(useOffset=False)

    def _close_up(self, axes: Axes, whole: Axes, channel: int) -> None:
        _, first, pairs = self._trace.close_ups[channel]
        times = (first + np.arange(len(pairs))) * self._tick
        axes.plot(times, pairs[:, 0], BEFORE, lw=1.6)
        axes.plot(times, pairs[:, 1], AFTER)
        axes.ticklabel_format(useOffset=False)
        axes.locator_params("x", nbins=5)
        axes.set_facecolor("#fff8e6")
        whole.axvspan(times[0], times[-1], color="#ffe8a3", zorder=0)

    def _spectrum(self, axes: Axes, channel: int) -> None:
        for summary, colour in (*self._signals, self._removed):
            if summary.spectra.count:
                power = summary.spectra.rows[:, 1:, channel].sum(axis=0) / summary.spectra.count
                axes.semilogx(self._frequencies(summary)[1:], _decibels(power), colour, lw=2 if colour == BEFORE else 1)
        axes.xaxis.set_major_formatter(EngFormatter(sep="") if self._rate > 1000 else "{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.set_ylabel("power (dB)")

    def _spectrograms(self) -> None:
        levels = [
            _decibels(summary.spectra.rows[..., 0].T / np.diff(summary.spectra.edges)) for summary, _ in self._signals
        ]
        top = np.nanmax(levels[0], initial=-200)
        before = self._trace.before
        extent = (0, before.spectra.count * before.segment * self._tick, 0, self._rate / 2000)
        for row, (name, level) in enumerate(zip(("before", "after"), levels, strict=True), 1):
            axes = self._figure.add_subplot(self._grid[row, :2])
            floor = top - _SPECTROGRAM_RANGE_DB
            shades = np.nan_to_num(level, nan=floor)
            image = axes.imshow(shades, "magma", aspect="auto", origin="lower", extent=extent, vmin=floor, vmax=top)
            axes.set(title=f"Spectrogram {name}", ylabel="frequency (kHz)", xlim=(0, self._trace.fed * self._tick))
            if name == "after":
                self._figure.colorbar(image, axes.inset_axes((1.02, 0, 0.02, 1)), label="power (dB), in both")

    def _gates(self, title: str, columns: slice = slice(1)) -> None:
        axes = self._figure.add_subplot(self._grid[-1, columns])
        gates = np.array(list(self._trace.gates.values()) or [np.zeros(1)]).T
        extent = (0, max(self._trace.gates, default=1) * self._tick, -0.5, len(gates) - 0.5)
        top = float(gates.max()) or 1
        # Where the nodes share one whole between them, most weights are small but still matter.
        shading = PowerNorm(1 if self._trace.settings.preset == "audio" else 0.5, 0, top)
        image = axes.imshow(gates, "Blues", aspect="auto", origin="lower", extent=extent, norm=shading)
        axes.set(title=title, xlabel=self._time_label, xlim=(0, self._trace.fed * self._tick))
        axes.set_ylabel(_NODE_LABELS.get(self._trace.settings.preset, "node"))
        axes.locator_params("y", integer=True)
        scale = axes.inset_axes((1.02, 0, 0.02, 1))
        scale.set_in_layout(False)
        self._figure.colorbar(image, scale).set_ticks([0, top], labels=["shut", "wide open"])

    def _frequencies(self, summary: Summary) -> np.ndarray:
        return np.fft.rfftfreq(summary.segment, 1 / self._rate)


def _decibels(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(np.where(power > 0, power, np.nan))
