"""A stream's state as bytes, and back again from bytes that nobody vouches for."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import msgspec
import numpy as np

from rtsnn.errors import START_AFRESH, InputError
from rtsnn.settings import Settings

UNREACHABLE = f"the checkpoint holds values that no stream can reach; {START_AFRESH}"
_MAX_COUNT = 2**62  # leaves a counter room to run without wrapping
_PACKAGE = Path(__file__).parents[1]


class StaleCheckpointError(InputError):
    """The checkpoint was made by other code, which may mean something else by the same bytes."""

    def __init__(self, frames: int = 0) -> None:
        super().__init__(f"the checkpoint is from another version of rtsnn; {START_AFRESH}")
        self.frames = frames
        """How far a listener had come, which holds in any version."""


def code_digest(*patterns: str) -> bytes:
    """Name the package's files that match. Call it on import: an upgrade replaces them under a running daemon."""
    paths = {path for pattern in patterns for path in _PACKAGE.glob(pattern) if path.parent.name != "__pycache__"}
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths) if path.is_file())).digest()[:8]


CODE = code_digest("fhn/**/*", "compiler/*", "settings.py")


def signature(settings: Settings, arrays: Sequence[np.ndarray]) -> bytes:
    """Name the code, settings and layout that a checkpoint fits. Strength is state, so it is left out."""
    fixed = msgspec.structs.replace(settings, strength=1.0)
    layout = [(array.dtype.itemsize, array.shape) for array in arrays]
    return (
        CODE + hashlib.sha256(msgspec.json.encode((fixed.preset, msgspec.structs.astuple(fixed), layout))).digest()[:8]
    )


def dump(header: bytes, arrays: Sequence[np.ndarray]) -> bytes:
    return b"".join([header, *(array.tobytes() for array in arrays)])


def load(header: bytes, like: Sequence[np.ndarray], blob: bytes) -> list[np.ndarray]:
    """Read arrays with the types and shapes of `like`, checking every value."""
    if len(blob) > len(header) and blob[: len(header)] != header:
        if blob[: len(CODE)] != CODE:
            raise StaleCheckpointError
        raise InputError(f"the checkpoint is from other settings; {START_AFRESH}")
    size = len(header) + sum(array.nbytes for array in like)
    if len(blob) != size:
        raise InputError(f"the checkpoint has {len(blob)} bytes, not {size}; {START_AFRESH}")
    arrays, offset = [], len(header)
    for array in like:
        arrays.append(np.frombuffer(blob, array.dtype, array.size, offset).reshape(array.shape))
        offset += array.nbytes
    if not all(map(_is_sound, arrays)):
        raise InputError(UNREACHABLE)
    return arrays


def _is_sound(array: np.ndarray) -> bool:
    if array.dtype.names is not None:
        runs = array.view(_as_runs(array.dtype))
        return all(_is_sound(runs[name]) for name in runs.dtype.names or ())
    if array.dtype.kind == "f":
        return bool(np.isfinite(array).all())
    return array.dtype.kind == "u" or bool(((array >= 0) & (array < _MAX_COUNT)).all())


@lru_cache(maxsize=64)
def _as_runs(record: np.dtype) -> np.dtype:
    """The same bytes, with neighbouring fields of one type joined, since each field costs a call into NumPy."""
    runs: list[tuple[int, int, np.dtype]] = []
    for start, stop, kind in _fields(record, 0):
        if runs and runs[-1][1] == start and runs[-1][2] == kind:
            start = runs.pop()[0]
        runs.append((start, stop, kind))
    return np.dtype(
        {
            "names": [f"run{index}" for index in range(len(runs))],
            "formats": [np.dtype((kind, ((stop - start) // kind.itemsize,))) for start, stop, kind in runs],
            "offsets": [start for start, _, _ in runs],
            "itemsize": record.itemsize,
        }
    )


def _fields(dtype: np.dtype, start: int) -> Iterator[tuple[int, int, np.dtype]]:
    """Where each field starts and stops, and the type of its items."""
    if dtype.fields:
        for field, offset, *_ in dtype.fields.values():
            yield from _fields(field, start + offset)
    elif dtype.itemsize:
        yield start, start + dtype.itemsize, dtype.base
