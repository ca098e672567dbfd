"""The window and the bands in which a model hears, and how its first recordings settle them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from rtsnn.memory.encoder import Part, require, require_array
from rtsnn.memory.hearing.analyser import SUMMARIES, Analyser
from rtsnn.memory.hearing.series import column_quantiles
from rtsnn.memory.recordings import MAX_CHANNELS, MAX_RATE, MIN_RATE

HOPS = 4  # to a window

_WINDOW_S = 0.032
_SLOW_WINDOW_S, _AMPLE_WINDOW = 0.128, 256  # at low rates a window takes longer, to hold enough frames
_SHORTEST_STATE_WINDOW = 32  # and longer still for a state, which has no end to be late for
_SHORTEST_WINDOW, _LONGEST_WINDOW = 8, 8192
_WINDOWS_A_CLIP = 8
_FEWEST_BANDS, _MOST_BANDS, _ALL_BANDS = 8, 40, 96  # a channel, and over all channels
_FLATTENING = 0.25  # the power of the spectrum that bands are spaced by: 0 would space them evenly
_ABOVE_NOISE = 30  # times a bin's lower quintile, which noise seldom reaches
_KNEE = 20  # bins; above it, bands for events widen with frequency, as pitch and resonances shift in proportion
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
        spectrum = np.mean([_spectrum(clip, window, events) for clip in surveyed], axis=0)
        density = (spectrum + 1e-6 / window) ** _FLATTENING
        density /= np.sqrt(1 + events * bins / _KNEE)
        count = min(max(_ALL_BANDS // channels, _FEWEST_BANDS), _MOST_BANDS, window // 2 - 1)
        # Each band gets one bin, and the rest are shared out by density.
        shares = np.interp(np.linspace(0, 1, count + 2), np.r_[0, np.cumsum(density[1:]) / density[1:].sum()], bins)
        corners = np.arange(count + 2) + shares * (1 - (count + 1) / bins[-1])
        return cls(sample_rate, channels, window, corners * sample_rate / window)

    @property
    def count(self) -> int:
        return len(self.corners) - 2

    @cached_property
    def powers(self) -> int:
        """How many a slice has, over all channels."""
        return self.channels * self.count

    @property
    def hop_s(self) -> float:
        return self.window / HOPS / self.sample_rate

    def slices(self, clip: np.ndarray) -> np.ndarray:
        """Those of a whole clip. One shorter than a window is drawn out with its own mean."""
        if (lacking := self.window - len(clip)) > 0:
            clip = np.pad(clip, ((lacking // 2, lacking - lacking // 2), (0, 0)), constant_values=np.nan)
        slices = np.empty((self._analyser.count(len(clip)), self._analyser.width))
        self._analyser.measure(np.require(clip, np.float64, ["C", "A", "W"]), slices)
        return slices

    def means(self, slices: np.ndarray) -> np.ndarray:
        return slices[:, self.powers : -SUMMARIES]

    def hop_at(self, sample_rate: float) -> int:
        return max(round(self.hop_s * sample_rate), 1)

    def analyser(self, sample_rate: float) -> Analyser:
        """One for any rate, with a window of the same duration, so that a stream needs no resampler."""
        hop = self.hop_at(sample_rate)
        window = max(round(self.window * sample_rate / self.sample_rate), hop, 2)
        return Analyser(window, hop, self.corners / sample_rate, self.channels)

    def check(self) -> None:
        require(MIN_RATE <= self.sample_rate <= MAX_RATE and 1 <= self.channels <= MAX_CHANNELS, "rate or channels")
        require(_SHORTEST_WINDOW <= self.window <= _LONGEST_WINDOW, "window")
        require(self.corners.ndim == 1 and 1 <= self.count <= _MOST_BANDS, "bands")
        require_array("bands", self.corners, np.float64, (self.count + 2,), 0, self.sample_rate)
        require(np.all(np.diff(self.corners) > 0), "order of bands")

    @cached_property
    def _analyser(self) -> Analyser:
        return self.analyser(self.sample_rate)


def _spectrum(clip: np.ndarray, window: int, events: bool) -> np.ndarray:
    """The share of a clip's power in each bin, from windows spread over it. An event's is what rises above the rest."""
    starts = max(len(clip) - window, 0) + 1
    frames = np.arange(0, starts, max(starts // _SURVEYED_WINDOWS, window // 2))[:, None] + np.arange(window)
    windows = clip.take(frames, axis=0, mode="clip").swapaxes(1, 2)
    swings = windows - windows.mean(axis=2, keepdims=True)
    swings[np.isnan(swings)] = 0
    power = np.square(np.abs(np.fft.rfft(swings * np.hanning(window)))).sum(axis=1)
    if events:
        power = np.maximum(power - _ABOVE_NOISE * column_quantiles(power, 0.2), 0)
    return power.sum(axis=0) / (power.sum() or 1)
