"""The encoder for waveforms: a clip's spike rates, and its spectrum in bands."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from msgspec.structs import replace

from rtsnn.compiler import bits
from rtsnn.memory.encoder import require, require_array
from rtsnn.memory.hearing.analyser import Analyser
from rtsnn.memory.hearing.bands import Bands
from rtsnn.memory.hearing.encoder import RecordingEncoder
from rtsnn.memory.recordings import LARGEST_SAMPLE, Kind
from rtsnn.memory.waves.dendrites import COSINES, END, NEURONS, Dendrites, lengths_of

LONGEST = 4096  # frames in an example

_STATE_S, _SHORTEST_STATE, _LONGEST_STATE = 1.28, 64, 1024  # what a listener judges at once; the last two in frames
_FEW = 3  # clips a class, under which each may be a long recording of many examples
_PIECES, _MOST_PIECES = 8, 256  # of a long clip of a state: to judge it, and to learn it
_STIR_S, _APART_S, _STIRRING = 0.2, 0.7, 0.15  # the last is a share of a clip's greatest movement
_SLIP, _NOISES = 0.2, (0, 0, 0.01, 0.03, 0.1)  # of its length and its size, by which a found movement is off
_CORNERS, _RANGE, _LARGEST = 32, 1e-6, 1e6
_SAYS = np.outer([1, 0.15, 0.1], [1, 0.6])  # of each cosine's passes and wins in the readout
_BANDS_SAY = 0.2
_USUAL_SPREAD, _ALLOWANCE, _TOLERANCE = 0.06, 0.05, 1.6  # in rates
_DB_A_RATE, _POSTURE = 200, 0.3  # how bands and means compare with rates
_SHOWN = 64


class WaveEncoder(RecordingEncoder, frozen=True, tag="waves"):
    """A trace is the clip itself, in a fixed unit, and `END` fills the rest of its `bands.window` frames."""

    of: Kind
    origin: np.ndarray  # (channels,)
    unit: float
    length: int  # of the usual example
    dendrites: Dendrites | None = None

    @classmethod
    def for_clips(cls, clips: Sequence[np.ndarray], sample_rate: float, kind: Kind, classes: int) -> Self:
        frames = np.concatenate([clip[:: 1 + len(clip) // 64] for clip in clips], dtype=np.float64)
        origin = np.nansum(frames, axis=0) / np.maximum(np.isfinite(frames).sum(axis=0), 1)
        unit = float(np.nan_to_num(np.abs(frames - origin)).max()) or float(np.abs(origin).max()) or 1.0
        state = int(np.clip(_STATE_S * sample_rate, _SHORTEST_STATE, _LONGEST_STATE))
        lengths, few = np.array([len(clip) for clip in clips]), len(clips) < _FEW * classes
        if kind == "states" and (few or lengths.max() > LONGEST or (np.ptp(lengths) and lengths.mean() > 8 * state)):
            lengths = np.minimum(lengths, state)  # these are recordings, and not windows that were cut as examples
        elif few:
            found = [movements(_mended((clip - origin) / unit), sample_rate) for clip in clips]
            lengths = (
                np.array([part.stop - part.start for parts in found for part in parts])
                if len(found[0]) > 1
                else lengths
            )
        lengths = np.minimum(lengths, LONGEST)
        length, bands = int(np.median(lengths)), _bands(sample_rate, len(origin), lengths.max())
        return cls(origin.shape, bands, True, min(length, state), kind, origin, unit, length)

    @property
    def kind(self) -> Kind:
        return self.of

    @property
    def neurons(self) -> int:
        return 2 * NEURONS

    @property
    def trace_form(self) -> tuple[type, tuple[int, ...]]:
        return np.float32, (self.bands.window, self.bands.channels)

    @property
    def parts(self) -> list[tuple[int, float]]:
        """The size of each part of a row of `features`, and the say that it has in the readout."""
        return [*((NEURONS, say) for say in _SAYS.flat), (self.bands.channels * (self.bands.count + 2), _BANDS_SAY)]

    def trace(self, examples: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """Where a clip of a state is too long for one trace, several stand end to end."""
        cut = [self._cut(clip, _PIECES, weakest=1) for clip in examples]
        most = max(map(len, cut))
        traces = self.packed([piece for pieces in cut for piece in pieces + [pieces[0][:0]] * (most - len(pieces))])
        return traces.reshape(len(cut), -1, self.bands.channels)

    def traces_in(self, clip: np.ndarray) -> np.ndarray:
        return self.packed(self._cut(clip, _MOST_PIECES, weakest=0.06))

    def strangers_in(self, clip: np.ndarray) -> np.ndarray:
        return self.packed(_spread(self.scaled(clip), self.length, _MOST_PIECES))

    def scaled(self, clip: np.ndarray) -> np.ndarray:
        return _mended((clip - self.origin) / self.unit)

    def analyser(self, sample_rate: float) -> Analyser:
        """A stream's slices are its frames, or means of them if it is much faster than the model."""
        hop = max(int(sample_rate / self.bands.sample_rate), 1)
        return Analyser(hop, hop, np.array([0, 0.25, 0.5]), self.bands.channels, blank=1.5 * LARGEST_SAMPLE)

    def in_slices(self, slices: np.ndarray) -> np.ndarray:
        means = slices[:, self.bands.channels : 2 * self.bands.channels]
        return self.scaled(np.where(means > LARGEST_SAMPLE, np.nan, means))

    def summary(self, slices: np.ndarray, pace: float) -> np.ndarray:
        """The trace of a stretch of a stream, which has `pace` slices to each of the model's frames."""
        clip = self.in_slices(slices)
        return self.packed([clip if pace == 1 else stretched(clip, max(round(len(clip) / pace), 1))])[0]

    def packed(self, pieces: Sequence[np.ndarray]) -> np.ndarray:
        """The traces of pieces that are `scaled` already."""
        traces = np.full((len(pieces), *self.trace_form[1]), END)
        for trace, piece in zip(traces, pieces, strict=True):
            trace[: len(piece)] = piece if len(piece) <= len(trace) else stretched(piece, len(trace))
        return traces

    def as_heard(self, trace: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
        """What a listener might cut from a stream that held this: spans of a state, or a movement, found roughly."""
        clip = trace[: lengths_of(trace)]
        if self.of == "states":
            return _spread(clip, self.span, _PIECES)
        (found,) = movements(clip, self.bands.sample_rate, whole=True)
        slips = rng.uniform(-_SLIP, _SLIP, (len(_NOISES), 2)) * len(clip[found])
        cuts = (clip.take(range(found.start + a, found.stop + b), 0, mode="clip") for a, b in slips.astype(int))
        size = clip[found].std(axis=0).mean()
        return [cut + rng.normal(0, noise * size, cut.shape) for cut, noise in zip(cuts, _NOISES, strict=True)]

    def for_pieces(self, pieces: Sequence[np.ndarray]) -> Self:
        return replace(self, bands=_bands(self.bands.sample_rate, self.bands.channels, max(map(len, pieces))))

    def grown(self, traces: np.ndarray, targets: np.ndarray, rng: np.random.Generator) -> Self:
        return replace(self, dendrites=Dendrites.grown(traces, rng))

    def features(self, traces: np.ndarray) -> np.ndarray:
        """A row for each trace: its neurons' rates, the logarithm of each band's power, and each channel's mean."""
        assert self.dendrites
        pieces = traces.reshape(-1, *self.trace_form[1])
        inside = pieces < END
        lengths = np.maximum(inside[..., :1].sum(axis=1, keepdims=True, dtype=np.float32), 1)
        means = np.sum(pieces * inside, axis=1, keepdims=True) / lengths
        swings = (pieces - means) * inside
        bins = np.rint(self.bands.corners[:-1] * self.bands.window / self.bands.sample_rate).astype(int)
        powers = np.add.reduceat(np.square(np.abs(np.fft.rfft(swings, axis=1))), bins, axis=1) / lengths
        levels = np.log(powers + _RANGE).reshape(len(pieces), -1)
        rows = np.hstack([self.dendrites.rates(pieces).reshape(len(pieces), -1), levels, means[:, 0]])
        if len(pieces) == len(traces):
            return rows
        used = inside[:, 0, 0].reshape(len(traces), -1, 1)
        return (rows.reshape(*used.shape[:2], -1) * used).sum(axis=1) / used.sum(axis=1, dtype=np.float32)

    def encode(self, traces: np.ndarray) -> np.ndarray:
        return self.codes(self.features(traces))

    def codes(self, features: np.ndarray) -> np.ndarray:
        """The neurons that pass their thresholds most of the time, and those that win more than their share."""
        return bits.pack(features[:, : 2 * NEURONS] > np.repeat(np.array([1 / 2, 1 / 8], "f4"), NEURONS))

    def patterns(self, features: np.ndarray) -> np.ndarray:
        """What `distances` compares: some of the rates, the bands, and an event's timing or a state's posture."""
        levels, means = np.hsplit(features[:, 2 * COSINES * NEURONS :], [-self.bands.channels])
        stuck = (levels < np.log(1.01 * _RANGE)).reshape(len(levels), -1, self.bands.channels).all(axis=1)
        posture = np.float32(_POSTURE) * means + stuck  # a dead sensor is unlike even the stillest live one
        own = features[:, 2 * NEURONS : 3 * NEURONS : 5] if self.of == "events" else posture
        parts = [features[:, :NEURONS:5], levels * np.float32(10 / np.log(10) / _DB_A_RATE), own]
        return np.hstack([part / np.float32(part.shape[1] ** 0.5) for part in parts])

    def distances(self, trace: np.ndarray, others: np.ndarray) -> np.ndarray:
        return np.linalg.norm(others - trace, axis=1)

    def limit(self, spread: float | None) -> float:
        return float(np.hypot(_TOLERANCE * (_USUAL_SPREAD if spread is None else spread), _ALLOWANCE))

    def shown(self, trace: np.ndarray) -> np.ndarray:
        """Each channel as a line in a square grey image."""
        clip = stretched(trace[: max(lengths_of(trace[: self.bands.window]), 1)], 8 * _SHOWN)
        rows = np.rint((clip.max() - clip) / (np.ptp(clip) or 1) * (_SHOWN - 1)).astype(int)
        image = np.zeros((_SHOWN, _SHOWN), np.uint8)
        image[rows, np.arange(len(clip))[:, None] // 8] = np.linspace(255, 90, clip.shape[1])
        return image

    def check(self) -> None:
        super().check()
        require(self.dendrites and self.span <= self.length <= self.bands.window and 0 < self.unit < np.inf, "waves")
        require(self.bands.corners[-1] <= 0.51 * self.bands.sample_rate, "bands")
        require_array("origin", self.origin, np.float64, self.shape)
        assert self.dendrites
        self.dendrites.check(self.bands.channels)

    def _cut(self, clip: np.ndarray, most: int, weakest: float) -> list[np.ndarray]:
        clip = self.scaled(clip)
        if len(clip) <= self.bands.window:
            return [clip]
        if self.of == "states":
            return _spread(clip, self.length, most)
        found = [clip[part] for part in movements(clip, self.bands.sample_rate)]
        energies = [len(part) * part.var(axis=0).sum() for part in found]
        strong = [part for part, energy in zip(found, energies, strict=True) if energy >= weakest * max(energies)]
        return strong[: 1 if weakest == 1 else most]


def stretched(clip: np.ndarray, frames: int) -> np.ndarray:
    places = np.linspace(0, len(clip) - 1, frames)
    return np.column_stack([np.interp(places, np.arange(len(clip)), channel) for channel in clip.T])


def movements(clip: np.ndarray, sample_rate: float, whole: bool = False) -> list[slice]:
    """The parts of a clip that are not at rest, at whatever level; if `whole`, one from the first to the last."""
    reach = int(max(min(_STIR_S * sample_rate, len(clip) / 8) // 2, 1))
    sums = np.cumsum(np.pad(np.hstack([clip, np.square(clip, dtype=float)]), ((reach + 1, reach), (0, 0)), "edge"), 0)
    means, squares = np.split((sums[2 * reach + 1 :] - sums[: -2 * reach - 1]) / (2 * reach + 1), 2, axis=1)
    stir = np.sqrt(np.abs(squares - means**2).sum(axis=1))
    calm = np.quantile(stir, 0.1)
    moving = np.flatnonzero(stir >= calm + _STIRRING * (stir.max() - calm) if stir.max() > 3 * calm else stir >= 0)
    breaks = np.flatnonzero(np.diff(moving) > (np.inf if whole else max(_APART_S * sample_rate, 16))) + 1
    return [slice(int(run[0]), int(run[-1]) + 1) for run in np.split(moving, breaks)]


def _bands(sample_rate: float, channels: int, longest: int) -> Bands:
    """Half as much room again as the longest example takes, and bands that widen in proportion."""
    window = 8 * -(-3 * int(longest) // 16)
    bins = np.unique(np.geomspace(1, window // 2, _CORNERS).round())
    return Bands(sample_rate, channels, window, bins * sample_rate / window)


def _spread(clip: np.ndarray, frames: int, most: int) -> list[np.ndarray]:
    starts = np.linspace(0, max(len(clip) - frames, 0), min(-(-len(clip) // frames), most)).astype(int)
    return [clip[start : start + frames] for start in starts]


def _mended(clip: np.ndarray) -> np.ndarray:
    """With a line drawn across missing samples, and wild ones bounded."""
    if np.abs(clip).max() <= _LARGEST:
        return clip
    for channel in clip.T:
        present = np.flatnonzero(np.isfinite(channel))
        channel[:] = np.interp(np.arange(len(clip)), present, channel[present]) if len(present) else 0
    return clip.clip(-_LARGEST, _LARGEST)
