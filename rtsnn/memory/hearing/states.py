"""The encoder for states: conditions that last, such as a machine's faults or a person's gait."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from msgspec.structs import replace

from rtsnn.compiler.kernel import helper, kernel
from rtsnn.memory.encoder import require
from rtsnn.memory.features import FeatureEncoder
from rtsnn.memory.hearing.analyser import FAINTEST, SUMMARIES
from rtsnn.memory.hearing.bands import Bands
from rtsnn.memory.hearing.encoder import RecordingEncoder

_DB_A_NEPER = 10 / np.log(10)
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

    def summary(self, slices: np.ndarray, pace: float = 1) -> np.ndarray:
        """The trace of one stretch of slices."""
        trace = np.empty(self.rows.shape)
        _sum_up(slices, self.bands.powers, self.signed, np.zeros(slices.shape[1]), np.empty(len(slices)), trace)
        return trace

    def grown(self, traces: np.ndarray, targets: np.ndarray, rng: np.random.Generator) -> Self:
        return replace(self, rows=self.rows.grown(traces, targets, rng))

    def encode(self, traces: np.ndarray) -> np.ndarray:
        return self.rows.encode(traces)

    def covers(self, traces: np.ndarray) -> bool:
        return self.rows.covers(traces)

    def shown(self, trace: np.ndarray) -> np.ndarray:
        """The spectrum as a square image, with a bar for each band."""
        shares_db = trace[: self.bands.powers]
        heights_db = np.linspace(_SHOWN_DB, -_SHOWN_DB, len(shares_db))[:, None]
        return np.where(heights_db <= shares_db, 255, 0).astype(np.uint8)

    def distances(self, trace: np.ndarray, others: np.ndarray) -> np.ndarray:
        return np.sqrt(np.square(others - trace) @ self._importance)

    def limit(self, spread: float | None) -> float:
        return float(np.hypot(_TOLERANCE * (_USUAL_SPREAD_DB if spread is None else spread), _ALLOWANCE_DB))

    def check(self) -> None:
        super().check()
        require(self.rows.shape == (_features(self.bands),), "number of features")
        self.rows.check()

    @cached_property
    def _importance(self) -> np.ndarray:
        """What the square of each feature's difference counts for."""
        importance = np.full(self.rows.shape, 1 / self.bands.powers)
        importance[-1 - self.bands.channels :] = [1] * self.bands.channels + [_LEVEL_WEIGHT**2]
        return importance


def _features(bands: Bands) -> int:
    return bands.powers + -(-bands.powers // _FLUTTER_BANDS) + bands.channels + 1


@kernel
def _sum_up(
    slices: np.ndarray, powers: int, signed: bool, averages: np.ndarray, group: np.ndarray, trace: np.ndarray
) -> None:
    share = 1 / len(slices)
    for at in range(len(slices)):
        for column in range(len(averages)):
            averages[column] += share * slices[at, column]
    spectrum, means = averages[:powers], averages[powers:-SUMMARIES]
    total = spectrum.sum() + FAINTEST
    floor = _RANGE * total / powers

    shares, flutters, postures = trace[:powers], trace[powers:], trace[-1 - len(means) :]
    for band in range(powers):
        shares[band] = _DB_A_NEPER * np.log(spectrum[band] + floor)
    trace[-1] = level = shares.mean()
    for band in range(powers):
        shares[band] -= level

    for index, first in enumerate(range(0, powers, _FLUTTER_BANDS)):
        group[:] = floor
        for band in range(first, min(first + _FLUTTER_BANDS, powers)):
            for at in range(len(slices)):
                group[at] += slices[at, band]
        flutters[index] = _flutter_db(group)

    for mean in means:
        total += mean**2
    for channel, mean in enumerate(means):
        postures[channel] = signed * _POSTURE_DB * mean / np.sqrt(total)


@helper
def _flutter_db(powers: np.ndarray) -> float:
    """The arithmetic mean over the geometric. It needs float64: a feature that hardly varies is magnified later."""
    gain, product, logs = 1 / powers.mean(), 1.0, 0.0
    for power in powers:
        product *= power * gain
        if not 1e-200 < product < 1e200:
            product, logs = 1.0, logs + np.log(product)
    return -_DB_A_NEPER * (logs + np.log(product)) / len(powers)
