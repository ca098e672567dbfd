"""The file that holds any learnt model: versioned, checksummed, written atomically, and checked in full on load."""

import hashlib
import os
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, Protocol, TypeVar

import msgspec
import numpy as np
from msgspec import Meta

from rtsnn.atomic import replacing
from rtsnn.errors import InputError

MAX_FILE_BYTES = 2**30
_HEADER = struct.Struct("<8sI32s")  # magic, format version, SHA-256 of the body


class Checked(Protocol):
    def check(self) -> None:
        """Raise `ValueError` unless every shape and index is right, since the kernels trust them."""


Learnt = TypeVar("Learnt", bound=Checked)


class _Array(msgspec.Struct, forbid_unknown_fields=True):
    dtype: Literal["uint8", "uint16", "uint32", "uint64", "float32", "float64"]
    shape: tuple[Annotated[int, Meta(ge=0)], ...]
    data: bytes


@dataclass(frozen=True)
class ModelFile(Generic[Learnt]):
    kind: type[Learnt]
    magic: bytes
    version: int
    noun: str
    maker: str
    """The command that makes one."""

    def encode(self, model: Learnt) -> bytes:
        body = msgspec.msgpack.encode(model, enc_hook=_pack_array)
        if _HEADER.size + len(body) > MAX_FILE_BYTES:
            raise InputError(f"the model would take over {MAX_FILE_BYTES} bytes; use fewer classes or features")
        return _HEADER.pack(self.magic, self.version, hashlib.sha256(body).digest()) + body

    def decode(self, content: bytes, name: object) -> Learnt:
        if not content or not self.magic.startswith(content[: len(self.magic)]):
            raise InputError(f"{name} is not an rtsnn {self.noun}; make one with '{self.maker}'")
        _, version, checksum = _HEADER.unpack(content[: _HEADER.size].ljust(_HEADER.size, b"\0"))
        if version > self.version:
            raise InputError(
                f"{name} is from a newer version of rtsnn ({self.noun} format {version}); upgrade rtsnn to load it"
            )
        body = memoryview(content)[_HEADER.size :]
        if version < 1 or hashlib.sha256(body).digest() != checksum:
            raise InputError(f"{name} is truncated or damaged; copy it again, or train it again")
        try:
            model = msgspec.msgpack.decode(body, type=self.kind, dec_hook=_unpack_array)
            model.check()
        except (msgspec.DecodeError, ValueError, TypeError, RecursionError) as error:
            raise InputError(f"{name} is not a valid {self.noun} ({error}); train it again") from None
        return model

    def write(
        self, model: Learnt, path: str | os.PathLike[str], sources: Iterable[Path] = (), mode: int = 0o666
    ) -> str:
        """Save a model durably, and return its hash. `sources` and `mode` are as for `replacing`."""
        content = self.encode(model)
        with replacing(path, sources, mode) as scratch:
            scratch.write_bytes(content)
        return _hash(content)

    def read(self, path: str | os.PathLike[str]) -> tuple[Learnt, str]:
        """A model and its hash."""
        file = Path(path)
        if not file.is_file():
            raise InputError(f"there is no {self.noun} file at {path}; check the path, or make one with '{self.maker}'")
        content = file.read_bytes() if file.stat().st_size <= MAX_FILE_BYTES else b""
        return self.decode(content, path), _hash(content)


def _hash(content: bytes) -> str:
    return _HEADER.unpack_from(content)[2].hex()


def _pack_array(array: np.ndarray) -> _Array:
    values = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
    return _Array(array.dtype.name, array.shape, values.tobytes())  # type: ignore[arg-type]


def _unpack_array(_: type, fields: Any) -> np.ndarray:
    stored = msgspec.convert(fields, _Array, builtin_types=(bytes,))
    values = np.frombuffer(stored.data, np.dtype(stored.dtype).newbyteorder("<"))
    return values.reshape(stored.shape).astype(stored.dtype)
