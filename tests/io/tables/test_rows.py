import csv
import io

from hypothesis import given, settings
from hypothesis import strategies as st

from rtsnn.io.tables.rows import split_rows
from rtsnn.io.text import line_blocks

quick = settings(max_examples=300, derandomize=True, deadline=None)
messy_text = st.lists(st.sampled_from([b"1", b"a", b",", b",", b" ", b'"', b"\n", b"\n", b"\r\n", b"\r", b"\xff"]))


@quick
@given(messy_text.map(b"".join), st.sampled_from([b",", b" "]), st.integers(1, 3))
def test_joining_the_cells_gives_back_every_byte(text, separator, width):
    rows = split_rows(text, separator, width)
    assert bytes(rows.text({})) == text[: rows.size]
    assert rows.size == len(text) or b'"' in text[rows.size :]


@quick
@given(st.lists(st.lists(st.text('a1,"\n'), min_size=2, max_size=2), min_size=1))
def test_cells_are_those_that_a_csv_writer_wrote(records):
    written = io.StringIO()
    csv.writer(written).writerows(records)
    rows = split_rows(written.getvalue().encode(), b",", 2)
    cells = zip(*(column.to_pylist() for column in rows.columns), strict=True)
    assert [[next(csv.reader([cell]))[0] if cell else "" for cell in row] for row in cells] == records


@quick
@given(st.lists(messy_text.map(b"".join)))
def test_blocks_end_with_their_lines_however_the_bytes_arrive(chunks):
    lines = [line for block in line_blocks(chunks) for line in block.splitlines(keepends=True)]
    assert lines == b"".join(chunks).splitlines(keepends=True)
