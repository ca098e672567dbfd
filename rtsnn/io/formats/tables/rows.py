"""Cutting text into rows and cells, whatever its line ends and however ragged it is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from rtsnn.errors import InputError
from rtsnn.io.formats.tables.cells import Cells

BLANKS = b" "
"""As a separator, any run of spaces and tabs."""

_CR, _LF, _QUOTE = b'\r\n"'
_ENDS = (b"\n", b"\r")
_QUOTED_WORDS = re.compile(rb'"(?<!\S")[^"\r\n]*"')
_MAX_QUOTED_BYTES = 2**17


@dataclass(frozen=True)
class Rows:
    """Each row is a line, or several if a quoted cell has line breaks."""

    cells: Cells
    """Those of every row, in one list."""
    firsts: np.ndarray
    """Where in that list each row starts, and where the last ends."""
    ends: np.ndarray
    """Where in the text each row ends, before its line end."""

    @classmethod
    def split(cls, text: bytes, separator: bytes) -> Self:
        """A last row whose quote is still open is left out, and so is its text."""
        ended = text if text.endswith(_ENDS) or not text else text + b"\n"
        cells, firsts, ends = _cut_at_blanks(ended) if separator == BLANKS else _cut(ended, separator)
        size = _after(ended, ends[-1]) if len(ends) else 0
        return cls(replace(cells[: firsts[-1]], text=text[:size]), firsts, ends)

    def __len__(self) -> int:
        return len(self.ends)

    def __getitem__(self, row: int) -> list[bytes]:
        return self.cells[self.firsts[row] : self.firsts[row + 1]].tolist() or [b""]

    def __iter__(self) -> Iterator[list[bytes]]:
        return map(self.__getitem__, range(len(self)))

    @cached_property
    def widths(self) -> np.ndarray:
        return np.diff(self.firsts)

    def start(self, row: int) -> int:
        return _after(self.cells.text, self.ends[row - 1]) if row else 0

    def line(self, row: int) -> bytes:
        return self.cells.text[self.start(row) : self.ends[row]]

    def beyond(self, width: int, rows: np.ndarray) -> Cells:
        """What these rows hold after their first `width` cells; they must have more than that."""
        return Cells(self.cells.text, self.cells.starts[self.firsts[rows] + width], self.ends[rows])

    def grid(self, width: int) -> Cells:
        """The first `width` cells of each row. One that is too short gets empty cells at its end."""
        widths, starts, ends = self.widths, self.cells.starts, self.cells.ends
        if (widths != width).any():
            lacking = np.maximum(width - widths, 0)
            places, blanks = self.firsts[1:].repeat(lacking), self.ends.repeat(lacking)
            starts, ends = np.insert(starts, places, blanks), np.insert(ends, places, blanks)
        if (widths > width).any():
            stretches = np.column_stack([np.full(len(self), width), widths + lacking - width])
            kept = np.tile([True, False], len(self)).repeat(stretches.ravel())
            starts, ends = starts[kept], ends[kept]
        return Cells(self.cells.text, starts.reshape(-1, width), ends.reshape(-1, width))

    def lines(self) -> np.ndarray:
        """How many lines come before each row, and before whatever follows the last."""
        text = self.cells.text
        if _QUOTE in text and len(line_ends := np.flatnonzero(_line_ends(text))) >= len(self) + text.endswith(_ENDS):
            return np.append(0, line_ends.searchsorted(self.ends) + 1)
        return np.arange(len(self) + 1)


def _after(text: bytes, end: int) -> int:
    return int(end) + (2 if text.startswith(b"\r\n", end) else 1)


def _line_ends(text: bytes) -> np.ndarray:
    """Which bytes start one: an LF, a CR or a CRLF."""
    codes = np.frombuffer(text, np.uint8)
    ends = codes == _LF
    if _CR in text:
        returns = codes == _CR
        ends[1:] &= ~returns[:-1]
        ends |= returns
    return ends


def _cut(text: bytes, separator: bytes) -> tuple[Cells, np.ndarray, np.ndarray]:
    codes = np.frombuffer(text, np.uint8)
    is_end = _line_ends(text)
    is_end |= codes == ord(separator)
    if _QUOTE in text:
        is_end &= ~_quoted(text, separator)
    ends = np.flatnonzero(is_end)
    marks, starts = codes.take(ends), np.empty_like(ends)
    starts[:1] = 0
    np.add(ends[:-1], 1, out=starts[1:])
    if _CR in text:
        starts[1:] += (marks[:-1] == _CR) & (codes.take(starts[1:]) == _LF)
    lasts = np.flatnonzero(marks != ord(separator))
    return Cells(text, starts, ends), np.append(0, lasts + 1), ends.take(lasts)


def _cut_at_blanks(text: bytes) -> tuple[Cells, np.ndarray, np.ndarray]:
    filled = _QUOTED_WORDS.sub(lambda words: b"x" * len(words[0]), text) if _QUOTE in text else text
    edges = np.flatnonzero(np.diff(np.frombuffer(filled, np.uint8) > ord(BLANKS), prepend=False))
    cells, ends = Cells(text, edges[::2].copy(), edges[1::2].copy()), np.flatnonzero(_line_ends(text))
    return cells, np.append(0, cells.starts.searchsorted(ends)), ends


def _quoted(text: bytes, separator: bytes) -> np.ndarray:
    """Which bytes lie within quotes, as a CSV reader sees it: only a quote that starts a cell can open them."""
    codes = np.frombuffer(text, np.uint8)
    quotes = np.flatnonzero(codes == _QUOTE)
    if b' "' in text:
        unspaced = np.frombuffer(text.replace(b" ", b""), np.uint8)
        before = unspaced.take(np.flatnonzero(unspaced == _QUOTE) - 1)
    else:
        before = codes.take(quotes - 1)  # the text ends with a line end, which serves for its start
    opens = (before == ord(separator)) | (before == _LF) | (before == _CR)
    follows_another = codes.take(quotes[::2] - 1) == _QUOTE
    if not (opens[::2] | follows_another).all():
        quotes = _without_inch_marks(quotes, opens)
    stretches = np.diff(quotes, prepend=0, append=len(text))
    if stretches[1::2].max(initial=0) > _MAX_QUOTED_BYTES:
        start = quotes[2 * stretches[1::2].argmax()]
        raise InputError(
            f"the quote in {text[start : start + 60].splitlines()[0]!r} is never closed; close or remove it"
        )
    return np.tile([False, True], len(stretches))[: len(stretches)].repeat(stretches)


def _without_inch_marks(quotes: np.ndarray, opens: np.ndarray) -> np.ndarray:
    """The quotes that open or close, less any in the middle of a bare cell."""
    kept: list[int] = []
    for place, may_open in zip(quotes.tolist(), opens.tolist(), strict=True):
        if len(kept) % 2 or may_open or kept[-1:] == [place - 1]:
            kept.append(place)
    return np.array(kept, int)
