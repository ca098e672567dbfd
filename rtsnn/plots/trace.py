"""What a picture needs to know about a stream, gathered in constant memory as it goes by."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rtsnn.errors import InputError
from rtsnn.settings import Settings
from rtsnn.stream.denoising import Denoising

MAX_CHANNELS_DRAWN, _USUALLY_DRAWN = 16, 4

_POINTS = 1024
_GATE_READINGS = 300
_CLOSE_UP_FRAMES = 300
_SPEECH_SEGMENT_S = 0.032


class Thinned:
    """A series of rows that stays short: when it grows too long, neighbours are merged by `merge`."""

    def __init__(self, merge: np.ufunc) -> None:
        self._merge = merge
        self._span = 1
        self.count = 0
        self.rows = np.empty(0)

    def add(self, rows: np.ndarray) -> None:
        if len(rows) == 0:
            return
        groups = (self.count + np.arange(len(rows))) // self._span
        merged = self._merge.reduceat(rows, np.flatnonzero(np.diff(groups, prepend=-1)), axis=0)
        if self.count % self._span:
            self.rows[-1], merged = self._merge(self.rows[-1], merged[0]), merged[1:]
        self.rows = np.concatenate([self.rows, merged]) if self.count else merged
        self.count += len(rows)
        while len(self.rows) > 2 * _POINTS:
            self.rows = self._merge.reduceat(self.rows, np.arange(0, len(self.rows), 2), axis=0)
            self._span *= 2

    @property
    def edges(self) -> np.ndarray:
        """Where each row starts in the full series, and where the last ends."""
        return np.minimum(np.arange(len(self.rows) + 1) * self._span, self.count)


class Summary:
    """One signal's outline and short-time spectra."""

    def __init__(self, segment: int, channels: int) -> None:
        self.segment = segment
        self.lowest, self.highest, self.spectra = Thinned(np.fmin), Thinned(np.fmax), Thinned(np.add)
        self._pending = np.empty((0, channels))

    def add(self, samples: np.ndarray) -> None:
        self.lowest.add(samples)
        self.highest.add(samples)
        segments, self._pending = _segments(_bridged(np.concatenate([self._pending, samples])), self.segment)
        if len(segments):
            taper = np.hanning(self.segment + 2)[1:-1, None]
            power = np.abs(np.fft.rfft((segments - segments.mean(axis=1, keepdims=True)) * taper, axis=1)) ** 2
            self.spectra.add(power / np.sum(taper**2))


class Traced(Denoising):
    """A denoising stage that keeps summaries of a few channels."""

    def __init__(self, denoiser: Any, settings: Settings, frames: int | None, drawn: Sequence[int] = ()) -> None:
        super().__init__(denoiser)
        self.settings = settings
        if len(drawn) > MAX_CHANNELS_DRAWN:
            raise InputError(f"a picture holds at most {MAX_CHANNELS_DRAWN} channels; name fewer in --plot-channels")
        self.drawn = list(drawn or range(min(settings.channels, _USUALLY_DRAWN)))
        self.channels = len(self.drawn)
        longest = _SPEECH_SEGMENT_S * settings.sample_rate if settings.preset == "audio" else 1024
        segment = 2 ** int(np.log2(np.clip((frames or 1024) / 4, 4, longest)))
        self.before, self.after, self.removed = (Summary(segment, self.channels) for _ in range(3))
        self.gates: dict[int, np.ndarray] = {}
        """The first drawn channel's gates, by the number of frames gone in."""
        self.close_ups: dict[int, tuple[float, int, np.ndarray]] = {}
        """For each channel, the stretch that changed most: by how much, its first frame, and its before and after."""
        self.breaks: list[int] = []
        """Where there was a long gap."""
        self.fed = 0
        self._stride = max((frames or 0) // _GATE_READINGS, 1)
        self._unanswered = np.empty((0, self.channels))
        self._pairs = np.empty((0, self.channels, 2))

    def flush(self, skipped: float = 0) -> None:
        if skipped and len(self.breaks) < _POINTS:
            self.breaks.append(self.fed)
        super().flush(skipped)

    def _clean(self, samples: np.ndarray) -> np.ndarray:
        parts, done = [samples[:0]], 0
        while done < len(samples):
            part = samples[done : done + self._stride - self.fed % self._stride]
            parts.append(super()._clean(part))
            done, self.fed = done + len(part), self.fed + len(part)
            if self.fed % self._stride == 0:
                self._read_gates()
        self._unanswered = np.concatenate([self._unanswered, samples[:, self.drawn]])
        return np.concatenate(parts)

    def _read_gates(self) -> None:
        self.gates[self.fed] = self.denoiser.nodes().gate[self.drawn[0]].copy()
        if len(self.gates) > 2 * _GATE_READINGS:
            self._stride *= 2
            self.gates = {frame: gate for frame, gate in self.gates.items() if frame % self._stride == 0}

    def _receive(self, cleaned: np.ndarray) -> None:
        if len(cleaned):
            before, self._unanswered = np.split(self._unanswered, [len(cleaned)])
            pairs = np.stack([before, cleaned[:, self.drawn]], axis=2)
            pairs[~np.isfinite(pairs)] = np.nan
            self._consider(pairs)
            self.before.add(pairs[..., 0])
            self.after.add(pairs[..., 1])
            self.removed.add(pairs[..., 0] - pairs[..., 1])
        super()._receive(cleaned)

    def _consider(self, pairs: np.ndarray) -> None:
        start = self.before.lowest.count - len(self._pairs)
        stretches, self._pairs = _segments(np.concatenate([self._pairs, pairs]), _CLOSE_UP_FRAMES)
        removed = np.nansum(np.abs(stretches[..., 0] - stretches[..., 1]), axis=1)
        for channel in range(self.channels):
            if len(stretches) and removed[:, channel].max() > self.close_ups.get(channel, (-1,))[0]:
                best = int(removed[:, channel].argmax())
                first = start + best * _CLOSE_UP_FRAMES
                self.close_ups[channel] = removed[best, channel], first, stretches[best, :, channel].copy()
            elif start == 0 and not len(stretches):
                self.close_ups[channel] = -1, 0, self._pairs[:, channel]


def _bridged(samples: np.ndarray) -> np.ndarray:
    """Draw straight lines across missing samples, whose edges would otherwise flood a spectrum."""
    for channel in samples.T:
        if (missing := np.isnan(channel)).any():
            (known,) = np.nonzero(~missing)
            channel[missing] = np.interp(np.flatnonzero(missing), known, channel[known]) if len(known) else 0
    return samples


def _segments(rows: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """As many whole segments as there are, and the rest."""
    count = len(rows) // length
    return rows[: count * length].reshape(count, length, *rows.shape[1:]), rows[count * length :]
