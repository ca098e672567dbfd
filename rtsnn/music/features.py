"""What tells music from speech and noise: partials that hold for the length of a note, and how levels move."""

from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

RATE = 8_000
"""All sound is judged at this rate, so that a telephone's is judged like a studio's."""
_FRAME, _HOP = 512, 256
_STEP_HOPS, _WINDOW_HOPS = 16, 96
STEP_S = _STEP_HOPS * _HOP / RATE
_MARGIN_HOPS = (_WINDOW_HOPS - _STEP_HOPS) // 2
_TAPER = np.hanning(_FRAME).astype(np.float32)
_LOWEST_BIN, _BINS = 3, 208  # 47 to 3,300 Hz
_REACH = 4  # the envelope is the mean of this many bins to each side
_LEVEL_EDGES = (0, 7, 16, 32, 64, 128)
_PARTIAL_EDGES = (0, 24, 64, 128)
_LAGS = (0, 1, 2, 3, 5, 8, 14, 24)  # in hops: a vowel's partials glide away in two or three, and a hum's never do
_MODULATION_EDGES = (1, 3, 6, 10, 16, 24, 36)  # in thirds of a hertz
_DEPTH = np.log(1e5)  # levels further than this below a window's loudest count as silence
_TINY = np.float32(1e-20)


def _pooling(edges: tuple[int, ...], count: int) -> np.ndarray:
    """The matrix that averages `count` values in bands that start at `edges`."""
    member = np.searchsorted(edges, np.arange(count), "right")[:, None] == np.arange(1, len(edges) + 1)
    return (member / member.sum(axis=0)).astype(np.float32)


def _less_envelope() -> np.ndarray:
    """The matrix that takes its moving average from a spectrum, and so leaves the partials."""
    bins = np.eye(_BINS + _REACH, dtype=np.float32)
    neighbours = sliding_window_view(np.pad(bins, [(0, 0), (_REACH, 0)], "reflect"), 2 * _REACH + 1, axis=1)
    return bins[:, :_BINS] - neighbours.mean(axis=2)


_LESS_ENVELOPE = _less_envelope()
_LEVELS, _PARTIALS = _pooling(_LEVEL_EDGES, _BINS), _pooling(_PARTIAL_EDGES, _BINS)
_MODULATIONS = _pooling(_MODULATION_EDGES, _WINDOW_HOPS // 2 + 1)


class Features:
    """Turns a stream into a row for each `STEP_S`, which describes the three seconds around that step."""

    def __init__(self, sample_rate: float) -> None:
        import soxr  # here, so that --help stays quick

        self._resampler = soxr.ResampleStream(sample_rate, RATE, 1, quality="LQ")
        self._samples = np.zeros(_HOP // 2, np.float32)
        self._partials = np.zeros((_LAGS[-1], _BINS), np.float32)
        self._hops = np.empty((0, len(_LEVEL_EDGES) + (len(_LAGS) + 1) * len(_PARTIAL_EDGES)), np.float32)
        self._started = False

    def push(self, samples: np.ndarray, last: bool = False) -> np.ndarray:
        """Take `(frames, channels)`, and give the rows that are now known: none for a sound under 1.3 s."""
        mono = np.ascontiguousarray(reduce(np.add, samples.T), np.float32)
        if not np.isfinite(mono).all():
            mono = np.nan_to_num(mono, posinf=0, neginf=0)
        self._samples = np.concatenate([self._samples, self._resampler.resample_chunk(mono, last)])
        if len(self._samples) >= _FRAME:
            frames = sliding_window_view(self._samples, _FRAME)[::_HOP]
            self._samples = self._samples[len(frames) * _HOP :]
            self._hops = np.concatenate([self._hops, self._describe_hops(frames)])
        if not self._started and len(self._hops) > _MARGIN_HOPS:
            self._hops, self._started = np.pad(self._hops, [(_MARGIN_HOPS, 0), (0, 0)], "reflect"), True
        if self._started and last:
            self._hops = np.pad(self._hops, [(0, _MARGIN_HOPS + _STEP_HOPS - 1), (0, 0)], "reflect")
        if len(self._hops) < _WINDOW_HOPS:
            return np.empty((0, 0), np.float32)
        windows = sliding_window_view(self._hops, _WINDOW_HOPS, axis=0)[::_STEP_HOPS]
        self._hops = self._hops[len(windows) * _STEP_HOPS :]
        return _describe_windows(np.ascontiguousarray(windows))

    def _describe_hops(self, frames: np.ndarray) -> np.ndarray:
        """Each band's log level; its partials' covariance with those of `_LAGS` ago; and how far they glide."""
        spectrum = np.abs(_rfft(frames * _TAPER)[:, : _LOWEST_BIN + _BINS + _REACH])
        power = np.square(spectrum[:, _LOWEST_BIN:-_REACH])
        floor = 1e-3 * spectrum[:, _LOWEST_BIN:].max(axis=1, keepdims=True) + _TINY  # hides what codecs leave out
        now = np.log(spectrum[:, _LOWEST_BIN:] + floor) @ _LESS_ENVELOPE
        partials = np.concatenate([self._partials, now])
        self._partials = partials[len(now) :]
        earlier = [partials[_LAGS[-1] - lag :][: len(now)] for lag in _LAGS]
        glide = np.abs((now * np.gradient(earlier[1], axis=1)) @ _PARTIALS)
        return np.hstack([np.log(power @ _LEVELS + _TINY), *((now * then) @ _PARTIALS for then in earlier), glide])


def _describe_windows(windows: np.ndarray) -> np.ndarray:
    """From `(steps, values, hops)` to `(steps, features)`, none of which depends on the sound's scale."""
    levels, partials = np.split(windows, [len(_LEVEL_EDGES)], axis=1)
    levels = np.maximum(levels - levels.max(axis=(1, 2), keepdims=True), -_DEPTH)
    swings = levels - levels.mean(axis=2, keepdims=True)
    ranked = np.sort(swings, axis=2)[:, :, [4, 24, 48, 72, 91]]
    modulation = np.log(np.square(np.abs(_rfft(swings))) @ _MODULATIONS + 1)
    changes = _unit(np.diff(levels, axis=2))
    together = (changes @ changes.transpose(0, 2, 1))[:, *np.triu_indices(len(_LEVEL_EDGES), 1)]
    repeats = np.fft.irfft(np.square(np.abs(_rfft(changes, 2 * _WINDOW_HOPS))))[:, :, 6:64]
    beat = np.hstack([repeats.max(axis=2), repeats.mean(axis=1).max(axis=1, keepdims=True)])
    loudness = _unit(swings.mean(axis=1))[:, :, None]
    parts = [levels.mean(axis=2), ranked, modulation, together, beat]
    parts += [partials.mean(axis=2), partials.std(axis=2), partials @ loudness]
    return np.hstack([part.reshape(len(windows), -1) for part in parts])


def _rfft(series: np.ndarray, size: int | None = None) -> np.ndarray:
    """NumPy works in single precision, which is much quicker, only if it is asked to scale the result."""
    spectrum = np.fft.rfft(series, size, norm="forward")
    spectrum *= size or series.shape[-1]
    return spectrum


def _unit(series: np.ndarray) -> np.ndarray:
    return series / (np.linalg.norm(series, axis=-1, keepdims=True) + 1e-3)
