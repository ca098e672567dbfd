"""A table that arrives through a pipe, judged from as few lines as will do."""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np

from rtsnn.columns import ROWS_TO_JUDGE
from rtsnn.errors import InputError
from rtsnn.io.formats.encodings import recoded, wide_encoding
from rtsnn.io.formats.jsonlines import JsonTable
from rtsnn.io.formats.tables.layout import NoSamplesError
from rtsnn.io.formats.tables.logs import LogTable
from rtsnn.io.formats.tables.rows import BLANKS
from rtsnn.io.formats.tables.source import TableSource
from rtsnn.io.formats.tables.table import Table
from rtsnn.io.formats.tables.text import Text, line_blocks
from rtsnn.io.live.doubts import Doubts
from rtsnn.io.live.garble import MARK, Garble
from rtsnn.io.live.pipe import Pipe
from rtsnn.io.reading import ReadOptions, is_binary, is_json
from rtsnn.printing import plural

_MAX_PREAMBLE_BYTES = 2**17
_MAX_NOISE_BYTES = 2**16
_ROWS_OF_PROSE = _ROWS_AFTER_NOISE = 3
_BINARY = "is neither text nor WAV; for raw samples, pass --format (such as s16le) and --rate"


class _PipedTable(TableSource):
    def __init__(self, table: Table, options: ReadOptions, garble: Garble) -> None:
        super().__init__(table, options)
        self._garble, self._doubts = garble, None
        if options.columns is None:
            unjudged = len(table.preview.values) < ROWS_TO_JUDGE and not (self.has_time or options.time)
            self._doubts = Doubts(len(self._signals), unjudged and not table.columns[self._signals[0]].heading)

    def _changed(self, raw: np.ndarray, cleaned: np.ndarray) -> np.ndarray:
        changed = super()._changed(raw, cleaned)
        return changed & ~self._doubts.spare(raw) if self._doubts else changed

    def remarks(self) -> list[str]:
        return super().remarks() + (
            [f"{plural(self._garble.lines, 'garbled line')} passed over"] * bool(self._garble.lines)
        )


def open_piped_table(pipe: Pipe, options: ReadOptions) -> TableSource:
    """Wait for the first row of numbers; for a few more after noise, or if the rate must come from their times."""
    received, is_open = bytearray(), False
    # A port's noise may start as UTF-16 does, but holds no line of it.
    encoding = (b"\n\0" in pipe.peek(1) and wide_encoding(pipe.peek(1))) or options.encoding or "utf-8"

    def chunks() -> Iterator[bytes]:
        for chunk in pipe.chunks() if encoding == "utf-8" else recoded(pipe.chunks(), encoding):
            received.extend(b"" if is_open else chunk)
            yield chunk
            if not is_open and len(received) > _MAX_NOISE_BYTES and is_binary(received):
                raise InputError(_BINARY)

    garble = Garble(options.separator)
    blocks = garble.mended(line_blocks(chunks()), pipe.is_flowing)
    head, source = b"", None
    failure = InputError("is empty; check the program that feeds it")
    for block in blocks:
        head += block
        if len(head) < _MAX_PREAMBLE_BYTES and pipe.expects_more():
            continue
        try:
            if garble.lines and not _is_past_noise(head):
                raise NoSamplesError("found no run of whole rows; check the port's speed and the program that feeds it")
            text = Text([head], chain([head], blocks), None, encoding)
            has_objects = any(map(is_json, head.splitlines()[-2:]))  # the first line may be half of one
            table = JsonTable(text) if has_objects else LogTable(text, options.separator)
        except NoSamplesError as error:
            failure = error
            if len(head) > _MAX_PREAMBLE_BYTES:
                break
        else:
            source = _PipedTable(table, options, garble)
            if _is_settled(table, source, options):
                break
    if source is None:
        raise InputError(_BINARY) if is_binary(received) else failure
    is_open = True
    return source


def _is_past_noise(head: bytes) -> bool:
    """Raw samples hold a line of digits now and then, but not several in a row."""
    rows = (not line.startswith(MARK) and bool(re.search(rb"\d", line)) for line in head.splitlines() if line)
    return b"\1" * _ROWS_AFTER_NOISE in bytes(rows)


def _is_settled(table: Table, source: TableSource, options: ReadOptions) -> bool:
    rows = len(table.preview.values)
    # "Found 3 sensors" is a greeting, unless the next lines are like it.
    prose = (
        isinstance(table, LogTable)
        and table.layout.separator == BLANKS
        and not table.layout.names
        and not all(column.format for column in table.columns)
    )
    if prose and rows < _ROWS_OF_PROSE:
        return False
    return bool(options.rate or (source.sample_rate and not source.has_time) or rows >= ROWS_TO_JUDGE)
