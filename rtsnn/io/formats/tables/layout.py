"""Finding the block of samples in a text file.

One rule serves every instrument: the samples are the lines that share the commonest pattern of numbers and dates.
The lines of words just above them are the header, and whatever comes earlier is preamble.
"""

import codecs
import re
from collections import Counter
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from itertools import repeat

import numpy as np

from rtsnn.errors import InputError
from rtsnn.io.formats.tables.cells import PADDING, Cells, cell_text
from rtsnn.io.formats.tables.dates import STAMP
from rtsnn.io.formats.tables.numbers import ABSENT, UNIT, number_pattern
from rtsnn.io.formats.tables.rows import BLANKS, Rows

_COMMENT = r"(?:[#%!]|//)"
_SPREADSHEET_ERROR = r"#(?:N/A|[A-Z/0]+[!?])"
_SEPARATORS = (b",", b"\t", b";", b"|", BLANKS)
_BLANKS_HANDICAP = 0.6  # blanks also part the words of a text cell, so they must explain clearly more
_LINES_POLLED = 48
_LINES_AHEAD, _HEADER_LINES, _LEAST_MARKED = 3, 4, 8
LINES_OF_SETTINGS = 64
_ONES = bytes.maketrans(b"23456789", b"11111111")
_UNIT_NAME = re.compile(
    r"[\[(].*[\])]|[^\[(]*[/°%^²].*|[-1]|(?i:[pnuµμmckh]?(?:s|sec|v|a|g|m|n|t|w|pa|hz|bar|ohm)|[cfk]|deg.*|celsius|rad|rpm|lux|ppm"
    r"|db|psi|min|h|(?:milli|micro)?(?:volt|amp|second)s?|counts?|units?)"
)


class Kind(Enum):
    ABSENT = re.compile(ABSENT)
    NUMBER = re.compile(f"{number_pattern('.')}|{number_pattern(',')}", re.ASCII)
    QUANTITY = re.compile(f"(?:{NUMBER.pattern}){UNIT}", re.ASCII)
    STAMP = re.compile(STAMP, re.ASCII)
    WORD = re.compile(".*", re.DOTALL)


_VALUES = (Kind.NUMBER, Kind.QUANTITY, Kind.STAMP)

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
    readings = {mark: Rows.split(text, mark) for mark in candidates}
    polls = {mark: [(cells, _shape(cells)) for cells in _poll(rows)] for mark, rows in readings.items()}
    chosen = max(candidates, key=lambda mark: _share_explained(polls[mark], mark))
    rows, polled = readings[chosen], polls[chosen]
    # Later lines count for more, so that a long preamble cannot outvote a few rows.
    shapes: Counter[Shape] = Counter()
    for position, (_, shape) in enumerate(polled, 1):
        shapes[shape] += position**2
    del shapes[()]
    if not shapes:
        raise NoSamplesError("found no rows of numbers; check the export, or name its separator with --separator")
    shape = shapes.most_common(1)[0][0]

    samples = [cells for cells, own in polled if own == shape or _fits(cells, shape)]
    first = _first_sample(rows, shape, samples)
    width = sorted(map(len, samples))[len(samples) * 9 // 10]
    names, units = _header([rows.line(row) for row in range(first)], shape, chosen, width)
    if separator is None and chosen == b"," and width == 2 and len(names) == 1:
        _check_not_one_number([b",".join(cells) for cells, _ in polled])
    return Layout(chosen, width, head[: len(head) - len(text) + rows.start(first)], names, units)


def are_comments(starts: Cells) -> np.ndarray:
    """Which rows are comments, by their first cells."""
    marked = starts.contain(f"^[{PADDING}]*{_COMMENT}")
    marked[marked] = ~starts[marked].contain(f"^[{PADDING}]*{_SPREADSHEET_ERROR}")
    return marked


def _is_comment(cells: list[bytes]) -> bool:
    return bool(re.match(f"(?!{_SPREADSHEET_ERROR}){_COMMENT}", cell_text(cells[0])))


def _kind(cell: bytes) -> Kind:
    return _kind_of_form(cell.translate(_ONES))  # so that a wide table has few forms to match


@lru_cache(4096)
def _kind_of_form(cell: bytes) -> Kind:
    text = cell_text(cell)
    return next(kind for kind in Kind if kind.value.fullmatch(text))


def _shape(cells: list[bytes]) -> Shape:
    kinds = map(_kind_of_form, map(bytes.translate, cells, repeat(_ONES)))
    return tuple([pair for pair in enumerate(kinds) if pair[1] in _VALUES])


def _poll(rows: Rows) -> list[list[bytes]]:
    """A spread of the rows that might be samples, ending with the last."""
    (filled,) = np.nonzero(rows.widths)
    lines = rows.beyond(0, filled)
    digits, comments = lines.contain(r"\d"), are_comments(lines)
    if len(comments) >= _LEAST_MARKED and comments[-_LEAST_MARKED:].all() and (digits & ~comments).sum() <= 1:
        comments[:] = False  # every row starts with a label such as #ff0000
    hopeful = filled[digits & ~comments]
    return [rows[row] for row in hopeful[:: -max(len(hopeful) // _LINES_POLLED, 1)][::-1]]


def _share_explained(polled: list[tuple[list[bytes], Shape]], separator: bytes) -> float:
    """The share of the digits that fall in cells which are wholly a number or a date."""
    parted = [(cells, shape) for cells, shape in polled if len(cells) > 1 or separator == b","]
    explained = _digits([cells[index] for cells, shape in parted for index, _ in shape])
    digits = _digits([b"".join(cells) for cells, _ in polled])
    return explained / max(digits, 1) * (_BLANKS_HANDICAP if separator == BLANKS else 1)


def _digits(cells: list[bytes]) -> int:
    text = b"".join(cells)
    return len(text) - len(text.translate(None, b"0123456789"))


def _check_not_one_number(lines: list[bytes]) -> None:
    if all(_kind(line) in (Kind.NUMBER, Kind.QUANTITY) for line in lines[1:]):
        raise InputError(
            f"{cell_text(lines[-1])!r} may be one number or two; pass --separator ';' for one with a decimal comma, "
            "or --separator ',' for two"
        )


def _fits(cells: list[bytes], shape: Shape) -> bool:
    """Whether a line is a row of samples: it may have holes, but does not start with a word."""
    if len(cells) <= shape[-1][0]:
        return False
    found = [_kind(cells[index]) for index, _ in shape]
    agreeing = sum(kind == wanted for kind, (_, wanted) in zip(found, shape, strict=True))
    if _is_comment(cells):  # unless the mark starts a label
        return shape[0][0] > 0 and agreeing == len(shape) and bool(re.fullmatch(r"\S+", cell_text(cells[0])))
    if found[0] == Kind.WORD and not any(map(str.isdecimal, cell_text(cells[shape[0][0]]))):
        return False
    if found[0] not in (shape[0][1], Kind.ABSENT):
        return 2 * agreeing > len(shape)
    return agreeing >= found.count(Kind.WORD) and (agreeing > 0 or all(cell_text(cells[index]) for index, _ in shape))


def _first_sample(rows: Rows, shape: Shape, samples: list[list[bytes]]) -> int:
    """The first row that fits, with no heading just below it; or well below, if it looks like a setting."""
    has_margin = 2 * sum(not cell_text(cells[0]) for cells in samples) > len(samples)
    seen = set()
    for row, cells in enumerate(rows):
        seen.add(rows.line(row))
        if not _fits(cells, shape) or not re.search(rb"\w", rows.line(row)):
            continue
        is_odd = (has_margin and _kind(cells[0]) == Kind.WORD) or 2 * len(_shape(cells)) < len(shape)
        reach = LINES_OF_SETTINGS if is_odd else _LINES_AHEAD
        ahead = [rows[later] for later in range(row + 1, len(rows))[:reach] if rows.line(later) not in seen]
        if not any(_is_heading(later, shape) and not _is_comment(later) for later in ahead):
            while row and _is_spoilt(rows[row - 1], shape, samples):
                row, ahead = row - 1, []
            return row + (bool(ahead) and _numbers_columns(cells, ahead, shape))
    raise NoSamplesError("found no block of samples; if it is a table, name its separator with --separator")


def _is_spoilt(cells: list[bytes], shape: Shape, samples: list[list[bytes]]) -> bool:
    """Whether a line is no header but a sample with a bad cell: its words recur below, or its value is like <0.5."""
    if not samples or len(cells) != len(samples[-1]) or _is_comment(cells):
        return False
    bad = [cell_text(cells[index]) for index, wanted in shape if _kind(cells[index]) not in (wanted, Kind.ABSENT)]
    words = [index for index in set(range(len(cells))) - dict(shape).keys() if _kind(cells[index]) == Kind.WORD]
    recurs = bool(words) and all(any(row[index : index + 1] == [cells[index]] for row in samples) for index in words)
    return len(bad) == 1 and (recurs or bool(re.match(r"[<>~≤≥ ]+-?\d", bad[0])))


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


def _header(above: list[bytes], shape: Shape, separator: bytes, width: int) -> tuple[list[str], list[str]]:
    """The names and the units, from the last lines above the samples. Lines of rates or notes may follow them."""
    lines: list[list[bytes]] = [[]]
    for line in [line for line in above if re.search(rb"\w", line)][-_HEADER_LINES:]:
        bare = re.sub(rf"^\s*{_COMMENT}+\s*(?=\w)".encode(), b"", line)
        cells = next(iter(Rows.split(bare, separator)), [])
        prose = bare != line or separator == BLANKS
        lines.append([] if prose and len(cells) != width else cells)
    over = [[cells[index] if index < len(cells) else b"" for index, _ in shape] for cells in lines]
    full = [_is_heading(cells, shape) and all(map(cell_text, over[row][1:])) for row, cells in enumerate(lines)]
    last = max((row for row in range(len(lines)) if full[row] and len(lines[row]) >= width - 1), default=len(lines) - 1)
    for row in range(len(lines) - 1, max(last - 1, 0), -1):
        filled = [text for text in map(cell_text, over[row]) if text]
        units = sum(bool(_UNIT_NAME.fullmatch(text)) for text in filled)
        if full[row - 1] and units and (2 * units >= len(filled) or row < len(lines) - 1):
            return list(map(cell_text, lines[row - 1])), [cell_text(cell).strip("[]()") for cell in lines[row]]
    kinds = [_kind(cell) for cell in over[-1]]
    if full[last] and Kind.NUMBER not in (*kinds, *map(_kind, over[last])):
        return list(map(cell_text, lines[last])), []
    spans_samples = len(lines[-1]) >= shape[-1][0] and len(kinds) - kinds.count(Kind.ABSENT) >= len(shape) // 2
    return (list(map(cell_text, lines[-1])) if spans_samples else []), []
