"""When a client that is waiting should ping, dial again, or give up."""

import time

WAIT_S = 0.1
"""The longest that one look for a message blocks."""

_MAX_COUNTED_S = 1.0  # a longer pause between two looks was the caller's, not the daemon's
_MAX_PING_INTERVAL_S = 4.0
_MAX_SILENCE_S = 30.0


class Patience:
    """Pings and new connections grow rarer while a daemon is slow, or thousands of clients would bury it."""

    def __init__(self, timeout_s: float) -> None:
        self.timeout_s = timeout_s
        self._looked: float | None = None
        self._waited_s = 0.0  # since the last progress
        self._silent_s = 0.0  # since the last message
        self._unpinged_s = 0.0
        self._ping_interval_s = WAIT_S

    def progressed(self) -> None:
        self._waited_s, self._looked = 0.0, None

    def heard(self) -> None:
        self._silent_s = self._unpinged_s = 0.0

    def answered(self) -> None:
        self._silent_s = self._unpinged_s = 0.0
        if self._ping_interval_s > WAIT_S:
            self._ping_interval_s = max(WAIT_S, 0.9 * self._ping_interval_s)

    def looked(self, blocked: bool) -> None:
        """Count the time since the last look that found nothing."""
        now = time.monotonic()
        since_s = blocked * WAIT_S if self._looked is None else min(now - self._looked, _MAX_COUNTED_S)
        self._looked = now
        self._waited_s += since_s
        self._silent_s += since_s
        self._unpinged_s += since_s

    def exhausted(self) -> bool:
        return self._waited_s >= self.timeout_s

    def should_redial(self) -> bool:
        return self._silent_s >= min(self.timeout_s / 2, _MAX_SILENCE_S)

    def should_ping(self) -> bool:
        if self._unpinged_s < self._ping_interval_s:
            return False
        self._unpinged_s = 0.0
        self._ping_interval_s = min(2 * self._ping_interval_s, self.timeout_s / 8, _MAX_PING_INTERVAL_S)
        return True
