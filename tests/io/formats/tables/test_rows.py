import csv
import io

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from rtsnn.io.formats.tables.rows import Rows
from rtsnn.io.formats.tables.text import line_blocks

quick = settings(max_examples=300, derandomize=True, deadline=None)
pieces = st.sampled_from([b"1", b"a", b",", b",", b" ", b'"', b'"', b"\n", b"\n", b"\r\n", b"\r", b"\xff"])
messy_text = st.lists(pieces, max_size=40).map(b"".join)


def parsed(text):
    return list(csv.reader(io.StringIO(text.decode("latin-1"), newline=""), skipinitialspace=True))


@quick
@given(messy_text, st.sampled_from([b",", b" "]), st.integers(1, 3))
def test_putting_the_cells_back_gives_every_byte(text, separator, width):
    cells = Rows.split(text, separator).grid(width)
    assert (np.diff(np.dstack([cells.starts, cells.ends]).ravel()) >= 0).all()
    assert b"".join(cells.overwritten(cells.array())) == cells.text == text[: len(cells.text)]
    assert cells.text == text or b'"' in text[len(cells.text) :]


@quick
@given(messy_text)
def test_cells_are_those_that_a_csv_reader_finds(text):
    rows = Rows.split(text, b",")
    found = [[parsed(cell + b",")[0][0] for cell in cells] for cells in rows]
    assert found == [cells or [""] for cells in parsed(rows.cells.text)]
    assert len(parsed(text + b"\nmore")) <= len(rows) + 1 or rows.cells.text == text
    assert rows.lines()[-1] == len(rows.cells.text.splitlines())


@quick
@given(st.lists(messy_text))
def test_blocks_end_with_their_lines_however_the_bytes_arrive(chunks):
    lines = [line for block in line_blocks(chunks) for line in block.splitlines(keepends=True)]
    assert lines == b"".join(chunks).splitlines(keepends=True)
