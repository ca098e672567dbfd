"""When a client that is waiting should ping, dial again, or give up."""

import time

WAIT_S = 0.1
"""The longest that one look for a message blocks."""

_MAX_COUNTED_S = 1.0  # a longer pause between two looks was the caller's, not the daemon's
_MAX_PING_INTERVAL_S = 2.0
_MAX_SILENCE_S = 15.0  # a client that dials again loses its place in a busy daemon's queue


class Patience:
    """Pings and new connections grow rarer while a daemon is slow, or thousands of clients would bury it."""

    def __init__(self, timeout_s: float) -> None:
        self.timeout_s = timeout_s
        self._absence_s = timeout_s  # for a daemon that is known not to be running; it stays if `timeout_s` is raised
        self._found_s = 0.0  # how far into the wait the daemon was last found to be running
        self._looked: float | None = None
        self._waited_s = 0.0  # since the last progress
        self._silent_s = 0.0  # since the last message
        self._unpinged_s = 0.0
        self._ping_interval_s = WAIT_S

    def progressed(self) -> None:
        self._waited_s, self._found_s, self._looked = 0.0, 0.0, None

    def found(self) -> None:
        self._found_s = self._waited_s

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

    def exhausted(self) -> float | None:
        """The time limit that has been reached, if one has."""
        if self._waited_s >= self.timeout_s:
            return self.timeout_s
        return self._absence_s if self._waited_s - self._found_s >= self._absence_s else None

    def should_knock(self) -> bool:
        return self._waited_s - self._found_s >= self._absence_s / 8

    def should_redial(self) -> bool:
        return self._silent_s >= min(self.timeout_s / 2, _MAX_SILENCE_S)

    def should_ping(self) -> bool:
        if self._unpinged_s < self._ping_interval_s:
            return False
        self._unpinged_s = 0.0
        self._ping_interval_s = min(2 * self._ping_interval_s, self._absence_s / 8, _MAX_PING_INTERVAL_S)
        return True
