"""Finding all the sound in a file. libsndfile stops at the length that the first header gives, or that it guesses.

Files get joined end to end, and recorders die before they fill in a length. So a file is taken as a row of parts,
each of which libsndfile can read whole.
"""

import os
import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

import soundfile

from rtsnn.errors import InputError
from rtsnn.io.formats.sound.encoding import BARE_SUBTYPES, WAV_FAMILY

MAX_PADDING = 4096
UNEXPLAINED = "goes on past the length in its header, with bytes that may or may not be sound; export it again"

SCAN_BYTES, SCAN_OVERLAP = 2**18, 2**13
_FIRST_BYTES = {"OGG": b"OggS\0\2" + bytes(8), "FLAC": b"fLaC"}
_OGG_PAGE_HEAD = 27  # bytes, the last of which gives the length of the table of sizes that follows
_FLAC_FIRST_BLOCK = (b"\0\0\0\x22", b"\x80\0\0\x22")
_BYTE_ORDERS = {**dict.fromkeys(WAV_FAMILY, "LITTLE"), "AIFF": "BIG", "AU": "BIG", "CAF": "BIG"}
_TAGS = (b"LIST", b"id3 ", b"ID3", b"TAG", b"APETAGEX")


class Part(NamedTuple):
    start: int
    end: int
    byte_order: str | None = None
    """Given if it is bare samples, which no header counts."""
    stretch: int = 1
    """How many times longer it claims to be, so that a length guessed from its first frame cannot fall short."""


class Window:
    """A part as a file of its own."""

    def __init__(self, descriptor: int, part: Part) -> None:
        self._descriptor, self._part = descriptor, part
        self.position = part.start
        self.fault: OSError | None = None
        """Kept for the caller, since libsndfile would take an exception for the end of the file."""

    def tell(self) -> int:
        return self.position - self._part.start

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> None:
        start, end, _, stretch = self._part
        wanted = offset + (start, self.position, start + stretch * (end - start))[whence]
        self.position = wanted if wanted >= start else self.position

    def read(self, size: int) -> bytes:
        if (left := self._part.end - self.position) < 0:  # the MP3 decoder looks for a tag at the claimed end
            return bytes(size) if self._part.stretch > 1 else b""
        try:
            data = os.pread(self._descriptor, min(size, left), self.position)
        except OSError as fault:
            self.fault, data = fault, b""
        self.position += len(data)
        return data


def find_parts(descriptor: int, sound: soundfile.SoundFile, first_sample: int) -> list[Part]:
    """Of any format but MP3. `first_sample` is where the samples start in the file."""
    size = os.fstat(descriptor).st_size
    if sound.format in _FIRST_BYTES:
        starts = [0, *list(_stream_starts(descriptor, sound.format))[1:]]
        return [Part(start, end) for start, end in zip(starts, [*starts[1:], size], strict=True)]
    if sound.format not in _BYTE_ORDERS:
        return [Part(0, size)]
    if sound.subtype not in BARE_SUBTYPES:
        if not sound.frames and size - first_sample > MAX_PADDING:
            raise InputError(f"its header gives no length for its {sound.subtype} sound; convert it with ffmpeg")
        return [Part(0, size)]
    end = first_sample + sound.frames * sound.channels * BARE_SUBTYPES[sound.subtype].bytes
    if not _holds_no_samples(descriptor, end, size, padded=sound.frames > 0):
        return [Part(0, size), Part(end, size, _BYTE_ORDERS[sound.format] if sound.endian == "FILE" else sound.endian)]
    return [Part(0, size)]


def chunk_length(head: bytes, room: int) -> int | None:
    """If these bytes, which follow samples, start a chunk or a tag and not more samples: how far it goes."""
    if head.startswith((b"RIFF", b"RF64", b"FORM")):
        raise InputError("has a second sound file joined to its end; give each as its own input")
    if len(head) >= 8 and re.match(rb"[A-Za-z_][ -~]{3}", head):
        for (size,) in struct.unpack_from("<I", head, 4), struct.unpack_from(">I", head, 4):
            if 8 + size <= room:
                return 8 + size
    return room if head.startswith(_TAGS) else None


def _holds_no_samples(descriptor: int, position: int, size: int, padded: bool) -> bool:
    """Whether what follows the samples is something else: chunks, a tag or padding."""
    are_chunks = False
    while position < size:
        data = os.pread(descriptor, MAX_PADDING, position)
        if padded and len(data) < MAX_PADDING and not any(data):
            break
        pad = data[0] == 0  # a chunk of odd length is followed by one
        if (length := chunk_length(data[pad:], size - position - pad)) is None:
            if are_chunks and len(data) == MAX_PADDING:
                raise InputError(UNEXPLAINED)
            return are_chunks
        position, are_chunks = position + pad + length, True
    return True


def _stream_starts(descriptor: int, container: str) -> Iterator[int]:
    mark, page_end = _FIRST_BYTES[container], None
    for offset, data in scan(descriptor, 0):
        place = -1
        while 0 <= (place := data.find(mark, place + 1)) < SCAN_BYTES:
            if container == "OGG":
                if offset + place != page_end:  # or it runs beside the last stream, and does not follow it
                    yield offset + place
                table = data[place + _OGG_PAGE_HEAD :][: sum(data[place + _OGG_PAGE_HEAD - 1 :][:1])]
                page_end = offset + place + _OGG_PAGE_HEAD + len(table) + sum(table)
            elif data.startswith(_FLAC_FIRST_BLOCK, place + len(mark)):
                yield offset + place


def scan(descriptor: int, offset: int) -> Iterator[tuple[int, bytes]]:
    while data := os.pread(descriptor, SCAN_BYTES + SCAN_OVERLAP, offset):
        yield offset, data
        offset += SCAN_BYTES
