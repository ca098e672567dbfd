"""What a daemon counts about itself."""

import time
from collections import deque

import numpy as np

COUNTS = {
    "requests": "Requests answered",
    "refusals": "Requests refused",
    "faults": "Requests that failed inside the daemon",
    "frames": "Frames processed",
    "gap_frames": "Frames that senders dropped, or that their timestamps skipped",
    "repeated_chunks": "Chunks with the same timestamp and samples as the one before",
    "clock_jumps": "Times that a sender's timestamps went back",
    "alarms_raised": "Alarms that monitors raised",
    "alarms_cleared": "Alarms that cleared, or whose streams were flushed",
    "resyncs": "Steps out of sequence, or for a stream that was not open",
    "restores": "Streams restored from a checkpoint",
    "fresh_starts": "Streams started afresh, since their checkpoints were made by other code",
    "expired_streams": "Streams ended for being idle or abandoned",
    "stalled_replies": "Replies that a client did not read, which ended its streams",
    "subscriber_drops": "Messages that a subscriber was too slow to take",
    "strangers": "Connections refused for their key",
}
_PERCENTILES = {"p50": 50, "p90": 90, "p99": 99, "max": 100}
_RECENT_REQUESTS = 8192
_RECENT_TICKS = 5


class Stats:
    def __init__(self) -> None:
        self.counts = dict.fromkeys(COUNTS, 0)
        self.latencies_s: deque[float] = deque(maxlen=_RECENT_REQUESTS)
        self.failed_reload: dict[str, str] = {}  # why, for each part that the last reload could not replace
        self.started = time.monotonic()
        self._usage = deque([(self.started, time.process_time())], maxlen=_RECENT_TICKS)

    def tick(self) -> None:
        self._usage.append((time.monotonic(), time.process_time()))

    def load(self) -> float:
        """Cores in use over the last few ticks."""
        then, used = self._usage[0]
        return (time.process_time() - used) / (time.monotonic() - then)

    def percentiles(self) -> dict[str, float]:
        values = np.percentile(self.latencies_s or [0.0], list(_PERCENTILES.values()))
        return dict(zip(_PERCENTILES, values.tolist(), strict=True))
