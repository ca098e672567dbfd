"""The clean output of a daemon's named stream."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from threading import Event

import numpy as np

from rtsnn.client.subscriber import Subscriber
from rtsnn.errors import InputError
from rtsnn.io.reading import ReadOptions
from rtsnn.memory.recordings import as_floats
from rtsnn.stream.block import Block, Source, after_gap, numbered_channels

_STOP_POLL_S = 0.1


class NamedStream(Source):
    is_live = True

    def __init__(self, subscriber: Subscriber, stop: Event) -> None:
        """Wait for the stream's first chunk."""
        chunks = filter(None, (subscriber.receive(_STOP_POLL_S) for _ in iter(stop.is_set, True)))
        if (first := next(chunks, None)) is None:
            raise KeyboardInterrupt
        self.sample_rate, self.names = first.sample_rate, numbered_channels(np.prod(first.samples.shape[1:], dtype=int))
        self._chunks = chain([first._replace(missed=first.frame, gap=0)], chunks)

    def blocks(self) -> Iterator[Block]:
        lost = position = 0
        for heard in self._chunks:
            if heard.sample_rate != self.sample_rate:
                raise InputError(f"the stream has changed its rate to {heard.sample_rate:g} Hz; start again")
            lost += heard.gap + heard.missed
            if frames := len(heard.samples):
                times = (position + lost + np.arange(frames)) / heard.sample_rate
                yield after_gap(lost, as_floats(heard.samples.reshape(frames, -1)), times)
                lost, position = 0, position + lost + frames


@contextmanager
def read_stream(address: str, options: ReadOptions, stop: Event) -> Iterator[Source]:
    """`rtsnn://NAME`, on the usual daemon."""
    options.refuse("a named stream", *vars(options))
    with Subscriber(None, address.partition("://")[2]) as subscriber:
        yield NamedStream(subscriber, stop)
