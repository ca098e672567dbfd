"""Cells as places in the text that holds them, so that they are read where they lie and all else is left as it was."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rtsnn.io.formats.tables import arrow

PADDING = ' \t"'


def cell_text(cell: bytes) -> str:
    return cell.decode(errors="backslashreplace").strip(PADDING + "\r\n").replace('""', '"')


@dataclass(frozen=True)
class Cells:
    """A list or a grid of cells, indexed like an array. They must stay in the order of the text."""

    text: bytes
    """Never decoded, so that any encoding passes through."""
    starts: np.ndarray
    ends: np.ndarray

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: Any) -> "Cells":
        return Cells(self.text, self.starts[index], self.ends[index])

    def take(self, indices: Any, axis: int) -> "Cells":
        """Some rows or columns, several times faster than by indexing."""
        if len(indices) == self.starts.shape[axis]:
            return self
        return Cells(self.text, self.starts.take(indices, axis), self.ends.take(indices, axis))

    @property
    def lengths(self) -> np.ndarray:
        return self.ends - self.starts

    def tolist(self) -> list[bytes]:
        return [self.text[start:end] for start, end in zip(self.starts.tolist(), self.ends.tolist(), strict=True)]

    def array(self) -> pa.Array:
        """A copy of the cells, row after row."""
        return pc.take(self._pieces(), arrow.from_numpy(np.arange(0, 2 * self.starts.size, 2)), boundscheck=False)

    def texts(self) -> pa.Array:
        """The cells without their padding and quotes."""
        texts = self.trimmed().array()
        return pc.replace_substring(texts, '""', '"') if b'"' in self.text else texts

    def contain(self, pattern: str) -> np.ndarray:
        return arrow.to_mask(pc.match_substring_regex(self.array(), pattern)).reshape(self.starts.shape)

    def matches(self, pattern: str) -> np.ndarray:
        """Which cells are this, but for padding."""
        return self.contain(f"^[{PADDING}]*(?:{pattern})[{PADDING}]*$")

    def narrowed(self, lead: Any, trail: Any) -> "Cells":
        """The cells without so many bytes at their starts and ends."""
        return Cells(self.text, self.starts + lead, self.ends - trail)

    def trimmed(self, leading: str = PADDING, trailing: str = PADDING) -> "Cells":
        """The cells without these characters at their starts and ends."""
        cells = self
        if any(map(cells._first_bytes.tobytes().__contains__, leading.encode())):
            cells = cells.narrowed(cells._shortening(pc.ascii_ltrim, leading), 0)
        if trailing and any(map(self._last_bytes.tobytes().__contains__, trailing.encode())):
            cells = cells.narrowed(0, cells._shortening(pc.ascii_rtrim, trailing))
        return cells

    def look_bare(self, last: str = "0") -> np.ndarray:
        """Which cells start with a digit, a sign or a point, and end with a digit or `last`."""
        starts_well = (self._first_bytes >= ord("+")) & (self._first_bytes <= ord("9"))
        ends_well = (self._last_bytes >= ord("0")) & (self._last_bytes <= ord("9")) | (self._last_bytes == ord(last))
        return starts_well & ends_well & (self.ends > self.starts)

    def read(self, kind: pa.DataType, slowly: Callable[["Cells"], np.ndarray], last: str = "0") -> np.ndarray:
        """Floats, or NaN. Arrow parses the cells that look bare as `kind`, and the others are read `slowly`."""
        bare = self.look_bare(last)
        try:
            parsed = self._pieces(bare).cast(kind).buffers()[1]
            stored = np.frombuffer(parsed, float if kind == pa.float64() else np.int64, 2 * bare.size)
            values = stored[::2].astype(float).reshape(bare.shape)
        except pa.ArrowInvalid:
            values, bare = np.empty(bare.shape), np.zeros_like(bare)
        if not bare.all():
            values[~bare] = np.nan
            if (others := ~bare & (self.ends > self.starts)).any():
                values[others] = slowly(self[others])
        return values

    def overwritten(self, new: pa.Array) -> list[memoryview]:
        """The whole text in two parts, with a new string in each cell's place."""
        after = np.append(0, self.ends)
        before = Cells(self.text, after[:-1], self.starts.ravel()).array()
        return [arrow.joined(pc.binary_join_element_wise(before, new, arrow.EMPTY)), memoryview(self.text)[after[-1] :]]

    def _pieces(self, chosen: np.ndarray | None = None) -> pa.Array:
        """The text as Arrow strings, with no copy: a cell, what lies before the next, that cell, and so on.

        With `chosen`, all but those cells are null.
        """
        offsets = np.empty(2 * self.starts.size + 1, np.int32)
        offsets[:-1:2], offsets[1::2], offsets[-1] = self.starts.ravel(), self.ends.ravel(), len(self.text)
        present = None if chosen is None else arrow.from_numpy(chosen.astype("<u2").ravel().view(bool)).buffers()[1]
        buffers = [present, pa.py_buffer(offsets), pa.py_buffer(self.text)]
        return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)

    def _shortening(self, trim: Callable[..., pa.Array], characters: str) -> np.ndarray:
        pieces = self._pieces(np.ones(self.starts.size, bool))
        return self.lengths - arrow.lengths(trim(pieces, characters))[::2].reshape(self.starts.shape)

    # An empty cell gets its neighbours' bytes.
    @cached_property
    def _first_bytes(self) -> np.ndarray:
        return np.frombuffer(self.text or b"\n", np.uint8).take(self.starts, mode="clip")

    @cached_property
    def _last_bytes(self) -> np.ndarray:
        return np.frombuffer(self.text or b"\n", np.uint8).take(self.ends - 1, mode="clip")
