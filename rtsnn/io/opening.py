"""The one table of formats and transports, and opening an input or an output by its name."""

import os
import stat
import sys
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from pkgutil import resolve_name
from threading import Event
from typing import Any, NamedTuple

from rtsnn.atomic import replacing
from rtsnn.errors import InputError
from rtsnn.io.formats import sound
from rtsnn.io.live import pcm
from rtsnn.io.live.pipe import Pipe
from rtsnn.io.reading import PathLike, ReadOptions, is_binary, naming
from rtsnn.stream.block import Sink, Source


class Format(NamedTuple):
    """A module under `rtsnn.io` and its functions, by name, so that a library loads only when it is needed."""

    suffixes: Collection[str]
    module: str
    reader: str
    """Takes `(file, options)`, and returns a `Source`."""
    writer: str | None = None
    """Takes `(file, name, source)`; a context manager that yields a `Sink`."""
    seeks: bool = False
    """Whether the writer goes back in its file, and so cannot feed a pipe."""


FORMATS = (
    TABLE := Format({".csv", ".tsv", ".txt", ".dat", ".log"}, "formats.tables.source", "read_table", "write_table"),
    Format(sound.SUFFIXES, "formats.sound", "read_sound", "write_sound", seeks=True),
    Format({".npy"}, "formats.arrays", "ArraySource", "write_array", seeks=True),
)


def find_format(path: PathLike) -> Format | None:
    return next((row for row in FORMATS if Path(path).suffix.lower() in row.suffixes), None)


def is_pipe(path: PathLike) -> bool:
    """Whether bytes can only pass through it in order: `-`, a named pipe or a device such as a serial port."""
    mode = Path(path).stat().st_mode if Path(path).exists() else 0
    return os.fspath(path) == "-" or stat.S_ISFIFO(mode) or stat.S_ISCHR(mode)


@contextmanager
def open_source(path: PathLike, options: ReadOptions | None = None, stop: Event | None = None) -> Iterator[Source]:
    """Open a file, or `-` for standard input, to be read in blocks. Setting `stop` ends a pipe early."""
    options, row = options or ReadOptions(), find_format(path) or TABLE
    with naming(path), nullcontext(sys.stdin.buffer) if os.fspath(path) == "-" else Path(path).open("rb") as file:
        if is_pipe(path) or (options.format and row is TABLE):
            yield _piped_source(Pipe(file.fileno(), stop or Event()), options)
        else:
            yield resolve_name(f"rtsnn.io.{row.module}:{row.reader}")(file, options)


def _piped_source(pipe: Pipe, options: ReadOptions) -> Source:
    if pipe.peek(1).startswith(b"R") and pipe.peek(4).startswith((b"RIFF", b"RF64")):
        return pcm.open_wav_stream(pipe).checked(options)
    if options.format:
        return pcm.open_raw(pipe, options).checked(options)
    if is_binary(pipe.peek(1)):
        raise InputError("is neither text nor WAV; for raw samples, pass --format (such as s16le) and --rate")
    from rtsnn.io.live.lines import open_piped_table  # Arrow is slow to import

    return open_piped_table(pipe, options)


@contextmanager
def open_sink(path: PathLike, source: Source) -> Iterator[Sink]:
    """Open the output for `source`. `-`, or a suffix that is not in the table, keeps the input's form."""
    row = find_format(path) or TABLE
    is_pcm = isinstance(source, sound.SoundSource) and not find_format(path)
    writer: Any = pcm.write_pcm if is_pcm else resolve_name(f"rtsnn.io.{row.module}:{row.writer}")
    with ExitStack() as stack:
        place = Path(path) if is_pipe(path) and not row.seeks else stack.enter_context(replacing(path))
        file = sys.stdout.buffer if os.fspath(path) == "-" else stack.enter_context(place.open("wb"))
        with writer(file, Path(path), source) as sink:
            yield sink
        file.flush()


def check_output_name(path: PathLike, origin: PathLike) -> None:
    """Refuse a name that promises a format which rtsnn does not write."""
    row, suffix = find_format(path), Path(path).suffix.lower()
    if not (row.writer if row else suffix in ("", Path(origin).suffix.lower(), *pcm.RAW_SUFFIXES)):
        raise InputError(f"cannot write {suffix} files; end the output's name with .csv, .npy, .wav or .flac")
