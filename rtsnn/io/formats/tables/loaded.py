"""A whole table in memory, for rows that are examples rather than samples."""

from pathlib import Path

import numpy as np

from rtsnn.io.formats.tables.cells import cell_text
from rtsnn.io.formats.tables.table import Table
from rtsnn.io.reading import PathLike, naming


class LoadedTable:
    def __init__(self, path: PathLike, separator: str | None = None) -> None:
        with naming(path), Path(path).open("rb") as file:
            self._table = table = Table.from_file(file, separator)
            batches = list(table.batches())
        self._blocks = [batch.cells for batch in batches]
        self._texts: dict[int, list[str]] = {}
        self.names = [column.name for column in table.columns]
        self.has_header = bool(table.layout.names)
        self.numeric = {column.index for column in table.columns if column.numeric}
        self.lines = np.concatenate([batch.lines for batch in batches])
        """Each row's line number in the file."""
        by_column = np.empty((len(self.names), len(self.lines)))
        self.values = np.concatenate([batch.values.T for batch in batches], axis=1, out=by_column)
        """By column, with NaN where a cell has no number."""

    def find(self, name: str) -> list[int]:
        return [column.index for column in self._table.find(name)]

    def texts(self, column: int) -> list[str]:
        if column not in self._texts:
            cells = [cell for block in self._blocks for cell in block[:, column].tolist()]
            spellings = {cell: cell_text(cell) for cell in set(cells)}
            self._texts[column] = [spellings[cell] for cell in cells]
        return self._texts[column]
