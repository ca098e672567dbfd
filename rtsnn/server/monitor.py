"""A monitor as one of the classifier daemon's streams."""

from functools import partial
from typing import Any

import msgspec

from rtsnn.chunks import check_chunk
from rtsnn.errors import InputError
from rtsnn.fhn.checkpoint import StaleCheckpointError
from rtsnn.monitor.model import FILE
from rtsnn.monitor.watcher import CHANNEL_BYTES, Watcher
from rtsnn.protocol.classifier import MonitorSettings
from rtsnn.protocol.streams import Chunk, Flush, Inspect, Reset, Result, Step
from rtsnn.server.service import Blueprint
from rtsnn.settings import in_words

_FRAME_STEPS, _FRAME_S = 80, 0.5e-6  # a channel's work, in the steps of a denoiser's node and in seconds
_HELD_OVER_FILE = 3  # the model, and its units as the kernel reads them


def plan_monitor(given: dict[str, Any], model: bytes) -> Blueprint:
    try:
        settings = msgspec.convert(given, MonitorSettings)
    except msgspec.ValidationError as error:
        raise InputError(f"bad setting for a monitor: {in_words(error)}") from None
    channels, build = settings.channels, partial(_HostedMonitor, settings, model)
    steps, state_bytes, held = channels * _FRAME_STEPS, channels * CHANNEL_BYTES, _HELD_OVER_FILE * len(model)
    return Blueprint(build, settings.sample_rate, channels, steps, state_bytes, channels * _FRAME_S, held)


class _HostedMonitor:
    def __init__(self, settings: MonitorSettings, model: bytes) -> None:
        normal = FILE.decode(model, "the stream's model")
        if (normal.sample_rate, len(normal.channels)) != (settings.sample_rate, settings.channels):
            raise InputError(f"the model takes {len(normal.channels)} channel(s) at {normal.sample_rate:g} Hz")
        self._watcher, self._channels, self.latency = (
            Watcher(normal, settings.sensitivity),
            settings.channels,
            normal.widest,
        )

    def apply(self, step: Step) -> Result:
        if step.strength is not None:
            raise InputError("a monitor has no strength; leave it out")
        match step:
            case Chunk():
                return Result(alarms=self._watcher.hear(check_chunk(step.samples.unpack(), self._channels)))
            case Flush():
                return Result(alarms=self._watcher.finish())
            case Inspect():
                return Result(scores=self._watcher.scores.tolist())
            case Reset():
                self._watcher.reset()
        return Result()

    def checkpoint(self) -> bytes:
        return self._watcher.checkpoint()

    def restore(self, state: bytes) -> None:
        try:
            self._watcher.restore(state)
        except StaleCheckpointError:
            self._watcher.start_after(state)
            raise
