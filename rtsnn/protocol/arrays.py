"""NumPy arrays on the wire."""

from typing import Annotated, Literal, Self, get_args

import numpy as np
from msgspec import Meta, Struct

from rtsnn.errors import InputError

TypeName = Literal["float32", "float64", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
_TYPES = {name: np.dtype(f"<{np.dtype(name).char}") for name in get_args(TypeName)}
_NAMES = {np.dtype(order + dtype.char): name for name, dtype in _TYPES.items() for order in "<>"}


class Array(Struct, forbid_unknown_fields=True, gc=False):
    """Little-endian values in row-major order."""

    dtype: TypeName
    shape: Annotated[tuple[Annotated[int, Meta(ge=0, lt=2**31)], ...], Meta(min_length=1, max_length=4)]
    data: bytearray  # decoded into memory of its own, so that the array is aligned and writable

    @classmethod
    def pack(cls, values: np.ndarray) -> Self:
        """Copy `values`, so that the caller may reuse them."""
        if (name := _NAMES.get(values.dtype)) is None:
            raise InputError(f"cannot send {values.dtype} values; convert them to one of {', '.join(_TYPES)}")
        data = np.asarray(values, _TYPES[name]).tobytes()
        return cls(name, values.shape, data)  # type: ignore[arg-type]  # bytes encode alike, and are quicker to make

    def rows(self, start: int, stop: int | None = None) -> Self:
        return self.pack(self.unpack()[start:stop])

    def unpack(self) -> np.ndarray:
        try:
            return np.frombuffer(self.data, _TYPES[self.dtype]).reshape(self.shape)
        except ValueError:
            raise InputError(f"{len(self.data)} bytes are not a {self.dtype} array of shape {self.shape}") from None
