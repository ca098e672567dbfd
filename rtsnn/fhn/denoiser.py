"""`Denoiser` and `denoise`: one streaming interface over every preset."""

import math
from functools import lru_cache
from importlib import import_module
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from rtsnn.chunks import SAMPLE_TYPES, as_samples, check_chunk
from rtsnn.cores import share_out
from rtsnn.errors import InputError
from rtsnn.fhn import checkpoint
from rtsnn.fhn.blend import BLEND, CEILINGS, blend
from rtsnn.fhn.population import Population
from rtsnn.readout import NodeReadout
from rtsnn.records import aligned
from rtsnn.settings import PRESETS, Settings, parse_settings

_SLICE_SAMPLES = 2**15  # long chunks go through in slices that stay in the cache
_MIN_SLICE_FRAMES = 1024
_SHARED_NODE_STEPS = 2**18  # less work than this is not worth waking a thread for
_FADE_S, _MIN_FADE_FRAMES, _MAX_FADE_FRAMES = 0.02, 32, 4096
_FLOAT64 = np.dtype(np.float64)


class Denoiser:
    """Clean a stream, chunk by chunk. How the stream is cut into chunks never changes a sample.

    >>> denoiser = Denoiser(sample_rate=1000)
    >>> denoiser.process(np.zeros(256, np.float32)).shape
    (256,)
    """

    def __init__(self, sample_rate: float, preset: str = "sensor", channels: int = 1, **settings: Any) -> None:
        self._open(parse_settings({"sample_rate": sample_rate, "preset": preset, "channels": channels, **settings}))

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        denoiser = cls.__new__(cls)
        denoiser._open(settings)
        return denoiser

    def _open(self, settings: Settings) -> None:
        self._settings = settings
        self._population = _population(settings)
        self._channels = aligned(settings.channels, self._population.channel)
        self._blend = np.zeros(1, BLEND)
        self._blend["target"] = settings.strength
        self._blend_bytes = self._blend.view(np.uint8)  # Numba checks a plain array's type sooner than a record's
        self._line = np.zeros((self.latency, settings.channels))
        self._form = np.array([ord("d"), settings.channels > 1])  # the last chunk's type code, and whether it was 2-D
        self._state = (self._blend, self._form, self._line, self._channels)
        self._signature = checkpoint.signature(settings, self._state)
        self._slew = 1 / min(max(_FADE_S * settings.sample_rate, _MIN_FADE_FRAMES), _MAX_FADE_FRAMES)
        self._slice = max(_SLICE_SAMPLES // settings.channels, _MIN_SLICE_FRAMES)
        node_steps = settings.channels * self._population.nodes
        self._shared_frames = _SHARED_NODE_STEPS / node_steps if settings.channels > 1 else math.inf
        self.reset()

    @property
    def settings(self) -> Settings:
        return msgspec.structs.replace(self._settings, strength=self.strength)

    @property
    def latency(self) -> int:
        """How many frames the output runs behind the input."""
        return self._population.latency

    @property
    def missing(self) -> int:
        """How many samples were NaN or infinite since the stream began."""
        return int(self._blend["missing"][0])

    @property
    def strength(self) -> float:
        """From 0, the delayed input, to 1. A change mid-stream fades in."""
        return float(self._blend["target"][0])

    @strength.setter
    def strength(self, value: float) -> None:
        self._blend["target"] = parse_settings({"sample_rate": 1, "strength": value}).strength
        if self._blend["frames"][0] == 0:
            self._blend["strength"] = self.strength

    def process(self, chunk: ArrayLike) -> np.ndarray:
        """Clean a `(frames,)` or `(frames, channels)` chunk; the result has its shape and type."""
        samples = check_chunk(chunk, self._settings.channels)
        frames, dtype = len(samples), samples.dtype
        if frames == 0:
            return samples.copy()
        self._form[0], self._form[1] = ord(dtype.char), samples.ndim - 1
        if frames <= self._slice:
            return self._clean(samples, dtype).astype(dtype, copy=False)
        result = np.empty(samples.shape, dtype)
        for start in range(0, frames, self._slice):
            part = slice(start, start + self._slice)
            result[part] = self._clean(samples[part], dtype)
        return result

    def flush(self) -> np.ndarray:
        """End the stream: return its last `latency` frames, in the form of the last chunk, and start afresh."""
        shape = (self.latency, self._settings.channels) if self._form[1] else self.latency
        dtype = np.dtype(chr(self._form[0]))
        tail = self._clean(np.full(shape, np.nan), dtype).astype(dtype)
        self.reset()
        return tail

    def reset(self) -> None:
        """Forget the stream so far. Settings stay."""
        self._blend[0] = 0, 0, self.strength, self.strength
        self._line.fill(0)
        self._channels.view(np.uint8).fill(0)
        self._population.start(self._channels)

    def nodes(self) -> NodeReadout:
        """Each node's output, correlation and gate, as of the last frame."""
        return self._population.readout(self._channels)

    def checkpoint(self) -> bytes:
        """The stream's state, for `restore` on a denoiser with the same settings."""
        return checkpoint.dump(self._signature, self._state)

    def restore(self, blob: bytes) -> None:
        """Continue from a checkpoint. One that does not fit is refused, and nothing changes."""
        saved = checkpoint.load(self._signature, self._state, blob)
        ((_, _, strength, target),), (code, is_table) = saved[:2]
        known_type = any(code == ord(dtype.char) for dtype in SAMPLE_TYPES)
        if not (0 <= strength <= 1 and 0 <= target <= 1 and known_type and (is_table or self._settings.channels == 1)):
            raise InputError(checkpoint.UNREACHABLE)
        for array, values in zip(self._state, saved, strict=True):
            array[...] = values

    def __getstate__(self) -> tuple[Any, ...]:
        return self._settings, self.checkpoint()

    def __setstate__(self, saved: tuple[Any, ...]) -> None:
        self._open(saved[0])
        self.restore(saved[1])

    def _clean(self, samples: np.ndarray, dtype: np.dtype) -> np.ndarray:
        """Float64 values that fit `dtype`. Each call into NumPy costs as much as several samples, so there are few."""
        if len(samples) >= self._shared_frames:
            return self._clean_on_every_core(samples, dtype)
        cleaned = samples.astype(_FLOAT64, "C")
        table = cleaned if cleaned.ndim == 2 else cleaned[:, None]
        raw = table.copy()
        self._population.run(self._channels, table)
        blend(raw, table, self._blend_bytes, self._line, self._slew, CEILINGS[dtype])
        return cleaned

    def _clean_on_every_core(self, samples: np.ndarray, dtype: np.dtype) -> np.ndarray:
        def run(channels: slice) -> None:
            raw[:, channels] = part = samples[:, channels].astype(_FLOAT64, "C")
            self._population.run(self._channels[channels], part)
            cleaned[:, channels] = part

        raw, cleaned = np.empty(samples.shape), np.empty(samples.shape)
        share_out(run, samples.shape[1], self._population.together)
        blend(raw, cleaned, self._blend_bytes, self._line, self._slew, CEILINGS[dtype])
        return cleaned


def denoise(recording: ArrayLike, sample_rate: float, preset: str = "sensor", **settings: Any) -> np.ndarray:
    """Clean a whole `(frames,)` or `(frames, channels)` recording; the result lines up with it."""
    samples = as_samples(recording)
    if samples.ndim == 2 and "channels" not in settings:
        frames, settings["channels"] = samples.shape
        if 0 < frames < samples.shape[1]:
            raise InputError(
                f"a recording of shape {samples.shape} has more channels than frames; if it is (channels, frames), "
                f"pass its transpose, recording.T; otherwise pass channels={samples.shape[1]}"
            )
    denoiser = Denoiser(sample_rate, preset, **settings)
    cleaned = denoiser.process(samples)
    if denoiser.latency == 0 or len(samples) == 0:
        return cleaned
    return np.concatenate([cleaned, denoiser.flush()])[denoiser.latency :]


class Footprint(NamedTuple):
    state_bytes: int
    node_steps: int


def footprint(settings: Settings) -> Footprint:
    """A stream's memory, and its work for each frame, without opening it."""
    population = _population(settings)
    channel_bytes = population.channel.itemsize + population.latency * np.dtype(np.float64).itemsize
    return Footprint(settings.channels * channel_bytes + BLEND.itemsize, settings.channels * population.nodes)


def warm_up() -> None:
    """Compile every preset's kernels, or load them from the cache."""
    for preset in PRESETS:
        Denoiser(16_000, preset).process(np.zeros(1))


def _population(settings: Settings) -> Population:
    return _build(msgspec.structs.replace(settings, channels=1, strength=1.0))


@lru_cache(maxsize=64)
def _build(settings: Settings) -> Population:
    return import_module(f"rtsnn.fhn.{settings.preset}").build(settings)
