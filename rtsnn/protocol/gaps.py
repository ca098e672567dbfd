"""Finding lost frames in a sender's timestamps, which may drift, bunch or jump back."""

import numpy as np

from rtsnn.errors import InputError
from rtsnn.protocol.arrays import Array
from rtsnn.protocol.messages import MAX_COUNT
from rtsnn.protocol.streams import Position, Timestamp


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
