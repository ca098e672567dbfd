"""Sound through a pipe: raw samples, or a WAV stream whose length is not known."""

import io
import re
import struct
from collections.abc import Iterator

import soundfile

from rtsnn.errors import InputError
from rtsnn.io.formats.sound import Encoding, SoundSource
from rtsnn.io.formats.sound.bare import ENDLESS, raw_file
from rtsnn.io.formats.sound.encoding import BARE_SUBTYPES
from rtsnn.io.formats.sound.parts import MAX_PADDING, UNEXPLAINED, chunk_length
from rtsnn.io.formats.sound.speakers import declared_speakers
from rtsnn.io.live.pipe import Pipe
from rtsnn.io.reading import ReadOptions
from rtsnn.printing import plural
from rtsnn.settings import MAX_CHANNELS
from rtsnn.stream.block import Block, numbered_channels

_MAX_HEADER_BYTES = 2**20
_MAX_CHUNK_BYTES = 2**24
_FRAME_BYTES_OFFSET = 20


class PipedSound(SoundSource):
    is_live = True

    def __init__(self, pipe: Pipe, sample_rate: float, channels: int, encoding: Encoding, size: int | None) -> None:
        self._pipe, self._size, self._left_over = pipe, size, 0
        self._frame_bytes = channels * BARE_SUBTYPES[encoding.subtype].bytes
        self.sample_rate, self.names, self.encoding = sample_rate, numbered_channels(channels), encoding
        self.frames = None if size is None else size // self._frame_bytes
        self.is_counted = size is not None

    def blocks(self) -> Iterator[Block]:
        pending = b""
        for chunk in self._chunks():
            pending += chunk
            if frames := len(pending) // self._frame_bytes:
                with raw_file(io.BytesIO(pending), "r", len(self.names), self.encoding) as file:
                    samples = file.read(frames, self.encoding.dtype, always_2d=True)
                pending = pending[len(samples) * self._frame_bytes :]
                yield Block(samples)
        self._left_over = len(pending)

    def remarks(self) -> list[str]:
        return [f"dropped {plural(self._left_over, 'byte')} of an unfinished last frame"] if self._left_over else []

    def _chunks(self) -> Iterator[bytes]:
        """The samples that the header counts, and any that follow them in place of other chunks."""
        pipe, left, are_chunks = self._pipe, self._size or 0, False
        while left and (chunk := pipe.read(min(left, len(pipe.peek(1))))):
            left -= len(chunk)
            yield chunk
        while self._size and len(head := pipe.peek(9)) >= 8:
            pad = head[0] == 0
            if (length := chunk_length(head[pad:], _MAX_CHUNK_BYTES)) is None:
                break
            pipe.read(pad + length)
            are_chunks = True
        if self._size is None or (not are_chunks and (any(tail := pipe.peek(MAX_PADDING)) or len(tail) >= MAX_PADDING)):
            yield from pipe.chunks()
        elif len(pipe.peek(MAX_PADDING)) >= MAX_PADDING:
            raise InputError(UNEXPLAINED)


def open_raw(pipe: Pipe, options: ReadOptions) -> PipedSound:
    if options.rate is None:
        raise InputError("raw samples do not say their rate; pass --rate HZ")
    channels = 1 if options.channels is None else options.channels
    if not 1 <= channels <= MAX_CHANNELS:
        raise InputError(f"--channels must be from 1 to {MAX_CHANNELS}, not {channels}")
    return PipedSound(pipe, options.rate, channels, _named_encoding(options.format or ""), None)


def _named_encoding(name: str) -> Encoding:
    # arecord's S24_LE sits in four bytes, unlike ffmpeg's s24le.
    plain = "" if name.upper() in ("S24_LE", "S24_BE") else name.lower().replace("_", "")
    for subtype, (_, _, spellings) in BARE_SUBTYPES.items():
        if found := re.fullmatch(f"(?:{spellings})(le|be)?", plain):
            return Encoding(subtype, "RAW", "BIG" if found[1] == "be" else "LITTLE")
    raise InputError(f"unknown --format {name!r}; use u8, s8, s16le, s24le, s32le, f32le, f64le, mulaw or alaw")


def open_wav_stream(pipe: Pipe) -> PipedSound:
    """Read up to the samples, and let libsndfile make sense of the header."""
    header = pipe.read(12)
    while len(tag := pipe.read(8)) == 8 and len(header) < _MAX_HEADER_BYTES:
        name, size = struct.unpack("<4sI", tag)
        header += tag
        if name == b"data":
            break
        header += pipe.read(min(size + size % 2, _MAX_HEADER_BYTES))
    else:
        raise InputError("its WAV header is cut short; check the program that feeds it")
    try:
        with soundfile.SoundFile(io.BytesIO(header)) as found:
            encoding = Encoding(found.subtype, found.format, speakers=declared_speakers(found))
    except soundfile.LibsndfileError as error:
        raise InputError(f"its WAV header is damaged ({error.error_string.rstrip('.')}); send raw samples") from None
    if found.subtype not in BARE_SUBTYPES:
        raise InputError(f"{found.subtype} sound cannot be read from a pipe; give the file's name instead")
    (frame_bytes,) = struct.unpack_from("<H", header, header.index(b"fmt ") + _FRAME_BYTES_OFFSET)
    if frame_bytes != found.channels * BARE_SUBTYPES[found.subtype].bytes:
        raise InputError("its samples are padded, as by arecord -f S24_LE; record S24_3LE or S32_LE instead")
    return PipedSound(pipe, found.samplerate, found.channels, encoding, size if 0 < size < ENDLESS else None)
