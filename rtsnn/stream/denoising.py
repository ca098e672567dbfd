"""A denoiser as a stage of a stream, whose output lines up with its input."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rtsnn.settings import MeasurementSettings
from rtsnn.stream.block import Block
from rtsnn.stream.processor import Processor


class Denoising(Processor):
    """Gives each block back with its samples cleaned, as soon as they are known."""

    longest_bridged = 32

    def __init__(self, denoiser: Any) -> None:
        """Takes a `Denoiser` or a `RemoteDenoiser`."""
        self.denoiser = denoiser
        self.frames = self.missing = 0
        """How many frames have come in, and how many of their values were NaN or infinite."""
        self._lead_in = denoiser.latency
        self._waiting: deque[Block] = deque()
        self._real = np.empty(0, bool)  # one for each frame that the denoiser owes
        self._cleaned: list[np.ndarray] = []
        self._ready = 0
        self._dtype = np.dtype(np.float64)

    def push(self, block: Block) -> Iterator[Block]:
        self._waiting.append(block)
        self._dtype = block.samples.dtype
        self.frames += len(block.samples)
        self.missing += block.samples.size - int(np.count_nonzero(np.isfinite(block.samples)))
        return super().push(block)

    def feed(self, samples: np.ndarray, real: np.ndarray) -> None:
        self._real = np.concatenate([self._real, real])
        self._trim(self._clean(samples))

    def flush(self, skipped: float = 0) -> None:
        settings = self.denoiser.settings
        if 0 < skipped < np.inf and isinstance(settings, MeasurementSettings) and not settings.keeps_time:
            # Starting afresh would forget the noise floor, and a burst that followed the gap would pass for noise.
            self.feed(
                np.full((self.longest_bridged, settings.channels), np.nan, self._dtype),
                np.zeros(self.longest_bridged, bool),
            )
            return
        self._trim(self.denoiser.flush())
        self._lead_in = self.denoiser.latency

    def answers(self, block: Block | None) -> Iterator[Block]:
        waiting = self._waiting
        while waiting and len(waiting[0].samples) <= self._ready:
            yield self._answer(waiting.popleft())
        # Bare samples need not wait for the rest of their block, which would add a block of delay to live sound.
        if waiting and waiting[0].origin is None and self._ready:
            done, waiting[0] = (_part(waiting[0], part) for part in (slice(self._ready), slice(self._ready, None)))
            yield self._answer(done)

    def abandon(self) -> list[Block]:
        return list(self._waiting)

    def _clean(self, samples: np.ndarray) -> np.ndarray:
        return self.denoiser.process(samples) if len(samples) else samples

    def _trim(self, cleaned: np.ndarray) -> None:
        """Drop the first `latency` frames, which come before the first frame's result."""
        dropped = min(self._lead_in, len(cleaned))
        self._lead_in -= dropped
        self._receive(cleaned[dropped:])

    def _receive(self, cleaned: np.ndarray) -> None:
        real, self._real = self._real[: len(cleaned)], self._real[len(cleaned) :]
        if real.any():
            self._cleaned.append(cleaned if real.all() else cleaned[real])
            self._ready += len(self._cleaned[-1])

    def _answer(self, block: Block) -> Block:
        if not (frames := len(block.samples)):
            return block
        cleaned = self._cleaned[0] if len(self._cleaned) == 1 else np.concatenate(self._cleaned)
        self._ready -= frames
        self._cleaned = [cleaned[frames:]] if self._ready else []
        return replace(block, samples=cleaned[:frames])


class DenoisingOthers(Denoising):
    """Cleans one of each block's `others`, the channels at another rate."""

    def __init__(self, denoiser: Any, index: int) -> None:
        super().__init__(denoiser)
        self._index = index

    def push(self, block: Block) -> Iterator[Block]:
        return super().push(replace(block.others[self._index], origin=block))

    def answers(self, block: Block | None) -> Iterator[Block]:
        for cleaned in super().answers(block):
            others = list(cleaned.origin.others)
            others[self._index] = replace(cleaned, origin=None)
            yield replace(cleaned.origin, others=others)


class Pipelined(Denoising):
    """For live sound on a daemon, which is never waited for: frames queue here while `window` chunks are under way."""

    def __init__(self, denoiser: Any, window: int) -> None:
        super().__init__(denoiser)
        self._window = window
        self._unsent: list[np.ndarray] = []

    def flush(self, skipped: float = 0) -> None:
        while self.denoiser.pending:
            self._trim(self.denoiser.collect().samples)
            self._send()
        super().flush(skipped)

    def _clean(self, samples: np.ndarray) -> np.ndarray:
        self._unsent += [samples] if len(samples) else []
        answered = [cleaned.samples for cleaned in self.denoiser.ready()]
        self._send()
        return np.concatenate([samples[:0], *answered])

    def _send(self) -> None:
        if self._unsent and self.denoiser.pending < self._window:
            self.denoiser.submit(np.concatenate(self._unsent))
            self._unsent = []


def _part(block: Block, frames: slice) -> Block:
    gaps, timestamps = (None if each is None else each[frames] for each in (block.gaps, block.timestamps))
    return replace(block, samples=block.samples[frames], gaps=gaps, timestamps=timestamps)
