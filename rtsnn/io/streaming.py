"""Running a recording through a denoiser, so that the output lines up with the input."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import Protocol

import numpy as np

from rtsnn.io.gaps import stretches
from rtsnn.io.overlap import reading_ahead, writing_behind
from rtsnn.io.recording import Block, Source, Write
from rtsnn.readout import NodeReadout

LONGEST_BRIDGED_GAP = 32
"""In frames. A shorter gap goes in as missing samples; after a longer one the denoiser starts afresh."""

_LONG_WORK_SAMPLES = 2**19


class Processor(Protocol):
    """A denoiser, here or on a daemon."""

    @property
    def latency(self) -> int: ...
    def process(self, chunk: np.ndarray) -> np.ndarray: ...
    def flush(self) -> np.ndarray: ...
    def nodes(self) -> NodeReadout: ...


class Aligned:
    """A denoiser whose output starts with the first frame's result, and so comes short until it is finished."""

    def __init__(self, denoiser: Processor) -> None:
        self.denoiser = denoiser
        self._lead_in = denoiser.latency

    def push(self, samples: np.ndarray) -> np.ndarray:
        return self._trim(self.denoiser.process(samples))

    def finish(self, skipped: float = 0) -> np.ndarray:
        """Return the frames still owed, and start afresh `skipped` frames later."""
        tail = self._trim(self.denoiser.flush())
        self._lead_in = self.denoiser.latency
        return tail

    def _trim(self, cleaned: np.ndarray) -> np.ndarray:
        dropped = min(self._lead_in, len(cleaned))
        self._lead_in -= dropped
        return cleaned[dropped:]


def is_long(source: Source) -> bool:
    return (source.frames or 0) * len(source.names) >= _LONG_WORK_SAMPLES


def clean_source(source: Source, stream: Aligned, write: Write, progress: Callable[[int], None]) -> int:
    """Clean a whole input, and count its missing values. `progress` is told how many frames are done."""
    blocks, missing, done = source.blocks(), 0, 0
    with ExitStack() as stack:
        if is_long(source):
            write = stack.enter_context(writing_behind(write))
            blocks = blocks if source.is_piped else stack.enter_context(reading_ahead(blocks))
        for block, cleaned in clean_blocks(blocks, stream):
            write(block, cleaned)
            missing += block.samples.size - int(np.count_nonzero(np.isfinite(block.samples)))
            progress(done := done + len(cleaned))
    return missing


def clean_blocks(blocks: Iterable[Block], stream: Aligned) -> Iterator[tuple[Block, np.ndarray]]:
    """Pair each block with its cleaned samples, as soon as they are known."""
    waiting: deque[Block] = deque()
    queue = _Queue()
    for block in blocks:
        waiting.append(block)
        for skipped, samples, real in stretches(block, LONGEST_BRIDGED_GAP):
            if skipped:
                queue.receive(stream.finish(skipped))
            queue.expect(real)
            queue.receive(stream.push(samples))
        yield from _answered(waiting, queue)
    queue.receive(stream.finish())
    yield from _answered(waiting, queue)


class _Queue:
    """Cleaned frames on their way out, less those that only stood in for a gap."""

    def __init__(self) -> None:
        self._real = np.empty(0, bool)
        self._parts: list[np.ndarray] = []
        self.ready = 0

    def expect(self, real: np.ndarray) -> None:
        self._real = np.concatenate([self._real, real])

    def receive(self, cleaned: np.ndarray) -> None:
        real, self._real = self._real[: len(cleaned)], self._real[len(cleaned) :]
        if real.any():
            self._parts.append(cleaned if real.all() else cleaned[real])
            self.ready += len(self._parts[-1])

    def take(self, frames: int) -> np.ndarray:
        cleaned = self._parts[0] if len(self._parts) == 1 else np.concatenate(self._parts)
        self.ready -= frames
        self._parts = [cleaned[frames:]] if self.ready else []
        return cleaned[:frames]


def _answered(waiting: deque[Block], queue: _Queue) -> Iterator[tuple[Block, np.ndarray]]:
    while waiting and len(waiting[0].samples) <= queue.ready:
        block = waiting.popleft()
        yield block, queue.take(len(block.samples)) if len(block.samples) else block.samples
    # Bare samples need not wait for the rest of their block, which would add a block of delay to live sound.
    if waiting and waiting[0].origin is None and queue.ready:
        done, rest = np.split(waiting[0].samples, [queue.ready])
        waiting[0] = Block(rest)
        yield Block(done), queue.take(len(done))
