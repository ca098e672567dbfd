"""Who is listening to which named stream.

A subscriber learns what it has missed from the next message that reaches it. So that there is one even at the end of
a run, the newest message is kept for a subscriber that had no room for it, and for one that is reconnecting.
"""

import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass

from msgspec import Raw
from msgspec.structs import replace

from rtsnn.protocol.codec import encode
from rtsnn.protocol.errors import BusyError
from rtsnn.protocol.messages import Done
from rtsnn.protocol.streams import Publication, Published, Subscribe
from rtsnn.server.link import Link
from rtsnn.server.stats import Stats

_RETRY_S = 0.05
_LATEST_BYTES = 2**26  # over all names
_MESSAGE_BYTES = 1024  # what a message weighs besides its arrays


@dataclass(slots=True)
class _Subscriber:
    caller: str
    held: Publication | None = None
    """The newest message that it had no room for, with a count of what was dropped before that."""


class Subscriptions:
    def __init__(self, link: Link, stats: Stats) -> None:
        self._link = link
        self._counts = stats.counts
        self._by_topic: dict[tuple[str, bool], dict[bytes, _Subscriber]] = {}  # by name, and whether they look inside
        self._latest: OrderedDict[str, tuple[Publication, float]] = OrderedDict()  # by name, oldest first
        self._latest_bytes = 0
        self._retry_at: float | None = None

    def count(self, name: str) -> int:
        return sum(len(self._by_topic.get((name, inside), ())) for inside in (False, True))

    def is_watched(self, name: str) -> bool:
        return (name, True) in self._by_topic

    def add(self, request: Subscribe, peer: bytes, caller: str, limit: int) -> Done:
        """A name may be subscribed to before its stream exists, and again without effect."""
        topic = request.name, request.inside
        if peer in self._by_topic.get(topic, ()):
            return Done()
        if self._total() >= limit:
            self.keep(lambda peer, _: not self._link.is_gone(peer))
            if self._total() >= limit:
                raise BusyError(f"the daemon has its limit of {limit} subscriptions; raise limits.subscriptions")
        self._by_topic.setdefault(topic, {})[peer] = _Subscriber(caller)
        latest = request.name in self._latest and _as_seen(self._latest[request.name][0], request.inside)
        return Done(latest=Raw(encode(latest))) if latest else Done()

    def keep(self, wanted: Callable[[bytes, str], bool]) -> None:
        """End each subscription unless `wanted(peer, caller)`."""
        self._by_topic = {
            topic: kept
            for topic, subscribers in self._by_topic.items()
            if (kept := {peer: one for peer, one in subscribers.items() if wanted(peer, one.caller)})
        }

    def publish(self, message: Publication) -> None:
        """`message` has its insides, which go only to those who asked."""
        self._forget(message.name)
        self._latest[message.name] = message, time.monotonic()
        self._latest_bytes += _weight(message)
        while self._latest_bytes > _LATEST_BYTES:
            self._forget(next(iter(self._latest)))
        for inside in False, True:
            if (subscribers := self._by_topic.get((message.name, inside))) and (seen := _as_seen(message, inside)):
                payload = encode(seen)
                for peer, subscriber in subscribers.items():
                    if held := subscriber.held:
                        self._counts["subscriber_drops"] += 1
                        self._offer(peer, subscriber, replace(seen, missed=held.missed + held.length))
                    else:
                        self._offer(peer, subscriber, seen, payload)

    def catch_up(self) -> None:
        """Send the held messages for which there is room now."""
        if self._retry_at is None or time.monotonic() < self._retry_at:
            return
        self._retry_at = None
        for subscribers in list(self._by_topic.values()):
            for peer, subscriber in subscribers.items():
                if subscriber.held:
                    self._offer(peer, subscriber, subscriber.held)

    def expire(self, oldest: float) -> None:
        for name in [name for name, (_, published) in self._latest.items() if published < oldest]:
            self._forget(name)

    def _offer(self, peer: bytes, subscriber: _Subscriber, message: Publication, payload: bytes = b"") -> None:
        failure = self._link.send(peer, payload or encode(message))
        subscriber.held = message if failure == "stalled" else None
        if failure == "stalled":
            self._retry_at = self._retry_at or time.monotonic() + _RETRY_S
        elif failure == "gone":
            self.keep(lambda other, _: other != peer)

    def _forget(self, name: str) -> None:
        if latest := self._latest.pop(name, None):
            self._latest_bytes -= _weight(latest[0])

    def _total(self) -> int:
        return sum(map(len, self._by_topic.values()))


def _as_seen(message: Publication, inside: bool) -> Publication | None:
    if isinstance(message, Published):
        return message if inside else replace(message, input=None, gates=None)
    return message if inside or message.length else None


def _weight(message: Publication) -> int:
    return _MESSAGE_BYTES + (2 * len(message.samples.data) if isinstance(message, Published) else 0)
