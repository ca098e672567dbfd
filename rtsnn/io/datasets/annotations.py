"""A list of what a long recording holds: a start and an end in seconds, and a label, on each line."""

import csv
from pathlib import Path

import numpy as np

from rtsnn.errors import InputError
from rtsnn.io.reading import naming
from rtsnn.stream.scoring import Span

_MOST_BYTES = 2**24
_NAMES = ("start", "begin", "onset"), ("end", "stop", "offset"), ("label", "class")


def read_annotations(path: Path, sample_rate: float, frames: int, classes: tuple[int | str, ...]) -> list[Span]:
    """Takes Audacity's label tracks, and CSV. Columns are in that order, unless a header names them."""
    with naming(path):
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"has over {_MOST_BYTES:,} bytes, which is no list of labels; check the name")
        content = path.read_bytes()
        try:
            lines = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig").splitlines()
            separator = next((each for each in "\t;" if each in "".join(lines[:1])), ",")
            rows = list(enumerate(csv.reader(lines, delimiter=separator), 1))
        except (UnicodeDecodeError, csv.Error):
            raise InputError("is not UTF-8 text; export the labels again") from None
        rows = [(number, row) for number, row in rows if "".join(row).strip() and row[0] != "\\"]  # Audacity's bands
        has_header = rows and not any(map(str.isdigit, "".join(rows[0][1][:2])))
        columns = _named_columns(rows.pop(0)[1]) if has_header else None
        timed = [_timed(number, row, columns, frames / sample_rate) for number, row in rows]
    known = {str(label).casefold(): label for label in classes}
    return [
        Span(
            label if label in classes else known.get(label.casefold(), label),
            first := round(start * sample_rate),
            max(round(end * sample_rate), first + 1),
        )
        for label, start, end in timed
    ]


def _named_columns(header: list[str]) -> list[int] | None:
    found = [[at for at, name in enumerate(header) if name.strip().casefold().startswith(own)] for own in _NAMES]
    return [places[0] for places in found] if all(found) else None


def _timed(number: int, row: list[str], columns: list[int] | None, seconds: float) -> tuple[str, float, float]:
    try:
        row = [row[at] for at in columns] if columns else row
        (start, end), (label,) = (float(cell.replace(",", ".")) for cell in row[:2]), filter(str.strip, row[2:])
    except (ValueError, IndexError):
        raise InputError(f"line {number} is not a start, an end and a label; give the times in seconds") from None
    if not 0 <= start <= min(end, seconds) or end == np.inf:
        raise InputError(f"line {number} runs from {start:g} to {end:g} s, in a recording of {seconds:g} s; check it")
    return label.strip(), start, end
