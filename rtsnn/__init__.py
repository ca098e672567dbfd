"""A real-time spiking signal processor: a denoiser, a classifier and a monitor, in process or behind a daemon."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rtsnn.errors import InputError, RtsnnError

if TYPE_CHECKING:
    from rtsnn.client.aio import AsyncRemoteDenoiser
    from rtsnn.client.classifier import RemoteClassifier
    from rtsnn.client.denoiser import RemoteDenoiser
    from rtsnn.client.listener import RemoteListener
    from rtsnn.client.monitor import RemoteMonitor
    from rtsnn.client.subscriber import EventSubscriber, Subscriber
    from rtsnn.fhn.denoiser import Denoiser, denoise
    from rtsnn.listener.listener import Listener
    from rtsnn.memory.classifier import Classifier
    from rtsnn.monitor.monitor import Monitor
    from rtsnn.protocol.errors import DaemonError, RestartWarning
    from rtsnn.recollection import Recollection
    from rtsnn.report import ChannelReport
    from rtsnn.results import Alarm, Event, Match

__all__ = [
    "Alarm",
    "AsyncRemoteDenoiser",
    "ChannelReport",
    "Classifier",
    "DaemonError",
    "Denoiser",
    "Event",
    "EventSubscriber",
    "InputError",
    "Listener",
    "Match",
    "Monitor",
    "Recollection",
    "RemoteClassifier",
    "RemoteDenoiser",
    "RemoteListener",
    "RemoteMonitor",
    "RestartWarning",
    "RtsnnError",
    "Subscriber",
    "denoise",
]

# Loaded on first use, so that clients and `rtsnn --help` never pay for Numba.
_HOMES = {
    "Alarm": "rtsnn.results",
    "AsyncRemoteDenoiser": "rtsnn.client.aio",
    "ChannelReport": "rtsnn.report",
    "Classifier": "rtsnn.memory.classifier",
    "DaemonError": "rtsnn.protocol.errors",
    "Denoiser": "rtsnn.fhn.denoiser",
    "Event": "rtsnn.results",
    "EventSubscriber": "rtsnn.client.subscriber",
    "Listener": "rtsnn.listener.listener",
    "Match": "rtsnn.results",
    "Monitor": "rtsnn.monitor.monitor",
    "Recollection": "rtsnn.recollection",
    "RemoteClassifier": "rtsnn.client.classifier",
    "RemoteDenoiser": "rtsnn.client.denoiser",
    "RemoteListener": "rtsnn.client.listener",
    "RemoteMonitor": "rtsnn.client.monitor",
    "RestartWarning": "rtsnn.protocol.errors",
    "Subscriber": "rtsnn.client.subscriber",
    "denoise": "rtsnn.fhn.denoiser",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rtsnn' has no attribute {name!r}")
    globals()[name] = getattr(import_module(_HOMES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
