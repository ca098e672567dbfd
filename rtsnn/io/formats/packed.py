"""gzip, around any format that is read and written in order."""

import gzip
import io
import zlib
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

from rtsnn.errors import InputError
from rtsnn.io.reading import PathLike

_LEVEL = 1  # at the usual level, packing takes longer than all the rest


class _Unpacking(io.RawIOBase):
    """Not seekable, since every step back would unpack the file again."""

    def __init__(self, file: BinaryIO) -> None:
        self._gzip = gzip.GzipFile(fileobj=file)

    def fileno(self) -> int:
        return self._gzip.fileno()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return self._gzip.readinto(buffer)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"is not a whole gzip file ({error}); copy or pack it again") from None


def is_named(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".gz"


def inner_name(path: PathLike) -> Path:
    return Path(path).with_suffix("") if is_named(path) else Path(path)


def unpacked(file: io.BufferedReader) -> io.BufferedReader:
    """The file to read from, unpacked if it starts as gzip does."""
    return io.BufferedReader(_Unpacking(file)) if file.peek(2).startswith(b"\x1f\x8b") else file


def packing(file: BinaryIO, path: PathLike) -> AbstractContextManager[Any]:
    """The file to write through, packed if its name says so."""
    return gzip.GzipFile("", "wb", _LEVEL, file) if is_named(path) else nullcontext(file)
