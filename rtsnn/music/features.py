"""What the network hears every 32 ms: the spectrum's shape, how long its partials hold, and whether it has a beat.

A vowel's partials glide away within a tenth of a second, a note's hold for its length, and a hum's never move.
"""

from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

RATE = 8_000
"""All sound is judged at this rate, so that a telephone's is judged like a studio's."""
HOP, _FRAME = 256, 512
_TAPER = np.hanning(_FRAME).astype(np.float32)
_FIRST_BIN, _BINS = 3, 224  # 47 to 3,550 Hz
_LEVEL_EDGES = (0, 2, 4, 7, 10, 14, 19, 25, 32, 40, 50, 62, 76, 93, 113, 136, 162, 191)
_PARTIAL_EDGES = (0, 12, 32, 64, 104, 160)
_LAGS = (0, 1, 2, 4, 8, 16, 40)  # in hops
_MEMORY = _LAGS[-1]
_BEAT_EDGES, _LONGEST_BEAT, _BEAT_WINDOW = (4, 10, 20, 36), 64, 56  # in hops
_DEPTH = np.float32(3e-3)  # 50 dB: what lies further down is taken for silence, since codecs leave it out
_TINY, _HUGE = np.float32(1e-30), np.float32(1e30)
COUNT = len(_LEVEL_EDGES) + (len(_LAGS) + 1) * len(_PARTIAL_EDGES) + 2 + len(_BEAT_EDGES) + 1


def _pooling(edges: tuple[int, ...]) -> np.ndarray:
    """The matrix that averages the bins of bands that start at `edges`."""
    member = np.searchsorted(edges, np.arange(_BINS), "right")[:, None] == np.arange(1, len(edges) + 1)
    return (member / member.sum(axis=0)).astype(np.float32)


def _semitone_grid() -> np.ndarray:
    """The matrix that gives, for two bands, a vector whose angle is the partials' offset from equal temperament."""
    hz = (_FIRST_BIN + np.arange(_BINS)) * RATE / _FRAME
    turns = np.exp(2j * np.pi * 12 * np.log2(hz))[:, None] * _pooling((0, 36, 96))[:, 1:]
    return np.ascontiguousarray(turns, np.complex64).view(np.float32)


_LEVELS, _PARTIALS, _SEMITONES = _pooling(_LEVEL_EDGES), _pooling(_PARTIAL_EDGES), _semitone_grid()


def to_mono(samples: np.ndarray) -> np.ndarray:
    """From `(frames, channels)`. What is missing, or near the end of float32, counts as silence."""
    with np.errstate(over="ignore", invalid="ignore"):
        mono = np.ascontiguousarray(reduce(np.add, samples.T), np.float32)
    is_sound = np.abs(mono) < _HUGE
    return mono if is_sound.all() else np.where(is_sound, mono, 0)


def product(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`rows @ matrix`, in pieces too small for OpenBLAS to wake its threads, which would spin between batches."""
    piece = 2**18 // matrix.size
    return np.concatenate([rows[start : start + piece] @ matrix for start in range(0, len(rows) or 1, piece)])


class Features:
    """Turns a stream into `COUNT` values a hop, none of which depends on the sound's scale."""

    def __init__(self, sample_rate: float) -> None:
        import soxr  # here, so that --help stays quick

        self._resampler = soxr.ResampleStream(sample_rate, RATE, 1, quality="LQ")
        self._samples = np.zeros((_FRAME - HOP) // 2, np.float32)  # centres each frame on its hop
        self._partials = np.zeros((_MEMORY, _BINS), np.float32)
        self._loudness = np.zeros(_MEMORY, np.float32)
        self._recent_levels = np.zeros((_LONGEST_BEAT + 2, len(_LEVEL_EDGES)), np.float32)
        self._products = np.zeros((_BEAT_WINDOW, _LONGEST_BEAT + 1), np.float32)

    def push(self, mono: np.ndarray, last: bool = False) -> np.ndarray:
        """Take what `to_mono` gives, and give a row for each hop that is now whole."""
        self._samples = np.concatenate([self._samples, self._resampler.resample_chunk(mono, last)])
        if len(self._samples) < _FRAME:
            return np.empty((0, COUNT), np.float32)
        frames = sliding_window_view(self._samples, _FRAME)[::HOP]
        self._samples = self._samples[len(frames) * HOP :]
        # NumPy stays in single precision, which is much quicker, only if it is asked to scale the result.
        spectrum = np.abs(np.fft.rfft(frames * _TAPER, norm="forward"))
        levels = self._levels(spectrum)
        return np.hstack([levels, *self._holds(spectrum), *self._beat(levels)])

    def _levels(self, spectrum: np.ndarray) -> np.ndarray:
        """Each band's log level, against the mean of the last 1.3 s."""
        bands = product(_shifted(spectrum, 0), _LEVELS)
        loudness = np.concatenate([self._loudness, bands.mean(axis=1)])
        self._loudness = loudness[len(bands) :]
        recent = np.convolve(loudness, np.full(_MEMORY + 1, 1 / _MEMORY, np.float32), "valid")
        return np.log(bands / (recent[:, None] + _TINY) + _DEPTH)

    def _holds(self, spectrum: np.ndarray) -> list[np.ndarray]:
        """By band: the partials' covariance with those of `_LAGS` ago, their glide, and whether they keep a tuning."""
        pairs = spectrum[:, 1:] + spectrum[:, :-1]
        own = _shifted(spectrum, 0)
        around = (_shifted(pairs, -3) + _shifted(pairs, 2)) / 4 + (_DEPTH * own.max(axis=1, keepdims=True) + _TINY)
        now = own / (own + around)
        now -= now.mean(axis=1, keepdims=True)
        partials = np.concatenate([self._partials, now])
        self._partials = partials[len(now) :]
        earlier = [partials[_MEMORY - lag :][: len(now)] for lag in _LAGS]
        glide = product(now[:, 1:-1] * (earlier[1][:, 2:] - earlier[1][:, :-2]), _PARTIALS[1:-1])
        tuning = product(partials, _SEMITONES)
        total = np.cumsum(tuning, axis=0)
        before = total[_MEMORY - 8 : -8] - total[: len(now)]  # long enough ago to be other notes
        in_tune = (tuning[_MEMORY:] * before).reshape(-1, 2, 2).sum(axis=2)
        return [*(product(now * then, _PARTIALS) for then in earlier), glide, in_tune]

    def _beat(self, levels: np.ndarray) -> list[np.ndarray]:
        """The autocorrelation of the levels' changes over the last 1.8 s: its peaks by range of lag, and its spread."""
        levels = np.concatenate([self._recent_levels, levels])
        self._recent_levels = levels[-len(self._recent_levels) :]
        changes = np.clip(levels[2:] - levels[:-2], -1, 1)
        earlier = sliding_window_view(changes, _LONGEST_BEAT + 1, axis=0)
        products = np.concatenate([self._products, (changes[_LONGEST_BEAT:, None] @ earlier)[:, 0, ::-1]])
        self._products = products[-_BEAT_WINDOW:]
        total = np.cumsum(products, axis=0)
        sums = total[_BEAT_WINDOW:] - total[:-_BEAT_WINDOW]
        correlation = np.clip(sums / (sums[:, :1] + 5), -1, 1)
        spread = np.abs(correlation[:, _BEAT_EDGES[0] :]).mean(axis=1, keepdims=True)
        return [np.maximum.reduceat(correlation, _BEAT_EDGES, axis=1), spread]


def _shifted(spectrum: np.ndarray, bins: int) -> np.ndarray:
    return spectrum[:, _FIRST_BIN + bins :][:, :_BINS]
