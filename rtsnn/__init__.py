"""A real-time spiking signal processor: a denoiser and a classifier, in process or behind a daemon."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rtsnn.errors import InputError, RtsnnError

if TYPE_CHECKING:
    from rtsnn.client.classifier import RemoteClassifier
    from rtsnn.client.denoiser import RemoteDenoiser
    from rtsnn.fhn.denoiser import Denoiser, denoise
    from rtsnn.memory.classifier import Classifier
    from rtsnn.results import Match

__all__ = [
    "Classifier",
    "Denoiser",
    "InputError",
    "Match",
    "RemoteClassifier",
    "RemoteDenoiser",
    "RtsnnError",
    "denoise",
]

# Loaded on first use, so that clients and `rtsnn --help` never pay for Numba.
_HOMES = {
    "Classifier": "rtsnn.memory.classifier",
    "Denoiser": "rtsnn.fhn.denoiser",
    "Match": "rtsnn.results",
    "RemoteClassifier": "rtsnn.client.classifier",
    "RemoteDenoiser": "rtsnn.client.denoiser",
    "denoise": "rtsnn.fhn.denoiser",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rtsnn' has no attribute {name!r}")
    globals()[name] = getattr(import_module(_HOMES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
