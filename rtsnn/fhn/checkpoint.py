"""A stream's state as bytes, and back again from bytes that nobody vouches for."""

import hashlib
from collections.abc import Sequence

import msgspec
import numpy as np

from rtsnn.errors import InputError
from rtsnn.settings import Settings

VERSION = 1
UNREACHABLE = "the checkpoint holds values that no stream can reach; start the stream afresh"
_MAX_COUNT = 2**62  # leaves a counter room to run without wrapping


def signature(settings: Settings, arrays: Sequence[np.ndarray]) -> bytes:
    """Name the version, settings and layout that a checkpoint fits. Strength is state, so it is left out."""
    fixed = msgspec.structs.replace(settings, strength=1.0)
    layout = [(array.dtype.descr, array.shape) for array in arrays]
    return hashlib.sha256(msgspec.json.encode((VERSION, fixed, layout))).digest()[:16]


def dump(header: bytes, arrays: Sequence[np.ndarray]) -> bytes:
    return b"".join([header, *(array.tobytes() for array in arrays)])


def load(header: bytes, like: Sequence[np.ndarray], blob: bytes) -> list[np.ndarray]:
    """Read arrays with the types and shapes of `like`, checking every value."""
    if blob[: len(header)] != header:
        raise InputError("the checkpoint is from other settings or another version of rtsnn; start the stream afresh")
    size = len(header) + sum(array.nbytes for array in like)
    if len(blob) != size:
        raise InputError(f"the checkpoint has {len(blob)} bytes, not {size}; start the stream afresh")
    arrays, offset = [], len(header)
    for array in like:
        arrays.append(np.frombuffer(blob, array.dtype, array.size, offset).reshape(array.shape))
        offset += array.nbytes
    if not all(map(_is_sound, arrays)):
        raise InputError(UNREACHABLE)
    return arrays


def _is_sound(array: np.ndarray) -> bool:
    if array.dtype.names:
        return all(_is_sound(array[name]) for name in array.dtype.names)
    if array.dtype.kind == "f":
        return bool(np.isfinite(array).all())
    return array.dtype.kind == "u" or bool(((array >= 0) & (array < _MAX_COUNT)).all())
