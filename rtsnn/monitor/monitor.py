"""`Monitor`: learn what is normal, then chunks of a stream in, alarms out."""

import os
from collections.abc import Iterable, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from rtsnn.chunks import check_chunk
from rtsnn.containers import unwrap
from rtsnn.errors import InputError
from rtsnn.memory.recordings import as_rate, as_sensitivity
from rtsnn.monitor import learning, windows
from rtsnn.monitor.model import FILE, MAX_CHANNELS, Normal, gain_of
from rtsnn.monitor.watcher import Watcher
from rtsnn.results import Alarm


class Monitor:
    """Raise an alarm when a stream stops being like the normal data. How the stream is cut never changes an alarm.

    >>> monitor = Monitor(sample_rate=12_000).learn(normal)
    >>> monitor.process(chunk)
    [Alarm(start=18032, end=None, score=2.4, channel=0, reason='1.5 to 3 kHz is 9 dB above normal')]

    Args:
        sample_rate: frames a second. It only words the reasons, so 1 serves if it is not known.
        channels: up to 128. Each has alarms of its own.
        sensitivity: from 0 to 1. Each sixth above the default doubles every score, and an alarm is raised at 1.
        names: of the channels, for the reasons and the saved model.
    """

    sample_rate: float
    channels: int
    names: tuple[str, ...] | None
    _sensitivity: float

    def __init__(
        self, sample_rate: float, channels: int = 1, *, sensitivity: float = 0.5, names: Sequence[str] | None = None
    ) -> None:
        if not (isinstance(channels, Integral) and 1 <= channels <= MAX_CHANNELS):
            raise InputError(f"channels must be from 1 to {MAX_CHANNELS}, not {channels!r}")
        if names is not None and len(names) != channels:
            raise InputError(f"there are {len(names)} names for {channels} channel(s)")
        self.sample_rate, self.channels = as_rate(sample_rate), int(channels)
        self.names = None if names is None else tuple(map(str, names))
        self._watcher: Watcher | None = None
        self.sensitivity = sensitivity

    @property
    def sensitivity(self) -> float:
        """It may be changed mid-stream."""
        return self._sensitivity

    @sensitivity.setter
    def sensitivity(self, value: float) -> None:
        self._sensitivity = as_sensitivity(value)
        if self._watcher:
            self._take_up(self._normal)

    @property
    def latency(self) -> int:
        """The widest window, in frames. A trouble is reported within about this long, and a clear one much sooner."""
        return self._normal.widest

    @property
    def scores(self) -> np.ndarray:
        """Each channel's score as of the latest frame."""
        return self._watching.scores

    def learn(self, normal: ArrayLike) -> Self:
        """Take a recording as normal. The first sets the limits, so make it the longest; later ones add to it."""
        samples = self._samples(normal)
        if self._watcher:
            self._take_up(learning.later_lesson(self._normal, samples))
        else:
            self._take_up(learning.first_lesson(samples, self.sample_rate, self.names))
        return self

    def process(self, chunk: ArrayLike) -> list[Alarm]:
        """Watch a `(frames,)` or `(frames, channels)` chunk, and return the alarms that it raises or clears."""
        return self._watching.hear(self._samples(chunk))

    def score(self, recording: ArrayLike) -> np.ndarray:
        """Each frame's novelty, lined up with the recording. The stream is not disturbed."""
        return gain_of(self.sensitivity) * windows.scores(self._normal, self._watching.banks, self._samples(recording))

    def flush(self) -> list[Alarm]:
        """End the stream: end any alarm that still stands, and start afresh from frame 0."""
        return self._watching.finish()

    def reset(self) -> None:
        """Forget the stream so far, but not what is normal."""
        if self._watcher:
            self._watcher.reset()

    def checkpoint(self) -> bytes:
        """The stream's state, for `restore` on a monitor that had the same first lesson."""
        return self._watching.checkpoint()

    def restore(self, blob: bytes) -> None:
        """Continue from a checkpoint. One that does not fit is refused, and nothing changes."""
        self._watching.restore(blob)

    def save(self, path: str | os.PathLike[str], sources: Iterable[Path] = ()) -> None:
        """Write what is normal to one file. It holds some of the normal data, so it is as private as its `sources`."""
        FILE.write(self._normal, path, sources)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, sensitivity: float = 0.5) -> Self:
        return cls._around(FILE.read(path)[0], sensitivity)

    def __reduce__(self) -> tuple[Any, ...]:
        learnt = (FILE.encode(self._normal), self.checkpoint()) if self._watcher else None
        return type(self), (self.sample_rate, self.channels), (self.sensitivity, self.names, learnt)

    def __setstate__(self, saved: tuple[Any, ...]) -> None:
        self.sensitivity, self.names, learnt = saved
        if learnt:
            self._take_up(FILE.decode(learnt[0], "the pickle"))
            self.restore(learnt[1])

    @classmethod
    def _around(cls, normal: Normal, sensitivity: float) -> Self:
        monitor = cls(normal.sample_rate, len(normal.channels), sensitivity=sensitivity, names=normal.names)
        monitor._take_up(normal)
        return monitor

    @property
    def _watching(self) -> Watcher:
        if self._watcher is None:
            raise InputError("the monitor has learnt nothing; call learn(normal) first, or load a saved one")
        return self._watcher

    @property
    def _normal(self) -> Normal:
        return self._watching.normal

    def _take_up(self, normal: Normal) -> None:
        if self._watcher:
            self._watcher.adopt(normal, self.sensitivity)
        else:
            self._watcher = Watcher(normal, self.sensitivity)

    def _samples(self, given: ArrayLike) -> np.ndarray:
        samples = given if type(given) is np.ndarray else unwrap(given, self.channels)[0]
        return check_chunk(samples, self.channels).reshape(-1, self.channels)


def warm_up() -> None:
    """Compile the kernels ahead of their first use."""
    Monitor(1).learn(np.arange(learning.LEAST_FRAMES)).process([0])
