"""`Subscriber` and `EventSubscriber`: another program's view of a named stream."""

import math
import time
from collections.abc import Iterator
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from rtsnn.client.closing import Closing
from rtsnn.client.connection import Connection, RequestsLostError
from rtsnn.client.pieces import Stamp, unpack_stamp
from rtsnn.protocol.keys import KeySource
from rtsnn.protocol.messages import Done
from rtsnn.protocol.streams import Announced, Publication, Published, Subscribe
from rtsnn.results import Event

_RENEW_S = 0.25  # a restarted daemon knows nothing of its subscribers

News = TypeVar("News")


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
    input: np.ndarray | None = None
    """With `inside=True`, the chunk that went in."""
    gates: np.ndarray | None = None
    """With `inside=True`, up to ten times a second: each node's gate, as `(channels, nodes)`."""


class Noticed(NamedTuple):
    """One event of a named listener."""

    event: Event
    sample_rate: float
    number: int
    """How many events the listener reported before this one."""
    missed: int
    """Events that this subscriber lost just before it, by reading too slowly or while the daemon restarted."""


class _Subscription(Closing, Generic[News]):
    """A slow subscriber never holds up the sender: it misses messages, and is told. It gets none twice."""

    _service: ClassVar[str]

    def __init__(
        self,
        endpoint: str | None,
        name: str,
        *,
        inside: bool = False,
        timeout_s: float | None = None,
        key: KeySource | None = None,
        server_key: KeySource | None = None,
    ) -> None:
        self._name, self._inside = name, inside
        self._last: Publication | None = None
        self._connection = Connection(endpoint, self._service, timeout_s=timeout_s, key=key, server_key=server_key)
        with self._connection.closed_on_error():
            self._connection.call(Subscribe(name=name, inside=inside), Done)
        self._renew_at = time.monotonic() + _RENEW_S

    def receive(self, wait_s: float = math.inf) -> News | None:
        """The next chunk or event, or None if the stream is silent for `wait_s`. Raises if the daemon stays away."""
        deadline = time.monotonic() + wait_s
        while True:
            message = self._listen(block=wait_s > 0)
            last = self._last
            if message and not (last and last.run == message.run and message.seq <= last.seq):  # not from a replay
                self._last = message
                return self._news(message, last)
            if message is None and time.monotonic() >= deadline:
                return None

    def __iter__(self) -> Iterator[News]:
        return iter(self.receive, None)

    def close(self) -> None:
        self._connection.close()

    def _listen(self, block: bool) -> Publication | None:
        connection = self._connection
        try:
            while (reply := connection.receive(block)) is not None:
                connection.patience.progressed()
                self._renew_at = time.monotonic() + _RENEW_S
                if isinstance(reply, Publication):
                    return reply
                connection.expect(reply, Done)
                if block:
                    return None
        except RequestsLostError:
            self._renew_at = 0.0
        if not connection.awaited and time.monotonic() >= self._renew_at:
            connection.send(Subscribe(name=self._name, inside=self._inside))
        return None

    def _news(self, message: Any, last: Any) -> News:
        raise NotImplementedError


class Subscriber(_Subscription[Heard]):
    """Iterate over the clean output of the denoiser's stream called `name`, which need not exist yet."""

    _service = "denoiser"

    def _news(self, message: Published, last: Published | None) -> Heard:
        due = last.frame + last.samples.shape[0] if last and last.run == message.run else 0
        missed, timestamp = message.frame - due if last else 0, unpack_stamp(message.timestamp)
        samples, raw, gates = message.samples.unpack(), message.input, message.gates
        insides = raw.unpack() if raw else None, gates.unpack() if gates else None
        return Heard(samples, message.sample_rate, message.frame, timestamp, message.gap, missed, *insides)


class EventSubscriber(_Subscription[Noticed]):
    """Iterate over the events of the classifier's listener called `name`, which need not exist yet."""

    _service = "classifier"

    def _news(self, message: Announced, last: Announced | None) -> Noticed:
        due = last.seq + 1 if last and last.run == message.run else 0
        return Noticed(message.event, message.sample_rate, message.seq, message.seq - due if last else 0)
