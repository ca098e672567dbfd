"""Moving arrays between NumPy and Arrow.

Arrow's own converters import pandas wherever it is installed, which takes longer than cleaning a small file.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa


def from_numpy(values: np.ndarray) -> pa.Array:
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(data)])


def to_floats(array: pa.Array) -> np.ndarray:
    """Numbers or booleans as float64, with NaN for null."""
    floats = array.cast(pa.float64(), safe=False)
    if floats.null_count:
        floats = floats.fill_null(from_numpy(np.full(1, np.nan))[0])
    return np.from_dlpack(floats) if len(floats) else np.empty(0)


def to_mask(array: pa.Array) -> np.ndarray:
    return to_floats(array) == 1


def strings(cells: Sequence[bytes | None]) -> pa.Array:
    """Bytes as Arrow strings. They are not decoded, so text in any encoding passes through."""
    present = [cell or b"" for cell in cells]
    offsets = np.cumsum([0, *map(len, present)], dtype=np.int32)
    valid = from_numpy(np.array([cell is not None for cell in cells])).buffers()[1] if None in cells else None
    buffers = [valid, pa.py_buffer(offsets), pa.py_buffer(b"".join(present))]
    return pa.Array.from_buffers(pa.string(), len(cells), buffers)


def string(text: bytes | None) -> pa.Scalar:
    return strings([text])[0]


def joined(texts: pa.Array) -> memoryview:
    """All the strings of an array, end to end, without a copy."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int32)
    return memoryview(data or b"")[bounds[texts.offset] : bounds[texts.offset + len(texts)]]
