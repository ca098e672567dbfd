"""Microphones and speakers, through PortAudio."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from threading import Event
from typing import Any, ClassVar, Self

import numpy as np

from rtsnn.errors import InputError, RtsnnError
from rtsnn.io.formats.sound import Encoding, SoundSource
from rtsnn.io.live.devices import SEE_LIST, Device, Kind, find_device, portaudio, selecting
from rtsnn.io.live.ring import FrameRing
from rtsnn.stream.block import Block, after_gap, numbered_channels

_BLOCK_S, _POLL_S = 0.01, 0.002
_RING_S = 15.0  # outlasts the wait for a daemon, so that a recording loses nothing while one restarts
_DEVICE_BUFFER_S = 0.03
_STALL_S = 5.0
_SPARE_BLOCKS = 1  # kept queued for the speaker, against jitter
_TOLERATED_BLOCKS = 3  # a queue that never falls to this is only adding delay
_REVIEW_S = 1.0
_MAX_RATE = 768_000


class _Card(ABC):
    """One direction of a device, whose callback only moves frames through `ring`.

    Each has its own stream, since in a duplex one every late block for the speaker delays the microphone for good.
    """

    _kind: ClassVar[Kind]

    def __init__(self, device: Device, sample_rate: float, channels: int) -> None:
        self.device, self.sample_rate, self._channels = device, sample_rate, channels
        self.ring = FrameRing(round(_RING_S * sample_rate), channels)
        self.dropped = 0
        """Frames that did not fit in the ring, or came too late."""
        self.gaps = 0
        """How often the speaker ran dry, or the device reported lost samples."""
        self.delay_s = 0.0
        """How long the latest samples spend in the device."""
        self._block = max(round(_BLOCK_S * sample_rate), 1)
        self._finished = Event()

    @contextmanager
    def running(self) -> Iterator[Self]:
        opener = portaudio().InputStream if self._kind == "input" else portaudio().OutputStream
        with ExitStack() as stack:
            try:
                with selecting(self.device, self._kind) as target:
                    form = self.sample_rate, self._block, target, self._channels, "float32", _DEVICE_BUFFER_S
                    stream = opener(*form, callback=self._callback, finished_callback=self._finished.set)
                    stack.enter_context(closing(stream)).start()
            except portaudio().PortAudioError as error:
                raise RtsnnError(
                    f"cannot open {self.device.name!r} for {self._channels} channel(s) at {self.sample_rate:g} Hz "
                    f"({error.args[0]}); try another --rate, --channels or device, and {SEE_LIST}"
                ) from None
            yield self

    def check(self) -> None:
        """Raise if the device has gone, which PortAudio never does by itself."""
        if self._finished.is_set():
            raise RtsnnError("the audio device stopped; check its cable and the sound server, then start again")

    @abstractmethod
    def _callback(self, samples: np.ndarray, frames: int, times: Any, trouble: Any) -> None: ...


class Microphone(_Card, SoundSource):
    sample_rate: float
    stop: Event
    is_live, encoding = True, Encoding()
    _kind = "input"

    def __init__(self, device: Device, sample_rate: float, channels: int, stop: Event) -> None:
        if sample_rate > _MAX_RATE or channels > device.inputs:
            raise InputError(f"{device.name!r} cannot record that; lower --rate or --channels")
        super().__init__(device, sample_rate, channels)
        self.names, self.stop = numbered_channels(channels), stop
        self.seconds = math.inf
        """How long each call of `blocks` goes on."""
        self.elapsed = 0
        """Frames given or lost so far."""

    def blocks(self) -> Iterator[Block]:
        """Empty ones come between the others, so that a daemon's answers are fetched promptly."""
        end, lost, idle_polls, is_last = self.elapsed + self.seconds * self.sample_rate, 0, 0, False
        while not is_last and self.elapsed < end:
            time.sleep(_POLL_S)
            is_last, dropped = self.stop.is_set(), self.dropped  # these came after what the ring holds
            if len(samples := self.ring.read()):
                gap, lost, idle_polls = lost, self.ring.taken + dropped - self.elapsed - len(samples), 0
                self.elapsed = self.ring.taken + dropped
                yield after_gap(gap, samples)
            else:
                # Polls are counted, not seconds, since it may be this process that was suspended.
                if (idle_polls := idle_polls + 1) * _POLL_S > _STALL_S:
                    self._finished.set()
                self.check()
                yield Block(samples)

    def describe(self) -> str:
        return f"{self.device.name!r} at {self.sample_rate:g} Hz"

    def _callback(self, samples: np.ndarray, frames: int, times: Any, trouble: Any) -> None:
        self.dropped += frames - self.ring.write(samples)
        self.gaps += trouble.input_overflow
        self.delay_s = _between(times.inputBufferAdcTime, times.currentTime)


class Speaker(_Card):
    """A sink that cannot wait, so whatever is late for it is dropped and counted."""

    _kind = "output"

    def __init__(self, device: Device, sample_rate: float, channels: int, latency: int) -> None:
        """Silence is queued to cover `latency`, the frames by which the first sound will be late."""
        super().__init__(device, sample_rate, channels)
        self.ring.write(np.zeros((latency + (1 + _SPARE_BLOCKS) * self._block, channels)))
        self._dry, self._reviewed, self._fewest_queued, self._stale = True, 0, 0, 0

    def __call__(self, block: Block) -> None:
        self.dropped += len(block.samples) - self.ring.write(np.clip(np.nan_to_num(block.samples), -1, 1))
        # After a hold-up, the queue stays long for ever unless frames are skipped.
        if self.ring.written - self._reviewed >= _REVIEW_S * self.sample_rate:
            if self._fewest_queued > _TOLERATED_BLOCKS * self._block:
                self._stale = self._fewest_queued - _SPARE_BLOCKS * self._block
            self._reviewed, self._fewest_queued = self.ring.written, len(self.ring)

    def _callback(self, samples: np.ndarray, frames: int, times: Any, trouble: Any) -> None:
        if self._stale:
            self.dropped, self._stale = self.dropped + self.ring.skip(self._stale), 0
        count = self.ring.read_into(samples)
        samples[count:] = 0
        self.gaps += trouble.output_underflow or (count < frames and not self._dry)
        self._dry, self._fewest_queued = count < frames, min(self._fewest_queued, len(self.ring))
        self.delay_s = _between(times.currentTime, times.outputBufferDacTime)


def open_microphone(
    wanted: str | None, rate: float | None, channels: int, stop: Event
) -> AbstractContextManager[Microphone]:
    """At its own rate unless one is given, and in mono if it has too few channels."""
    device = find_device(wanted, "input")
    return Microphone(device, rate or device.sample_rate, channels if channels <= device.inputs else 1, stop).running()


def _between(earlier: float, later: float) -> float:
    """Some hosts give no times; then the size of the device's buffer is the best guess."""
    return max(later - earlier, 0) if earlier and later else _DEVICE_BUFFER_S
