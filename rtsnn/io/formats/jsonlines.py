"""JSON lines: an object on each line. Each value within it, however deep, is a column, named as in `acc.x`."""

import codecs
import io
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, compress, repeat
from operator import setitem
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa

from rtsnn.io.formats.export import exporter, own_writer
from rtsnn.io.formats.tables import arrow
from rtsnn.io.formats.tables.cells import Cells
from rtsnn.io.formats.tables.columns import Column, describe_columns, value_reader
from rtsnn.io.formats.tables.layout import NoSamplesError
from rtsnn.io.formats.tables.numbers import rewrite
from rtsnn.io.formats.tables.table import MAX_BATCH_CELLS, Batch, Rewrite, Table, check_width
from rtsnn.io.formats.tables.text import Text
from rtsnn.io.reading import ReadOptions
from rtsnn.printing import listed
from rtsnn.stream.block import Block, Sink, Source

Keys = tuple[str | int, ...]

# Numbers stay as they were spelt.
_DECODER, _ENCODER = msgspec.json.Decoder(float_hook=msgspec.Raw), msgspec.json.Encoder()
_MAX_DEPTH = 8


class _Lines(NamedTuple):
    records: list[Any]
    """One for each line, which stays raw if it is no sample."""
    samples: list[Any]
    cells: Cells
    """The samples' values as JSON, one on each line of their text."""


def read_lines(file: io.BufferedReader, options: ReadOptions) -> Table:
    options.refuse("JSON", "separator", "sheet")
    return JsonTable(Text.read(file, options.encoding))


class JsonTable(Table):
    def __init__(self, text: Text) -> None:
        self._text, self.size, self.notes = text, text.size, text.notes
        lines = b"".join(text.excerpts).splitlines()
        records = list(map(_decode, lines))
        samples = list(filter(_is_sample, records))
        if 2 * len(samples) <= sum(map(bool, map(bytes.strip, lines))):
            raise NoSamplesError("is not JSON lines; save it with one whole object on each line")
        self._paths = list(dict.fromkeys(path for record in samples for path in _paths(record)))
        check_width(len(self._paths))
        self._keys = _keys(samples)
        self._late_keys: set[str] = set()
        self._most = max(MAX_BATCH_CELLS // max(len(self._paths), 1), 1)
        sample = self._gather(records[: self._most])
        names = [".".join(map(str, path)) if any(isinstance(key, str) for key in path) else "" for path in self._paths]
        self.columns = describe_columns(sample.cells, names)
        self._read = value_reader(self.columns)
        self.preview = self._batch(sample, 1)
        if text.size is not None:
            self.rows = text.size * len(samples) // sum(map(len, text.excerpts))

    def batches(self) -> Iterator[Batch]:
        line = 1
        for block in self._text.blocks:
            records = _decode_all(block)
            for start in range(0, len(records), self._most):
                part = self._gather(records[start : start + self._most])
                self._late_keys = self._late_keys or _keys(part.samples) - self._keys
                yield self._batch(part, line + start)
            line += len(records)

    def remarks(self) -> list[str]:
        late = listed(sorted(map(repr, self._late_keys)))
        return [f"fields too rare to be columns, so neither cleaned nor converted: {late}"] if late else []

    def array(self, batch: Batch, column: Column) -> pa.Array:
        cells = batch.cells.cells[:, column.index].tolist()
        texts = {cell: json.loads(cell) if cell.startswith(b'"') else cell.decode() for cell in set(cells)}
        texts[b"null"] = ""
        return arrow.from_texts([texts[cell] for cell in cells])

    def rewriter(self, file: BinaryIO, name: Path) -> Rewrite | None:
        def write(batch: Batch, columns: np.ndarray, values: np.ndarray, changed: np.ndarray) -> None:
            records, samples, cells = batch.cells
            marks = [self.columns[index].decimal for index in columns]
            spelt = b"".join(rewrite(cells.take(columns, axis=1), values, changed, marks)).split(b"\n")
            for index, mask in zip(columns, changed.T.tolist(), strict=True):
                *outer, key = self._paths[index]
                numbers = map(msgspec.Raw, compress(spelt[index :: len(self._paths)], mask))
                list(map(setitem, compress(_at(samples, outer), mask), repeat(key), numbers))
            self._text.write(file, [_ENCODER.encode_lines(records)])

        return None if name.suffix.lower() in (".csv", ".tsv") else write

    def _gather(self, records: list[Any]) -> _Lines:
        samples = [record for record in records if type(record) is not msgspec.Raw]
        text = _ENCODER.encode_lines(
            chain.from_iterable(zip(*(_at(samples, path) for path in self._paths), strict=True))
        )
        bounds = np.append(0, np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1)
        shape = len(samples), len(self._paths)
        return _Lines(records, samples, Cells(text, bounds[:-1].reshape(shape), (bounds[1:] - 1).reshape(shape)))

    def _batch(self, part: _Lines, line: int) -> Batch:
        lines, strays = line + np.arange(len(part.records)), []
        if len(part.samples) < len(lines):
            strays = [
                n for n, record in enumerate(part.records, line) if not _is_sample(record) and bytes(record).strip()
            ]
            lines = lines[list(map(_is_sample, part.records))]
        return Batch(part, self._read(part.cells), lines, np.array(strays, int))


@contextmanager
def write_lines(file: BinaryIO, name: Path, source: Source) -> Iterator[Sink]:
    export = exporter(source)

    def write(block: Block) -> None:
        rows = export(block)
        columns = [cells.cast(pa.string()) if pa.types.is_temporal(cells.type) else cells for cells in rows.columns]
        names, values = rows.schema.names, zip(*(cells.to_pylist() for cells in columns), strict=True)
        file.write(_ENCODER.encode_lines(dict(zip(names, row, strict=True)) for row in values))
        file.flush()

    is_json = isinstance(getattr(source, "table", None), JsonTable)
    yield (own_writer(file, name, source) if is_json else None) or write


def _decode_all(text: bytes) -> list[Any]:
    """A record for each line; in one call if all are whole objects."""
    with suppress(ValueError, RecursionError):
        records = _DECODER.decode_lines(text)
        if len(records) == text.count(b"\n") and set(map(type, records)) == {dict} and all(records):
            return records
    return list(map(_decode, text.splitlines()))


def _keys(samples: list[Any]) -> set[str]:
    return set().union(*[record for record in samples if type(record) is dict])


def _decode(line: bytes) -> Any:
    try:
        record = _DECODER.decode(line)
    except (ValueError, RecursionError):
        try:  # Python's own encoder writes NaN, which is not JSON
            record = json.loads(line.removeprefix(codecs.BOM_UTF8), parse_float=msgspec.Raw, parse_constant=msgspec.Raw)
            _ENCODER.encode(record)
        except (ValueError, RecursionError):
            record = None
    return record if record and type(record) in (dict, list) else msgspec.Raw(line)


def _is_sample(record: Any) -> bool:
    return type(record) is not msgspec.Raw


def _paths(value: Any, path: Keys = ()) -> Iterator[Keys]:
    if not isinstance(value, dict | list) or len(path) == _MAX_DEPTH:
        yield path
        return
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _paths(inner, (*path, key))


def _at(values: list[Any], path: Keys | list[str | int]) -> list[Any]:
    """What each holds at the end of these keys, or None."""
    for key in path:
        if set(map(type, values)) == {dict}:
            values = list(map(dict.get, values, repeat(key)))
        elif isinstance(key, str):
            values = [value.get(key) if type(value) is dict else None for value in values]
        else:
            values = [value[key] if type(value) is list and key < len(value) else None for value in values]
    return values
