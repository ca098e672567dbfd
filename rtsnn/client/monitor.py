"""`RemoteMonitor`: a `Monitor` whose stream is watched in a daemon."""

import copy
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from rtsnn.client.closing import Closing
from rtsnn.client.connection import Connection
from rtsnn.client.pieces import split
from rtsnn.client.stream import SenderStream
from rtsnn.monitor.model import FILE
from rtsnn.monitor.monitor import Monitor
from rtsnn.protocol import classifier as wire
from rtsnn.protocol.keys import KeySource
from rtsnn.protocol.streams import Flush, Inspect, Reset, Step
from rtsnn.results import Alarm


class RemoteMonitor(Closing):
    """Watch a stream in the classifier daemon. Each of `Monitor`'s alarms comes once, even if the daemon crashes.

    `learn` and `score` work in this process, which holds the model and sends it to the daemon. `endpoint`, `timeout_s`
    and the keys are as for `RemoteClassifier`. A `name` lets other programs subscribe to the alarms. A call that raises
    leaves the stream as it was. Use one object from one thread at a time.
    """

    def __init__(
        self,
        endpoint: str | None = None,
        sample_rate: float = 1.0,
        channels: int = 1,
        *,
        sensitivity: float = 0.5,
        names: Sequence[str] | None = None,
        name: str | None = None,
        timeout_s: float | None = None,
        key: KeySource | None = None,
        server_key: KeySource | None = None,
    ) -> None:
        self._local, self._name = Monitor(sample_rate, channels, sensitivity=sensitivity, names=names), name
        self.sample_rate, self.channels, self.names = self._local.sample_rate, self._local.channels, self._local.names
        self._stream: SenderStream | None = None
        connection = Connection(endpoint, "classifier", wire.CODEC, timeout_s=timeout_s, key=key, server_key=server_key)
        with connection.closed_on_error():
            connection.call(wire.Describe(), wire.Description)
        self._connection = connection

    @classmethod
    def of(cls, monitor: Monitor, endpoint: str | None = None, **options: Any) -> Self:
        """Watch a new stream with what a local monitor has learnt. `options` are `name`, `timeout_s` and the keys."""
        options |= {"sensitivity": monitor.sensitivity, "names": monitor.names}
        remote = cls(endpoint, monitor.sample_rate, monitor.channels, **options)
        if monitor._watcher:
            with remote._connection.closed_on_error():
                remote._take_up(copy.copy(monitor))
        return remote

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], endpoint: str | None = None, *, sensitivity: float = 0.5, **options: Any
    ) -> Self:
        return cls.of(Monitor.load(path, sensitivity=sensitivity), endpoint, **options)

    @property
    def sensitivity(self) -> float:
        """It may be changed mid-stream."""
        return self._local.sensitivity

    @sensitivity.setter
    def sensitivity(self, value: float) -> None:
        changed = copy.copy(self._local)
        changed.sensitivity = value
        if self._stream:
            self._take_up(changed)
        self._local = changed

    @property
    def latency(self) -> int:
        """The widest window, in frames."""
        return self._local.latency

    @property
    def scores(self) -> np.ndarray:
        """Each channel's score as of the latest frame."""
        return np.array(self._open.call([Inspect()])[-1].scores)

    @property
    def restarts(self) -> int:
        """How often the stream has started afresh since its daemon's code changed. Each gave a `RestartWarning`."""
        return self._stream.restarts if self._stream else 0

    def learn(self, normal: ArrayLike) -> Self:
        """Take a recording as normal. The first sets the limits, so make it the longest; later ones add to it."""
        self._take_up(copy.copy(self._local).learn(normal))
        return self

    def process(self, chunk: ArrayLike) -> list[Alarm]:
        """Watch a `(frames,)` or `(frames, channels)` chunk, and return the alarms that it raises or clears."""
        return self._call(split(self._local._samples(chunk), None, self._open.opened.max_frames))

    def score(self, recording: ArrayLike) -> np.ndarray:
        """Each frame's novelty, lined up with the recording. The stream is not disturbed."""
        return self._local.score(recording)

    def flush(self) -> list[Alarm]:
        """End the stream: end any alarm that still stands, and start afresh from frame 0."""
        return self._call([Flush()])

    def reset(self) -> None:
        """Forget the stream so far, but not what is normal."""
        if self._stream:
            self._call([Reset()])

    def checkpoint(self) -> bytes:
        """The stream's state, for `restore` on a local or remote monitor that had the same first lesson."""
        return self._open.checkpoint().state

    def restore(self, blob: bytes) -> None:
        """Continue from a checkpoint. One that does not fit is refused, and nothing changes."""
        self._open.restore(bytes(blob))

    def save(self, path: str | os.PathLike[str], sources: Iterable[Path] = ()) -> None:
        self._local.save(path, sources)

    def close(self) -> None:
        (self._stream or self._connection).close()

    @property
    def _open(self) -> SenderStream:
        _ = self._local._normal  # refuses if nothing has been learnt
        assert self._stream
        return self._stream

    def _take_up(self, local: Monitor) -> None:
        settings = wire.MonitorSettings(
            sample_rate=self.sample_rate, channels=self.channels, sensitivity=local.sensitivity
        )
        model = FILE.encode(local._normal)
        if self._stream:
            self._stream.change(settings, model)
        else:
            self._stream = SenderStream(self._connection, settings, self._name, delays_samples=False, model=model)
        self._local = local

    def _call(self, steps: Sequence[Step]) -> list[Alarm]:
        return [alarm for result in self._open.call(steps) for alarm in result.alarms or ()]
