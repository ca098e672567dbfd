"""Opening any supported input or output, by its name. Arrow is slow to import, so it waits until a table is met."""

import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from threading import Event
from typing import BinaryIO, NamedTuple

import numpy as np

from rtsnn.atomic import replacing
from rtsnn.errors import InputError
from rtsnn.io import pcm, sound
from rtsnn.io.arrays import ArraySource, array_writer
from rtsnn.io.pipe import Pipe
from rtsnn.io.recording import ReadOptions, Source, Write, is_binary, naming

PathLike = str | os.PathLike[str]

TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".txt", ".dat", ".log"})
_RAW_SUFFIXES = (".raw", ".pcm")
_TABLE_OPTIONS = ("time", "time_unit", "separator")


class Recording(NamedTuple):
    samples: np.ndarray
    """Floats of shape `(frames, channels)`; sound runs from -1 to 1, and missing samples are NaN."""
    sample_rate: float | None


def is_recording(path: PathLike) -> bool:
    """Whether a file is named as sound, an array or a table."""
    return Path(path).suffix.lower() in {".npy", *sound.SUFFIXES, *TABLE_SUFFIXES}


def is_pipe(path: PathLike) -> bool:
    """Whether an input can only be read as it comes: `-`, a named pipe or a serial port."""
    mode = Path(path).stat().st_mode if Path(path).exists() else 0
    return os.fspath(path) == "-" or stat.S_ISFIFO(mode) or stat.S_ISCHR(mode)


def load_recording(path: PathLike, rate: float | None = None, columns: Sequence[str] | None = None) -> Recording:
    """Read a whole file."""
    with open_source(path, ReadOptions(rate=rate, columns=columns)) as source:
        blocks = [block.samples for block in source.blocks()]
        return Recording(np.concatenate(blocks or [np.empty((0, len(source.names)))]), source.sample_rate)


@contextmanager
def open_source(path: PathLike, options: ReadOptions | None = None, stop: Event | None = None) -> Iterator[Source]:
    """Open a file, or `-` for standard input, to be read in blocks. Setting `stop` ends a pipe early."""
    options = options or ReadOptions()
    suffix = Path(path).suffix.lower()
    with naming(path), nullcontext(sys.stdin.buffer) if os.fspath(path) == "-" else Path(path).open("rb") as file:
        if is_pipe(path) or (options.format and suffix not in (".npy", *sound.SUFFIXES)):
            yield _piped_source(Pipe(file.fileno(), stop), options)
        elif suffix == ".npy":
            options.refuse("an array", "format", *_TABLE_OPTIONS)
            yield ArraySource(file, options)
        elif suffix in sound.SUFFIXES:
            with sound.open_sound(path) as source:
                yield _checked_sound(source, options)
        else:
            from rtsnn.io.tables.source import TableSource
            from rtsnn.io.tables.table import Table

            yield TableSource(Table.from_file(file, options.separator), options, Path(path).stat().st_size)


def _piped_source(pipe: Pipe, options: ReadOptions) -> Source:
    if pipe.peek(1).startswith(b"R") and pipe.peek(4).startswith((b"RIFF", b"RF64")):
        return _checked_sound(pcm.open_wav_stream(pipe), options)
    if options.format:
        return _checked_sound(pcm.open_raw(pipe, options), options)
    if is_binary(pipe.peek(1)):
        raise InputError("is neither text nor WAV; for raw samples, pass --format (such as s16le) and --rate")
    from rtsnn.io.tables.live import open_piped_table

    return open_piped_table(pipe, options)


def _checked_sound(source: sound.SoundSource, options: ReadOptions) -> Source:
    options.refuse("sound", "columns", *_TABLE_OPTIONS)
    for flag, given, found in (
        ("rate", options.rate, source.sample_rate),
        ("channels", options.channels, len(source.names)),
    ):
        if given not in (None, found):
            raise InputError(f"its header gives {found:g} for --{flag}, not {given:g}; leave the flag out")
    return source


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
    from rtsnn.io.tables.plain import plain_writer
    from rtsnn.io.tables.source import TableSource

    if isinstance(source, TableSource):
        return nullcontext(source.rewriter(file))
    assert source.sample_rate is not None
    return nullcontext(plain_writer(file, source.names, source.sample_rate, "\t" if suffix == ".tsv" else ","))
