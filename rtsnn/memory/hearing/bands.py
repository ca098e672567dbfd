"""Samples to slices: every quarter of a window, each channel's power in each band, and its mean."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from rtsnn.jit import helper, kernel
from rtsnn.memory.encoder import Part, require, require_array
from rtsnn.memory.recordings import MAX_CHANNELS, MAX_RATE, MIN_RATE

HOPS = 4  # to a window
LARGEST_SAMPLE = 1e100  # anything beyond it counts as missing, so that powers and their sums stay finite

_WINDOW_S = 0.032
_SLOW_WINDOW_S, _AMPLE_WINDOW = 0.128, 256  # at low rates a window takes longer, to hold enough frames
_SHORTEST_STATE_WINDOW = 32  # and longer still for a state, which has no end to be late for
_SHORTEST_WINDOW, _LONGEST_WINDOW = 8, 8192
_WINDOWS_A_CLIP = 8
_FEWEST_BANDS, _MOST_BANDS, _ALL_BANDS = 8, 40, 96  # a channel, and over all channels
_FLATTENING = 0.25  # the power of the spectrum that bands are spaced by: 0 would space them evenly
_ABOVE_NOISE = 30  # times a bin's lower quintile, which noise seldom reaches
_KNEE = 20  # bins; above it, bands for events widen with frequency, as pitch and resonances shift in proportion
_BATCH_SAMPLES = 2**16
_SURVEYED_CLIPS, _SURVEYED_WINDOWS = 200, 64


class Bands(Part, frozen=True):
    """How a model hears."""

    sample_rate: float
    channels: int
    window: int  # frames
    corners: np.ndarray  # in Hz; band b rises from corner b, peaks at b + 1 and ends at b + 2

    @classmethod
    def for_clips(cls, clips: Sequence[np.ndarray], sample_rate: float, *, events: bool) -> Self:
        """A window that suits the clips' length, and bands that lie closest where the clips have their power."""
        room = np.median([len(clip) for clip in clips]) / _WINDOWS_A_CLIP
        wished = max(_WINDOW_S * sample_rate, min(_SLOW_WINDOW_S * sample_rate, _AMPLE_WINDOW))
        wished = wished if events else max(wished, _SHORTEST_STATE_WINDOW)
        window = np.clip(min(wished, room), _SHORTEST_WINDOW, _LONGEST_WINDOW)
        window, channels = HOPS * round(window / HOPS), clips[0].shape[1]
        bins = np.arange(window // 2 + 1)
        surveyed = clips[:: -(-len(clips) // _SURVEYED_CLIPS)]
        density = (
            np.mean([_spectrum(clip, window, events) for clip in surveyed], axis=0) + 1e-6 / window
        ) ** _FLATTENING
        density /= np.sqrt(1 + events * bins / _KNEE)
        count = min(max(_ALL_BANDS // channels, _FEWEST_BANDS), _MOST_BANDS, window // 2 - 1)
        # Each band gets one bin, and the rest are shared out by density.
        shares = np.interp(np.linspace(0, 1, count + 2), np.r_[0, np.cumsum(density[1:]) / density[1:].sum()], bins)
        corners = np.arange(count + 2) + shares * (1 - (count + 1) / bins[-1])
        return cls(sample_rate, channels, window, corners * sample_rate / window)

    @property
    def count(self) -> int:
        return len(self.corners) - 2

    @property
    def hop_s(self) -> float:
        return self.window / HOPS / self.sample_rate

    def slices(self, clip: np.ndarray) -> np.ndarray:
        """Those of a whole clip. One shorter than a window is drawn out with its own mean."""
        if (lacking := self.window - len(clip)) > 0:
            clip = np.pad(clip, ((lacking // 2, lacking - lacking // 2), (0, 0)), constant_values=np.nan)
        return self._analyser.slices(clip)

    def check(self) -> None:
        require(MIN_RATE <= self.sample_rate <= MAX_RATE and 1 <= self.channels <= MAX_CHANNELS, "rate or channels")
        require(_SHORTEST_WINDOW <= self.window <= _LONGEST_WINDOW, "window")
        require(self.corners.ndim == 1 and 1 <= self.count <= _MOST_BANDS, "bands")
        require_array("bands", self.corners, np.float64, (self.count + 2,), 0, self.sample_rate)
        require(np.all(np.diff(self.corners) > 0), "order of bands")

    @cached_property
    def _analyser(self) -> "Analyser":
        return Analyser(self, self.sample_rate)


class Analyser:
    """Measures the bands at any sample rate, with a window of the same duration, so a stream needs no resampler."""

    def __init__(self, bands: Bands, sample_rate: float) -> None:
        self.hop = max(round(bands.hop_s * sample_rate), 1)
        self.window = max(round(bands.window * sample_rate / bands.sample_rate), self.hop, 2)
        octave = 1 << (self.window - 1).bit_length()
        self._size = min(size for size in (octave * 3 // 4, octave) if size >= self.window)  # quick to transform
        taper = np.hanning(self.window + 2)[1:-1]
        self._taper = taper / taper.sum()
        hz = np.fft.rfftfreq(self._size, 1 / sample_rate)
        triangles = np.array([np.interp(hz, bands.corners[b : b + 3], [0, 1, 0]) for b in range(bands.count)])
        self._weights = triangles * self.window / self._size
        self._spans = np.searchsorted(hz, np.column_stack([bands.corners[:-2], bands.corners[2:]]))

    def slices(self, samples: np.ndarray) -> np.ndarray:
        """For each whole window of `(frames, channels)` samples: the channels' band powers, then their means."""
        count, channels = max((len(samples) - self.window) // self.hop + 1, 0), samples.shape[1]
        slices = np.empty((count, channels * (len(self._spans) + 1)))
        signals = np.ascontiguousarray(samples.T, np.float64)
        step = max(_BATCH_SAMPLES // (self._size * channels), 1)
        for first in range(0, count, step):
            batch = slices[first : first + step]
            tapered = np.zeros((len(batch), channels, self._size))
            _taper(signals, first * self.hop, self.hop, self._taper, tapered, batch)
            _sum_bands(np.fft.rfft(tapered), self._weights, self._spans, batch)
        return slices


def _spectrum(clip: np.ndarray, window: int, events: bool) -> np.ndarray:
    """The share of a clip's power in each bin, from windows spread over it. An event's is what rises above the rest."""
    clip = np.pad(clip, ((0, max(window - len(clip), 0)), (0, 0)), "edge")
    windows = np.lib.stride_tricks.sliding_window_view(clip, window, axis=0)
    windows = windows[:: max(len(windows) // _SURVEYED_WINDOWS, window // 2)]
    swings = np.nan_to_num(windows - windows.mean(axis=2, keepdims=True))
    power = np.square(np.abs(np.fft.rfft(swings * np.hanning(window)))).sum(axis=1)
    power = np.maximum(power - events * _ABOVE_NOISE * np.quantile(power, 0.2, axis=0), 0).sum(axis=0)
    return power / (power.sum() or 1)


@kernel
def _taper(
    signals: np.ndarray, start: int, hop: int, taper: np.ndarray, tapered: np.ndarray, slices: np.ndarray
) -> None:
    """Take each window's mean out, and fade its ends. A missing sample counts as the mean."""
    count, channels, _ = tapered.shape
    for row in range(count):
        for channel in range(channels):
            window, out = signals[channel][start + row * hop :], tapered[row, channel]
            mean = _mean(window, taper)
            for at in range(len(taper)):
                out[at] = taper[at] * (window[at] - mean) if abs(window[at]) <= LARGEST_SAMPLE else 0.0
            slices[row, channel - channels] = mean


@helper
def _mean(window: np.ndarray, taper: np.ndarray) -> float:
    """Sums are taken from one of the samples, so that a flat window leaves exactly nothing."""
    origin = window[0] if abs(window[0]) <= LARGEST_SAMPLE else 0.0
    total = weight = 0.0
    for at in range(len(taper)):
        if abs(window[at]) <= LARGEST_SAMPLE:
            total += taper[at] * (window[at] - origin)
            weight += taper[at]
    return origin + total / weight if weight else 0.0


@kernel
def _sum_bands(spectra: np.ndarray, weights: np.ndarray, spans: np.ndarray, slices: np.ndarray) -> None:
    for row in range(len(spectra)):
        for channel, spectrum in enumerate(spectra[row]):
            for band, (low, high) in enumerate(spans):
                power = 0.0
                for at in range(low, high):
                    power += weights[band, at] * (spectrum[at].real ** 2 + spectrum[at].imag ** 2)
                slices[row, channel * len(spans) + band] = power
