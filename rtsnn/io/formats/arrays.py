"""NumPy's .npy files, read and written a block at a time."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy

from rtsnn.errors import InputError
from rtsnn.io.formats.sound import SoundSource
from rtsnn.io.reading import TABLE_OPTIONS, ReadOptions
from rtsnn.stream.block import Block, Sink, Source, block_frames


class ArraySource(Source):
    frames: int

    def __init__(self, file: BinaryIO, options: ReadOptions) -> None:
        options.refuse("an array", "format", *TABLE_OPTIONS)
        self._file = file
        try:
            read_header = npy.read_array_header_1_0 if npy.read_magic(file)[0] == 1 else npy.read_array_header_2_0
            shape, self._by_column, self.dtype = read_header(file)
        except (ValueError, SyntaxError, TokenError):
            raise InputError("is not a .npy array; save it again with numpy.save") from None
        if self.dtype.kind not in "iuf":
            raise InputError(f"holds {self.dtype} values; save an array of real numbers")
        if len(shape) not in (1, 2) or min(shape) < 0 or 0 in shape[1:]:
            raise InputError(f"has the shape {shape}; save it as (frames,) or (frames, channels)")
        self.flat = len(shape) == 1
        self.frames, self._width = shape[0], 1 if self.flat else shape[1]
        self._start = file.tell()
        if file.seek(0, os.SEEK_END) < self._start + self.frames * self._width * self.dtype.itemsize:
            raise InputError("is cut short; copy or save it again")
        if 0 < self.frames < self._width and options.channels != self._width:
            raise InputError(
                f"has the shape {shape}, with more channels than frames; "
                f"save its transpose, or pass --channels {self._width} if that is right"
            )
        if options.channels not in (None, self._width):
            raise InputError(f"has the shape {shape}, so --channels {options.channels} cannot be right; leave it out")
        self._chosen = [self._column(name) for name in options.columns] if options.columns else range(self._width)
        self.sample_rate = options.rate
        self.names = [f"channel {index + 1}" for index in self._chosen]

    def _column(self, name: str) -> int:
        if not (name.isdecimal() and 1 <= int(name) <= self._width):
            raise InputError(f"has no column {name!r}; give --columns numbers from 1 to {self._width}")
        return int(name) - 1

    def blocks(self) -> Iterator[Block]:
        step = block_frames(self._width)
        for first in range(0, self.frames, step):
            count = min(step, self.frames - first)
            if self._by_column:
                samples = np.array([self._read(index * self.frames + first, count) for index in self._chosen]).T
            else:
                samples = self._read(first * self._width, count * self._width).reshape(count, -1)
                samples = samples if isinstance(self._chosen, range) else samples[:, self._chosen]
            yield Block(samples.astype(np.float32 if np.can_cast(self.dtype, np.float32) else np.float64, copy=False))

    def _read(self, first: int, count: int) -> np.ndarray:
        # Not a memory map, whose pages would stay resident as the file goes by.
        self._file.seek(self._start + first * self.dtype.itemsize)
        return np.fromfile(self._file, self.dtype, count)


@contextmanager
def write_array(file: BinaryIO, name: Path, source: Source) -> Iterator[Sink]:
    """The header, which NumPy pads for the purpose, is kept up with the number of frames."""
    flat, dtype = False, np.result_type(float)
    if isinstance(source, ArraySource):
        flat, dtype = source.flat, source.dtype
    elif isinstance(source, SoundSource):
        flat, dtype = len(source.names) == 1, np.dtype(source.encoding.dtype)
    frames = 0

    def write_header() -> None:
        file.seek(0)
        shape = (frames,) if flat else (frames, len(source.names))
        npy.write_array_header_1_0(file, {"descr": npy.dtype_to_descr(dtype), "fortran_order": False, "shape": shape})
        file.seek(0, os.SEEK_END)
        file.flush()

    def write(block: Block) -> None:
        nonlocal frames
        cleaned = block.samples
        if dtype.kind != "f":
            limits = np.iinfo(dtype)
            cleaned = np.clip(np.rint(cleaned), limits.min, np.nextafter(limits.max + 1.0, 0, dtype=cleaned.dtype))
        file.write(np.ascontiguousarray(cleaned, dtype).data)
        frames += len(cleaned)
        write_header()

    write_header()
    yield write
