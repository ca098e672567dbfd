"""A new table, for samples that did not come from one."""

from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from rtsnn.io.formats.tables import arrow
from rtsnn.io.recording import Block, Write


def plain_writer(file: BinaryIO, names: list[str], sample_rate: float, separator: str) -> Write:
    """Write a header, then a time and a value for each channel in each row."""
    headings = ["time (s)", *names]
    file.write(f"{separator.join(headings)}\n".encode())
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator)
    written = 0

    def write(_: Block, cleaned: np.ndarray) -> None:
        nonlocal written
        times = np.arange(written, written + len(cleaned)) / sample_rate
        columns = [arrow.from_numpy(values) for values in (times, *cleaned.T)]
        pyarrow.csv.write_csv(pa.RecordBatch.from_arrays(columns, headings), file, options)
        file.flush()
        written += len(cleaned)

    return write
