"""`Subscriber` and `EventSubscriber`: another program's view of a named stream."""

import math
import time
from collections.abc import Iterator
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np
from msgspec.structs import replace

from rtsnn.client.closing import Closing
from rtsnn.client.connection import Connection, RequestsLostError
from rtsnn.client.pieces import Stamp
from rtsnn.protocol.arrays import Array
from rtsnn.protocol.keys import KeySource
from rtsnn.protocol.messages import Done
from rtsnn.protocol.streams import Announced, Publication, Published, Subscribe
from rtsnn.results import Alarm, Event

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
    """One event of a named listener, or one alarm of a named monitor."""

    event: Event | Alarm
    sample_rate: float
    number: int
    """How many labelled events the listener reported before this one."""
    missed: int
    """Labelled events that this subscriber lost just before it, by reading too slowly or while the daemon restarted."""


class _Subscription(Closing, Generic[News]):
    """A slow subscriber never holds up the sender: it misses messages, and is told. It gets none twice."""

    _service: ClassVar[str]
    _always_inside: ClassVar[bool] = False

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
        self._request = Subscribe(name=name, inside=inside or self._always_inside)
        self._connection = Connection(endpoint, self._service, timeout_s=timeout_s, key=key, server_key=server_key)
        with self._connection.closed_on_error():
            self._last = self._latest(self._connection.call(self._request, Done))
        self._renew_at = time.monotonic() + _RENEW_S

    def receive(self, wait_s: float = math.inf) -> News | None:
        """The next chunk or event, or None if the stream is silent for `wait_s`. Raises if the daemon stays away."""
        deadline = time.monotonic() + wait_s
        while True:
            if (message := self._listen(block=wait_s > 0)) is None:
                if time.monotonic() >= deadline:
                    return None
                continue
            last = self._last
            same_run = last is not None and last.run == message.run
            if same_run and self._is_replay(message, last):
                continue
            self._last = message
            if same_run:
                return self._news(message, self._start(message) - self._start(last) - last.length)
            # Only the daemon knows how much of the runs before this one was dropped.
            return self._news(message, max(message.missed, self._start(message) if last else 0))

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
                if latest := self._latest(connection.expect(reply, Done)):  # the daemon had lost this subscriber
                    return replace(latest, missed=self._start(latest))
                if block:
                    return None
        except RequestsLostError:
            self._renew_at = 0.0
        if not connection.awaited and time.monotonic() >= self._renew_at:
            connection.send(self._request)
        return None

    def _latest(self, done: Done) -> Any:
        return self._connection.decode(done.latest) if done.latest else None

    def _is_replay(self, message: Any, last: Any) -> bool:
        """`seq` alone cannot tell: a replay under other limits or other code may count differently."""
        raise NotImplementedError

    def _start(self, message: Any) -> int:
        """How many frames, or events, came before it in its run."""
        raise NotImplementedError

    def _news(self, message: Any, missed: int) -> News:
        raise NotImplementedError


class Subscriber(_Subscription[Heard]):
    """Iterate over the clean output of the denoiser's stream called `name`, which need not exist yet."""

    _service = "denoiser"

    def _is_replay(self, message: Published, last: Published) -> bool:
        new_frames = message.frame + message.length - (last.frame + last.length)
        return new_frames < 0 or (new_frames == 0 and (message.length > 0 or message.seq <= last.seq))

    def _start(self, message: Published) -> int:
        return message.frame

    def _news(self, message: Published, missed: int) -> Heard:
        heard = max(-missed, 0)  # a replay that is cut in other places starts with frames that have been heard
        stamp, raw, gates = message.timestamp, message.input, message.gates
        return Heard(
            message.samples.unpack()[heard:],
            message.sample_rate,
            message.frame + heard,
            stamp.unpack()[heard:] if isinstance(stamp, Array) else None if heard else stamp,
            0 if heard else message.gap,
            max(missed, 0),
            raw.unpack()[heard:] if raw else None,
            gates.unpack() if gates else None,
        )


class EventSubscriber(_Subscription[Noticed]):
    """Iterate over the events of the listener, or alarms of the monitor, called `name`, which need not exist yet."""

    _service, _always_inside = "classifier", True

    def _is_replay(self, message: Announced, last: Announced) -> bool:
        if bool(message.heard) != bool(last.heard):  # one of the daemons does not say, so go by the events
            return message.seq <= last.seq and message.event.start < last.event.end
        return (message.heard, message.seq, message.length) <= (last.heard, last.seq, last.length)

    def _start(self, message: Announced) -> int:
        return message.seq

    def _news(self, message: Announced, missed: int) -> Noticed:
        return Noticed(message.event, message.sample_rate, message.seq, max(missed, 0))
