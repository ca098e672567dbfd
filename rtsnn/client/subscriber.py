"""`Subscriber`: another program's view of a named stream."""

import math
import time
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from rtsnn.client.connection import TIMEOUT_S, Connection, RequestsLostError
from rtsnn.client.pieces import Stamp, unpack_stamp
from rtsnn.keys import KeySource
from rtsnn.protocol.messages import Done
from rtsnn.protocol.streams import Published, Subscribe

_RENEW_S = 0.25  # a restarted daemon knows nothing of its subscribers


class Heard(NamedTuple):
    """One chunk of a named stream's clean output."""

    samples: np.ndarray
    sample_rate: float
    frame: int
    """How many frames the stream put out before these."""
    timestamp: Stamp | None
    gap: int
    """Frames that the sender lost just before this chunk."""
    missed: int
    """Frames that this subscriber lost just before it, by reading too slowly or while the daemon restarted."""


class Subscriber:
    """Iterate over the clean output of the stream called `name`, which need not exist yet.

    A slow subscriber never holds up the sender: it misses chunks, and is told. It hears no chunk twice.
    """

    def __init__(
        self,
        endpoint: str | None,
        name: str,
        *,
        timeout_s: float = TIMEOUT_S,
        key: KeySource | None = None,
        server_key: KeySource | None = None,
    ) -> None:
        self._name = name
        self._last: Published | None = None
        self._connection = Connection(endpoint, "denoiser", timeout_s=timeout_s, key=key, server_key=server_key)
        with self._connection.closed_on_error():
            self._connection.call(Subscribe(name=name), Done)
        self._renew_at = time.monotonic() + _RENEW_S

    def receive(self, wait_s: float = math.inf) -> Heard | None:
        """The next chunk, or None if the stream is silent for `wait_s`. Raises if the daemon stays away."""
        deadline = time.monotonic() + wait_s
        while True:
            message = self._listen(block=wait_s > 0)
            if message and (heard := self._place(message)):
                return heard
            if message is None and time.monotonic() >= deadline:
                return None

    def __iter__(self) -> Iterator[Heard]:
        return iter(self.receive, None)

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _listen(self, block: bool) -> Published | None:
        connection = self._connection
        try:
            while (reply := connection.receive(block)) is not None:
                connection.patience.progressed()
                self._renew_at = time.monotonic() + _RENEW_S
                if isinstance(reply, Published):
                    return reply
                connection.expect(reply, Done)
                if block:
                    return None
        except RequestsLostError:
            self._renew_at = 0.0
        if not connection.awaited and time.monotonic() >= self._renew_at:
            connection.send(Subscribe(name=self._name))
        return None

    def _place(self, message: Published) -> Heard | None:
        """Drop what a replay repeats, and count what was skipped."""
        last, missed = self._last, 0
        if last and last.run == message.run:
            if message.seq <= last.seq:
                return None
            missed = message.frame - last.frame - last.samples.shape[0]
        elif last:
            missed = message.frame
        self._last = message
        timestamp = unpack_stamp(message.timestamp)
        return Heard(message.samples.unpack(), message.sample_rate, message.frame, timestamp, message.gap, missed)
