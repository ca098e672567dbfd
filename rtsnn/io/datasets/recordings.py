"""Sound files, sensor tables and arrays as a model's recordings, through the denoiser's readers."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from statistics import median_low
from threading import Event
from typing import NamedTuple

import numpy as np

from rtsnn.errors import InputError
from rtsnn.io.datasets.dataset import Dataset, Wanted
from rtsnn.io.formats import sound
from rtsnn.io.opening import find_format, is_pipe, open_source
from rtsnn.io.reading import naming
from rtsnn.memory.recordings import MAX_CLIP_SAMPLES, UNKNOWN_RATE, Recordings, as_recordings, resampled
from rtsnn.printing import listed, plural, printable
from rtsnn.stream.block import Source

SAME_RATE = 0.01  # loggers' clocks differ by less than this


class _Clip(NamedTuple):
    samples: np.ndarray
    sample_rate: float | None
    names: tuple[str, ...]
    """Empty unless a table's header gives them."""
    is_sound: bool
    unused: list[str]
    """Channels at other rates."""


def is_sound(path: Path) -> bool:
    return path.suffix.lower() in sound.SUFFIXES


def is_timed_table(path: Path, wanted: Wanted) -> bool:
    """Whether a file says when its samples were measured."""
    with suppress(InputError):
        if find_format(path) and path.suffix.lower() != ".npy":
            with open_source(path, wanted.reading) as source:
                return source.sample_rate is not None and not source.rate_is_guess
    return False


@contextmanager
def open_recording(path: Path | str, wanted: Wanted, stop: Event | None = None) -> Iterator[Source]:
    """Open a file or a pipe. A table gives the columns that the model knows, if it has them all."""
    with ExitStack() as stack:
        source = None
        if wanted.features and not wanted.reading.columns and not is_pipe(path):
            with suppress(InputError):
                source = stack.enter_context(open_source(path, replace(wanted.reading, columns=wanted.features)))
        yield source or stack.enter_context(open_source(path, wanted.reading, stop))


def channel_names(source: Source) -> tuple[str, ...]:
    """Empty unless a header gives each channel a name of its own."""
    named = not all(name.startswith(("channel ", "column ")) for name in source.names)
    return tuple(source.names) if named and len(set(source.names)) == len(source.names) else ()


def to_channels(samples: np.ndarray, names: Sequence[str], wanted: Wanted, is_sound: bool) -> np.ndarray:
    """The model's channels: by name, else in order. Sound is mixed down to mono, or mono spread to stereo."""
    channels, folded = wanted.shape[0], [name.casefold() for name in names]
    if wanted.features and all(name.casefold() in folded for name in wanted.features):
        return samples[:, [folded.index(name.casefold()) for name in wanted.features]]
    if samples.shape[1] == channels:
        return samples
    if is_sound and (channels == 1 or (channels, samples.shape[1]) == (2, 1)):
        return np.repeat(samples.mean(axis=1, keepdims=True), channels, axis=1)
    known = f" ({', '.join(wanted.features)})" if wanted.features else ""
    raise InputError(f"has {plural(samples.shape[1], 'channel')}, not {channels}{known}; choose them with --columns")


def read_clips(files: list[Path], wanted: Wanted, notes: list[str] | None = None) -> Recordings:
    """A recording from each file, at the model's rate and channels, or else at those usual among them.

    What is left out is added to `notes`.
    """
    if not files:
        raise InputError("has no recordings; give sound files, sensor tables or .npy arrays")
    wanted.check_takes_recordings()
    notes = [] if notes is None else notes
    clips = [_read(file, wanted) for file in files]
    if not wanted.shape:
        # A channel that is quiet in one file passes there for a flag, unless it is asked for.
        wanted = replace(wanted, features=max((clip.names for clip in clips), key=len))
        for index, clip in enumerate(clips):
            clips[index] = _read(files[index], wanted) if clip.names not in ((), wanted.features) else clip
        wanted = replace(wanted, features=_shared_names(wanted.features, files, clips, notes))
    if unused := clips[0].unused:
        notes.append(f"left out the channels at other rates, {listed([*map(repr, unused)])} (see --columns)")
    rates = [clip.sample_rate for clip in clips if clip.sample_rate]
    rate = wanted.sample_rate or median_low(rates or [UNKNOWN_RATE])
    wanted = replace(
        wanted, shape=wanted.shape or (len(wanted.features) or min(clip.samples.shape[1] for clip in clips),)
    )
    alike = []
    for file, clip in zip(files, clips, strict=True):
        with naming(file):
            samples, own = to_channels(clip.samples, clip.names, wanted, clip.is_sound), clip.sample_rate or rate
            alike.append(samples if abs(own / rate - 1) < SAME_RATE else resampled(samples, own, rate))
    return as_recordings(Recordings(alike, rate, wanted.features or None), rate)


def _shared_names(fullest: tuple[str, ...], files: list[Path], clips: list[_Clip], notes: list[str]) -> tuple[str, ...]:
    """The tables' channels, less any that are empty or absent in another. Renamed ones go by their order."""
    names = fullest
    for file, clip in zip(files, clips, strict=True):
        own = {name.casefold() for name in clip.names}
        shared = tuple(name for name in names if name.casefold() in own)
        if shared and len(shared) < len(names) and own < {name.casefold() for name in fullest}:
            lacking = listed([repr(name) for name in names if name not in shared])
            notes.append(f"left out {lacking}, since {printable(file)} has no numbers there")
            names = shared
    return names


def from_windows(windows: np.ndarray, wanted: Wanted) -> Recordings:
    """An `(examples, frames)` or `(examples, frames, channels)` array."""
    return as_recordings(windows, wanted.reading.rate or wanted.sample_rate or UNKNOWN_RATE)


def read_labelled_log(path: Path, wanted: Wanted) -> Dataset:
    """One table with a label on every row: each run of one label is a recording."""
    from rtsnn.io.datasets.tables import read_labels

    heading, labels, notes = read_labels(path, wanted)
    if not wanted.shape:
        with open_recording(path, wanted) as source:
            signals = tuple(name for name in source.names if name != heading)
        wanted = replace(wanted, reading=replace(wanted.reading, columns=wanted.reading.columns or signals or None))
    log = read_clips([path], wanted, notes)
    changes = np.flatnonzero(labels[1:] != labels[:-1]) + 1
    clips = np.split(log.clips[0], changes * len(log.clips[0]) // len(labels))
    notes.append("each run of one label is a recording")
    return Dataset(replace(log, clips=clips), labels[np.r_[0, changes]], tuple(notes), is_one_recording=True)


def _read(path: Path, wanted: Wanted) -> _Clip:
    with open_recording(path, wanted) as source:
        if (source.frames or 0) * len(source.names) > 2 * MAX_CLIP_SAMPLES:  # the length may be an estimate
            raise InputError(f"has over {MAX_CLIP_SAMPLES:,} samples, the limit for a recording; cut it up")
        if not len(samples := source.read()):
            raise InputError("has no samples; record it again, or remove it")
        unused = [name for other in source.others for name in other.names]
        return _Clip(samples, source.sample_rate, channel_names(source), isinstance(source, sound.SoundSource), unused)
