"""`Denoiser` and `denoise`: one streaming interface over every preset."""

from functools import lru_cache
from importlib import import_module
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from rtsnn.chunks import SAMPLE_TYPES, as_samples, check_chunk, is_wide_integer
from rtsnn.containers import unwrap
from rtsnn.errors import InputError
from rtsnn.fhn import checkpoint
from rtsnn.fhn.blend import BLEND, TALLY
from rtsnn.fhn.engine import Engine
from rtsnn.fhn.population import Population
from rtsnn.readout import NodeReadout
from rtsnn.report import ChannelReport
from rtsnn.settings import PRESETS, Settings, for_whole_recording, parse_settings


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
        self._engine = Engine(_population(settings), settings.channels, settings.sample_rate)
        self._engine.start(settings.strength)
        self._expect_form(np.dtype(np.float64), is_table=settings.channels > 1)
        self._signature = checkpoint.signature(settings, self._state())

    @property
    def settings(self) -> Settings:
        return msgspec.structs.replace(self._settings, strength=self.strength)

    @property
    def latency(self) -> int:
        """How many frames the output runs behind the input."""
        return self._engine.population.latency

    @property
    def missing(self) -> int:
        """How many samples were NaN or infinite since the stream began."""
        return int(self._engine.blend["missing"][0])

    @property
    def strength(self) -> float:
        """From 0, the delayed input, to 1. A change mid-stream fades in."""
        return float(self._engine.blend["target"][0])

    @strength.setter
    def strength(self, value: float) -> None:
        self._engine.blend["target"] = parse_settings({"sample_rate": 1, "strength": value}).strength
        if self._engine.blend["frames"][0] == 0:
            self._engine.blend["strength"] = self.strength

    def process(self, chunk: ArrayLike) -> Any:
        """Clean a `(frames,)` or `(frames, channels)` chunk; the result has its shape, type and container."""
        if type(chunk) is np.ndarray and chunk.shape == self._shape and chunk.dtype == self._unchecked:
            return self._clean(chunk)
        chunk, rewrap = unwrap(chunk, self._settings.channels)
        samples = check_chunk(chunk, self._settings.channels)
        if len(samples) == 0:
            return rewrap(samples.copy())
        if samples.shape != self._shape or samples.dtype != self._dtype:
            self._expect(samples.shape, samples.dtype)
        return rewrap(self._clean(samples))

    def flush(self) -> np.ndarray:
        """End the stream: return its last `latency` frames, in the form of the last chunk, and start afresh."""
        shape = self.latency, *self._shape[1:]
        tail = self._engine.cleaner(shape, self._dtype)(np.full(shape, np.nan))
        self._engine.start_next(self.strength)
        return tail

    def reset(self) -> None:
        """Forget the stream so far, and its report. Settings stay."""
        self._engine.start(self.strength)

    def nodes(self) -> NodeReadout:
        """Each node's output, correlation and gate, as of the last frame."""
        return self._engine.population.readout(self._engine.channels)

    def report(self) -> list[ChannelReport]:
        """For each channel: its noise, how much was removed, its outliers, and any advice. It outlasts a flush."""
        return [self._engine.report(channel) for channel in range(self._settings.channels)]

    def checkpoint(self) -> bytes:
        """The stream's state, for `restore` on a denoiser with the same settings."""
        return checkpoint.dump(self._signature, self._state())

    def restore(self, blob: bytes) -> None:
        """Continue from a checkpoint. One that does not fit is refused, and nothing changes."""
        saved = checkpoint.load(self._signature, self._state(), blob)
        ((_, _, strength, target),), (code, is_table) = saved[:2]
        known_type = any(code == ord(dtype.char) for dtype in SAMPLE_TYPES)
        if not (0 <= strength <= 1 and 0 <= target <= 1 and known_type and (is_table or self._settings.channels == 1)):
            raise InputError(checkpoint.UNREACHABLE)
        for array, values in zip(self._state(), saved, strict=True):
            array[...] = values
        self._expect_form(np.dtype(chr(code)), is_table)

    def __getstate__(self) -> tuple[Any, ...]:
        return self._settings, self.checkpoint()

    def __setstate__(self, saved: tuple[Any, ...]) -> None:
        self._open(saved[0])
        self.restore(saved[1])

    def _state(self) -> tuple[np.ndarray, ...]:
        form = np.array([ord(self._dtype.char), len(self._shape) == 2])
        return (
            self._engine.blend,
            form,
            self._engine.line,
            self._engine.tallies,
            self._engine.shared,
            self._engine.channels,
        )

    def _expect(self, shape: tuple[int, ...], dtype: np.dtype) -> None:
        """A stream's next chunk is likely to be like its last, and then needs no checks."""
        self._shape, self._dtype, self._clean = shape, dtype, self._engine.cleaner(shape, dtype)
        self._unchecked = np.dtype(np.void) if is_wide_integer(dtype) else dtype  # those may be too large

    def _expect_form(self, dtype: np.dtype, is_table: bool) -> None:
        self._expect((1, self._settings.channels) if is_table else (1,), dtype)


def denoise(recording: ArrayLike, sample_rate: float, preset: str = "sensor", **settings: Any) -> Any:
    """Clean a whole `(frames,)` or `(frames, channels)` recording; the result lines up with it.

    `sensor` and `levels` look ahead unless `lookahead_s=0`, which gives what a live stream would.
    """
    recording, rewrap = unwrap(recording, settings.get("channels"))
    samples = as_samples(recording)
    if samples.ndim == 2 and "channels" not in settings:
        frames, settings["channels"] = samples.shape
        if 0 < frames < samples.shape[1]:
            raise InputError(
                f"a recording of shape {samples.shape} has more channels than frames; if it is (channels, frames), "
                f"pass its transpose, recording.T; otherwise pass channels={samples.shape[1]}"
            )
    denoiser = Denoiser.from_settings(for_whole_recording({"sample_rate": sample_rate, "preset": preset, **settings}))
    cleaned = denoiser.process(samples)
    if denoiser.latency == 0 or len(samples) == 0:
        return rewrap(cleaned)
    return rewrap(np.concatenate([cleaned, denoiser.flush()])[denoiser.latency :])


class Footprint(NamedTuple):
    state_bytes: int
    node_steps: int


def footprint(settings: Settings) -> Footprint:
    """A stream's memory, and its work for each frame, without opening it."""
    population = _population(settings)
    channel_bytes = population.channel.itemsize + TALLY.itemsize + population.latency * np.dtype(np.float64).itemsize
    return Footprint(
        settings.channels * channel_bytes + population.shared.itemsize + BLEND.itemsize,
        settings.channels * population.nodes,
    )


def frame_s(settings: Settings) -> float:
    """Roughly how long a stream takes over one frame."""
    return settings.channels * _population(settings).sample_s


def warm_up() -> None:
    """Compile every preset's kernels, or load them from the cache."""
    for preset in PRESETS:
        Denoiser(16_000, preset).process(np.zeros(1))
    Denoiser(16_000, channels=2, related=True, reference=[1], drift_hz=100).process(np.zeros((1, 2)))


def _population(settings: Settings) -> Population:
    return _build(msgspec.structs.replace(settings, strength=1.0))


@lru_cache(maxsize=64)
def _build(settings: Settings) -> Population:
    return import_module(f"rtsnn.fhn.{settings.preset}").build(settings)
