"""Finding lost frames, repeats and jumps in a sender's timestamps, which may drift, bunch or jump back."""

import zlib

import numpy as np

from rtsnn.errors import InputError
from rtsnn.protocol.arrays import Array
from rtsnn.protocol.messages import MAX_COUNT
from rtsnn.protocol.streams import Chunk, Position, Timestamp


def first_time(timestamp: Timestamp, frames: int) -> float | None:
    """The time of a chunk's first frame, if it has a usable one."""
    if isinstance(timestamp, Array):
        if timestamp.shape != (frames,):
            raise InputError(f"give one timestamp, or one for each of the {frames} frames, not {timestamp.shape}")
        times = timestamp.unpack()
        timestamp = float(times[0]) if frames else np.nan
    return float(timestamp) if frames and abs(timestamp) <= MAX_COUNT else None


def frames_missed(position: Position, time_s: float | None, frames: int, sample_rate: float) -> int:
    """Move `position`'s clock past a chunk, and return how many frames seem to be missing before it.

    A chunk is late if it starts more than half a chunk after the last one ended. Chunks stamped in a bunch are laid
    end to end, so that the pause after them is no gap. Otherwise each stamp is believed, so drift does not add up.
    """
    span_s = frames / sample_rate
    if time_s is None:
        position.due_s += span_s
        return 0
    start_s, missed = time_s, 0
    if position.stamped_s is not None:
        late_s = time_s - position.due_s
        if late_s > max(min(position.span_s, span_s), 1 / sample_rate) / 2:
            missed = round(min(late_s * sample_rate, MAX_COUNT))
        elif 0 <= time_s - position.stamped_s < position.span_s / 2:
            start_s = position.due_s
    position.stamped_s, position.due_s, position.span_s = time_s, start_s + span_s, span_s
    return missed


class ClockWatch:
    """Notices the faults of a sender that lose no frames. Its memory is not part of a checkpoint."""

    def __init__(self) -> None:
        self._last_s = -np.inf
        self._last_chunk: tuple[float, int] | None = None

    def faults(self, chunk: Chunk) -> tuple[bool, int]:
        """Whether `chunk` repeats the one before, and if not how often its clock goes back.

        Chunks that are stamped in a bunch share a time too, so a repeat must also have the same samples.
        """
        if chunk.timestamp is None or (time_s := first_time(chunk.timestamp, chunk.samples.shape[0])) is None:
            return False, 0
        fingerprint = time_s, zlib.crc32(chunk.samples.data)
        if fingerprint == self._last_chunk:
            return True, 0
        jumps, self._last_s, self._last_chunk = int(time_s < self._last_s), time_s, fingerprint
        if isinstance(chunk.timestamp, Array):
            times = chunk.timestamp.unpack()
            jumps, self._last_s = jumps + int(np.count_nonzero(times[1:] < times[:-1])), float(times[-1])
        return False, jumps
