"""Sound files as sinks."""

import os
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import soundfile

from rtsnn.errors import InputError, RtsnnError
from rtsnn.io.formats.sound import speakers
from rtsnn.io.formats.sound.bare import wav_recorder
from rtsnn.io.formats.sound.encoding import BARE_SUBTYPES, Encoding, SoundSource, command, nearest_encoding
from rtsnn.stream.block import Block, Sink, Source

_WRITE_FRAMES = 2**14  # libsndfile's Vorbis encoder overflows the stack on long writes
_FULLEST = 2**32 - 2**24  # a file with 32-bit sizes, less room for one more block
_UPDATE_HEADER_NOW, _SET_OGG_PAGE_LATENCY_MS = 0x1060, 0x1302
_FLAC_BLOCK_AT, _FLAC_COUNT_AT, _FLAC_COUNT_BITS = 8, 21, 36


@contextmanager
def write_sound(file: BinaryIO, name: Path, source: Source) -> Iterator[Sink]:
    """The suffix picks the container; the encoding is the input's, or the nearest that the container offers."""
    channels = len(source.names)
    encoding = nearest_encoding(name, source.encoding if isinstance(source, SoundSource) else Encoding("FLOAT"))
    if not isinstance(source, SoundSource) and encoding.subtype != "FLOAT":
        raise InputError(f"{name} would clip any value beyond 1; write a .wav, a .npy or a .csv")
    if encoding.container in ("WAV", "WAVEX"):
        if source.is_live:
            yield wav_recorder(file, source, encoding)
            return
        if (form := BARE_SUBTYPES.get(encoding.subtype)) and (source.frames or 0) * channels * form.bytes > _FULLEST:
            encoding = replace(encoding, container="RF64", endian="FILE")
    ogg = speakers.ogg_speakers(channels) if encoding.container == "OGG" else ()
    order = speakers.places(ogg, encoding.speakers or speakers.in_wav_order(ogg)) if ogg else slice(None)

    def write(block: Block) -> None:
        if encoding.container in ("WAV", "WAVEX", "AIFF") and os.fstat(file.fileno()).st_size > _FULLEST:
            raise InputError(f"{name} has reached its format's limit of 4 GB; write .rf64 or .flac")
        try:
            for start in range(0, len(block.samples), _WRITE_FRAMES):
                sound.write(encoding.quantise(block.samples[start : start + _WRITE_FRAMES, order]))
        except (soundfile.LibsndfileError, AssertionError):  # soundfile asserts that a write was whole
            raise RtsnnError(f"could not write all of {name}; check the free space") from None
        if source.is_live and sound.frames:
            _update_header(sound, file)

    with _create(file, name, max(round(source.sample_rate or 0), 1), channels, encoding) as sound:
        if source.is_live and encoding.subtype == "OPUS":
            command(sound, _SET_OGG_PAGE_LATENCY_MS, array("d", [250]))
        yield write


def _create(file: BinaryIO, name: Path, rate: int, channels: int, encoding: Encoding) -> soundfile.SoundFile:
    try:
        form = rate, channels, encoding.subtype, encoding.endian, encoding.container
        sound = soundfile.SoundFile(file.fileno(), "w", *form, closefd=False)
    except soundfile.LibsndfileError:
        raise InputError(f"{name} cannot hold {channels} channels at {rate} Hz; write a .wav") from None
    for tag, value in encoding.tags.items():
        setattr(sound, tag, value)
    if encoding.speakers:
        speakers.declare_speakers(sound, encoding.speakers)
    return sound


def _update_header(sound: soundfile.SoundFile, file: BinaryIO) -> None:
    """So that the file is whole if this process is killed."""
    if sound.format in ("RF64", "W64", "AIFF", "AU", "CAF"):
        command(sound, _UPDATE_HEADER_NOW, 0)
    elif sound.format == "FLAC":  # its encoder counts only at the end, and holds back the block under way
        head = os.pread(file.fileno(), _FLAC_COUNT_AT + 1, 0)
        block = int.from_bytes(head[_FLAC_BLOCK_AT : _FLAC_BLOCK_AT + 2])
        count = min((sound.frames - 1) // block * block, 2**_FLAC_COUNT_BITS - 1)
        os.pwrite(file.fileno(), (head[-1] >> 4 << _FLAC_COUNT_BITS | count).to_bytes(5), _FLAC_COUNT_AT)
