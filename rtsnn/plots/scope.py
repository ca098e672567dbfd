"""A running stream drawn in the terminal: input, output, gates, events and alarms."""

from collections import deque

import numpy as np
from rich.console import Group, RenderableType
from rich.text import Text

from rtsnn.printing import printable
from rtsnn.results import Alarm, Event

MAX_FRAMES = 2**20
_MARGIN = 11  # columns for the axis labels
_OTHER_ROWS, _ALARMS_SHOWN = 11, 8
_BRAILLE = np.array([[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]])  # each dot's bit, by row and column
_BARS = "·▁▂▃▄▅▆▇█"


class Scope:
    """The last `span_s` seconds of one channel."""

    def __init__(self, name: str, span_s: float) -> None:
        self.name, self.span_s = name, span_s
        self.sample_rate, self.frames, self.lost = 0.0, 0, 0
        self.gates = np.empty(0)
        self._pairs: deque[np.ndarray] = deque()
        self._kept = 0
        self._events: deque[tuple[int, Event]] = deque(maxlen=100)
        self._alarms: dict[tuple[int, int], str] = {}

    def add(self, raw: np.ndarray, cleaned: np.ndarray, sample_rate: float, lost: int) -> None:
        """Take a chunk that follows `lost` frames, which are drawn as a gap."""
        self.sample_rate, self.lost = sample_rate, self.lost + lost
        pairs = np.concatenate([np.full((min(lost, self._span), 2), np.nan), np.stack([raw, cleaned], axis=1)])
        self._pairs.append(pairs)
        self._kept, self.frames = self._kept + len(pairs), self.frames + lost + len(raw)
        while self._kept - len(self._pairs[0]) >= self._span:
            self._kept -= len(self._pairs.popleft())

    def mark(self, event: Event | Alarm, sample_rate: float = 1) -> None:
        if isinstance(event, Event):
            self._events.append((self.frames, event))
            return
        state = "ALARM" if event.end is None else f"ended at {event.end / sample_rate:.2f} s"
        text = f"{event.start / sample_rate:.2f} s, channel {event.channel + 1}: {printable(event.reason)}: {state}"
        self._alarms = dict([*(self._alarms | {(event.channel, event.start): text}).items()][-_ALARMS_SHOWN:])

    def render(self, width: int, height: int) -> RenderableType:
        alarms = [Text(text, "bold red" if text.endswith("ALARM") else "dim") for text in self._alarms.values()]
        if not self._kept:
            return Group(Text(self.name if alarms else f"Waiting for a stream named {self.name} ..."), *alarms)
        columns, rows = max(width - _MARGIN - 1, 10), max((height - _OTHER_ROWS - len(alarms)) // 2, 2)
        pairs = np.concatenate([np.full((max(self._span - self._kept, 0), 2), np.nan), *self._pairs])[-self._span :]
        pairs[np.isinf(pairs)] = np.nan
        low, high = np.nan_to_num([np.fmin.reduce(pairs, axis=None), np.fmax.reduce(pairs, axis=None)])
        digits = 3 if high / 2 - low / 2 > abs(high) / 20 else 7  # a large offset leaves only the last digits to differ
        labels = [f"{high:.{digits}g}", *[""] * (rows - 2), f"{low:.{digits}g}"]
        heading = f"{self.name}: {self.sample_rate:g} Hz, {self.frames:,} frames watched, {self.lost:,} lost"
        lines = [Text(heading, "bold")]
        for title, values, style in ("input", pairs[:, 0], "grey62"), ("output", pairs[:, 1], "deep_sky_blue1"):
            lines.append(Text(f"{'':{_MARGIN}} {title}", "bold"))
            for label, dots in zip(labels, _trace(values, low, high, columns, rows), strict=True):
                lines.append(Text.assemble(f"{label:>{_MARGIN}}│", (dots, style)))
        ago = f"{self._span / self.sample_rate:.3g} s ago"
        lines.append(Text(f"{'':{_MARGIN}} {ago}{'now':>{max(columns - len(ago), 0)}}", "dim"))
        lines += [Text(), *self._event_lines(columns), Text(), *self._gate_lines(), *alarms]
        for line in lines:
            line.no_wrap, line.overflow = True, "crop"
        return Group(*lines)

    @property
    def _span(self) -> int:
        return int(np.clip(self.span_s * self.sample_rate, 64, MAX_FRAMES))

    def _event_lines(self, columns: int) -> list[Text]:
        """A mark where each event arrived, and the latest in words."""
        marks, latest = [" "] * columns, "none yet"
        for frame, event in self._events:
            label = printable(event.label)
            latest = f"latest: {label}, score {event.score:.2f}, {(self.frames - frame) / self.sample_rate:.1f} s ago"
            if (column := round((1 - (self.frames - frame) / self._span) * (columns - 1))) >= 0:
                marks[column : column + len(label) + 1] = "▲" + label
        strip = Text.assemble((f"{'events':>{_MARGIN}} ", "bold"), ("".join(marks[:columns]), "dark_orange"))
        return [strip, Text(f"{'':{_MARGIN}} {latest}", "dim")]

    def _gate_lines(self) -> list[Text]:
        # The square root keeps small weights visible, where many nodes share one whole.
        heights = np.ceil(np.sqrt(np.clip(np.nan_to_num(self.gates), 0, 1)).round(1) * (len(_BARS) - 1)).astype(int)
        bars = Text.assemble((f"{'gates':>{_MARGIN}} ", "bold"), ("".join(_BARS[step] for step in heights), "green"))
        note = f"{np.count_nonzero(heights)} of {len(heights)} nodes are open; a taller bar counts for more"
        return [bars, Text(f"{'':{_MARGIN}} {note}", "dim")]


def _trace(values: np.ndarray, low: float, high: float, columns: int, rows: int) -> list[str]:
    """Rows of braille dots; each column of dots spans the least to the greatest of its samples, and meets the next."""
    starts = np.arange(2 * columns) * len(values) // (2 * columns)
    depth = np.rint((high / 2 - values / 2) / (high / 2 - low / 2 or 1) * (4 * rows - 1))
    following = np.where(np.isnan(depth[starts]), np.nan, depth[np.append(starts[1:], -1)])
    top, bottom = (
        np.fmin(np.fmin.reduceat(depth, starts), following),
        np.fmax(np.fmax.reduceat(depth, starts), following),
    )
    lines = np.arange(4 * rows)[:, None]
    dots = ((lines >= top) & (lines <= bottom)).reshape(rows, 4, columns, 2)
    codes = 0x2800 + (dots * _BRAILLE[None, :, None, :]).sum(axis=(1, 3))
    return ["".join(map(chr, line)) for line in codes]
