"""Running a recording through a listener, so that its events keep to the input's clock."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Protocol

import numpy as np

from rtsnn.io.gaps import stretches
from rtsnn.io.recording import Block
from rtsnn.results import Event


class Hearer(Protocol):
    """A listener, here or on a daemon."""

    @property
    def latency(self) -> int: ...
    def process(self, chunk: np.ndarray) -> list[Event]: ...
    def flush(self) -> list[Event]: ...


def events_in(blocks: Iterable[Block], listener: Hearer) -> Iterator[Event]:
    origin = position = 0

    def placed(events: list[Event]) -> list[Event]:
        return [replace(event, start=origin + event.start, end=origin + event.end) for event in events]

    for block in blocks:
        for skipped, samples, _ in stretches(block, listener.latency):
            if skipped:
                yield from placed(listener.flush())
                origin = position = position + (round(skipped) if np.isfinite(skipped) else 0)
            position += len(samples)
            yield from placed(listener.process(samples))
    yield from placed(listener.flush())
