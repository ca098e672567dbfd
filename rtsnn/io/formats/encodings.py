"""Text as Windows saves it: UTF-16 and code pages."""

import codecs
import re
from collections.abc import Iterable, Iterator

from rtsnn.errors import InputError

_UTF16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_CODE_PAGES = [f"cp{number}" for number in (874, 932, 949, *range(1250, 1258))] + ["gb18030", "big5"]


def wide_encoding(start: bytes) -> str | None:
    """UTF-16 in its byte order, by its mark, or else by a start of plain characters."""
    plain = (name for name in _UTF16.values() if re.match(r"[\t-\r -~]{16}", start[:32].decode(name, "replace")))
    return _UTF16.get(start[:2]) or next(plain, None)


def encoding_of(text: bytes) -> str:
    """UTF-8, or the likeliest code page."""
    if text.isascii() or text.decode(errors="ignore").encode() == text:
        return "utf-8"
    import chardet

    # A table's digits would drown the few cells that tell.
    cells = dict.fromkeys(cell for cell in re.split(rb'[,;\t\r\n"]+', text) if not cell.isascii())
    return codecs.lookup(chardet.detect(b" ".join(cells), include_encodings=_CODE_PAGES)["encoding"] or "utf-8").name


def recoded(chunks: Iterable[bytes], origin: str, target: str = "utf-8") -> Iterator[bytes]:
    """A byte that a code page lacks passes through as it is."""
    try:
        yield from codecs.iterencode(codecs.iterdecode(chunks, origin, "surrogateescape"), target, "surrogateescape")
    except UnicodeError as error:
        raise InputError(f"is not whole {origin} text ({error}); save it again, or pass --encoding") from None
