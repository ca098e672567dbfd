"""A monitor as a stage of a stream, which may learn from the stream's opening and keeps alarms to the input's clock."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rtsnn.errors import InputError
from rtsnn.results import Alarm
from rtsnn.stream.block import Block
from rtsnn.stream.processor import Processor

MAX_NORMAL_SAMPLES = 2**27


class Gathering(Processor):
    """Keeps frames to learn from. A gap counts as missing samples, up to a limit, and never starts a stream afresh."""

    longest_bridged = 4096

    def __init__(self, fit: Callable[[np.ndarray], np.ndarray]) -> None:
        """`fit` turns the stream's channels into the monitor's."""
        self._fit, self._parts, self._no_frames = fit, list[np.ndarray](), np.empty((0, 1))
        self.frames = 0
        """Of the input so far, with its gaps."""

    def take(self) -> np.ndarray:
        parts, self._parts = self._parts, []
        return np.concatenate(parts) if parts else np.empty(0)

    def feed(self, samples: np.ndarray, real: np.ndarray) -> None:
        self._no_frames = samples[:0]
        if len(samples):
            self._hear(self._fit(samples))

    def flush(self, skipped: float = 0) -> None:
        if 0 < skipped < np.inf:
            missing = np.full((self.longest_bridged, self._no_frames.shape[1]), np.nan)
            self.feed(missing, np.zeros(len(missing), bool))
            self._skip(round(skipped) - len(missing))

    def answers(self, block: Block | None) -> Iterator[Block]:
        return iter(())

    def _hear(self, samples: np.ndarray) -> None:
        self._parts.append(samples.copy())
        self.frames += len(samples)
        if self.frames * samples.shape[1] > MAX_NORMAL_SAMPLES:
            raise InputError(f"over {MAX_NORMAL_SAMPLES:,} samples are too many to learn at once; learn from less")

    def _skip(self, frames: int) -> None:
        """What is gathered leaves them out."""


class Monitoring(Gathering):
    """Passes each block on, with the alarms that it raised or cleared."""

    def __init__(
        self, monitor: Any, fit: Callable[[np.ndarray], np.ndarray], opening: int, learnt: Callable[[], None]
    ) -> None:
        """Takes a `Monitor` or a `RemoteMonitor`. It learns the first `opening` frames, if any, then calls `learnt`."""
        super().__init__(fit)
        self._monitor, self._opening, self._learnt = monitor, opening, learnt
        self._offset = opening  # from the monitor's frames to the input's
        self._starts: dict[int, int] = {}
        self._alarms: list[Alarm] = []

    def flush(self, skipped: float = 0) -> None:
        super().flush(skipped)
        if not skipped and self._parts:
            raise InputError(f"it ended after {self.frames:,} of the {self._opening:,} frames that were to be learnt")
        if not skipped and self.frames:
            self._place(self._monitor.flush())

    def answers(self, block: Block | None) -> Iterator[Block]:
        alarms, self._alarms = self._alarms, []
        yield replace(block or Block(self._no_frames), alarms=alarms)

    def _hear(self, samples: np.ndarray) -> None:
        if (wanted := self._opening - self.frames) > 0:
            super()._hear(samples[:wanted])
            if len(samples) >= wanted:
                self._monitor.learn(self.take())
                self._learnt()
            samples = samples[wanted:]
        if len(samples):
            self._watch(samples)

    def _watch(self, samples: np.ndarray) -> None:
        self._place(self._monitor.process(samples))
        self.frames += len(samples)

    def _skip(self, frames: int) -> None:
        self._opening += frames * (self.frames < self._opening)
        self.frames, self._offset = self.frames + frames, self._offset + frames

    def _place(self, alarms: list[Alarm]) -> None:
        for alarm in alarms:
            if alarm.end is None:
                self._starts[alarm.channel] = alarm.start + self._offset
            end = None if alarm.end is None else alarm.end + self._offset
            self._alarms.append(replace(alarm, start=self._starts[alarm.channel], end=end))
