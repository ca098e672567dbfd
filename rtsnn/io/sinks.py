"""Opening any supported output, by its name."""

import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

import numpy as np

from rtsnn.atomic import replacing
from rtsnn.errors import InputError
from rtsnn.io.formats import pcm, sound
from rtsnn.io.formats.arrays import ArraySource, array_writer
from rtsnn.io.opening import TABLE_SUFFIXES, is_pipe, is_recording
from rtsnn.io.recording import PathLike, Source, Write

_RAW_SUFFIXES = (".raw", ".pcm")


def check_output_name(path: PathLike, origin: PathLike) -> None:
    """Refuse a name that promises a format which rtsnn does not write."""
    suffix = Path(path).suffix.lower()
    if not is_recording(path) and suffix not in ("", Path(origin).suffix.lower(), *_RAW_SUFFIXES):
        raise InputError(f"cannot write {suffix} files; end the output's name with .csv, .npy, .wav or .flac")


@contextmanager
def open_sink(path: PathLike, source: Source) -> Iterator[Write]:
    """Open the output for `source`. The suffix picks the format; `-` or the input's own suffix keeps the input's."""
    suffix, channels = Path(path).suffix.lower(), len(source.names)
    assert source.sample_rate is not None
    if suffix in sound.SUFFIXES:
        if not isinstance(source, sound.SoundSource) and not sound.holds_floats(path):
            raise InputError(f"{path} would clip any value beyond 1; write a .wav, a .npy or a .csv")
        like = source.encoding if isinstance(source, sound.SoundSource) else sound.Encoding("FLOAT")
        with sound.sound_sink(path, source.sample_rate, channels, like) as append:
            yield lambda _, cleaned: append(cleaned)
        return
    with _open_output(path) as file, _writer(file, suffix, source) as write:
        yield write


@contextmanager
def _open_output(path: PathLike) -> Iterator[BinaryIO]:
    if os.fspath(path) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif is_pipe(path) and Path(path).suffix.lower() != ".npy":
        with Path(path).open("wb") as file:
            yield file
    else:
        with replacing(path) as scratch, scratch.open("wb") as file:
            yield file


def _writer(file: BinaryIO, suffix: str, source: Source) -> AbstractContextManager[Write]:
    channels = len(source.names)
    if suffix == ".npy" and isinstance(source, ArraySource):
        return array_writer(file, () if source.flat else (channels,), source.dtype)
    if suffix == ".npy" and isinstance(source, sound.SoundSource):
        return array_writer(file, () if channels == 1 else (channels,), np.dtype(source.encoding.dtype))
    if suffix == ".npy":
        return array_writer(file, (channels,), np.dtype(np.float64))
    if isinstance(source, sound.SoundSource) and suffix not in TABLE_SUFFIXES:
        wav = source.encoding.container != "RAW" and suffix not in _RAW_SUFFIXES
        encoding = pcm.bare_encoding(source.encoding, wav)
        file.write(pcm.wav_header(source, encoding) if wav else b"")
        return nullcontext(pcm.raw_writer(file, channels, encoding))
    from rtsnn.io.formats.tables.source import TableSource

    if isinstance(source, TableSource):
        return nullcontext(source.rewriter(file))
    from rtsnn.io.formats.tables.plain import plain_writer

    assert source.sample_rate is not None
    return nullcontext(plain_writer(file, source.names, source.sample_rate, "\t" if suffix == ".tsv" else ","))
