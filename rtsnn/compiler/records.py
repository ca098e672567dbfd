"""NumPy records laid out for the vectors of `lanes.py`: the state and the constants of kernels."""

from typing import Any

import numpy as np

WIDTH = 8
FLOATS = np.dtype((np.float32, WIDTH))
BITS = np.dtype((np.uint32, WIDTH))
_CACHE_LINE = 64


def blocks_for(count: int) -> int:
    """How many vectors hold `count` values."""
    return -(-count // WIDTH)


def record(vectors: str, **others: Any) -> np.dtype:
    """A record with a `FLOATS` field for each word of `vectors`, then `others`, padded to whole vectors."""
    packed = np.dtype([(name, FLOATS) for name in vectors.split()] + list(others.items()), align=True)
    size = packed.itemsize + -packed.itemsize % FLOATS.itemsize
    return np.dtype({"names": packed.names, "formats": [packed[name] for name in packed.names or ()], "itemsize": size})  # type: ignore[call-overload]


def aligned(shape: int | tuple[int, ...], dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line, since a vector that straddles two is slower to read and write."""
    raw = np.zeros(np.prod(shape) * np.dtype(dtype).itemsize + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, raw.data, -raw.ctypes.data % _CACHE_LINE)


def pack(**fields: Any) -> np.ndarray:
    """Lay per-node values out as records of float lanes, padded with zeros. Scalars are repeated."""
    columns = np.broadcast_arrays(*fields.values())
    count = len(columns[0])
    records = aligned(blocks_for(count), [(name, FLOATS) for name in fields])
    for name, column in zip(fields, columns, strict=True):
        records[name] = np.pad(column, (0, -count % WIDTH)).reshape(-1, WIDTH)
    return records


def bundle(**fields: Any) -> np.ndarray:
    """One aligned record that holds every constant, since each argument of a kernel costs time on every call."""
    values = {name: np.asarray(value) for name, value in fields.items()}
    layout = record("", **{name: (value.dtype, value.shape) for name, value in values.items()})
    records = aligned(1, layout)
    records[0] = tuple(values.values())
    return records
