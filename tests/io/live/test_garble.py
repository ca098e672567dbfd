import csv
import io
import os
from threading import Event

from hypothesis import given, settings
from hypothesis import strategies as st

from rtsnn.io.formats.tables.text import line_blocks
from rtsnn.io.live.garble import MARK, Garble
from rtsnn.io.live.pipe import Pipe

NOISE = st.lists(st.sampled_from([b'"', b",", b" ", b"\0", b"\3", b"\xff", b"7", b"x"]), max_size=6).map(b"".join)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(NOISE, max_size=8), st.integers(1, 40))
def test_no_garble_swallows_a_row_however_the_bytes_are_cut(noises, size):
    rows = [b"%d,0.5\n" % (100 + number) for number in range(len(noises) + 1)]
    text = rows[0] + b"".join(noise + b"\n" + row for noise, row in zip(noises, rows[1:], strict=True))
    garble, chunks = Garble(None), (text[start : start + size] for start in range(0, len(text), size))
    mended = b"".join(garble.mended(line_blocks(chunks), lambda: True))
    assert mended.splitlines(keepends=True)[::2] == rows
    assert mended.count(MARK) == garble.lines
    assert len(list(csv.reader(io.StringIO(mended.decode("latin-1")), skipinitialspace=True))) == 2 * len(rows) - 1


def test_a_word_padded_with_nuls_is_no_garble():
    text = b"1.5,ok\0\0,2\n1.6,ok\0\n"
    assert list(Garble(None).mended(iter([text]), lambda: False)) == [text]


def test_a_pipe_that_is_stopped_still_gives_what_had_come():
    (reading, writing), stop = os.pipe(), Event()
    os.write(writing, b"1.5\n")
    stop.set()
    assert list(Pipe(reading, stop).chunks()) == [b"1.5\n"]
    os.close(reading)
    os.close(writing)
