"""Finding the block of samples in a text file.

One rule serves every instrument: the samples are the lines that share the commonest pattern of numbers and dates.
The lines of words just above them are the header, and whatever comes earlier is preamble.
"""

import codecs
import re
from collections import Counter
from dataclasses import dataclass
from enum import Enum

from rtsnn.errors import InputError
from rtsnn.io.tables.dates import STAMP
from rtsnn.io.tables.numbers import ABSENT, PADDING, UNIT, number_pattern
from rtsnn.io.tables.rows import BLANKS, Record, split_records

COMMENT = r"(?:[#%!]|//)"

_SEPARATORS = (b",", b"\t", b";", b"|", BLANKS)
_BLANKS_HANDICAP = 0.6  # blanks also part the words of a text cell, so they must explain clearly more
_LINES_POLLED = 48
_LINES_AHEAD = 3
_DIGIT = re.compile(rb"\d")
_COMMENT_LINE = re.compile(rf"[{PADDING}]*(?!#N/A|#[A-Z/0]+[!?]){COMMENT}".encode())  # but not a spreadsheet's error
_UNIT_NAME = re.compile(
    r"[\[(].*[\])]|.*[/°%^²].*|[-1]|(?i:[pnuµμmckh]?(?:s|sec|v|a|g|m|n|t|w|pa|hz|bar|ohm)|[cfk]|deg\w*|rad|rpm|lux|ppm"
    r"|db|psi|min|h|(?:milli|micro)?(?:volt|amp|second)s?|counts?|units?)"
)


class Kind(Enum):
    ABSENT = re.compile(ABSENT)
    NUMBER = re.compile(f"(?:{number_pattern('.')}|{number_pattern(',')})(?:{UNIT})?", re.ASCII)
    STAMP = re.compile(STAMP, re.ASCII)
    WORD = re.compile(".*", re.DOTALL)


Shape = tuple[tuple[int, Kind], ...]
"""Which columns of a line hold numbers or dates."""


@dataclass(frozen=True)
class Layout:
    separator: bytes
    width: int
    preamble: bytes
    """Everything above the first row of samples, header included."""
    names: list[str]
    units: list[str]


class NoSamplesError(InputError):
    """The text has no row of numbers, or none yet."""


def find_layout(head: bytes, separator: bytes | None = None) -> Layout:
    """Work out a table from its first lines."""
    text = head.removeprefix(codecs.BOM_UTF8)
    candidates = [separator] if separator else [mark for mark in _SEPARATORS if mark == b"," or mark in text]
    readings = {mark: list(split_records(text, mark)) for mark in candidates}
    polls = {mark: _poll(records) for mark, records in readings.items()}
    chosen = max(candidates, key=lambda mark: _share_explained(polls[mark], mark))
    polled = [record.text for record in polls[chosen]]
    rows = [record.cells for record in polls[chosen]]
    # Later lines count for more, so that a long preamble cannot outvote a few rows.
    shapes: Counter[Shape] = Counter()
    for position, cells in enumerate(rows, 1):
        shapes[_shape(cells)] += position**2
    del shapes[()]
    if not shapes:
        raise NoSamplesError(
            "found no rows of numbers; check the export, or name an unusual separator with --separator"
        )
    shape = shapes.most_common(1)[0][0]

    above = _rows_above_samples(readings[chosen], shape)
    widths = sorted(len(cells) for cells in rows if _fits(cells, shape))
    width = widths[len(widths) * 9 // 10]
    names, units = _header(above, shape, chosen, width)
    if separator is None and chosen == b"," and width == 2 and len(names) == 1 and _all_one_number(polled):
        raise InputError(
            f"{cell_text(polled[-1])!r} may be one number or two; pass --separator ';' for one with a decimal comma, "
            "or --separator ',' for two"
        )
    preamble_size = len(head) - len(text) + sum(len(record.text) for record in above)
    return Layout(chosen, width, head[:preamble_size], names, units)


def cell_text(cell: bytes) -> str:
    return cell.decode(errors="backslashreplace").strip(PADDING + "\r\n").replace('""', '"')


def _kind(cell: bytes) -> Kind:
    text = cell_text(cell)
    return next(kind for kind in Kind if kind.value.fullmatch(text))


def _shape(cells: list[bytes]) -> Shape:
    return tuple((index, kind) for index, kind in enumerate(map(_kind, cells)) if kind in (Kind.NUMBER, Kind.STAMP))


def _poll(records: list[Record]) -> list[Record]:
    """A spread of the rows that might be samples, ending with the last."""
    hopeful = [record for record in records if _DIGIT.search(record.text) and not _COMMENT_LINE.match(record.text)]
    return hopeful[:: -max(len(hopeful) // _LINES_POLLED, 1)][::-1]


def _share_explained(records: list[Record], separator: bytes) -> float:
    """The share of the digits that fall in cells which are wholly a number or a date."""
    parted = [cells for cells, _ in records if len(cells) > 1 or separator == b","]
    explained = sum(len(_DIGIT.findall(cells[index])) for cells in parted for index, _ in _shape(cells))
    total = sum(len(_DIGIT.findall(record.text)) for record in records)
    return explained / max(total, 1) * (_BLANKS_HANDICAP if separator == BLANKS else 1)


def _all_one_number(lines: list[bytes]) -> bool:
    return all(_kind(line) == Kind.NUMBER for line in lines[1:])


def _fits(cells: list[bytes], shape: Shape) -> bool:
    """Whether a line is a row of samples: it may have holes, but does not start with a word."""
    if len(cells) <= shape[-1][0] or _COMMENT_LINE.match(cells[0]):
        return False
    found = [_kind(cells[index]) for index, _ in shape]
    agreeing = sum(kind == wanted for kind, (_, wanted) in zip(found, shape, strict=True))
    if found[0] == Kind.WORD and not any(map(str.isdecimal, cell_text(cells[shape[0][0]]))):
        return False
    if found[0] not in (shape[0][1], Kind.ABSENT):
        return 2 * agreeing > len(shape)
    return agreeing >= found.count(Kind.WORD) and (agreeing > 0 or all(cell_text(cells[index]) for index, _ in shape))


def _rows_above_samples(records: list[Record], shape: Shape) -> list[Record]:
    for start, (cells, text) in enumerate(records):
        if not _fits(cells, shape) or not re.search(rb"\w", text):
            continue
        ahead = [record.cells for record in records[start + 1 : start + 1 + _LINES_AHEAD]]
        if any(_is_heading(later, shape) and not _COMMENT_LINE.match(later[0]) for later in ahead):
            continue
        return records[: start + (bool(ahead) and _numbers_columns(cells, ahead, shape))]
    raise NoSamplesError("found no block of samples; if it is a table, name its separator with --separator")


def _numbers_columns(cells: list[bytes], ahead: list[list[bytes]], shape: Shape) -> bool:
    """Whether a row is the header "0,1,2" that data frames write, above rows of fractions."""
    texts = [cell_text(cells[index]) for index, _ in shape if cell_text(cells[index])]
    fractions = all(b"." in row[shape[-1][0]] for row in ahead if len(row) > shape[-1][0])
    unlikely_sample = len(texts) > 2 or not cell_text(cells[0])
    return unlikely_sample and texts == [str(number) for number in range(len(texts))] and fractions


def _is_heading(cells: list[bytes], shape: Shape) -> bool:
    """Whether a line has words over most columns of values."""
    words = sum(_kind(cells[index]) == Kind.WORD for index, _ in shape if index < len(cells))
    return 2 * words > len(shape)


def _header(above: list[Record], shape: Shape, separator: bytes, width: int) -> tuple[list[str], list[str]]:
    """The names and the units, from the last lines above the samples."""
    lines = []
    for record in [record for record in above if re.search(rb"\w", record.text)][-2:]:
        bare = re.sub(rf"^\s*{COMMENT}+\s*(?=\w)".encode(), b"", record.text)
        cells = next(split_records(bare, separator), record).cells
        prose = bare != record.text or separator == BLANKS
        lines.append([] if prose and len(cells) != width else cells)
    upper, lower = [[], [], *lines][-2:]
    names = [cell_text(cell) for cell in lower]
    filled = [names[index] for index, _ in shape if index < len(names) and names[index]]
    full_above = all(index < len(upper) and _kind(upper[index]) == Kind.WORD for index, _ in shape)
    if full_above and filled and 2 * sum(bool(_UNIT_NAME.fullmatch(name)) for name in filled) >= len(filled):
        return [cell_text(cell) for cell in upper], [name.strip("[]()") for name in names]
    spans_samples = len(names) >= shape[-1][0] and len(filled) >= len(shape) // 2
    return (names if spans_samples else []), []
