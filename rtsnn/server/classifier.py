"""The classifier as a service. Queries use whichever model is current; lessons and reloads take turns."""

import logging
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from rtsnn.errors import InputError
from rtsnn.listener.warmup import prepare, warm_up
from rtsnn.memory.classifier import Classifier
from rtsnn.memory.examples import Examples
from rtsnn.memory.lock import sole_teacher
from rtsnn.memory.recordings import Recordings
from rtsnn.memory.store import Store
from rtsnn.monitor import monitor
from rtsnn.protocol import classifier as wire
from rtsnn.protocol.arrays import Array
from rtsnn.protocol.errors import DaemonError, DeniedError, LimitError
from rtsnn.protocol.messages import Reply, Request
from rtsnn.server.listener import plan_listener
from rtsnn.server.monitor import plan_monitor
from rtsnn.server.service import Blueprint, Job, Service

log = logging.getLogger(__name__)

_INLINE_BYTES = 2**13  # one example up to this size is answered sooner than a worker could wake
_MOST_SAMPLES = 2**25  # in one request's recordings, once they are at the model's rate

Batch = np.ndarray | Examples | Recordings


class ClassifierService(Service):
    name = "classifier"
    codec = wire.CODEC

    def __init__(self, model: Path, read_only: bool, workers: int | None) -> None:
        with ExitStack() as held:
            if not read_only:
                held.enter_context(sole_teacher(model))
            self._store = Store(model, n_jobs=workers, prepare=prepare)
            self._held = held.pop_all()
        self._read_only = read_only
        self._turn = Lock()
        self._reload_due = False
        self._seen = self._store.stamp

    @property
    def model(self) -> str | None:
        return self._store.hash

    def warm_up(self) -> None:
        warm_up()
        monitor.warm_up()

    def plan_stream(self, settings: dict[str, Any]) -> Blueprint:
        return plan_listener(self._store, settings)

    def plan_monitor(self, settings: dict[str, Any], model: bytes) -> Blueprint:
        return plan_monitor(settings, model)

    def handle(self, request: Request) -> Reply | Job:
        if isinstance(request, wire.Describe):
            return self._description()
        if isinstance(request, wire.Reload):
            return Job(lambda: self._in_turn(self._store.reload))
        assert isinstance(request, wire.WithExamples)
        classifier = self._store.classifier
        examples = _unpack(request, classifier.sample_rate)
        if (count := len(examples)) > wire.MAX_EXAMPLES:
            raise LimitError(f"{count} examples are over the limit of {wire.MAX_EXAMPLES} a request; split them")
        if isinstance(request, wire.Teach):
            if self._read_only:
                raise DeniedError("this daemon is read_only; teach the one that writes its model file")
            teach = partial(self._store.teach, examples, request.labels, request.lesson, request.kind, request.classes)
            return Job(partial(self._in_turn, teach))
        answer = partial(_answer, classifier, self._store.is_boolean, request, examples)
        is_small = count == 1 and request.lengths is None and len(request.examples.data) <= _INLINE_BYTES
        if is_small and not isinstance(request, wire.Recall):
            return answer()
        return Job(answer)

    def reload(self) -> None:
        self._reload_due = self.model is not None or self._store.outdated
        self.tick()

    def tick(self) -> None:
        if self._read_only and self._seen != (stamp := self._store.stamp):
            self._seen, self._reload_due = stamp, self._store.outdated
        # The serving loop must not wait for a lesson; the next tick tries again.
        if self._reload_due and self._turn.acquire(blocking=False):
            try:
                self._reload_due = False
                self._store.reload()
                log.info("loaded the model %s", self.model)
            finally:
                self._turn.release()

    def details(self) -> dict[str, Any]:
        described = self._description()
        shape = "x".join(map(str, described.shape)) or None
        if described.sample_rate:
            shape = f"{described.kind} in {shape} channel(s) at {described.sample_rate:g} Hz"
        return {"file": str(self._store.path), "classes": len(described.classes), "example shape": shape}

    def close(self) -> None:
        self._held.close()

    def _in_turn(self, change: Callable[[], None]) -> wire.Description:
        with self._turn:
            try:
                change()
            except OSError as error:
                raise DaemonError(f"cannot use {self._store.path}: {error.strerror}; the model is unchanged") from None
            return self._description()

    def _description(self) -> wire.Description:
        classifier = self._store.classifier
        return wire.Description(
            model=self.model,
            classes=np.asarray(getattr(classifier, "classes_", ())).tolist(),
            shape=getattr(classifier, "example_shape_", ()),
            columns=list(getattr(classifier, "feature_names_in_", ())),
            sample_rate=classifier.sample_rate,
            kind=getattr(classifier, "kind_", None),
            boolean=self._store.is_boolean,
        )


def _unpack(request: wire.WithExamples, model_rate: float | None) -> Batch:
    values = request.examples.unpack()
    if request.lengths is None:
        if request.sample_rate or (model_rate and not (isinstance(request, wire.Recall) and request.binary)):
            raise InputError("recordings need their lengths; if the model has changed, connect again")
        if isinstance(request, wire.Recall):
            return Examples(values != 0 if request.binary else values, request.columns)
        return values if request.columns is None else Examples(values, request.columns)
    if not (rate := request.sample_rate or model_rate):
        raise InputError("the model has not learnt recordings; give their sample_rate")
    if values.ndim != 2 or sum(request.lengths) != len(values):
        raise InputError(f"recordings of {sum(request.lengths)} frames in all cannot have the shape {values.shape}")
    if values.size * (model_rate or rate) / rate > _MOST_SAMPLES:
        raise LimitError(f"at the model's rate the recordings are over {_MOST_SAMPLES:,} samples; send fewer at a time")
    return Recordings(np.split(values, np.cumsum(request.lengths)[:-1]), rate, request.columns)


def _answer(classifier: Classifier, is_boolean: bool, request: wire.WithExamples, examples: Batch) -> Reply:
    match request:
        case wire.Predict():
            return wire.Predicted(labels=classifier.predict(examples).tolist(), boolean=is_boolean)
        case wire.Classify():
            return wire.Classified(matches=classifier.classify_many(examples))
        case wire.Recall():
            return _recall(classifier, examples)
    return wire.Weighed(probabilities=Array.pack(classifier.predict_proba(examples)))


def _recall(classifier: Classifier, cues: Batch) -> wire.Recalled:
    if len(cues) != 1:
        raise InputError(f"recall takes one cue, not {len(cues)}")
    memory = classifier.recall(cues)
    return wire.Recalled(
        label=memory.label,
        similarity=memory.similarity,
        spikes=Array.pack(memory.spikes.view(np.uint8)),
        cue_spikes=Array.pack(memory.cue_spikes.view(np.uint8)),
        example=Array.pack(memory.example),
        cue=None if memory.cue is None else Array.pack(memory.cue),
    )
