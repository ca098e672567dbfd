"""EDF and BDF, with their + forms: biosignals as 16 or 24-bit integers, in records of a fixed duration."""

import io
import os
import unicodedata
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from rtsnn.columns import Series, judge, without_unit
from rtsnn.errors import InputError
from rtsnn.io.reading import TABLE_OPTIONS, ReadOptions, check_one_rate, column_finder, needing
from rtsnn.printing import format_rate, listed, plural
from rtsnn.stream.block import Block, Channels, Sink, Source

with needing("edf"):
    import edfio

# The library reads only whole files, so it is given the header and a few records at a time. That needs these fields.
_COUNT, _DURATION, _SIGNALS, _FIELD_BYTES, _LENGTHS_AT = slice(236, 244), slice(244, 252), slice(252, 256), 256, 216
_BLOCK_BYTES, _MAX_RECORD_BYTES = 2**20, 2**26
_MAX_NEW_SAMPLES = 2**27


class EdfSource(Source):
    def __init__(self, file: BinaryIO, options: ReadOptions) -> None:
        options.refuse("EDF", "format", "channels", *TABLE_OPTIONS)
        self._file, self.header = file, file.read(_FIELD_BYTES)
        self.is_bdf = self.header.startswith(b"\xff")
        try:
            self._read_header()
            self._first = self._read_records()
            signals = self._parse(self._first).signals
            series = [Series.of(signal.label, signal.digital) for signal in signals]
            self._scales = [_scale(signal) for signal in signals]
        except (ValueError, ZeroDivisionError, OverflowError) as error:
            raise InputError(f"is not a whole EDF or BDF file ({error}); export it again") from None
        self._labels = [signal.label or f"channel {number}" for number, signal in enumerate(signals, 1)]
        find = column_finder(self._labels)
        chosen = [index for name in options.columns or () for index in find(name)] or [
            index for index, role in enumerate(judge(series, partial=True, timed=False)) if role == "signal"
        ]
        by_length: dict[int, list[int]] = {}
        for index in dict.fromkeys(chosen):
            by_length.setdefault(signals[index].samples_per_data_record, []).append(index)
        if not by_length.keys() - {0}:
            raise InputError("holds no signals; give the recording that these annotations belong to")
        self._lanes = sorted(
            ((n, lane) for n, lane in by_length.items() if n), key=lambda pair: -pair[0] * len(pair[1])
        )
        lanes = [Channels(n / self._duration, [self._labels[index] for index in lane]) for n, lane in self._lanes]
        (self.sample_rate, self.names), *self.others = lanes
        if options.rate and abs(options.rate / lanes[0].sample_rate - 1) > 1e-4:
            raise InputError(
                f"its header gives {format_rate(self.sample_rate)}, not {options.rate:g}; leave --rate out"
            )
        self.frames = max(self._stated, os.fstat(file.fileno()).st_size // self._record_bytes) * self._lanes[0][0]
        self._records = self._gaps = 0
        self.tail = b""
        """What follows the last whole record, once all has been read."""

    def _read_header(self) -> None:
        count, width = int(self.header[_SIGNALS]), 3 if self.is_bdf else 2
        self.header += self._file.read(_FIELD_BYTES * max(count, 0))
        self._stated, self._duration = int(self.header[_COUNT]), float(self.header[_DURATION])
        fields = self.header[_FIELD_BYTES:]
        lengths = fields[_LENGTHS_AT * count :]
        sizes = [width * int(lengths[8 * index : 8 * index + 8]) for index in range(count)]
        self._record_bytes = sum(sizes)
        if not 0 < self._duration < np.inf or min(sizes) < 0 or not 0 < self._record_bytes <= _MAX_RECORD_BYTES:
            raise ValueError(f"its records have {self._record_bytes:,} bytes and last {self._duration:g} s")
        # In a discontinuous file, each record's first annotation is its time.
        notes = [index for index in range(count) if b"DF Annotations" in fields[16 * index : 16 * index + 16]]
        self._onset_at = sum(sizes[: notes[0]]) if notes and self.header[195:197] == b"+D" else None

    def _read_records(self) -> bytes:
        return self._file.read(max(_BLOCK_BYTES // self._record_bytes, 1) * self._record_bytes)

    def _parse(self, data: bytes) -> Any:
        if not (count := len(data) // self._record_bytes):
            raise ValueError("it ends before its first record does")
        part = self.header[: _COUNT.start] + b"%-8d" % count + self.header[_COUNT.stop :]
        read: Any = edfio.read_bdf if self.is_bdf else edfio.read_edf
        return read(io.BytesIO(part + data[: count * self._record_bytes]), header_encoding="latin-1")

    def blocks(self) -> Iterator[Block]:
        data, last = self._first, np.nan
        while count := len(data) // self._record_bytes:
            part, onsets = self._parse(data), self._onsets(data, count)
            lost_s = np.diff(onsets, prepend=last) - self._duration
            main, *others = (self._block(part.signals, *lane, onsets, lost_s) for lane in self._lanes)
            self._gaps += 0 if main.gaps is None else int(np.count_nonzero(main.gaps))
            self._records, last = self._records + count, onsets[-1]
            yield Block(main.samples, main.gaps, main.timestamps, part, others=others)
            data = data[count * self._record_bytes :] or self._read_records()
        self.tail = data

    def _onsets(self, data: bytes, count: int) -> np.ndarray:
        if self._onset_at is None:
            return (self._records + np.arange(count)) * self._duration
        starts = range(self._onset_at, count * self._record_bytes, self._record_bytes)
        try:
            return np.array([float(data[start : data.find(b"\x14", start)]) for start in starts])
        except ValueError:
            raise InputError(
                "is discontinuous, but has a record that does not give its time; export it again"
            ) from None

    def _block(self, signals: Any, length: int, lane: list[int], onsets: np.ndarray, lost_s: np.ndarray) -> Block:
        gains, offsets = np.array([self._scales[index] for index in lane]).T
        samples = np.stack([signals[index].digital for index in lane], axis=1) * gains + offsets
        lost, gaps = np.nan_to_num(np.rint(lost_s * length / self._duration)), np.zeros(len(samples))
        gaps[::length] = np.where(lost < 0, np.inf, lost)
        times = onsets[:, None] + np.arange(length) * self._duration / length
        return Block(samples, gaps if lost.any() else None, times.ravel())

    def records(self, block: Block) -> bytes:
        """A cleaned block's records, in which only its samples differ. They saturate at their stated range."""
        signals = block.origin.signals
        for (_, lane), cleaned in zip(self._lanes, [block, *block.others], strict=True):
            for index, values in zip(lane, cleaned.samples.T, strict=True):
                (gain, offset), signal = self._scales[index], signals[index]
                old, (low, high) = signal.digital, sorted(signal.digital_range)
                new = np.clip(np.rint((values - offset) / gain), np.minimum(old, low), np.maximum(old, high))
                old[:] = np.where(np.isfinite(new), new, old)
        return block.origin.to_bytes()[len(self.header) :]

    def describe(self) -> str:
        lanes = [(self.sample_rate, self.names), *self.others]
        parts = [
            f"{format_rate(rate)}, {plural(len(names), 'channel')}: {listed([*map(repr, names)])}"
            for rate, names in lanes
        ]
        used = {index for _, lane in self._lanes for index in lane}
        kept = [repr(label) for index, label in enumerate(self._labels) if index not in used]
        return "; ".join(parts) + (f"; left as they are: {listed(kept)}" if kept else "")

    def remarks(self) -> list[str]:
        remarks = [f"{plural(self._gaps, 'gap')} in time, taken as missing samples"] if self._gaps else []
        if self.tail or self._records < self._stated:
            stated = f" of its stated {self._stated:,}" if self._stated > self._records else ""
            remarks.append(f"the file is cut short after {plural(self._records, 'whole record')}{stated}")
        return remarks


def write_edf(file: BinaryIO, name: Path, source: Source) -> AbstractContextManager[Sink]:
    is_bdf = name.suffix.lower() == ".bdf"
    if isinstance(source, EdfSource) and source.is_bdf == is_bdf:
        return _copying(file, source)
    return _creating(file, name, source, is_bdf)


@contextmanager
def _copying(file: BinaryIO, source: EdfSource) -> Iterator[Sink]:
    file.write(source.header)
    yield lambda block: file.writelines([source.records(block)])
    file.write(source.tail)


@contextmanager
def _creating(file: BinaryIO, name: Path, source: Source, is_bdf: bool) -> Iterator[Sink]:
    """The header states each signal's range, so the samples are held until they are all known."""
    check_one_rate(source, name)
    if (source.frames or 0) * len(source.names) > _MAX_NEW_SAMPLES:
        raise InputError(f"a new {name.suffix} file may hold {_MAX_NEW_SAMPLES:,} samples; write .parquet or .npy")
    held = [np.empty((0, len(source.names)))]
    yield lambda block: held.append(block.samples)
    samples = np.concatenate(held)
    if not len(samples) or not np.isfinite(samples).all():
        raise InputError(f"has missing samples, which {name} cannot hold; write .csv, .parquet or .npy")
    kind, signal_kind = (edfio.Bdf, edfio.BdfSignal) if is_bdf else (edfio.Edf, edfio.EdfSignal)
    try:
        length, duration = _record(len(samples), source.sample_rate or 1)
        signals: list[Any] = [
            signal_kind(values, length / duration, **_labelled(heading))
            for heading, values in zip(source.names, samples.T, strict=True)
        ]
        file.write(kind(signals, data_record_duration=duration).to_bytes())
    except ValueError as error:
        raise InputError(f"does not fit {name} ({error}); write .csv, .parquet or .npy") from None


def _record(frames: int, rate: float) -> tuple[int, float]:
    """The frames and seconds of a record: a whole share of the file, whose eight characters best keep the rate."""
    small = [n for n in range(1, int(frames**0.5) + 1) if frames % n == 0]
    lengths = [n for n in {*small, *(frames // n for n in small)} if n <= max(10 * rate, 1)]
    durations = {n: float(f"{n / rate:.7f}"[:8]) for n in lengths}
    misfits = {n: (round(abs(duration * rate / n - 1), 6), abs(duration - 1)) for n, duration in durations.items()}
    best = min(misfits, key=misfits.__getitem__)
    if misfits[best][0] > 1e-3:
        raise ValueError(f"its header cannot state {format_rate(rate)}")
    return best, durations[best]


def _labelled(heading: str) -> dict[str, Any]:
    plain = unicodedata.normalize("NFKD", heading).replace("μ", "u").encode("ascii", "ignore").decode()
    plain = "".join(filter(str.isprintable, plain))
    label = without_unit(plain)
    return {"label": label[:16], "physical_dimension": plain[len(label) :].strip()[1:-1][:8]}


def _scale(signal: Any) -> tuple[float, float]:
    """The gain and offset from stored to physical values; none for a signal that is not calibrated."""
    (low, high), (least, most) = signal.digital_range, signal.physical_range
    gain = (most - least) / (high - low) if high != low else 0
    return (gain, least - gain * low) if gain and np.isfinite(gain) else (1, 0)
