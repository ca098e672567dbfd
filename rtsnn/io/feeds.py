"""Live and recorded inputs in one form, for a listener: a rate, and blocks as they come."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from rtsnn.errors import InputError
from rtsnn.io.datasets.dataset import Wanted
from rtsnn.io.datasets.recordings import open_recording, to_channels
from rtsnn.io.formats.sound import SoundSource
from rtsnn.io.live.soundcard import BLOCK_S, SoundCard, find_device
from rtsnn.io.recording import Block, input_name
from rtsnn.memory.recordings import as_floats

_STOP_POLL_S = 0.1


class Feed(NamedTuple):
    description: str
    sample_rate: float
    blocks: Iterator[Block]


@contextmanager
def from_file(path: Path, wanted: Wanted, stop: Event) -> Iterator[Feed]:
    """A file or a pipe. One that gives no rate is taken to be at the model's."""
    with open_recording(path, wanted, stop) as source:
        rate, is_sound = source.sample_rate or wanted.sample_rate, isinstance(source, SoundSource)
        assert rate
        assumed = "" if source.sample_rate else f", taken to be at the model's {rate:g} Hz"
        blocks = (
            Block(to_channels(block.samples, source.names, wanted, is_sound), block.gaps) for block in source.blocks()
        )
        yield Feed(f"{input_name(path)} ({source.describe()}{assumed})", rate, blocks)


@contextmanager
def from_microphone(device: str | None, wanted: Wanted, stop: Event) -> Iterator[Feed]:
    def pieces() -> Iterator[tuple[int, np.ndarray]]:
        counted = lost = 0
        while not stop.is_set():
            card.check()
            time.sleep(BLOCK_S)
            overflowed = card.overflowed  # these came after what the ring holds
            yield lost, to_channels(card.captured.read(), (), wanted, is_sound=True)
            counted, lost = overflowed, overflowed - counted

    microphone = find_device(device, "input")
    rate, channels = wanted.reading.rate or microphone.sample_rate, wanted.shape[0]
    card = SoundCard(microphone, None, rate, channels if channels <= microphone.inputs else 1)
    with card.running():
        yield Feed(f"{microphone.name!r} at {rate:g} Hz", rate, _as_blocks(pieces()))


def from_stream(name: str, receive: Callable[[float], Any], wanted: Wanted, stop: Event) -> Feed:
    """Wait for a denoiser's named stream; `receive` is its subscriber's."""

    def piece(heard: Any) -> tuple[int, np.ndarray]:
        if heard.sample_rate != rate:
            raise InputError(f"the stream {name} has changed its rate to {heard.sample_rate:g} Hz; listen again")
        samples = as_floats(heard.samples if heard.samples.ndim == 2 else heard.samples[:, None])
        return heard.gap + heard.missed, to_channels(samples, (), wanted, is_sound=False)

    chunks = filter(None, (receive(_STOP_POLL_S) for _ in iter(stop.is_set, True)))
    if (first := next(chunks, None)) is None:
        raise KeyboardInterrupt
    rate = first.sample_rate
    pieces = map(piece, chain([first._replace(missed=first.frame, gap=0)], chunks))
    return Feed(f"the stream {name} at {rate:g} Hz", rate, _as_blocks(pieces))


def _as_blocks(pieces: Iterable[tuple[int, np.ndarray]]) -> Iterator[Block]:
    """Each piece is a number of lost frames, and the samples that follow them."""
    gap = 0
    for lost, samples in pieces:
        gap += lost
        if len(samples):
            yield Block(samples, np.pad([gap], (0, len(samples) - 1)) if gap else None)
            gap = 0
