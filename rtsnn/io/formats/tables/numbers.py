"""Numbers as tables spell them, and new values spelt the same way."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rtsnn.io.formats.tables import arrow
from rtsnn.io.formats.tables.cells import PADDING, Cells

LABEL = r"[A-Za-z_]\w*\s*[:=]\s*"  # serial loggers print "temp:23.5"
UNIT = r" ?(?:[A-DF-Za-df-z%°µμΩ][A-Za-z/°²]{0,5})"  # and "23.5 °C"
ABSENT = r"(?i:[+-]?(?:nan|inf|infinity)|n/?a|null|none|#n/a|#[a-z/0]+[!?]|[-?.*]*)"

_MINUS = "\N{MINUS SIGN}"
_GROUP_MARK = {".": ",", ",": "."}
_SWAP_MARKS = bytes.maketrans(b",.", b".,")
_MIN_DIGITS, _MAX_DIGITS = 7, 15
_TENS = np.append(10.0 ** np.arange(309), np.inf)


def number_pattern(decimal: str) -> str:
    """A number with this decimal mark, with or without marks between its thousands."""
    whole = rf"(?:[1-9]\d{{0,2}}(?:{_group_pattern(decimal)}\d{{3}})+|\d+)"
    return rf"(?:{LABEL})?[-+{_MINUS}]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?"


def _group_pattern(decimal: str) -> str:
    return f"[{_GROUP_MARK[decimal]}'\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]"


@dataclass(frozen=True)
class NumberFormat:
    decimal: str = "."
    unit: str = ""
    """What follows the number in every cell."""

    def read(self, cells: Cells) -> np.ndarray:
        """Each cell's value, or NaN if it is not a number."""
        if self.decimal == ",":
            cells = replace(cells, text=cells.text.translate(_SWAP_MARKS))
        cells = cells.trimmed()
        if self.unit:
            cells = cells.narrowed(0, cells.contain(rf"\Q{self.unit}\E$") * len(self.unit.encode()))
        return cells.read(pa.float64(), _read_dressed)


def rewrite(grid: Cells, values: np.ndarray, changed: np.ndarray, marks: list[str]) -> list[memoryview]:
    """The text with the changed cells given new values. They keep their quotes, padding, labels and units.

    `marks` has each column's decimal mark.
    """
    chosen, commas = np.flatnonzero(changed), np.array(marks) == ","
    numbers = Cells(grid.text, grid.starts.ravel(), grid.ends.ravel()).take(chosen, axis=0).trimmed()
    values = values.take(chosen)
    if not numbers.look_bare().all():
        around = f"(?s)^(?P<lead>(?:{LABEL})?).*?(?P<trail>(?:{UNIT})?)$"
        numbers = numbers.narrowed(*map(arrow.lengths, pc.extract_regex(numbers.array(), around).flatten()))
    # More significant digits than the old number had.
    digits = np.clip(numbers.trimmed("+-0.,", "").lengths + 1, _MIN_DIGITS, _MAX_DIGITS)
    with np.errstate(all="ignore"):
        places = digits - 1 - np.floor(np.log10(np.abs(values)))
        up, down = (_TENS.take((sign * places).astype(int), mode="clip") for sign in (1, -1))
        rounded = np.rint(values * up / down) * down / up
    spelt = arrow.from_numpy(np.where(np.isfinite(rounded), rounded, values)).cast(pa.string())
    if commas.any():
        spelt = pc.if_else(arrow.from_numpy(commas[chosen % len(marks)]), pc.replace_substring(spelt, ".", ","), spelt)
    return numbers.overwritten(spelt)


def _read_dressed(cells: Cells) -> np.ndarray:
    """The slow way, which allows labels, thousands marks and a typographic minus."""
    texts = pc.if_else(arrow.from_numpy(cells.matches(number_pattern("."))), cells.array(), arrow.NULL)
    texts = pc.replace_substring_regex(texts, f"^{LABEL}|{_group_pattern('.')}|[{PADDING}]", "")
    return arrow.to_floats(pc.replace_substring(texts, _MINUS, "-"))
