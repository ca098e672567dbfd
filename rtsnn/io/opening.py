"""The one table of formats and transports, and opening an input or an output by its name."""

import os
import re
import stat
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from pkgutil import resolve_name
from threading import Event
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, NamedTuple

from rtsnn.atomic import replacing
from rtsnn.errors import InputError
from rtsnn.io.formats import packed, sound
from rtsnn.io.formats.sound import bare
from rtsnn.io.live import pcm
from rtsnn.io.live.pipe import Pipe
from rtsnn.io.reading import PathLike, ReadOptions, check_one_rate, is_json, naming
from rtsnn.stream.block import Block, Sink, Source

if TYPE_CHECKING:
    from rtsnn.io.formats.tables.table import Table


class Format(NamedTuple):
    """A module under `rtsnn.io` and its functions, by name, so that a library loads only when it is needed.

    A transport has no file to be opened for it: its reader takes `(address, options, stop)`, its writer takes
    `(address, source)`, and both are context managers.
    """

    marks: Collection[str]
    """A file format's suffixes, or a transport's schemes."""
    module: str
    reader: str
    """Takes `(file, options)`, and returns a `Source`, or a `Table` whose columns are yet to be judged."""
    writer: str | None = None
    """Takes `(file, name, source)`; a context manager that yields a `Sink`."""
    seeks: bool = False
    """Whether it goes back in its file, and so cannot feed a pipe or be packed with gzip."""
    records: bool = False
    """Whether its file can be read after every block, as the output of a live source must be."""
    mixes: bool = False
    """Whether its writer looks after a source's channels at other rates."""

    def function(self, name: str | None) -> Any:
        return resolve_name(f"rtsnn.io.{self.module}:{name}")


_TEXT_SUFFIXES = {".csv", ".tsv", ".txt", ".dat", ".log", ".lvm"}
FORMATS = (
    TABLE := Format(_TEXT_SUFFIXES, "formats.delimited", "read_text", "write_text", records=True, mixes=True),
    JSON := Format({".jsonl", ".ndjson"}, "formats.jsonlines", "read_lines", "write_lines", records=True, mixes=True),
    Format({".parquet", ".pq"}, "formats.parquet", "ParquetTable", "write_parquet", seeks=True, mixes=True),
    Format({".xlsx", ".xlsm"}, "formats.workbook", "WorkbookTable", seeks=True),
    Format({".edf", ".bdf"}, "formats.edf", "EdfSource", "write_edf", mixes=True),
    Format(sound.SUFFIXES, "formats.sound", "read_sound", "write_sound", seeks=True, records=True),
    Format({".npy"}, "formats.arrays", "ArraySource", "write_array", seeks=True, records=True),
    Format({"rtsnn://"}, "live.named", "read_stream"),
)


def scheme(path: PathLike) -> str | None:
    """The start of an address, such as `rtsnn://`."""
    found = re.match(r"[a-z][a-z\d+.-]*://", os.fspath(path).lower())
    return found[0] if found else None


def find_format(path: PathLike) -> Format | None:
    mark = scheme(path) or packed.inner_name(path).suffix.lower()
    row = next((row for row in FORMATS if mark in row.marks), None)
    if row is None and scheme(path):
        raise InputError(f"rtsnn knows no address that starts with {mark}; pipe it in, or name a file")
    return row


def is_pipe(path: PathLike) -> bool:
    """Whether bytes can only pass through it in order: `-`, a named pipe or a device such as a serial port."""
    mode = Path(path).stat().st_mode if Path(path).exists() else 0
    return os.fspath(path) == "-" or stat.S_ISFIFO(mode) or stat.S_ISCHR(mode)


def is_live(path: PathLike) -> bool:
    """Whether it cannot be read again; standard input can, if it is a file."""
    return not stat.S_ISREG(os.fstat(0).st_mode) if os.fspath(path) == "-" else bool(scheme(path)) or is_pipe(path)


@contextmanager
def open_source(path: PathLike, options: ReadOptions | None = None, stop: Event | None = None) -> Iterator[Source]:
    """Open a file, an address, or `-` for standard input, to be read in blocks. Setting `stop` ends a live one."""
    options, row, stop = options or ReadOptions(), find_format(path) or TABLE, stop or Event()
    if scheme(path):
        with naming(path), row.function(row.reader)(path, options, stop) as source:
            yield source
        return
    with naming(path), nullcontext(sys.stdin.buffer) if os.fspath(path) == "-" else _open(path, "rb") as file:
        if is_pipe(path) or (options.format and row is TABLE):
            source = _piped_source(Pipe(file.fileno(), stop), options)
            source.is_live, source.stop = is_live(path), stop
            yield source
        else:
            content = _read(file, row, options)
            yield content if isinstance(content, Source) else _table_source(content, options)


@contextmanager
def open_table(path: PathLike, options: ReadOptions) -> Iterator["Table"]:
    """Open a file for its rows and columns."""
    with naming(path), _open(path, "rb") as file:
        if isinstance(table := _read(file, find_format(path) or TABLE, options), Source):
            raise InputError("is a recording with no labels; make one folder a label, and put it in one of them")
        yield table


def _read(file: Any, row: Format, options: ReadOptions) -> "Source | Table":
    if row.seeks and packed.is_named(file.name):
        raise InputError("is of a format that cannot be read through gzip; unpack it first")
    file = file if row.seeks else packed.unpacked(file)
    row = JSON if row is TABLE and is_json(file.peek(1)) else row
    return row.function(row.reader)(file, options)


def _table_source(table: "Table", options: ReadOptions) -> Source:
    from rtsnn.io.formats.tables.source import TableSource  # Arrow is slow to import

    return TableSource(table, options)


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
    if scheme(path):
        with row.function(row.writer)(path, source) as sink:
            yield sink
        return
    if source.is_live and (not row.records or packed.is_named(path)):
        raise InputError(f"{path} would be unreadable after a crash; record to .csv, .npy or .wav, and convert that")
    if not row.mixes:
        check_one_rate(source, path)
    writer = row.function(row.writer) if find_format(path) else _write_like_input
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
            mode: Literal["w+b", "wb"] = "w+b" if is_file else "wb"
            with nullcontext(sys.stdout.buffer) if os.fspath(path) == "-" else _open(place, mode) as file:
                with packed.packing(file, path) as inner, writer(inner, packed.inner_name(path), source) as sink:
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
    return TABLE.function(TABLE.writer)(file, name, source)


def _open(path: PathLike, mode: Literal["rb", "wb", "w+b"]) -> BinaryIO:
    """A serial port must not become this process's terminal, or a byte of noise could be a Ctrl-C."""
    return open(path, mode, opener=lambda name, flags: os.open(name, flags | os.O_NOCTTY, 0o666))


def output_name(origin: PathLike) -> str:
    """An input's name in a folder of results: its own, unless its format is only read."""
    row = find_format(origin)
    return Path(origin).with_suffix(".csv").name if row and not row.writer else Path(origin).name


def check_output_name(path: PathLike, origin: PathLike) -> None:
    """Refuse a name that promises a format which rtsnn does not write."""
    row, (suffix, own) = find_format(path), (packed.inner_name(name).suffix.lower() for name in (path, origin))
    if row and scheme(path) and not row.writer:
        raise InputError(f"{scheme(path)} is only an input; name a file, or -")
    if not (row.writer if row else suffix in ("", own, *bare.RAW_SUFFIXES)):
        raise InputError(f"cannot write {suffix} files; end the output's name with .csv, .parquet, .npy, .wav or .flac")
    if row and row.seeks and packed.is_named(path):
        raise InputError(f"cannot write {suffix} files through gzip; take .gz off the output's name")
