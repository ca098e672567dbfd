"""A listener as a stage of a stream, whose events keep to the input's clock."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rtsnn.results import Event
from rtsnn.stream.block import Block
from rtsnn.stream.processor import Processor


class Listening(Processor):
    """Passes each block on, with the events that it completed."""

    def __init__(self, listener: Any, fit: Callable[[np.ndarray], np.ndarray]) -> None:
        """Takes a `Listener` or a `RemoteListener`; `fit` turns the stream's channels into its model's."""
        self._listener, self._fit, self.longest_bridged = listener, fit, listener.latency
        self._origin = self._position = 0
        self._events: list[Event] = []
        self._no_frames = np.empty((0, 1))

    def feed(self, samples: np.ndarray, real: np.ndarray) -> None:
        self._position, self._no_frames = self._position + len(samples), samples[:0]
        self._place(self._listener.process(self._fit(samples)) if len(samples) else [])

    def flush(self, skipped: float = 0) -> None:
        self._place(self._listener.flush())
        self._origin = self._position = self._position + (round(skipped) if np.isfinite(skipped) else 0)

    def answers(self, block: Block | None) -> Iterator[Block]:
        events, self._events = self._events, []
        yield replace(block or Block(self._no_frames), events=events)

    def _place(self, events: list[Event]) -> None:
        self._events += [replace(each, start=self._origin + each.start, end=self._origin + each.end) for each in events]
