"""Numbers as tables spell them, and new values spelt the same way."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rtsnn.io.tables import arrow

PADDING = ' \t"'
LABEL = r"[A-Za-z_]\w*\s*[:=]\s*"  # serial loggers print "temp:23.5"
UNIT = r" ?(?:[A-DF-Za-df-z%°µμΩ][A-Za-z/°²]{0,5})"  # and "23.5 °C"
ABSENT = r"(?i:[+-]?(?:nan|inf|infinity)|n/?a|null|none|#n/a|#[a-z/0]+[!?]|[-?.*]*)"

_MINUS = "\N{MINUS SIGN}"
_GROUP_MARK = {".": ",", ",": "."}
_MIN_DIGITS, _MAX_DIGITS = 7, 15


def number_pattern(decimal: str) -> str:
    """A number with this decimal mark, with or without marks between its thousands."""
    whole = rf"(?:[1-9]\d{{0,2}}(?:{_group_pattern(decimal)}\d{{3}})+|\d+)"
    return rf"(?:{LABEL})?[-+{_MINUS}]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?"


def _group_pattern(decimal: str) -> str:
    return f"[{_GROUP_MARK[decimal]}'\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]"


def trim(cells: pa.Array) -> pa.Array:
    return pc.ascii_trim(cells, PADDING)


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return arrow.to_mask(pc.match_substring_regex(trim(cells), f"^(?:{pattern})$"))


@dataclass(frozen=True)
class NumberFormat:
    decimal: str = "."
    unit: str = ""
    """What follows the number in every cell."""

    def read(self, cells: pa.Array) -> np.ndarray:
        """Each cell's value, or NaN if it is not a number."""
        if self.unit:
            cells = pc.replace_substring(cells, self.unit, "", max_replacements=1)
        plain = self._plain(cells)
        if plain is not None:
            return plain
        cells = trim(cells)
        cells = pc.if_else(arrow.from_numpy(matches(cells, number_pattern(self.decimal))), cells, arrow.string(None))
        cells = pc.replace_substring_regex(cells, f"^{LABEL}|{_group_pattern(self.decimal)}", "")
        return arrow.to_floats(pc.replace_substring(pc.replace_substring(cells, _MINUS, "-"), ",", "."))

    def _plain(self, cells: pa.Array) -> np.ndarray | None:
        """The fast way, for cells that are all bare numbers or empty."""
        text = bytes(arrow.joined(cells))
        if any(mark in text for mark in PADDING.encode()):
            cells = trim(cells)
        if self.decimal == ",":
            if b"." in text:
                return None
            cells = pc.replace_substring(cells, ",", ".")
        lengths = pc.binary_length(cells)
        if pc.min(lengths).as_py() == 0:
            cells = pc.if_else(lengths.cast(pa.bool_()), cells, arrow.string(None))
        try:
            return arrow.to_floats(cells)
        except pa.ArrowInvalid:
            return None

    def rewrite(self, cells: pa.Array, values: np.ndarray) -> pa.Array:
        """Put values into cells, keeping their quotes, padding, labels and units. A NaN leaves its cell as it is."""
        bare = pc.ascii_ltrim(cells, " ")
        text = bytes(arrow.joined(bare))
        if not (self.unit or any(mark in text for mark in f"{PADDING}:=".encode())):
            written = self._spell(values, bare)
            if len(text) < len(arrow.joined(cells)):
                indent = pc.binary_repeat(arrow.string(b" "), pc.subtract(*map(pc.binary_length, (cells, bare))))
                written = pc.binary_join_element_wise(indent, written, arrow.string(b""))
        else:
            before, after = f"[{PADDING}]*(?:{LABEL})?", f"(?:{UNIT})?[{PADDING}]*"
            around = f"(?s)^(?P<lead>{before})(?P<number>.*?)(?P<trail>{after})$"
            lead, number, trail = pc.extract_regex(cells, around).flatten()
            written = pc.binary_join_element_wise(lead, self._spell(values, number), trail, arrow.string(b""))
        keep = ~np.isfinite(values)
        return pc.if_else(arrow.from_numpy(keep), cells, written) if keep.any() else written

    def _spell(self, values: np.ndarray, old: pa.Array) -> pa.Array:
        """Each value, to more significant digits than the number that it replaces had."""
        digits = np.clip(arrow.to_floats(pc.binary_length(pc.ascii_ltrim(old, "+-0.,"))) + 1, _MIN_DIGITS, _MAX_DIGITS)
        with np.errstate(all="ignore"):
            places = digits - 1 - np.floor(np.log10(np.abs(values)))
            scale = 10 ** np.abs(places)
            rounded = np.where(places >= 0, np.rint(values * scale) / scale, np.rint(values / scale) * scale)
        spelt = arrow.from_numpy(np.where(np.isfinite(rounded), rounded, values)).cast(pa.string())
        return spelt if self.decimal == "." else pc.replace_substring(spelt, ".", ",")
