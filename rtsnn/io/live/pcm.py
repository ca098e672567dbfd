"""Sound through a pipe: raw samples, or a WAV stream whose length is not known."""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import soundfile

from rtsnn.errors import InputError
from rtsnn.io.formats.sound import Encoding, SoundSource
from rtsnn.io.live.pipe import Pipe
from rtsnn.io.reading import ReadOptions
from rtsnn.printing import plural
from rtsnn.settings import MAX_CHANNELS
from rtsnn.stream.block import Block, Sink, numbered_channels

# For each subtype: bytes in a sample, WAV's tag for it, and its names in arecord, ffmpeg and NumPy.
_SUBTYPES = {
    "PCM_U8": (1, 1, "u8|uint8"),
    "PCM_S8": (1, None, "s8|int8"),
    "PCM_16": (2, 1, "s16|int16"),
    "PCM_24": (3, 1, "s243|s24|int24"),
    "PCM_32": (4, 1, "s32|int32"),
    "FLOAT": (4, 3, "f32|float|float32"),
    "DOUBLE": (8, 3, "f64|float64"),
    "ALAW": (1, 6, "alaw"),
    "ULAW": (1, 7, "mulaw|ulaw"),
}
RAW_SUFFIXES = (".raw", ".pcm")
_MAX_HEADER_BYTES = 2**20
_FRAME_BYTES_OFFSET = 20
_ENDLESS = 0x7FFF_0000  # recorders claim about 2 or 4 GB when they cannot know the length


class PipedSound(SoundSource):
    is_live = True

    def __init__(self, pipe: Pipe, sample_rate: float, channels: int, encoding: Encoding, size: int | None) -> None:
        self._pipe, self._size, self._left_over = pipe, size, 0
        self._frame_bytes = channels * _SUBTYPES[encoding.subtype][0]
        self.sample_rate, self.names, self.encoding = sample_rate, numbered_channels(channels), encoding
        self.frames = None if size is None else size // self._frame_bytes

    def blocks(self) -> Iterator[Block]:
        pending, received = b"", 0
        for chunk in self._pipe.chunks():
            pending += chunk if self._size is None else chunk[: max(self._size - received, 0)]
            received += len(chunk)
            if whole := len(pending) - len(pending) % self._frame_bytes:
                with _raw_file(io.BytesIO(pending[:whole]), "r", len(self.names), self.encoding) as file:
                    yield Block(file.read(dtype=self.encoding.dtype, always_2d=True))
                pending = pending[whole:]
        self._left_over = len(pending)

    def remarks(self) -> list[str]:
        return [f"dropped {plural(self._left_over, 'byte')} of an unfinished last frame"] if self._left_over else []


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
    for subtype, (_, _, spellings) in _SUBTYPES.items():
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
        found = soundfile.info(io.BytesIO(header))
    except soundfile.LibsndfileError as error:
        raise InputError(f"its WAV header is damaged ({error.error_string.rstrip('.')}); send raw samples") from None
    if found.subtype not in _SUBTYPES:
        raise InputError(f"{found.subtype} sound cannot be read from a pipe; give the file's name instead")
    (frame_bytes,) = struct.unpack_from("<H", header, header.index(b"fmt ") + _FRAME_BYTES_OFFSET)
    if frame_bytes != found.channels * _SUBTYPES[found.subtype][0]:
        raise InputError("its samples are padded, as by arecord -f S24_LE; record S24_3LE or S32_LE instead")
    encoding = Encoding(found.subtype, found.format)
    return PipedSound(pipe, found.samplerate, found.channels, encoding, size if 0 < size < _ENDLESS else None)


@contextmanager
def write_pcm(file: BinaryIO, name: Path, source: SoundSource) -> Iterator[Sink]:
    """A WAV stream, or raw samples if the input or the name is raw, in the nearest encoding that they have."""
    like = source.encoding
    wav = like.container != "RAW" and name.suffix.lower() not in RAW_SUFFIXES
    usable = like.subtype in _SUBTYPES and (not wav or _SUBTYPES[like.subtype][1])
    encoding = Encoding(
        like.subtype if usable else "PCM_16", endian=like.endian if like.container == "RAW" else "LITTLE"
    )

    def write(block: Block) -> None:
        encoded = io.BytesIO()
        with _raw_file(encoded, "w", len(source.names), encoding) as raw:
            raw.write(encoding.quantise(block.samples))
        file.write(encoded.getbuffer())
        file.flush()

    file.write(_wav_header(source, encoding) if wav else b"")
    yield write


def _wav_header(source: SoundSource, encoding: Encoding) -> bytes:
    """A header written before its samples, which libsndfile will not do."""
    (sample_bytes, tag, _), channels, rate = _SUBTYPES[encoding.subtype], len(source.names), round(source.sample_rate)
    frame_bytes = sample_bytes * channels
    size = min(_ENDLESS // frame_bytes if source.frames is None else source.frames, (2**32 - 37) // frame_bytes)
    form = struct.pack("<IHHIIHH", 16, tag, channels, rate, rate * frame_bytes, frame_bytes, 8 * sample_bytes)
    sizes = [struct.pack("<I", size * frame_bytes + extra) for extra in (36, 0)]
    return b"RIFF" + sizes[0] + b"WAVEfmt " + form + b"data" + sizes[1]


def _raw_file(buffer: io.BytesIO, mode: str, channels: int, encoding: Encoding) -> soundfile.SoundFile:
    endian = "BIG" if encoding.endian == "BIG" else "LITTLE"
    return soundfile.SoundFile(buffer, mode, 1, channels, encoding.subtype, endian, "RAW")
