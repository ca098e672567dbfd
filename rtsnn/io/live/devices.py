"""Finding microphones and speakers: PortAudio's devices, and a sound server's sources and sinks."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple, Self

from rtsnn.errors import InputError, RtsnnError
from rtsnn.io.live import sound_server
from rtsnn.stream.block import Block, Sink

Kind = Literal["input", "output"]

SEE_LIST = "see 'rtsnn live --list-devices'"
_CHECK_S = 0.25
_DOOR = "pulse"  # ALSA's device for a sound server, which the variables below point at one source or sink
_VARIABLES = {"input": "PULSE_SOURCE", "output": "PULSE_SINK"}
_ALIASES = ("default", "pulse", "pipewire")  # each stands for the server's default, and misstates its rate


class Device(NamedTuple):
    number: int
    name: str
    inputs: int
    outputs: int
    sample_rate: float
    server_name: str | None = None
    """What the sound server calls it, if it is one of its sources or sinks."""

    @classmethod
    def from_portaudio(cls, info: dict[str, Any]) -> Self:
        fields = "index", "name", "max_input_channels", "max_output_channels", "default_samplerate"
        return cls(*(info[field] for field in fields))


def list_devices() -> list[Device]:
    devices = [Device.from_portaudio(info) for info in portaudio().query_devices()]
    if not devices:
        raise RtsnnError("there are no audio devices; plug one in, or start PulseAudio or PipeWire")
    return devices + list(_on_server())


def find_device(wanted: str | None, kind: Kind, pinned: bool = False) -> Device:
    """The device with this number or these words in its name, or else the system's default.

    A sound server's default may change while it plays. `pinned` keeps to the device that is the default now.
    """
    list_devices()
    served = {device: endpoint for device, endpoint in _on_server().items() if getattr(device, f"{kind}s")}
    if wanted and wanted not in _ALIASES and len(matches := _matching(wanted, served)) == 1:
        return matches[0]
    try:
        number_or_name = int(wanted) if wanted and wanted.isdecimal() else wanted
        device = Device.from_portaudio(portaudio().query_devices(number_or_name, kind))
    except (ValueError, OverflowError, portaudio().PortAudioError):
        which = f"no default {kind} device" if wanted is None else f"no single {kind} device matching {wanted!r}"
        raise InputError(f"there is {which}; choose one with --{kind}-device, and {SEE_LIST}") from None
    chosen = os.environ.get(_VARIABLES[kind])
    for default, endpoint in served.items():
        if device.name in _ALIASES and (endpoint.name == chosen if chosen else endpoint.is_default):
            return default if pinned else device._replace(name=default.name, sample_rate=default.sample_rate)
    return device


@contextmanager
def selecting(device: Device, kind: Kind) -> Iterator[int | str]:
    """Give what PortAudio must open, within this block, to reach `device`."""
    if device.server_name is None:
        yield device.number
        return
    variable = _VARIABLES[kind]
    before, os.environ[variable] = os.environ.get(variable), device.server_name
    try:
        yield _DOOR
    finally:
        del os.environ[variable]
        os.environ.update({variable: before} if before else {})


def prepare_virtual_microphone(name: str) -> None:
    """Call this before choosing devices, since a microphone that was left behind may be the default."""
    if not re.fullmatch(r"\w[\w ().-]{0,29}", name):
        raise InputError(f"a microphone's name has up to 30 letters, digits, spaces or ().-_; {name!r} does not fit")
    with _explaining():
        sound_server.remove_abandoned()
    if not _on_server():
        raise RtsnnError(
            "a virtual microphone needs ALSA's pulse plugin; install libasound2-plugins (Debian, Ubuntu), "
            "alsa-plugins-pulseaudio (Fedora) or alsa-plugins (Arch)"
        )


@contextmanager
def virtual_microphone(name: str, heard: Device, sample_rate: float, channels: int) -> Iterator[tuple[Device, Sink]]:
    """Add a microphone to the sound server. Give the device that feeds it, and a sink that keeps it connected."""
    if channels > 2:
        raise InputError("a virtual microphone has one or two channels; lower --channels")
    checked_at = time.monotonic()

    def check(_: Block) -> None:
        nonlocal checked_at
        if time.monotonic() - checked_at > _CHECK_S:
            checked_at = time.monotonic()
            keep_routes()

    added = sound_server.virtual_microphone(name, round(sample_rate), channels, heard.server_name)
    with _explaining(), added as (feed, keep_routes):
        yield Device(-1, name, 0, channels, sample_rate, feed), check


def portaudio() -> Any:
    try:
        import sounddevice
    except OSError:
        raise RtsnnError(
            "live audio needs the PortAudio library; install libportaudio2 (Debian, Ubuntu) or portaudio (Fedora, Arch)"
        ) from None
    except Exception as error:  # the import starts PortAudio, so its own error class cannot be named here
        raise RtsnnError(f"PortAudio could not start ({error}); start PulseAudio or PipeWire, or check ALSA") from None
    return sounddevice


def _on_server() -> dict[Device, sound_server.Endpoint]:
    """Numbered after PortAudio's own; none if they cannot be reached through it."""
    names = [info["name"] for info in portaudio().query_devices()]
    found: dict[Device, sound_server.Endpoint] = {}
    for kind in ("input", "output") if _DOOR in names else ():
        for each in sound_server.endpoints(kind):
            sides = (each.channels, 0) if kind == "input" else (0, each.channels)
            found[Device(len(names) + len(found), each.description, *sides, each.sample_rate, each.name)] = each
    return found


def _matching(wanted: str, served: dict[Device, sound_server.Endpoint]) -> list[Device]:
    """The best matches: exact ones, then those with every word, and monitors last since they repeat a sink's name."""
    exact = [device for device in served if wanted in (str(device.number), device.name, device.server_name)]
    if exact or wanted.isdecimal():
        return exact
    loose = [device for device in served if all(word in device.name.lower() for word in wanted.lower().split())]
    return [device for device in loose if not served[device].is_monitor] or loose


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except sound_server.SoundServerError as error:
        raise RtsnnError(f"virtual microphone: {error}") from None
