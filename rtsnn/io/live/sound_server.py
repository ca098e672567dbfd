"""PulseAudio, or PipeWire through its PulseAudio service: its devices, and a virtual microphone.

Run as a script, this is the watchdog that removes a virtual microphone, so it imports nothing from rtsnn.
"""

import os
import re
import signal
import subprocess
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Literal, NamedTuple

_OWNER = re.compile(r"rtsnn\.owner=(rtsnn-\w+)")
_POSITIONS = {1: "mono", 2: "front-left,front-right"}


class SoundServerError(Exception):
    """There is no server, or it refused."""


class Endpoint(NamedTuple):
    """A source or a sink."""

    name: str
    description: str
    channels: int
    sample_rate: int
    is_monitor: bool
    is_default: bool


@contextmanager
def _connected(client: str = "rtsnn") -> Iterator[Any]:
    try:
        import pulsectl
    except OSError:
        raise SoundServerError("libpulse is not installed") from None
    # pulsectl's own `sample_spec` points into memory that is freed by the time that a listing returns.
    for kind in pulsectl.PulseSourceInfo, pulsectl.PulseSinkInfo:
        kind._init_from_struct = lambda self, struct: setattr(self, "rate", struct.sample_spec.rate)
    try:
        with pulsectl.Pulse(client, connect=False) as server:
            server.connect(autospawn=False)
            yield server
    except (pulsectl.PulseError, pulsectl.PulseDisconnected) as error:
        raise SoundServerError(f"PulseAudio or PipeWire is not running, or refused ({error})") from None


def endpoints(kind: Literal["input", "output"]) -> list[Endpoint]:
    """The sources or the sinks; none if there is no server."""
    with suppress(SoundServerError), _connected() as server:
        info = server.server_info()
        default = info.default_source_name if kind == "input" else info.default_sink_name
        return [
            Endpoint(
                each.name,
                each.description,
                each.channel_count,
                each.rate,
                bool(getattr(each, "monitor_of_sink_name", None)),
                each.name == default,
            )
            for each in (server.source_list() if kind == "input" else server.sink_list())
        ]
    return []


@contextmanager
def virtual_microphone(
    name: str, sample_rate: int, channels: int, heard: str | None
) -> Iterator[tuple[str, Callable[[], None]]]:
    """Add a source called `name`. Give the name of the sink that feeds it, and a function to call now and then,
    which keeps this process listening to the source `heard` and playing to that sink.

    The server keeps modules when their client dies, so a watchdog removes them once this process closes its pipe,
    however that comes about.
    """
    owner, source = f"rtsnn-{uuid.uuid4().hex}", _source_name(name)
    form = f"rate={sample_rate} channels={channels} channel_map={_POSITIONS[channels]} format=float32le"

    def properties(description: str) -> str:
        return f"\"device.description='{description}' rtsnn.owner={owner} priority.session=0\""

    watchdog = [sys.executable, "-P", __file__, owner]
    with subprocess.Popen(watchdog, stdin=subprocess.PIPE, start_new_session=True), _connected(owner) as server:
        if any(each.name == source for each in server.source_list()):
            raise SoundServerError(f"there is already a microphone called {name!r}; give another name")
        feed = f"{source}.feed"
        # Without norewinds, an idle null sink works two seconds ahead, and the first sound waits that long.
        server.module_load(
            "module-null-sink", f"sink_name={feed} {form} norewinds=1 sink_properties={properties(f'Feed of {name}')}"
        )
        # Calls do not offer a sink's monitor, so a true source is laid over it.
        server.module_load(
            "module-remap-source",
            f"source_name={source} master={feed}.monitor {form} source_properties={properties(name)}",
        )
        yield feed, lambda: _keep_routes(server, heard, source, feed)


def _keep_routes(server: Any, heard: str | None, source: str, feed: str) -> None:
    """Both servers move streams when a default changes or a device goes: ours would hear itself, or howl."""

    def ours(streams: list[Any]) -> list[Any]:
        return [each for each in streams if each.proplist.get("application.process.id") == str(os.getpid())]

    sources, sinks = ({each.name: each.index for each in kind} for kind in (server.source_list(), server.sink_list()))
    if source not in sources or feed not in sinks:
        raise SoundServerError("it was removed from the sound server; start again")
    for stream in ours(server.source_output_list()):
        if stream.source in (sources[source], sources.get(f"{feed}.monitor")):
            if heard not in sources:
                raise SoundServerError("the real microphone has gone; check its cable, then start again")
            server.source_output_move(stream.index, sources[heard])
    for stream in ours(server.sink_input_list()):
        if stream.sink != sinks[feed]:
            server.sink_input_move(stream.index, sinks[feed])


def _source_name(name: str) -> str:
    """The server's name for what people see as `name`."""
    return re.sub(r"[^A-Za-z0-9_-]", lambda found: "_" if found[0] == " " else found[0].encode().hex(), name)


def remove_abandoned(owner: str = "") -> None:
    """Remove the virtual microphones of `owner`, and those whose owners are no longer connected."""
    with _connected() as server:
        from pulsectl import PulseOperationFailed

        modules = sorted(server.module_list(), key=lambda module: module.name != "module-remap-source")
        alive = {client.name for client in server.client_list()} - {owner}
        for module in modules:
            if (found := _OWNER.search(module.argument or "")) and found[1] not in alive:
                with suppress(PulseOperationFailed):  # another process got there first
                    server.module_unload(module.index)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a service manager signals every process of a unit
    sys.stdin.read()
    with suppress(SoundServerError):
        remove_abandoned(sys.argv[1])
