"""`Listener`: chunks of a stream in, labelled events out."""

import hashlib
from functools import partial
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from rtsnn.chunks import check_chunk
from rtsnn.errors import InputError
from rtsnn.fhn import checkpoint
from rtsnn.fhn import denoiser as denoising
from rtsnn.fhn.denoiser import Denoiser, Footprint
from rtsnn.memory.classifier import Classifier
from rtsnn.memory.hearing.activity import loudness
from rtsnn.memory.hearing.bands import HOPS, LARGEST_SAMPLE, Analyser
from rtsnn.memory.hearing.events import EventEncoder
from rtsnn.memory.hearing.spotters import MEMORY, EventSpotter, StateSpotter
from rtsnn.memory.hearing.states import StateEncoder
from rtsnn.memory.recordings import as_floats, as_rate, check_rates
from rtsnn.results import Event
from rtsnn.settings import Settings, parse_settings

_VERSION = 1
_BATCH = 32  # slices measured at a time
_FRAME_STEPS, _SLICE_STEPS = 32, 800  # work, in the steps of a denoiser's node
_AUDIO_RATES = 8_000, 192_000
_PLACE = np.dtype([(name, np.int64) for name in ("origin", "waiting", "slices", "due")])
"""The frame at which slice 0 starts, frames not yet measured, slices measured, and slices until the next look."""


class _Checkpoint(msgspec.Struct, array_like=True):
    version: int
    stream: bytes  # names the rate and the channels
    frames: int
    hearing: bytes
    denoiser: bytes


class Listener:
    """Report what a model has learnt as it happens in a stream. How the stream is cut never changes an event.

    >>> listener = Listener(Classifier(sample_rate=8000).fit(clips, labels))
    >>> listener.process(chunk)
    [Event(label='yes', score=0.98, start=5120, end=8384)]

    Args:
        model: a classifier of recordings. What it learns later is heard from the next chunk on.
        sample_rate: the stream's, if it is not the model's.
        denoise: run the denoiser ahead. The listener allows for noise by itself, and usually does better without.
    """

    def __init__(self, model: Classifier, sample_rate: float | None = None, *, denoise: bool = False) -> None:
        if not isinstance(model, Classifier):
            raise InputError(f"a listener needs a Classifier, not {type(model).__name__}; see Classifier.load")
        bands = _encoder_of(model).bands
        self.model, self.channels = model, bands.channels
        self.sample_rate = as_rate((model.sample_rate or bands.sample_rate) if sample_rate is None else sample_rate)
        self._denoiser = (
            Denoiser.from_settings(_denoiser_settings(self.sample_rate, self.channels)) if denoise else None
        )
        self._lag = self._denoiser.latency if self._denoiser else 0
        self._frames, self._signature = 0, b""
        self._adopt()

    @property
    def latency(self) -> int:
        """About how many frames after an event ends, or a state begins, it is reported."""
        return self._spotter.delay * self._analyser.hop + self._analyser.window + self._lag

    def process(self, chunk: ArrayLike) -> list[Event]:
        """Hear a `(frames,)` or `(frames, channels)` chunk, and return the events that it completes."""
        samples = as_floats(check_chunk(chunk, self.channels)).reshape(-1, self.channels)
        if self.model._model is not self._learnt:
            self._adopt()
        return self._hear(self._denoiser.process(samples) if self._denoiser else samples)

    def flush(self) -> list[Event]:
        """End the stream: return any event that was still under way, and start afresh from frame 0."""
        events = self.process(np.empty(0))
        if self._denoiser:
            events += self._hear(self._denoiser.flush().reshape(-1, self.channels))
        self._measure()
        if self._place["slices"]:
            events += self._look(final=True)
        self.reset()
        return events

    def reset(self) -> None:
        """Forget the stream so far."""
        if self._denoiser:
            self._denoiser.reset()
        self._frames = 0
        self._start()

    def checkpoint(self) -> bytes:
        """The stream's state, for `restore` on a listener with the same settings."""
        np.nan_to_num(self._samples, copy=False, nan=2 * LARGEST_SAMPLE)  # missing either way, but finite
        hearing = checkpoint.dump(self._signature, self._state)
        denoiser = self._denoiser.checkpoint() if self._denoiser else b""
        return msgspec.msgpack.encode(_Checkpoint(_VERSION, self._stream_name(), self._frames, hearing, denoiser))

    def restore(self, blob: bytes) -> None:
        """Continue from a checkpoint. If the model has been replaced since, only the count of frames carries over."""
        try:
            saved = msgspec.msgpack.decode(blob, type=_Checkpoint)
        except (msgspec.DecodeError, RecursionError):
            raise InputError("that is not a listener's checkpoint; start the stream afresh") from None
        if (saved.version, saved.stream) != (_VERSION, self._stream_name()) or not 0 <= saved.frames < 2**53:
            raise InputError("the checkpoint is from other settings or another version; start the stream afresh")
        arrays = self._checked(saved) if saved.hearing.startswith(self._signature) else []
        if self._denoiser:
            self._denoiser.restore(saved.denoiser)
        self._frames = saved.frames
        self._start()
        for array, values in zip(self._state, arrays, strict=False):
            array[...] = values

    def __getstate__(self) -> tuple[Any, ...]:
        return self.model, self.sample_rate, self._denoiser is not None, self.checkpoint()

    def __setstate__(self, saved: tuple[Any, ...]) -> None:
        model, sample_rate, denoise, blob = saved
        Listener.__init__(self, model, sample_rate, denoise=denoise)
        self.restore(blob)

    def _adopt(self) -> None:
        """Take up the model's latest lessons, keeping what has been heard unless it now hears differently."""
        encoder = _encoder_of(self.model)
        bands = encoder.bands
        check_rates(self.sample_rate, bands.sample_rate)
        if bands.channels != self.channels:
            raise InputError(f"the model now takes {bands.channels} channel(s), not {self.channels}; listen anew")
        self._learnt = learnt = self.model._fitted
        self._labels, judge = learnt.labels, partial(learnt.network.judge, association=self.model.association)
        self._spotter = (
            EventSpotter(encoder, judge) if isinstance(encoder, EventEncoder) else StateSpotter(encoder, judge)
        )
        form = type(encoder).__name__, encoder.span, bands.sample_rate, bands.window, bands.corners.tolist()
        signature = _digest(form)
        if signature != self._signature:
            self._signature, self._analyser = signature, Analyser(bands, self.sample_rate)
            self._samples = np.zeros((self._frames_for(_BATCH), self.channels))
            self._recent = np.zeros((encoder.span, self.channels * (bands.count + 1) + 1))  # slices and their loudness
            self._state = (np.zeros(1, _PLACE), np.zeros(1, MEMORY), self._samples, self._recent)
            self._place, self._memory = self._state[0][0], self._state[1][0]
            self._start()

    def _start(self) -> None:
        for array in self._state:
            array.fill(0)
        self._place["origin"], self._place["due"] = self._frames, self._spotter.first_look

    def _hear(self, samples: np.ndarray) -> list[Event]:
        """Samples wait until a look is due, so the work falls at the same frames however they arrive."""
        events, place = [], self._place
        while len(samples):
            waiting, wanted = int(place["waiting"]), self._frames_for(min(int(place["due"]), _BATCH))
            taken, samples = samples[: wanted - waiting], samples[wanted - waiting :]
            self._samples[waiting : waiting + len(taken)] = taken
            place["waiting"] = waiting + len(taken)
            self._frames += len(taken)
            if waiting + len(taken) == wanted:
                self._measure()
                if place["due"] == 0:
                    events += self._look(final=False)
        return events

    def _measure(self) -> None:
        place, recent = self._place, self._recent
        waiting = int(place["waiting"])
        slices = self._analyser.slices(self._samples[:waiting])
        if count := len(slices):
            used, kept = count * self._analyser.hop, slices[-len(recent) :]
            self._samples[: waiting - used] = self._samples[used:waiting]
            recent[: -len(kept)] = recent[len(kept) :]
            recent[-len(kept) :, :-1], recent[-len(kept) :, -1] = kept, loudness(kept[:, : -self.channels])
            place["waiting"], place["slices"], place["due"] = (
                waiting - used,
                place["slices"] + count,
                place["due"] - count,
            )

    def _look(self, final: bool) -> list[Event]:
        now = int(self._place["slices"])
        spotted, self._place["due"] = self._spotter.look(self._memory, self._recent[-now:], now, final)
        return [
            Event(self._labels[target], score, self._frame_at(start), self._frame_at(stop))
            for target, score, start, stop in spotted
        ]

    def _frame_at(self, boundary: int) -> int:
        """A slice stands for the hop in the middle of its window."""
        hop, window = self._analyser.hop, self._analyser.window
        return max(int(self._place["origin"]) + boundary * hop + (window - hop) // 2 - self._lag, 0)

    def _frames_for(self, slices: int) -> int:
        return self._analyser.window + (slices - 1) * self._analyser.hop

    def _stream_name(self) -> bytes:
        return _digest((self.sample_rate, self.channels, self._denoiser is not None))

    def _checked(self, saved: _Checkpoint) -> list[np.ndarray]:
        arrays = checkpoint.load(self._signature, self._state, saved.hearing)
        ((origin, waiting, slices, due),), recent = arrays[0].tolist(), arrays[-1]
        counts_agree = origin + slices * self._analyser.hop + waiting == saved.frames
        on_schedule = 1 <= due <= len(recent) and waiting < self._frames_for(min(due, _BATCH))
        powers, others = np.split(recent, [-1 - self.channels], axis=1)
        in_range = (
            powers.min() >= 0 and powers.max() < 1e3 * LARGEST_SAMPLE**2 and abs(others).max() < 2 * LARGEST_SAMPLE
        )
        if not (counts_agree and on_schedule and in_range):
            raise InputError(checkpoint.UNREACHABLE)
        return arrays


def footprint(model: Classifier, sample_rate: float, denoise: bool) -> Footprint:
    """About how much memory a listener takes, and its work for each frame, without opening it."""
    encoder = _encoder_of(model)
    bands = encoder.bands
    check_rates(sample_rate, bands.sample_rate)
    hop = max(round(bands.hop_s * sample_rate), 1)
    values = bands.channels * ((_BATCH + HOPS) * hop + encoder.span * (bands.count + 2))
    ahead = denoising.footprint(_denoiser_settings(sample_rate, bands.channels)) if denoise else Footprint(0, 0)
    return Footprint(
        8 * values + ahead.state_bytes, bands.channels * (_FRAME_STEPS + _SLICE_STEPS // hop) + ahead.node_steps
    )


def _denoiser_settings(sample_rate: float, channels: int) -> Settings:
    preset = "audio" if _AUDIO_RATES[0] <= sample_rate <= _AUDIO_RATES[1] else "sensor"
    return parse_settings({"preset": preset, "sample_rate": sample_rate, "channels": channels})


def _encoder_of(model: Classifier) -> EventEncoder | StateEncoder:
    encoder = model._fitted.network.encoder
    if not isinstance(encoder, EventEncoder | StateEncoder):
        raise InputError("this model has not learnt recordings; fit a Classifier(sample_rate=...) on clips to listen")
    return encoder


def _digest(facts: tuple[Any, ...]) -> bytes:
    return hashlib.sha256(msgspec.json.encode(facts)).digest()[:16]
