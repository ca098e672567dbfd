"""Excel workbooks. A sheet is read whole and then as text, so that titles and header rows are found as in any log."""

import csv
import io
import re
import zipfile
import zlib
from datetime import date
from pathlib import Path
from typing import Any, BinaryIO

from rtsnn.errors import InputError
from rtsnn.io.formats.tables.logs import LogTable
from rtsnn.io.formats.tables.table import Rewrite
from rtsnn.io.formats.tables.text import Text, line_blocks, survey
from rtsnn.io.reading import ReadOptions, needing

with needing("xlsx"):
    import python_calamine as calamine

_MAX_UNPACKED_BYTES, _MAX_CELLS = 10**9, 40_000_000
_MAX_TEXT_BYTES = 10**10  # if every cell of text held the longest
_SCANNED_BYTES = 2**22


class WorkbookTable(LogTable):
    def __init__(self, file: BinaryIO, options: ReadOptions) -> None:
        options.refuse("a workbook", "separator", "encoding")
        try:
            _check_size(file)
            file.seek(0)
            book = calamine.CalamineWorkbook.from_filelike(file)
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in _names(book, options.sheet))
            sheet = max(sheets, key=lambda one: one.height * one.width)
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, calamine.CalamineError) as error:
            raise InputError(f"is not a whole .xlsx workbook ({error}); save it again, with no password") from None
        if not sheet.height:
            raise InputError(f"its sheet {sheet.name!r} is empty; name another with --sheet")
        lines = io.TextIOWrapper(text := io.BytesIO(), "utf-8", newline="")
        csv.writer(lines).writerows(map(_spelt, row) for row in sheet.iter_rows())
        lines.detach()
        excerpts, size = survey(text)
        text.seek(0)
        super().__init__(Text(excerpts, line_blocks(iter(lambda: text.read(2**20), b"")), size), ",")
        self.notes = (f"sheet {sheet.name!r} of {len(book.sheet_names)} (see --sheet)",) if book.sheet_names[1:] else ()

    def rewriter(self, file: BinaryIO, name: Path) -> Rewrite | None:
        return None


def _names(book: Any, wanted: str | None) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    if wanted is None:
        found = [sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible]
    else:
        found = [sheet.name for sheet in sheets if sheet.name.casefold() == wanted.casefold()]
    if not found:
        raise InputError(f"has no such sheet; give --sheet one of {', '.join(repr(sheet.name) for sheet in sheets)}")
    return found


def _spelt(cell: Any) -> Any:
    """A workbook stores whole numbers as floats, and the library takes a midnight for a date."""
    if type(cell) is float:
        return int(cell) if cell.is_integer() and abs(cell) < 1e16 else cell
    return f"{cell} 00:00:00" if type(cell) is date else cell


def _check_size(file: BinaryIO) -> None:
    """The library holds every cell up to the furthest, even empty, each with its own copy of any shared text."""
    with zipfile.ZipFile(file) as archive:
        parts = [part for part in archive.infolist() if part.filename.lower().endswith((".xml", ".rels"))]
        if (size := sum(part.file_size for part in parts)) > _MAX_UNPACKED_BYTES:
            raise InputError(f"unpacks to {size // 10**6:,} MB, and the limit is 1,000 MB; save it as CSV")
        longest = texts = 0
        for part in parts:
            rows, letters = 0, {b"Z"}
            with archive.open(part) as xml:
                while chunk := xml.read(_SCANNED_BYTES):
                    rows = max([rows, *map(int, re.findall(rb'row r="(\d{1,9})', chunk))])
                    letters |= set(re.findall(rb' r="([A-Z]{2,3})\d', chunk))
                    texts += chunk.count(b't="s"')
                    if "sharedstrings" in part.filename.lower():
                        longest = max(longest, *map(len, chunk.split(b"<si")))
            columns = max(sum((letter - 64) * 26**place for place, letter in enumerate(name[::-1])) for name in letters)
            if rows * columns > _MAX_CELLS:
                raise InputError(
                    f"has a sheet of {rows:,} rows by {columns:,} columns, and the limit is {_MAX_CELLS:,} cells; "
                    "clear any stray cell far from the table, or save it as CSV"
                )
        if longest * texts > _MAX_TEXT_BYTES:
            raise InputError(f"has {texts:,} cells of text, up to {longest:,} bytes long; save its numbers as CSV")
