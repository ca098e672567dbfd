"""Opening any supported input, by its name. Arrow is slow to import, so it waits until a table is met."""

import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from threading import Event
from typing import NamedTuple

import numpy as np

from rtsnn.errors import InputError
from rtsnn.io.formats import pcm, sound
from rtsnn.io.formats.arrays import ArraySource
from rtsnn.io.live.pipe import Pipe
from rtsnn.io.recording import PathLike, ReadOptions, Source, is_binary, naming

TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".txt", ".dat", ".log"})
_TABLE_OPTIONS = ("time", "time_unit", "separator")


class Recording(NamedTuple):
    samples: np.ndarray
    """Floats of shape `(frames, channels)`; sound runs from -1 to 1, and missing samples are NaN."""
    sample_rate: float | None


def is_recording(path: PathLike) -> bool:
    """Whether a file is named as sound, an array or a table."""
    return Path(path).suffix.lower() in {".npy", *sound.SUFFIXES, *TABLE_SUFFIXES}


def is_pipe(path: PathLike) -> bool:
    """Whether bytes can only pass through it in order: `-`, a named pipe or a device such as a serial port."""
    mode = Path(path).stat().st_mode if Path(path).exists() else 0
    return os.fspath(path) == "-" or stat.S_ISFIFO(mode) or stat.S_ISCHR(mode)


def load_recording(path: PathLike, rate: float | None = None, columns: Sequence[str] | None = None) -> Recording:
    """Read a whole file."""
    with open_source(path, ReadOptions(rate=rate, columns=columns)) as source:
        return Recording(source.read(), source.sample_rate)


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
            from rtsnn.io.formats.tables.source import TableSource
            from rtsnn.io.formats.tables.table import Table

            yield TableSource(Table.from_file(file, options.separator), options, Path(path).stat().st_size)


def _piped_source(pipe: Pipe, options: ReadOptions) -> Source:
    if pipe.peek(1).startswith(b"R") and pipe.peek(4).startswith((b"RIFF", b"RF64")):
        return _checked_sound(pcm.open_wav_stream(pipe), options)
    if options.format:
        return _checked_sound(pcm.open_raw(pipe, options), options)
    if is_binary(pipe.peek(1)):
        raise InputError("is neither text nor WAV; for raw samples, pass --format (such as s16le) and --rate")
    from rtsnn.io.formats.tables.live import open_piped_table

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
