"""Text in whole lines, from a file or a pipe."""

import codecs
import os
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from rtsnn.errors import InputError
from rtsnn.io.reading import is_binary

_MAX_LINE_BYTES = 2**24
_BLOCK_BYTES, _HEAD_BYTES = 2**20, 2**17
_HEAD_LINES = 16
_EXCERPTS, _EXCERPT_BYTES = 16, 2**14


def line_blocks(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Regroup bytes so that each block ends with a line, holding back only the unfinished one."""
    pending = b""
    for chunk in chunks:
        pending += chunk
        # A CR at the very end may be half of a CRLF, unless lines have been ending that way.
        cut = pending.rfind(b"\n") + 1 or pending.rfind(b"\r", 0, -1) + 1
        if cut:
            yield pending[:cut]
            pending = pending[cut:]
        if len(pending) > _MAX_LINE_BYTES:
            raise InputError(f"has a line of over {_MAX_LINE_BYTES >> 20} MB; put one sample in each row")
    if pending:
        yield pending


def file_blocks(file: BinaryIO, size: int = _BLOCK_BYTES) -> Iterator[bytes]:
    return line_blocks(iter(lambda: file.read(size), b""))


def survey(file: BinaryIO) -> list[bytes]:
    """The first lines of a text file, then evenly spread excerpts from the rest; the file is left at its start."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    start = file.read(4096)
    if not start:
        raise InputError("is empty; check the export that made it")
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError("is UTF-16 text; save it as UTF-8")
    if is_binary(start):
        raise InputError(
            "is in no format that rtsnn reads; convert it to CSV, WAV, FLAC or .npy, or pass --format if it is raw"
        )
    file.seek(0)
    head = b""
    for block in file_blocks(file, _HEAD_BYTES):
        head += block
        if len(head.splitlines()) >= _HEAD_LINES or len(head) > _MAX_LINE_BYTES:
            break
    file.seek(len(head))
    rest = size - len(head)
    if rest <= _EXCERPTS * _EXCERPT_BYTES:
        excerpts = [file.read()]
    else:
        excerpts = []
        for number in range(1, _EXCERPTS + 1):
            file.seek(len(head) + rest * number // _EXCERPTS - _EXCERPT_BYTES)
            excerpts.append(b"".join(file.read(_EXCERPT_BYTES).splitlines(keepends=True)[1:-1]))
    file.seek(0)
    return [head, *excerpts]
