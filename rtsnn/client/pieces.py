"""Cutting a chunk into pieces that a daemon accepts, and joining their results."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from rtsnn.errors import InputError
from rtsnn.protocol.arrays import Array
from rtsnn.protocol.streams import Chunk, Flush, Reset, Result, Step, Timestamp

Stamp = float | np.ndarray


def split(samples: np.ndarray, timestamp: Stamp | None, max_frames: int) -> list[Chunk]:
    chunk = Chunk(samples=Array.pack(samples))
    if timestamp is not None:
        times = _check_times(timestamp, len(samples))
        chunk.timestamp = times.item() if times.ndim == 0 else Array.pack(times)
    return [chunk] if len(samples) <= max_frames else cut(chunk, max_frames)


def cut(chunk: Chunk, max_frames: int) -> list[Chunk]:
    """Pieces that together do what `chunk` does."""
    starts, stamp = range(0, chunk.samples.shape[0], max_frames), chunk.timestamp
    pieces = [Chunk(samples=chunk.samples.rows(start, start + max_frames), lead_in=chunk.lead_in) for start in starts]
    pieces[0] = replace(chunk, samples=pieces[0].samples, checkpoint=False)
    pieces[-1].checkpoint = chunk.checkpoint
    if isinstance(stamp, Array):
        for start, piece in zip(starts, pieces, strict=True):
            piece.timestamp = stamp.rows(start, start + max_frames)
    return pieces


def last_chunks(steps: Sequence[Step], frames: int) -> list[Chunk]:
    """The chunks that hold the last `frames` frames since the stream began."""
    chunks: list[Chunk] = []
    for step in reversed(steps):
        if frames <= 0 or isinstance(step, Flush | Reset):
            break
        if isinstance(step, Chunk) and step.samples.shape[0]:
            chunks.append(step)
            frames -= step.samples.shape[0]
    return chunks[::-1]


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
