"""A table that arrives through a pipe, judged from as few lines as will do."""

from itertools import chain

from rtsnn.errors import InputError
from rtsnn.io.formats.tables.layout import NoSamplesError
from rtsnn.io.formats.tables.roles import ROWS_TO_JUDGE
from rtsnn.io.formats.tables.rows import BLANKS
from rtsnn.io.formats.tables.source import TableSource
from rtsnn.io.formats.tables.table import Table
from rtsnn.io.formats.tables.text import line_blocks
from rtsnn.io.live.pipe import Pipe
from rtsnn.io.reading import ReadOptions

_MAX_PREAMBLE_BYTES = 2**17
_ROWS_OF_PROSE = 3


def open_piped_table(pipe: Pipe, options: ReadOptions) -> TableSource:
    """Wait for the first row of numbers; for a few more if the rate must come from their times."""
    blocks = line_blocks(pipe.chunks())
    head, source = b"", None
    failure = InputError("is empty; check the program that feeds it")
    for block in blocks:
        head += block
        if pipe.expects_more() and len(head) < _MAX_PREAMBLE_BYTES:
            continue
        try:
            table = Table(head, [], chain([head], blocks), options.separator)
        except NoSamplesError as error:
            failure = error
            if len(head) > _MAX_PREAMBLE_BYTES:
                break
        else:
            source = TableSource(table, options, size=None)
            if _is_settled(table, source, options):
                break
    if source is None:
        raise failure
    return source


def _is_settled(table: Table, source: TableSource, options: ReadOptions) -> bool:
    rows = len(table.preview.values)
    # "Found 3 sensors" is a greeting, unless the next lines are like it.
    prose = (
        table.layout.separator == BLANKS
        and not table.layout.names
        and not all(column.format for column in table.columns)
    )
    if prose and rows < _ROWS_OF_PROSE:
        return False
    return bool(options.rate or (source.sample_rate and not source.has_time) or rows >= ROWS_TO_JUDGE)
