"""What recordings may be as examples, for local and remote classifiers alike. No Numba here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from rtsnn.errors import InputError

Kind = Literal["events", "states"]

MAX_CHANNELS = 32
MAX_CLIP_SAMPLES = 2**28
MIN_RATE, MAX_RATE = 1e-12, 1e12
UNKNOWN_RATE = 1e-9  # stands in where training data gives none; no real rate is near enough to be resampled to it
MAX_RATE_RATIO = 64  # between an input and a model
LARGEST_SAMPLE = 1e100  # anything beyond it counts as missing, so that powers and their sums stay finite

_FLOATS = {np.dtype(np.float32), np.dtype(np.float64)}
_FULL_SCALE = {np.dtype(np.int16): 2.0**15, np.dtype(np.int32): 2.0**31}


@dataclass(frozen=True)
class Recordings:
    """Clips of any length at one rate, each `(frames, channels)` floats, and the channels' names if they have any."""

    clips: Sequence[np.ndarray]
    sample_rate: float
    columns: tuple[str, ...] | None = None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        raise TypeError("recordings differ in length, so they are no array")

    def __len__(self) -> int:
        return len(self.clips)

    def __getitem__(self, rows: slice | np.ndarray) -> "Recordings":
        return Recordings([self.clips[row] for row in np.arange(len(self))[rows]], self.sample_rate, self.columns)

    @property
    def channels(self) -> int:
        return self.clips[0].shape[1]

    def arranged(self, sample_rate: float, channels: int) -> list[np.ndarray]:
        """The clips as a model of this rate and these channels expects them."""
        if self.channels != channels:
            remedy = "mix them down with .mean(axis=1)" if channels == 1 else "give (frames, channels), as in training"
            raise InputError(f"the model takes recordings of {channels} channel(s), not {self.channels}; {remedy}")
        return [resampled(clip, self.sample_rate, sample_rate) for clip in self.clips]


AnyExamples = ArrayLike | Sequence[ArrayLike] | Recordings


def as_recordings(examples: Any, sample_rate: float) -> Recordings:
    """Check a list of clips, or an array with one a row. `Recordings` keep their own rate."""
    columns = None
    if isinstance(examples, Recordings):
        examples, sample_rate, columns = examples.clips, examples.sample_rate, examples.columns
    elif hasattr(examples, "columns"):  # a data frame, which would iterate over its names
        examples = np.asarray(examples)
    if not isinstance(examples, Iterable) or not (clips := [_as_clip(*pair) for pair in enumerate(examples)]):
        raise InputError("there are no recordings; give a list of at least one")
    for number, clip in enumerate(clips):
        if clip.shape[1] != clips[0].shape[1]:
            raise InputError(
                f"recording {number} has {clip.shape[1]} channels and the first {clips[0].shape[1]}; make them alike"
            )
    return Recordings(clips, as_rate(sample_rate), columns)


def as_recording(example: Any, sample_rate: float) -> Recordings:
    """Check one clip, and make a batch of it."""
    return as_recordings(example if isinstance(example, Recordings) else [example], sample_rate)


def as_rate(sample_rate: Any) -> float:
    if not (isinstance(sample_rate, Real) and MIN_RATE <= float(sample_rate) <= MAX_RATE):
        raise InputError(f"sample_rate must be a number of frames a second above 0, not {sample_rate!r}")
    return float(sample_rate)


def as_sensitivity(sensitivity: Any) -> float:
    if not (isinstance(sensitivity, Real) and 0 <= float(sensitivity) <= 1):
        raise InputError(f"sensitivity must be from 0 to 1, not {sensitivity!r}; 0.5 is usual")
    return float(sensitivity)


def as_floats(samples: np.ndarray) -> np.ndarray:
    """Integer sound runs from -1 to 1, as it does when read from a file."""
    if samples.dtype in _FLOATS:
        return samples
    return np.divide(samples, _FULL_SCALE.get(samples.dtype, 1), dtype=np.float64)


def check_rates(given: float, wanted: float) -> None:
    if wanted == UNKNOWN_RATE != given:
        raise InputError("the model was trained on recordings of no known rate; train it again with --rate")
    if not 1 / MAX_RATE_RATIO <= given / wanted <= MAX_RATE_RATIO:
        raise InputError(f"a rate of {given:g} Hz is too far from the model's {wanted:g} Hz; check the rate")


def resampled(clip: np.ndarray, sample_rate: float, wanted: float) -> np.ndarray:
    if sample_rate == wanted:
        return clip
    import soxr

    check_rates(sample_rate, wanted)
    if clip.size * wanted / sample_rate > MAX_CLIP_SAMPLES:
        raise InputError(f"at {wanted:g} Hz a recording would have over {MAX_CLIP_SAMPLES:,} samples; cut it up")
    # The resampler takes all beyond the clip for 0, which would make a step of any offset, such as gravity.
    offset = np.nansum(clip, axis=0, dtype=np.float64) / np.maximum(np.isfinite(clip).sum(axis=0), 1)
    swings = soxr.resample(np.nan_to_num(clip - offset), sample_rate, wanted, "VHQ")
    return swings + offset if len(swings) else offset[None]


@np.errstate(invalid="ignore")  # a signalling NaN
def _as_clip(number: int, example: ArrayLike) -> np.ndarray:
    try:
        clip = np.asarray(example)
    except ValueError:
        raise InputError(f"recording {number} is not a regular array; give (frames,) or (frames, channels)") from None
    if clip.dtype.kind not in "biuf":
        raise InputError(f"recording {number} must be real numbers, not {clip.dtype}; read a file into an array first")
    if clip.ndim not in (1, 2):
        remedy = "for one recording, use classify" if clip.ndim == 0 else "give (frames,) or (frames, channels)"
        raise InputError(f"recording {number} has the shape {clip.shape}; {remedy}")
    if not 0 < clip.size <= MAX_CLIP_SAMPLES:
        problem = f"has over {MAX_CLIP_SAMPLES:,} samples; cut it up" if clip.size else "is empty; drop it"
        raise InputError(f"recording {number} {problem}")
    clip = as_floats(clip.reshape(len(clip), -1))
    if clip.shape[1] > MAX_CHANNELS:
        raise InputError(
            f"recording {number} has {clip.shape[1]} channels, and the limit is {MAX_CHANNELS}; "
            "if it is (channels, frames), pass its transpose"
        )
    if not max(float(clip.max()), -float(clip.min())) <= LARGEST_SAMPLE:
        clip = np.where(np.abs(clip) <= np.float64(LARGEST_SAMPLE), clip, np.nan)
        if np.isnan(clip).all():
            raise InputError(f"recording {number} has only missing samples; drop it")
    return clip
