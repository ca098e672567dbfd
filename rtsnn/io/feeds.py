"""Live and recorded inputs in one form, for a listener: a rate, and samples as they come."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from typing import NamedTuple

import numpy as np

from rtsnn.errors import InputError
from rtsnn.io.datasets.dataset import Wanted
from rtsnn.io.datasets.recordings import open_recording, to_channels
from rtsnn.io.devices import BLOCK_S, SoundCard, find_device
from rtsnn.io.recording import Block, Source
from rtsnn.io.sound import SoundSource


class Piece(NamedTuple):
    lost: int | None
    """Frames missing before the samples; None where time jumps back."""
    samples: np.ndarray


class Feed(NamedTuple):
    description: str
    sample_rate: float
    pieces: Iterator[Piece]


@contextmanager
def from_file(path: Path, wanted: Wanted, stop: Event) -> Iterator[Feed]:
    """A file or a pipe. One that gives no rate is taken to be at the model's."""
    with open_recording(path, wanted, stop) as source:
        rate = source.sample_rate or wanted.sample_rate
        assert rate
        assumed = "" if source.sample_rate else f", taken to be at the model's {rate:g} Hz"
        name = "standard input" if str(path) == "-" else path
        yield Feed(f"{name} ({source.describe()}{assumed})", rate, _read(source, wanted))


@contextmanager
def from_microphone(device: str | None, wanted: Wanted, stop: Event) -> Iterator[Feed]:
    microphone = find_device(device, "input")
    rate, channels = wanted.reading.rate or microphone.sample_rate, wanted.shape[0]
    if rate > 768_000:
        raise InputError(f"{microphone.name!r} cannot record at {rate:g} Hz; lower --rate")
    card = SoundCard(microphone, None, rate, channels if channels <= microphone.inputs else 1)
    with card.running():
        yield Feed(f"{microphone.name!r} at {rate:g} Hz", rate, _captured(card, wanted, stop))


def _read(source: Source, wanted: Wanted) -> Iterator[Piece]:
    for block in source.blocks():
        for lost, samples in _between_gaps(block):
            yield Piece(lost, to_channels(samples, source.names, wanted, isinstance(source, SoundSource)))


def _between_gaps(block: Block) -> Iterator[Piece]:
    if block.gaps is None or not block.gaps.any():
        yield Piece(0, block.samples)
        return
    starts = np.union1d([0], np.flatnonzero(block.gaps))
    for lost, samples in zip(block.gaps[starts].tolist(), np.split(block.samples, starts[1:]), strict=True):
        yield Piece(round(lost) if math.isfinite(lost) else None, samples)


def _captured(card: SoundCard, wanted: Wanted, stop: Event) -> Iterator[Piece]:
    reported = 0
    while not stop.is_set():
        card.check()
        time.sleep(BLOCK_S)
        overflowed = card.overflowed  # these came after what the ring holds
        yield Piece(0, samples := to_channels(card.captured.read(), (), wanted, is_sound=True))
        if overflowed > reported:
            yield Piece(overflowed - reported, samples[:0])
            reported = overflowed
