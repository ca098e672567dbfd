"""The encoder for states: conditions that last, such as a machine's faults or a person's gait."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from msgspec.structs import replace

from rtsnn.memory.encoder import require
from rtsnn.memory.features import FeatureEncoder
from rtsnn.memory.hearing.activity import FAINTEST
from rtsnn.memory.hearing.bands import Bands
from rtsnn.memory.hearing.encoder import RecordingEncoder

_RANGE = 1e-6  # of the mean power: fainter bands are all alike
_MOST_PIECES = 256  # of one clip
_SHOWN_DB = 30  # either side of the mean band
_FLUTTER_BANDS = 4  # to a group
_LEVEL_WEIGHT, _POSTURE_DB = 0.12, 10  # what a change of gain, and a channel's mean, count for beside the spectrum
_USUAL_SPREAD_DB, _ALLOWANCE_DB, _TOLERANCE = 1.5, 3.0, 1.6


class StateEncoder(RecordingEncoder, frozen=True, tag="states"):
    """Order in time is ignored. A stretch of `span` slices is summed up as a row of features, all in dB.

    They are each band's share of the power, how much each group of bands flutters, each channel's mean, and the level.
    """

    rows: FeatureEncoder

    @classmethod
    def for_bands(cls, bands: Bands, signed: bool, span: int) -> Self:
        return cls((bands.channels,), bands, signed, span, FeatureEncoder((_features(bands),)))

    @property
    def neurons(self) -> int:
        return self.rows.neurons

    @property
    def trace_form(self) -> tuple[type, tuple[int, ...]]:
        return self.rows.trace_form

    def trace(self, examples: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        return np.array([self.traces_in(clip).mean(axis=0) for clip in examples])

    def traces_in(self, clip: np.ndarray) -> np.ndarray:
        slices = self.bands.slices(clip)
        spare = max(len(slices) - self.span, 0)
        starts = np.linspace(0, spare, min(1 + 2 * spare // self.span, _MOST_PIECES)).astype(int)
        return np.array([self.summary(slices[start : start + self.span]) for start in starts])

    def summary(self, slices: np.ndarray) -> np.ndarray:
        """The trace of one stretch of slices."""
        channels, count = self.bands.channels, len(slices)
        powers, averages = slices[:, :-channels], slices.sum(axis=0) / count
        spectrum, means = averages[:-channels], averages[-channels:]
        total = spectrum.sum() + FAINTEST
        floor = _RANGE * total / len(spectrum)
        shares = 10 * np.log10(spectrum + floor)
        groups = np.add.reduceat(powers, np.arange(0, len(spectrum), _FLUTTER_BANDS), axis=1) + floor
        flutter = 10 * (np.log10(groups.sum(axis=0) / count) - np.log10(groups).sum(axis=0) / count)
        posture = self.signed * _POSTURE_DB * means / np.sqrt(means @ means + total)
        level = shares.sum() / len(shares)
        return np.concatenate([shares - level, flutter, posture, [level]])

    def grown(self, traces: np.ndarray, targets: np.ndarray, rng: np.random.Generator) -> Self:
        return replace(self, rows=self.rows.grown(traces, targets, rng))

    def encode(self, traces: np.ndarray) -> np.ndarray:
        return self.rows.encode(traces)

    def covers(self, traces: np.ndarray) -> bool:
        return self.rows.covers(traces)

    def shown(self, trace: np.ndarray) -> np.ndarray:
        """The spectrum as a square image, with a bar for each band."""
        shares_db = trace[: self.bands.channels * self.bands.count]
        heights_db = np.linspace(_SHOWN_DB, -_SHOWN_DB, len(shares_db))[:, None]
        return np.where(heights_db <= shares_db, 255, 0).astype(np.uint8)

    def distances(self, trace: np.ndarray, others: np.ndarray) -> np.ndarray:
        squares, postures = np.square(others - trace), -1 - self.bands.channels
        spectral = squares[:, :postures].sum(axis=1) / (self.bands.channels * self.bands.count)
        return np.sqrt(spectral + squares[:, postures:-1].sum(axis=1) + _LEVEL_WEIGHT**2 * squares[:, -1])

    def limit(self, spread: float | None) -> float:
        return float(np.hypot(_TOLERANCE * (_USUAL_SPREAD_DB if spread is None else spread), _ALLOWANCE_DB))

    def check(self) -> None:
        super().check()
        require(self.rows.shape == (_features(self.bands),), "number of features")
        self.rows.check()


def _features(bands: Bands) -> int:
    count = bands.channels * bands.count
    return count + -(-count // _FLUTTER_BANDS) + bands.channels + 1
