"""Everything that a trained classifier is, and its file (docs/model-file.md)."""

import hashlib
import os
import struct
from collections.abc import Iterable
from math import prod
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta

from rtsnn.atomic import replacing
from rtsnn.errors import InputError
from rtsnn.memory.encoder import Part, require
from rtsnn.memory.examples import MAX_CLASSES, as_labels
from rtsnn.memory.patent import PatentNetwork
from rtsnn.memory.standard import StandardNetwork
from rtsnn.memory.waves.network import WaveNetwork
from rtsnn.results import Label

FORMAT_VERSION = 3
MAX_FILE_BYTES = 2**30

_MAGIC = b"RTSNNMDL"
_HEADER = struct.Struct("<8sI32s")  # magic, format version, SHA-256 of the body


class Settings(Part, frozen=True):
    """The constructor's arguments that a model keeps."""

    preset: Literal["standard", "patent"]
    passes: Annotated[int, Meta(ge=1, le=1000)] | None
    seed: Annotated[int, Meta(ge=0, lt=2**32)]
    k: Annotated[float, Meta(ge=0, le=1)]
    association: bool


class Model(Part, frozen=True):
    settings: Settings
    labels: list[Label]  # of each output, in the order learnt
    columns: tuple[str, ...] | None  # the features' names, if they had any
    network: StandardNetwork | PatentNetwork | WaveNetwork
    receipts: tuple[str, ...] = ()  # ids of the latest lessons that a daemon acknowledged
    untaught: list[Label] = []  # noqa: RUF012 - msgspec copies it; classes that were named, and have had no example

    def check(self) -> None:
        shape = self.network.encoder.shape
        require(1 <= len(shape) <= 2 and min(shape) > 0 and prod(shape) < 2**32, "shape of an example")
        require(isinstance(self.network, PatentNetwork) == (self.settings.preset == "patent"), "preset")
        self.network.check()
        classes = [*self.labels, *self.untaught]
        as_labels(classes, len(self.network.pools) + len(self.untaught))
        require(len(set(classes)) == len(classes) <= MAX_CLASSES, "labels")
        require(self.columns is None or shape == (len(self.columns),), "column names")


class _Array(msgspec.Struct, forbid_unknown_fields=True):
    dtype: Literal["uint8", "uint16", "uint32", "uint64", "float32", "float64"]
    shape: tuple[Annotated[int, Meta(ge=0)], ...]
    data: bytes


def write(model: Model, path: str | os.PathLike[str], sources: Iterable[Path] = (), mode: int = 0o666) -> str:
    """Save a model atomically and durably, and return its hash. `sources` and `mode` are as for `replacing`."""
    body = msgspec.msgpack.encode(model, enc_hook=_pack_array)
    if _HEADER.size + len(body) > MAX_FILE_BYTES:
        raise InputError(f"the model would take over {MAX_FILE_BYTES} bytes; use fewer classes or features")
    checksum = hashlib.sha256(body).digest()
    with replacing(path, sources, mode) as scratch, scratch.open("wb") as file:
        file.writelines([_HEADER.pack(_MAGIC, FORMAT_VERSION, checksum), body])
    return checksum.hex()


def read(path: str | os.PathLike[str]) -> tuple[Model, str]:
    """A model and its hash. The file is checked in full, since the kernels trust every shape and index."""
    file = Path(path)
    if not file.is_file():
        raise InputError(f"there is no model file at {path}; check the path, or make one with 'rtsnn train'")
    content = file.read_bytes() if file.stat().st_size <= MAX_FILE_BYTES else b""
    if not content or not _MAGIC.startswith(content[: len(_MAGIC)]):
        raise InputError(f"{path} is not an rtsnn model; make one with 'rtsnn train'")
    _, version, checksum = _HEADER.unpack(content[: _HEADER.size].ljust(_HEADER.size, b"\0"))
    if version > FORMAT_VERSION:
        raise InputError(f"{path} is from a newer version of rtsnn (model format {version}); upgrade rtsnn to load it")
    body = memoryview(content)[_HEADER.size :]
    if version < 1 or hashlib.sha256(body).digest() != checksum:
        raise InputError(f"{path} is truncated or damaged; copy it again, or train it again")
    try:
        model = msgspec.msgpack.decode(body, type=Model, dec_hook=_unpack_array)
        model.check()
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a valid model ({error}); train it again") from None
    return model, checksum.hex()


def _pack_array(array: np.ndarray) -> _Array:
    values = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
    return _Array(array.dtype.name, array.shape, values.tobytes())  # type: ignore[arg-type]


def _unpack_array(_: type, fields: Any) -> np.ndarray:
    stored = msgspec.convert(fields, _Array, builtin_types=(bytes,))
    values = np.frombuffer(stored.data, np.dtype(stored.dtype).newbyteorder("<"))
    return values.reshape(stored.shape).astype(stored.dtype)
