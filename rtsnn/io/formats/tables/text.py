"""Text in whole lines of UTF-8, from a file or a pipe."""

import io
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import BinaryIO, Self

from rtsnn.errors import InputError
from rtsnn.io.formats.encodings import encoding_of, recoded, wide_encoding
from rtsnn.io.reading import is_binary, is_laced

_MAX_LINE_BYTES = _BUFFERED_BYTES = 2**24
_BLOCK_BYTES, _HEAD_BYTES = 2**20, 2**17
_HEAD_LINES, _EXCERPTS, _EXCERPT_BYTES = 16, 16, 2**14
_NOT_TEXT = "is in no format that rtsnn reads; convert it to CSV, WAV or .npy, or pass --format if it is raw"


@dataclass(frozen=True)
class Text:
    excerpts: list[bytes]
    """The first lines, and then some from further on."""
    blocks: Iterator[bytes]
    """All of it."""
    size: int | None = None
    """In bytes, or a close estimate; None for a pipe."""
    encoding: str = "utf-8"
    """In which it was saved."""

    @classmethod
    def read(cls, file: io.BufferedReader, encoding: str | None) -> Self:
        """A file that is packed or in UTF-16 cannot be skipped through, so its excerpts come from its start."""
        chunks, start = _chunks(file), file.peek(4096)[:4096]
        if not start:
            raise InputError("is empty; check the export that made it")
        encoding = wide_encoding(start) or encoding
        if wide := bool(encoding and encoding.startswith("utf-16")):
            chunks = recoded(chunks, str(encoding))
        elif is_binary(start):
            raise InputError(_NOT_TEXT)
        if wide or not file.seekable():
            held, chunks = _buffered(chunks)
            excerpts, size = survey(held)
            if size > _BUFFERED_BYTES and (stored := os.fstat(file.fileno()).st_size):
                size = size * stored // os.lseek(file.fileno(), 0, os.SEEK_CUR)
        else:
            excerpts, size = survey(file)
            file.seek(0)
        if is_laced(sample := b"".join(excerpts).rstrip(b"\0")):  # a logger that loses power leaves zeros
            raise InputError(_NOT_TEXT)
        encoding = encoding or encoding_of(sample)
        if not wide and encoding != "utf-8":
            excerpts, chunks = [b"".join(recoded([text], encoding)) for text in excerpts], recoded(chunks, encoding)
        return cls(excerpts, line_blocks(chunks), size, encoding)

    @property
    def notes(self) -> tuple[str, ...]:
        return () if self.encoding.startswith("utf") else (f"text read as {self.encoding} (see --encoding)",)

    def write(self, file: BinaryIO, parts: Iterable[bytes | memoryview]) -> None:
        """Save whole characters of UTF-8 as this text was saved."""
        file.writelines(parts if self.encoding == "utf-8" else recoded(map(bytes, parts), "utf-8", self.encoding))
        file.flush()


def _buffered(chunks: Iterator[bytes]) -> tuple[io.BytesIO, Iterator[bytes]]:
    """The start of a stream as a file, and the whole stream again."""
    held = io.BytesIO()
    while held.tell() <= _BUFFERED_BYTES and (chunk := next(chunks, None)) is not None:
        held.write(chunk)
    return held, chain(_chunks(io.BytesIO(held.getvalue())), chunks)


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


def survey(file: BinaryIO) -> tuple[list[bytes], int]:
    """The first lines of a text file, then evenly spread excerpts from the rest; and its size."""
    size, head = file.seek(0, os.SEEK_END), b""
    file.seek(0)
    for block in line_blocks(_chunks(file, _HEAD_BYTES)):
        head += block
        if len(head.splitlines()) >= _HEAD_LINES or len(head) > _MAX_LINE_BYTES:
            break
    file.seek(len(head))
    if (rest := size - len(head)) <= _EXCERPTS * _EXCERPT_BYTES:
        return [head, file.read()], size
    excerpts = [head]
    for number in range(1, _EXCERPTS + 1):
        file.seek(len(head) + rest * number // _EXCERPTS - _EXCERPT_BYTES)
        excerpts.append(b"".join(file.read(_EXCERPT_BYTES).splitlines(keepends=True)[1:-1]))
    return excerpts, size


def _chunks(file: BinaryIO, size: int = _BLOCK_BYTES) -> Iterator[bytes]:
    return iter(lambda: file.read(size), b"")
