"""A new table, for samples that did not come from one."""

from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from rtsnn.io.formats.tables import arrow
from rtsnn.stream.block import Block, Sink, Source


def plain_writer(file: BinaryIO, name: Path, source: Source) -> Sink:
    """Write a header, then a time and a value for each channel in each row."""
    headings, separator = ["time (s)", *source.names], "\t" if name.suffix.lower() == ".tsv" else ","
    file.write(f"{separator.join(headings)}\n".encode())
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator)
    written = 0

    def write(block: Block) -> None:
        nonlocal written
        assert source.sample_rate
        cleaned, times = block.samples, block.timestamps
        times = np.arange(written, written + len(cleaned)) / source.sample_rate if times is None else times
        columns = [arrow.from_numpy(values) for values in (times, *cleaned.T)]
        pyarrow.csv.write_csv(pa.RecordBatch.from_arrays(columns, headings), file, options)
        file.flush()
        written += len(cleaned)

    return write
