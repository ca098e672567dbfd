"""Who is listening to which named stream."""

from collections.abc import Callable

from rtsnn.protocol.codec import encode
from rtsnn.protocol.errors import BusyError
from rtsnn.protocol.streams import Publication
from rtsnn.server.link import Link
from rtsnn.server.stats import Stats


class Subscriptions:
    def __init__(self, link: Link, stats: Stats) -> None:
        self._link = link
        self._stats = stats
        self._by_name: dict[str, dict[bytes, str]] = {}

    def count(self, name: str) -> int:
        return len(self._by_name.get(name, ()))

    def add(self, name: str, peer: bytes, caller: str, limit: int) -> None:
        """A name may be subscribed to before its stream exists, and again without effect."""
        if peer not in self._by_name.get(name, ()) and self._total() >= limit:
            self.keep(lambda peer, _: not self._link.is_gone(peer))
            if self._total() >= limit:
                raise BusyError(f"the daemon has its limit of {limit} subscriptions; raise limits.subscriptions")
        self._by_name.setdefault(name, {})[peer] = caller

    def keep(self, wanted: Callable[[bytes, str], bool]) -> None:
        """End each subscription unless `wanted(peer, caller)`."""
        self._by_name = {
            name: kept
            for name, subscribers in self._by_name.items()
            if (kept := {peer: caller for peer, caller in subscribers.items() if wanted(peer, caller)})
        }

    def publish(self, message: Publication) -> None:
        """A subscriber that has stopped reading misses the message, and sees that from the next one's number."""
        payload, gone = encode(message), set()
        for peer in self._by_name.get(message.name, ()):
            failure = self._link.send(peer, payload)
            if failure == "stalled":
                self._stats.counts["subscriber_drops"] += 1
            elif failure == "gone":
                gone.add(peer)
        if gone:
            self.keep(lambda peer, _: peer not in gone)

    def _total(self) -> int:
        return sum(map(len, self._by_name.values()))
