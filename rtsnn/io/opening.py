"""The one table of formats and transports, and opening an input or an output by its name."""

import os
import stat
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from pkgutil import resolve_name
from threading import Event
from typing import BinaryIO, Literal, NamedTuple

from rtsnn.atomic import replacing
from rtsnn.errors import InputError
from rtsnn.io.formats import sound
from rtsnn.io.formats.sound import bare
from rtsnn.io.live import pcm
from rtsnn.io.live.pipe import Pipe
from rtsnn.io.reading import PathLike, ReadOptions, naming
from rtsnn.stream.block import Block, Sink, Source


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
    records: bool = False
    """Whether its file can be read after every block, as the output of a live source must be."""


FORMATS = (
    TABLE := Format(
        {".csv", ".tsv", ".txt", ".dat", ".log"}, "formats.tables.source", "read_table", "write_table", records=True
    ),
    Format(sound.SUFFIXES, "formats.sound", "read_sound", "write_sound", seeks=True, records=True),
    Format({".npy"}, "formats.arrays", "ArraySource", "write_array", seeks=True, records=True),
)


def find_format(path: PathLike) -> Format | None:
    return next((row for row in FORMATS if Path(path).suffix.lower() in row.suffixes), None)


def is_pipe(path: PathLike) -> bool:
    """Whether bytes can only pass through it in order: `-`, a named pipe or a device such as a serial port."""
    mode = Path(path).stat().st_mode if Path(path).exists() else 0
    return os.fspath(path) == "-" or stat.S_ISFIFO(mode) or stat.S_ISCHR(mode)


def is_live(path: PathLike) -> bool:
    """Whether it cannot be read again; standard input can, if it is a file."""
    return not stat.S_ISREG(os.fstat(0).st_mode) if os.fspath(path) == "-" else is_pipe(path)


@contextmanager
def open_source(path: PathLike, options: ReadOptions | None = None, stop: Event | None = None) -> Iterator[Source]:
    """Open a file, or `-` for standard input, to be read in blocks. Setting `stop` ends a pipe early."""
    options, row = options or ReadOptions(), find_format(path) or TABLE
    with naming(path), nullcontext(sys.stdin.buffer) if os.fspath(path) == "-" else _open(path, "rb") as file:
        if is_pipe(path) or (options.format and row is TABLE):
            source = _piped_source(Pipe(file.fileno(), stop or Event()), options)
            source.is_live = is_live(path)
            yield source
        else:
            yield resolve_name(f"rtsnn.io.{row.module}:{row.reader}")(file, options)


def _piped_source(pipe: Pipe, options: ReadOptions) -> Source:
    if pipe.peek(1).startswith(b"R") and pipe.peek(4).startswith((b"RIFF", b"RF64")):
        return pcm.open_wav_stream(pipe).checked(options)
    if options.format:
        return pcm.open_raw(pipe, options).checked(options)
    from rtsnn.io.live.lines import open_piped_table  # Arrow is slow to import

    return open_piped_table(pipe, options)


@contextmanager
def open_sink(path: PathLike, source: Source, inputs: Sequence[PathLike] = ()) -> Iterator[Sink]:
    """Open the output for `source`. `-`, or a suffix that is not in the table, keeps the input's form.

    A file appears whole or not at all, and is no more readable than `inputs`. But the recording of a live source
    takes its name with the first samples, and stays whatever happens next.
    """
    row = find_format(path) or TABLE
    if source.is_live and not row.records:
        raise InputError(f"{path} would be unreadable after a crash; record to .csv, .npy or .wav, and convert that")
    writer = resolve_name(f"rtsnn.io.{row.module}:{row.writer}") if find_format(path) else _write_like_input
    is_file, is_kept = row.seeks or not is_pipe(path), False

    def record(block: Block) -> None:
        nonlocal is_kept
        if not is_kept and len(block.samples):
            placing.close()
            is_kept = True
        sink(block)

    try:
        with ExitStack() as placing:
            place = placing.enter_context(replacing(path, inputs)) if is_file else path
            with (
                nullcontext(sys.stdout.buffer)
                if os.fspath(path) == "-"
                else _open(place, "w+b" if is_file else "wb") as file
            ):
                with writer(file, Path(path), source) as sink:
                    yield record if is_file and source.is_live else sink
                file.flush()
                if is_kept:
                    os.fsync(file.fileno())
    except Exception as error:
        if is_kept:
            error.add_note(f"what came until then is in {path}")
        raise


def _write_like_input(file: BinaryIO, name: Path, source: Source) -> AbstractContextManager[Sink]:
    if isinstance(source, sound.SoundSource):
        return bare.write_like_input(file, name, source)
    return resolve_name(f"rtsnn.io.{TABLE.module}:{TABLE.writer}")(file, name, source)


def _open(path: PathLike, mode: Literal["rb", "wb", "w+b"]) -> BinaryIO:
    """A serial port must not become this process's terminal, or a byte of noise could be a Ctrl-C."""
    return open(path, mode, opener=lambda name, flags: os.open(name, flags | os.O_NOCTTY, 0o666))


def check_output_name(path: PathLike, origin: PathLike) -> None:
    """Refuse a name that promises a format which rtsnn does not write."""
    row, suffix = find_format(path), Path(path).suffix.lower()
    if not (row.writer if row else suffix in ("", Path(origin).suffix.lower(), *bare.RAW_SUFFIXES)):
        raise InputError(f"cannot write {suffix} files; end the output's name with .csv, .npy, .wav or .flac")
