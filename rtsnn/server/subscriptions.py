"""Who is listening to which named stream."""

from collections.abc import Callable

from rtsnn.protocol.codec import encode
from rtsnn.protocol.errors import BusyError
from rtsnn.protocol.streams import Publication, Subscribe
from rtsnn.server.link import Link
from rtsnn.server.stats import Stats


class Subscriptions:
    def __init__(self, link: Link, stats: Stats) -> None:
        self._link = link
        self._stats = stats
        self._by_topic: dict[tuple[str, bool], dict[bytes, str]] = {}  # by name, and whether they look inside

    def count(self, name: str) -> int:
        return sum(len(self._by_topic.get((name, inside), ())) for inside in (False, True))

    def is_watched(self, name: str) -> bool:
        return (name, True) in self._by_topic

    def add(self, request: Subscribe, peer: bytes, caller: str, limit: int) -> None:
        """A name may be subscribed to before its stream exists, and again without effect."""
        topic = request.name, request.inside
        if peer not in self._by_topic.get(topic, ()) and self._total() >= limit:
            self.keep(lambda peer, _: not self._link.is_gone(peer))
            if self._total() >= limit:
                raise BusyError(f"the daemon has its limit of {limit} subscriptions; raise limits.subscriptions")
        self._by_topic.setdefault(topic, {})[peer] = caller

    def keep(self, wanted: Callable[[bytes, str], bool]) -> None:
        """End each subscription unless `wanted(peer, caller)`."""
        self._by_topic = {
            topic: kept
            for topic, subscribers in self._by_topic.items()
            if (kept := {peer: caller for peer, caller in subscribers.items() if wanted(peer, caller)})
        }

    def publish(self, message: Publication, inside: bool) -> None:
        """A subscriber that has stopped reading misses the message, and sees that from the next one's number."""
        if not (peers := self._by_topic.get((message.name, inside))):
            return
        payload, gone = encode(message), set()
        for peer in peers:
            failure = self._link.send(peer, payload)
            if failure == "stalled":
                self._stats.counts["subscriber_drops"] += 1
            elif failure == "gone":
                gone.add(peer)
        if gone:
            self.keep(lambda peer, _: peer not in gone)

    def _total(self) -> int:
        return sum(map(len, self._by_topic.values()))
