"""`Listener`: chunks of a stream in, labelled events out."""

import hashlib
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from rtsnn.chunks import check_chunk
from rtsnn.errors import START_AFRESH, InputError
from rtsnn.fhn import checkpoint
from rtsnn.fhn import denoiser as denoising
from rtsnn.fhn.denoiser import Denoiser, Footprint
from rtsnn.listener.history import SPARE, batch_of
from rtsnn.listener.spotters import Spotted, spotter_for
from rtsnn.listener.templates import WIDEST
from rtsnn.listener.watch import Watch
from rtsnn.memory.classifier import Classifier
from rtsnn.memory.hearing.encoder import RecordingEncoder
from rtsnn.memory.recordings import as_floats, as_rate, as_sensitivity, check_rates
from rtsnn.memory.waves.encoder import WaveEncoder
from rtsnn.results import Event
from rtsnn.settings import HIGHEST_AUDIO_HZ, LOWEST_AUDIO_HZ, Settings, parse_settings

_VERSION = int.from_bytes(checkpoint.code_digest("listener/**/*", "memory/**/*")) ^ int.from_bytes(checkpoint.CODE)
_FRAME_STEPS, _SLICE_STEPS = 8, 200  # work, in the steps of a denoiser's node


class _Checkpoint(msgspec.Struct, array_like=True):
    """Every version reads these fields, so that the count of frames outlasts an upgrade."""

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
        sensitivity: from 0 to 1. Higher misses less, and reports more that is false.
    """

    _watch: Watch

    def __init__(
        self, model: Classifier, sample_rate: float | None = None, *, denoise: bool = False, sensitivity: float = 0.5
    ) -> None:
        if not isinstance(model, Classifier):
            raise InputError(f"a listener needs a Classifier, not {type(model).__name__}; see Classifier.load")
        bands = _encoder_of(model).bands
        self.model, self.channels = model, bands.channels
        self.sensitivity = as_sensitivity(sensitivity)
        self.sample_rate = as_rate((model.sample_rate or bands.sample_rate) if sample_rate is None else sample_rate)
        self._denoiser = (
            Denoiser.from_settings(_denoiser_settings(self.sample_rate, self.channels)) if denoise else None
        )
        self._lag = self._denoiser.latency if self._denoiser else 0
        self._signature = b""
        self._adopt()

    @property
    def latency(self) -> int:
        """About how many frames after an event ends, or a state begins, it is reported."""
        return self._watch.spotter.delay * self._analyser.hop + self._analyser.window + self._lag

    def process(self, chunk: ArrayLike) -> list[Event]:
        """Hear a `(frames,)` or `(frames, channels)` chunk, and return the events that it completes."""
        samples = as_floats(check_chunk(chunk, self.channels))
        if self.model._model is not self._learnt or self.sensitivity != self._sensitivity:
            self._adopt()
        spotted = self._watch.hear(self._denoiser.process(samples) if self._denoiser else samples)
        return self._events(spotted) if spotted else []

    def flush(self) -> list[Event]:
        """End the stream: return any event that was still under way, and start afresh from frame 0."""
        events = self.process(np.empty(0))
        delayed = self._watch.hear(self._denoiser.flush()) if self._denoiser else []
        events += self._events(delayed + self._watch.finish())
        self.reset()
        return events

    def reset(self, frame: int = 0) -> None:
        """Forget the stream so far, and count on from `frame`."""
        if self._denoiser:
            self._denoiser.reset()
        self._watch = Watch(self._analyser, self._watch.spotter, frame)

    def checkpoint(self) -> bytes:
        """The stream's state, for `restore` on a listener with the same settings."""
        hearing = checkpoint.dump(self._signature, self._watch.state())
        denoiser = self._denoiser.checkpoint() if self._denoiser else b""
        return msgspec.msgpack.encode(_Checkpoint(_VERSION, self._stream_name(), self._watch.frames, hearing, denoiser))

    def restore(self, blob: bytes) -> None:
        """Continue from a checkpoint. If the model has been replaced since, only the count of frames carries over."""
        try:
            saved = msgspec.msgpack.decode(blob, type=_Checkpoint)
        except (msgspec.DecodeError, RecursionError):
            raise InputError(f"that is not a listener's checkpoint; {START_AFRESH}") from None
        if saved.stream != self._stream_name() or not 0 <= saved.frames < 2**53:
            raise InputError(f"the checkpoint is from other settings; {START_AFRESH}")
        if saved.version != _VERSION:
            raise checkpoint.StaleCheckpointError(saved.frames)
        watch = Watch(self._analyser, self._watch.spotter, saved.frames)
        if saved.hearing.startswith(self._signature):
            watch.resume(*checkpoint.load(self._signature, watch.state(), saved.hearing))
        if self._denoiser:
            self._denoiser.restore(saved.denoiser)
        self._watch = watch

    def __getstate__(self) -> tuple[Any, ...]:
        return self.model, self.sample_rate, self._denoiser is not None, self.checkpoint(), self.sensitivity

    def __setstate__(self, saved: tuple[Any, ...]) -> None:
        model, sample_rate, denoise, blob, *sensitivity = saved
        Listener.__init__(self, model, sample_rate, denoise=denoise, sensitivity=next(iter(sensitivity), 0.5))
        self.restore(blob)

    def _adopt(self) -> None:
        """Take up the model's latest lessons, keeping what has been heard unless it now hears differently."""
        encoder = _encoder_of(self.model)
        bands = encoder.bands
        check_rates(self.sample_rate, bands.sample_rate)
        if bands.channels != self.channels:
            raise InputError(f"the model now takes {bands.channels} channel(s), not {self.channels}; listen anew")
        self._sensitivity, self._learnt = as_sensitivity(self.sensitivity), self.model._fitted
        analyser = encoder.analyser(self.sample_rate)
        pace = self.sample_rate / analyser.hop / bands.sample_rate if isinstance(encoder, WaveEncoder) else 1
        spotter = spotter_for(self._learnt.network, self.model.association, WIDEST ** (2 * self._sensitivity - 1), pace)
        form = type(encoder).__name__, spotter.span, bands.sample_rate, bands.window, bands.corners.tolist()
        if (signature := _digest(form)) == self._signature:
            self._watch.spotter = spotter
        else:
            self._analyser = analyser
            self._watch = Watch(self._analyser, spotter, self._watch.frames if self._signature else 0)
            self._signature = signature

    def _events(self, spotted: list[Spotted]) -> list[Event]:
        def frame_at(boundary: int) -> int:
            return max(self._watch.frame_at(boundary) - self._lag, 0)

        return [
            Event(None if target is None else self._learnt.labels[target], score, frame_at(start), frame_at(stop))
            for target, score, start, stop in spotted
        ]

    def _stream_name(self) -> bytes:
        return _digest((self.sample_rate, self.channels, self._denoiser is not None))


def footprint(model: Classifier, sample_rate: float, denoise: bool) -> Footprint:
    """About how much memory a listener takes, and its work for each frame, without opening it."""
    encoder = _encoder_of(model)
    bands = encoder.bands
    check_rates(sample_rate, bands.sample_rate)
    analyser = encoder.analyser(sample_rate)
    hop, kept = analyser.hop, 3 * max(encoder.span, SPARE if encoder.kind == "states" else bands.window) + SPARE
    values = bands.channels * analyser.frames(batch_of(analyser)) + kept * analyser.width
    ahead = denoising.footprint(_denoiser_settings(sample_rate, bands.channels)) if denoise else Footprint(0, 0)
    return Footprint(
        8 * values + ahead.state_bytes, bands.channels * (_FRAME_STEPS + _SLICE_STEPS // hop) + ahead.node_steps
    )


def _denoiser_settings(sample_rate: float, channels: int) -> Settings:
    preset = "audio" if LOWEST_AUDIO_HZ <= sample_rate <= HIGHEST_AUDIO_HZ else "sensor"
    return parse_settings({"preset": preset, "sample_rate": sample_rate, "channels": channels})


def _encoder_of(model: Classifier) -> RecordingEncoder:
    encoder = model._fitted.network.encoder
    if not isinstance(encoder, RecordingEncoder):
        raise InputError("this model has not learnt recordings; fit a Classifier(sample_rate=...) on clips to listen")
    return encoder


def _digest(facts: tuple[Any, ...]) -> bytes:
    return hashlib.sha256(msgspec.json.encode(facts)).digest()[:16]
