"""A listener as one of the classifier daemon's streams."""

from functools import partial
from typing import Any

import msgspec
import numpy as np

from rtsnn.errors import InputError
from rtsnn.fhn.checkpoint import StaleCheckpointError
from rtsnn.listener.listener import Listener, footprint
from rtsnn.memory.store import Store
from rtsnn.protocol.classifier import ListenerSettings
from rtsnn.protocol.streams import Chunk, Flush, Reset, Result, Step
from rtsnn.server.service import Blueprint
from rtsnn.settings import in_words

_NODE_STEP_S = 6e-9


def plan_listener(store: Store, given: dict[str, Any]) -> Blueprint:
    try:
        settings = msgspec.convert(given, ListenerSettings)
    except msgspec.ValidationError as error:
        raise InputError(f"bad setting for a listener: {in_words(error)}") from None
    cost = footprint(store.classifier, settings.sample_rate, settings.denoise)
    if settings.channels != (channels := store.classifier.n_features_in_):
        raise InputError(f"the model takes {channels} channel(s), not {settings.channels}; open the stream with those")
    build, frame_s = partial(_HostedListener, store, settings), cost.node_steps * _NODE_STEP_S
    return Blueprint(build, settings.sample_rate, channels, cost.node_steps, cost.state_bytes, frame_s)


class _HostedListener:
    """Each step is heard by the daemon's model of the moment, which its result names."""

    def __init__(self, store: Store, settings: ListenerSettings) -> None:
        self._store = store
        self._listener = Listener(
            store.classifier, settings.sample_rate, denoise=settings.denoise, sensitivity=settings.sensitivity
        )
        if settings.denoise:  # its kernel may have to compile, and this is a worker rather than the serving loop
            self._listener.process(np.zeros((1, settings.channels)))
            self._listener.reset()
        self.latency = self._listener.latency

    def apply(self, step: Step) -> Result:
        if step.strength is not None:
            raise InputError("a listener has no strength; leave it out")
        listener = self._listener
        listener.model, result = self._store.classifier, Result(model=self._store.hash)
        match step:
            case Chunk():
                events = listener.process(step.samples.unpack())
            case Flush():
                events = listener.flush()
            case Reset():
                listener.reset()
        if isinstance(step, Chunk | Flush):
            result.events = [event for event in events if event.label is not None]
            result.unknown = [event for event in events if event.label is None] or None
        return result

    def checkpoint(self) -> bytes:
        return self._listener.checkpoint()

    def restore(self, state: bytes) -> None:
        try:
            self._listener.restore(state)
        except StaleCheckpointError as stale:
            self._listener.reset(stale.frames)
            raise
