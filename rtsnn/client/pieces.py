"""Cutting a chunk into pieces that a daemon accepts, and joining their results."""

from collections.abc import Sequence

import numpy as np

from rtsnn.errors import InputError
from rtsnn.protocol.arrays import Array
from rtsnn.protocol.streams import Chunk, Result, Timestamp

Stamp = float | np.ndarray


def split(samples: np.ndarray, timestamp: Stamp | None, max_frames: int) -> list[Chunk]:
    if timestamp is None and len(samples) <= max_frames:
        return [Chunk(samples=Array.pack(samples))]
    starts = range(0, max(len(samples), 1), max_frames)
    pieces = [Chunk(samples=Array.pack(samples[start : start + max_frames])) for start in starts]
    if timestamp is not None:
        times = _check_times(timestamp, len(samples))
        if times.ndim == 0:
            pieces[0].timestamp = times.item()
        else:
            for start, piece in zip(starts, pieces, strict=True):
                piece.timestamp = Array.pack(times[start : start + max_frames])
    return pieces


def join_samples(results: Sequence[Result]) -> np.ndarray:
    if len(results) == 1 and results[0].samples:
        return results[0].samples.unpack()
    return np.concatenate([result.samples.unpack() for result in results if result.samples])


def join_stamps(results: Sequence[Result]) -> Stamp | None:
    pieces = [result.timestamp.unpack() for result in results if isinstance(result.timestamp, Array)]
    return np.concatenate(pieces) if pieces else unpack_stamp(results[0].timestamp)


def unpack_stamp(timestamp: Timestamp | None) -> Stamp | None:
    return timestamp.unpack() if isinstance(timestamp, Array) else timestamp


def _check_times(timestamp: Stamp, frames: int) -> np.ndarray:
    times = np.asarray(timestamp)
    if times.dtype.kind not in "fi" or times.shape not in ((), (frames,)):
        raise InputError(
            f"a timestamp is a number of seconds, or one for each of the {frames} frames, "
            f"not {times.dtype} of shape {times.shape}"
        )
    return times
