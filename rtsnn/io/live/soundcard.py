"""Microphones and speakers, through PortAudio."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from rtsnn.errors import InputError, RtsnnError
from rtsnn.io.live.ring import FrameRing

BLOCK_S = 0.01
_RING_S = 15.0  # outlasts the wait for a daemon, so that a recording loses nothing while one restarts
_DEVICE_BUFFER_S = 0.03
_STALL_S = 5.0
_MAX_RATE = 768_000
_SEE_LIST = "see 'rtsnn live --list-devices'"


class Device(NamedTuple):
    number: int
    name: str
    inputs: int
    outputs: int
    sample_rate: float

    @classmethod
    def from_portaudio(cls, info: dict[str, Any]) -> Self:
        fields = "index", "name", "max_input_channels", "max_output_channels", "default_samplerate"
        return cls(*(info[field] for field in fields))


def list_devices() -> list[Device]:
    devices = [Device.from_portaudio(info) for info in _portaudio().query_devices()]
    if not devices:
        raise RtsnnError("there are no audio devices; plug one in, or start PulseAudio or PipeWire")
    return devices


def find_device(wanted: str | None, kind: Literal["input", "output"]) -> Device:
    """The device with this number or these words in its name, or else the system's default."""
    portaudio = _portaudio()
    list_devices()
    try:
        number_or_name = int(wanted) if wanted and wanted.isdecimal() else wanted
        return Device.from_portaudio(portaudio.query_devices(number_or_name, kind))
    except (ValueError, OverflowError, portaudio.PortAudioError):
        which = f"no default {kind} device" if wanted is None else f"no single {kind} device matching {wanted!r}"
        raise InputError(f"there is {which}; choose one with --{kind}-device, and {_SEE_LIST}") from None


class SoundCard:
    """Fills the ring `captured` from a microphone and, given a speaker, empties the ring `playback` into it."""

    def __init__(self, microphone: Device, speaker: Device | None, sample_rate: float, channels: int) -> None:
        if sample_rate > _MAX_RATE or channels > microphone.inputs:
            raise InputError(f"{microphone.name!r} cannot record that; lower --rate or --channels")
        self.microphone, self.speaker, self.sample_rate, self.channels = microphone, speaker, sample_rate, channels
        self.block = max(round(BLOCK_S * sample_rate), 1)
        self.captured = FrameRing(round(_RING_S * sample_rate), channels)
        self.playback = FrameRing(round(_RING_S * sample_rate) if speaker else 1, channels)
        self.overflowed = 0
        """Frames that did not fit in `captured`."""
        self.gaps = 0
        """How often the speaker ran dry, or a device reported lost samples."""
        self.fewest_queued = 0
        """The least that a block has left in `playback` since the reader last set this."""
        self.stale = 0
        """Set this to have so many frames of `playback` skipped, and counted in `skipped`."""
        self.skipped = 0
        self._input_delay_s = self._output_delay_s = 0.0
        self._dry, self._finished = True, False
        self._last_block = 0.0

    @property
    def device_delay_s(self) -> float:
        """How long the latest samples took to come from the microphone, and will take to reach the speaker."""
        return self._input_delay_s + self._output_delay_s

    @contextmanager
    def running(self) -> Iterator[None]:
        # Two streams, since in a duplex one every late block for the speaker delays the microphone for good.
        portaudio = _portaudio()
        with ExitStack() as stack:
            stack.enter_context(self._stream(portaudio.InputStream, self.microphone, self._record))
            if self.speaker:
                stack.enter_context(self._stream(portaudio.OutputStream, self.speaker, self._play))
            self._last_block = time.monotonic()
            yield

    def check(self) -> None:
        """Raise if a device has gone, which PortAudio never does by itself."""
        if not self._finished and time.monotonic() - self._last_block > _STALL_S:
            time.sleep(1)  # it may be this process that was suspended
        if self._finished or time.monotonic() - self._last_block > _STALL_S:
            raise RtsnnError("the audio device stopped; check its cable and the sound server, then start again")

    @contextmanager
    def _stream(self, kind: Any, device: Device, callback: Callable[..., None]) -> Iterator[None]:
        form = self.sample_rate, self.block, device.number, self.channels, "float32", _DEVICE_BUFFER_S
        with ExitStack() as stack:
            try:
                stack.enter_context(closing(kind(*form, callback=callback, finished_callback=self._finish))).start()
            except _portaudio().PortAudioError as error:
                raise RtsnnError(
                    f"cannot open {device.name!r} for {self.channels} channel(s) at {self.sample_rate:g} Hz "
                    f"({error.args[0]}); try another --rate, --channels or device, and {_SEE_LIST}"
                ) from None
            yield

    def _record(self, heard: np.ndarray, frames: int, times: Any, trouble: Any) -> None:
        self.overflowed += frames - self.captured.write(heard)
        self.gaps += trouble.input_overflow
        self._input_delay_s = _between(times.inputBufferAdcTime, times.currentTime)
        self._last_block = time.monotonic()

    def _play(self, played: np.ndarray, frames: int, times: Any, trouble: Any) -> None:
        if self.stale:
            self.skipped, self.stale = self.skipped + self.playback.skip(self.stale), 0
        count = self.playback.read_into(played)
        played[count:] = 0
        self.gaps += trouble.output_underflow or (count < frames and not self._dry)
        self._dry = count < frames
        self.fewest_queued = min(self.fewest_queued, len(self.playback))
        self._output_delay_s = _between(times.currentTime, times.outputBufferDacTime)

    def _finish(self) -> None:
        self._finished = True


def _between(earlier: float, later: float) -> float:
    """Some hosts give no times; then the size of the device's buffer is the best guess."""
    return max(later - earlier, 0) if earlier and later else _DEVICE_BUFFER_S


def _portaudio() -> Any:
    try:
        import sounddevice
    except OSError:
        raise RtsnnError(
            "live audio needs the PortAudio library; install libportaudio2 (Debian, Ubuntu) or portaudio (Fedora, Arch)"
        ) from None
    return sounddevice
