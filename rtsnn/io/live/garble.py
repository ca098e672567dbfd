"""Lines damaged on their way through a pipe or a port: binary noise, or a quote that is never closed."""

import re
from collections.abc import Callable, Iterator

from rtsnn.io.reading import CONTROL_BYTES

MARK = b"# garbled: "

_LINE_END = re.compile(rb"\r\n?|\n|\Z")
# NULs that pad a word to a fixed width are no noise.
_CONTROL = re.compile(rb'(?:[%s]|(?<![A-Za-z\0])\0|\0(?![\0,;|\t"\r\n]))' % re.escape(CONTROL_BYTES.lstrip(b"\0")))
# A port that opens in mid-byte reads the rest as high bits. A byte-order mark or an accented word is no such noise.
_FRAMING_ERRORS = re.compile(rb"\A(?!\xef\xbb\xbf)[\x80-\xff]+(?=[-+.\d\r\n])")
_HEADER_AFTER_NOISE = re.compile(rb"(?<![ -~\t])[A-Za-z][ -~\t]+$")
# A quoted cell may run on to another line, unless that starts like a row of samples.
_QUOTED = rb' *"(?:[^"\r\n]++|""|[\r\n]++(?![ \t]*[-+.\d]))*+'
_JSON_LINE = rb"(?<![^\r\n])\{[^\r\n]*+"  # whose quotes end with the line in any case
_MAX_CARRIED_BYTES = 2**16


class Garble:
    """Turns each damaged line into a comment, with its bytes spelt out, so that a recording stays readable."""

    def __init__(self, separator: str | None) -> None:
        ends = re.escape((separator or ",;|\t").encode()) + rb"\r\n"
        cell = rb'(?:%s|%s"|(?! *"))[^%s]*+' % (_JSON_LINE, _QUOTED, ends)
        self._whole_cells = re.compile(rb"(?:%s(?:[%s]|\Z))*+" % (cell, ends))
        self.lines = 0
        """How many were damaged."""
        self._has_begun = False

    def mended(self, blocks: Iterator[bytes], is_flowing: Callable[[], bool]) -> Iterator[bytes]:
        """`blocks` end with whole lines, and `is_flowing` says whether the next is on its way."""
        for text in blocks:
            while self._ends_in_quotes(text) and is_flowing() and (more := next(blocks, b"")):
                text += more
            if text := b"".join(self._pieces(text)):
                yield text

    def _ends_in_quotes(self, text: bytes) -> bool:
        rest = text[self._open_quote(text, 0) :]
        return len(rest) < _MAX_CARRIED_BYTES and bool(re.fullmatch(_QUOTED, rest))

    def _open_quote(self, text: bytes, start: int) -> int:
        """Where the next cell starts whose quote is not closed, or else the end."""
        found = text.find(b'"', start) >= 0 and self._whole_cells.match(text, start)
        return found.end() if found else len(text)

    def _pieces(self, text: bytes) -> Iterator[bytes]:
        start, quote = 0, -1
        if not self._has_begun:
            text = _FRAMING_ERRORS.sub(b"\0", text)
        has_noise = len(text.translate(None, CONTROL_BYTES)) < len(text)
        while start < len(text):
            quote = quote if quote >= start else self._open_quote(text, start)
            noise = has_noise and _CONTROL.search(text, start, quote)
            first = fault = noise.start() if noise else quote
            if fault < len(text):
                first = max(start, *(text.rfind(mark, start, fault) + 1 for mark in (b"\r", b"\n")))
            self._has_begun = self._has_begun or bool(text[start:first].strip())
            yield text[start:first]
            end = next(_LINE_END.finditer(text, fault))
            if line := text[first : end.start()]:
                self.lines += 1
                yield self._mend(line, end[0])
            start = end.end()

    def _mend(self, line: bytes, end: bytes) -> bytes:
        if self._has_begun:
            return MARK + re.sub(rb'[^ -~]|"', lambda byte: rb"\x%02x" % ord(byte[0]), line) + end
        # The noise of a port as it opens is no part of the table, but it may run into the header.
        header = b'"' not in line and _HEADER_AFTER_NOISE.search(line)
        return header[0] + end if header else b""
