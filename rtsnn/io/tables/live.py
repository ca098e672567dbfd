"""A table that arrives through a pipe, judged from as few lines as will do."""

from itertools import chain

from rtsnn.errors import InputError
from rtsnn.io.pipe import Pipe
from rtsnn.io.recording import ReadOptions
from rtsnn.io.tables.layout import NoSamplesError
from rtsnn.io.tables.roles import ROWS_TO_JUDGE
from rtsnn.io.tables.source import TableSource
from rtsnn.io.tables.table import Table
from rtsnn.io.text import line_blocks

_MAX_PREAMBLE_BYTES = 2**17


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
            if options.rate or len(table.preview.rows) >= ROWS_TO_JUDGE or (source.sample_rate and not source.has_time):
                break
    if source is None:
        raise failure
    return source
