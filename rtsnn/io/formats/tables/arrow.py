"""Moving arrays between NumPy and Arrow.

Arrow's own converters import pandas wherever it is installed, which takes longer than cleaning a small file.
"""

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


def from_texts(texts: list[str]) -> pa.Array:
    encoded = [text.encode(errors="backslashreplace") for text in texts]
    buffers = [None, pa.py_buffer(np.cumsum([0, *map(len, encoded)], dtype=np.int32)), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def to_texts(array: pa.Array) -> list[str]:
    """Values of any type, with "" for null."""
    array = array.cast(pa.string()) if pa.types.is_temporal(array.type) else plain(array)
    if is_text(array.type):
        return [(cell or b"").decode(errors="backslashreplace") for cell in array.cast(pa.binary()).to_pylist()]
    return ["" if cell is None else str(cell) for cell in array.to_pylist()]


def plain(array: pa.Array) -> pa.Array:
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def lengths(texts: pa.Array) -> np.ndarray:
    """In bytes."""
    return np.diff(_offsets(texts))


def joined(texts: pa.Array) -> memoryview:
    """All the strings of an array, end to end, without a copy."""
    offsets = _offsets(texts)
    return memoryview(texts.buffers()[2] or b"")[offsets[0] : offsets[-1]]


def _offsets(texts: pa.Array) -> np.ndarray:
    return np.frombuffer(texts.buffers()[1], np.int32, len(texts) + 1, 4 * texts.offset)


EMPTY, NULL = from_texts([""])[0], pa.nulls(1, pa.string())[0]
