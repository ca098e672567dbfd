"""Talking to systemd: readiness, the watchdog and the journal. All of it is harmless elsewhere."""

import logging
import os
import socket
from contextlib import suppress

_PRIORITIES = {logging.CRITICAL: 2, logging.ERROR: 3, logging.WARNING: 4, logging.INFO: 6}


def notify(state: str) -> None:
    """As sd_notify(3), and never blocking."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager, suppress(OSError):
            manager.sendto(state.encode(), socket.MSG_DONTWAIT, "\0" + address[1:] if address[0] == "@" else address)


def watchdog_interval_s() -> float:
    """How often to report that the loop is turning."""
    return float(os.environ.get("WATCHDOG_USEC", "inf")) / 1e6 / 3


class _JournalFormatter(logging.Formatter):
    """The journal keeps the time itself, and reads each line's priority from a prefix."""

    def format(self, record: logging.LogRecord) -> str:
        prefix = f"<{_PRIORITIES.get(record.levelno, 7)}>"
        return "\n".join(prefix + line for line in super().format(record).splitlines())


def start_logging() -> None:
    stderr = os.fstat(2)
    in_journal = os.environ.get("JOURNAL_STREAM") == f"{stderr.st_dev}:{stderr.st_ino}"
    handler = logging.StreamHandler()
    handler.setFormatter(_JournalFormatter() if in_journal else logging.Formatter("%(asctime)s %(message)s", "%F %T"))
    logger = logging.getLogger("rtsnn")
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
