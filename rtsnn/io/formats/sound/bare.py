"""Writing samples as they come: raw, or under a WAV header made before the length is known."""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import soundfile

from rtsnn.io.formats.sound.encoding import BARE_SUBTYPES, Encoding, SoundSource
from rtsnn.io.formats.sound.speakers import channel_mask
from rtsnn.stream.block import Block, Sink, Source

RAW_SUFFIXES = (".raw", ".pcm")
ENDLESS = 0x7FFF_0000  # recorders claim about 2 or 4 GB when they cannot know the length

_LARGEST = 2**32 - 1
_EXTENSIBLE, _SUBFORMAT_TAIL = 0xFFFE, bytes.fromhex("000000001000800000aa00389b71")


def raw_file(buffer: io.BytesIO, mode: str, channels: int, encoding: Encoding) -> soundfile.SoundFile:
    endian = "BIG" if encoding.endian == "BIG" else "LITTLE"
    return soundfile.SoundFile(buffer, mode, 1, channels, encoding.subtype, endian, "RAW")


@contextmanager
def write_like_input(file: BinaryIO, name: Path, source: SoundSource) -> Iterator[Sink]:
    """A WAV stream, or raw samples if the input or the name is raw."""
    like = source.encoding
    if like.container == "RAW" or name.suffix.lower() in RAW_SUFFIXES:
        subtype = like.subtype if like.subtype in BARE_SUBTYPES else "PCM_16"
        yield _appender(file, Encoding(subtype, endian=like.endian if like.container == "RAW" else "LITTLE"))
        return
    encoding = _for_wav(like)
    frame_bytes, form = len(source.names) * BARE_SUBTYPES[encoding.subtype].bytes, _format_chunk(source, encoding)
    frames = source.frames if source.is_counted and source.frames is not None else ENDLESS // frame_bytes
    size = min(frames, (_LARGEST - 12 - len(form)) // frame_bytes) * frame_bytes
    file.write(
        struct.pack("<4sI4s", b"RIFF", 12 + len(form) + size, b"WAVE") + form + struct.pack("<4sI", b"data", size)
    )
    yield _appender(file, encoding)


def wav_recorder(file: BinaryIO, source: Source, like: Encoding) -> Sink:
    """A WAV file whose header is kept up to date, and which turns into RF64 at 4 GB, as EBU Tech 3306 lays down."""
    encoding = _for_wav(like)
    frame_bytes, form = len(source.names) * BARE_SUBTYPES[encoding.subtype].bytes, _format_chunk(source, encoding)
    append = _appender(file, encoding)

    def header(size: int) -> bytes:
        total = 48 + len(form) + size
        if total < _LARGEST:
            start = struct.pack("<4sI4s4sI28x", b"RIFF", total, b"WAVE", b"JUNK", 28)
        else:
            start = struct.pack(
                "<4sI4s4sI3Q4x", b"RF64", _LARGEST, b"WAVE", b"ds64", 28, total, size, size // frame_bytes
            )
        return start + form + struct.pack("<4sI", b"data", size if total < _LARGEST else _LARGEST)

    def write(block: Block) -> None:
        append(block)
        os.pwrite(file.fileno(), header(file.tell() - first_sample), 0)

    first_sample = file.write(header(0))
    return write


def _for_wav(like: Encoding) -> Encoding:
    is_held = like.subtype in BARE_SUBTYPES and BARE_SUBTYPES[like.subtype].wav_tag
    return Encoding(like.subtype if is_held else "PCM_16", speakers=like.speakers)


def _format_chunk(source: Source, encoding: Encoding) -> bytes:
    (width, tag, _), channels, rate = BARE_SUBTYPES[encoding.subtype], len(source.names), source.sample_rate or 0
    rate, mask = max(round(rate), 1), channel_mask(encoding.speakers)
    bytes_a_second = min(rate * channels * width, _LARGEST)
    form = struct.pack(
        "<HHIIHH", _EXTENSIBLE if mask else tag, channels, rate, bytes_a_second, channels * width, 8 * width
    )
    form += struct.pack("<HHIH", 22, 8 * width, mask, tag) + _SUBFORMAT_TAIL if mask else b""
    return struct.pack("<4sI", b"fmt ", len(form)) + form


def _appender(file: BinaryIO, encoding: Encoding) -> Sink:
    def append(block: Block) -> None:
        encoded = io.BytesIO()
        with raw_file(encoded, "w", block.samples.shape[1], encoding) as raw:
            raw.write(encoding.quantise(block.samples))
        file.write(encoded.getbuffer())
        file.flush()

    return append
