"""`RemoteClassifier`: a `Classifier` whose model lives in a daemon."""

import secrets
from collections.abc import Iterator
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from rtsnn.client.closing import Closing
from rtsnn.client.connection import Connection, Expected
from rtsnn.memory.estimator import with_synonyms
from rtsnn.memory.examples import (
    MAX_LABEL_LENGTH,
    Examples,
    accuracy,
    as_classes,
    as_example,
    as_examples,
    as_labels,
    is_binary,
)
from rtsnn.memory.recordings import AnyExamples, Kind, Recordings, as_recording, as_recordings
from rtsnn.protocol import classifier as wire
from rtsnn.protocol.arrays import Array, TypeName
from rtsnn.protocol.codec import encode
from rtsnn.protocol.keys import KeySource
from rtsnn.protocol.messages import MIN_MESSAGE_BYTES, Request
from rtsnn.recollection import Recollection
from rtsnn.results import Match

_SENDABLE = frozenset(map(np.dtype, get_args(TypeName)))


class RemoteClassifier(Closing):
    """Query and teach a daemon's model, with the methods and answers of `Classifier`.

    With no `endpoint` it tries $RTSNN_CLASSIFIER, this user's daemon, then the system's. Over tcp, `key` and
    `server_key` (or $RTSNN_KEY and $RTSNN_SERVER_KEY) turn on CURVE. Use one object from one thread at a time.
    Recordings are taken to be at the model's rate unless given a `sample_rate`, which the first ones taught need.
    """

    def __init__(
        self,
        endpoint: str | None = None,
        *,
        sample_rate: float | None = None,
        kind: Kind | None = None,
        timeout_s: float | None = None,
        key: KeySource | None = None,
        server_key: KeySource | None = None,
    ) -> None:
        self.sample_rate, self.kind = sample_rate, kind
        self._described: wire.Description | None = None
        self._connection = Connection(
            endpoint, "classifier", wire.CODEC, timeout_s=timeout_s, key=key, server_key=server_key
        )

    @with_synonyms
    def predict(self, X: AnyExamples, *, sample_rate: float | None = None) -> np.ndarray:
        replies = self._ask(wire.Predict, wire.Predicted, X, sample_rate)
        return np.array([label for reply in replies for label in reply.labels], bool if replies[0].boolean else None)

    @with_synonyms
    def predict_proba(self, X: AnyExamples, *, sample_rate: float | None = None) -> np.ndarray:
        replies = self._ask(wire.Weigh, wire.Weighed, X, sample_rate)
        return np.concatenate([reply.probabilities.unpack() for reply in replies])

    @with_synonyms
    def score(
        self, X: AnyExamples, y: ArrayLike, sample_weight: ArrayLike | None = None, *, sample_rate: float | None = None
    ) -> float:
        return accuracy(self.predict(X, sample_rate=sample_rate), y, sample_weight)

    def classify(self, example: Any, *, sample_rate: float | None = None) -> Match:
        rate = self._rate_of(example, sample_rate)
        if rate is None and _goes_as_it_is(example, axes=(1, 2)):
            request = wire.Classify(examples=Array.pack(example[None]))
        else:
            request = wire.Classify(**_fields(as_example(example) if rate is None else as_recording(example, rate)))
        return self._connection.call(request, wire.Classified).matches[0]

    def classify_many(self, examples: AnyExamples, *, sample_rate: float | None = None) -> list[Match]:
        replies = self._ask(wire.Classify, wire.Classified, examples, sample_rate)
        return [match for reply in replies for match in reply.matches]

    def recall(self, cue: Any, *, sample_rate: float | None = None) -> Recollection:
        binary = is_binary(cue)
        rate = None if binary else self._rate_of(cue, sample_rate)
        cues = as_example(cue, hidden=True) if rate is None else as_recording(cue, rate)
        memory = self._connection.call(wire.Recall(**_fields(cues), binary=binary), wire.Recalled)
        spikes, cue_spikes = memory.spikes.unpack() != 0, memory.cue_spikes.unpack() != 0
        trace = memory.cue.unpack() if memory.cue else None
        return Recollection(memory.label, memory.similarity, spikes, cue_spikes, memory.example.unpack(), trace)

    @with_synonyms
    def partial_fit(
        self, X: AnyExamples, y: ArrayLike, classes: ArrayLike | None = None, *, sample_rate: float | None = None
    ) -> Self:
        """Teach the daemon. On return the lesson is on its disk, exactly once, even if it crashed on the way.

        A lesson too large for one message goes as several, and those before a failure stay learnt.
        """
        batch = self._batch(X, sample_rate)
        checked, declared = as_labels(y, len(batch)), as_classes(classes) or None
        for rows, fields in self._pieces(batch, len(encode(declared))):
            lesson = wire.Teach(
                **fields, labels=checked[rows].tolist(), classes=declared, lesson=secrets.token_hex(16), kind=self.kind
            )
            self._describe(lesson)
        return self

    def ignore(self, recordings: AnyExamples, *, sample_rate: float | None = None) -> Self:
        """Teach the daemon that these recordings hold none of its classes, as surely as `partial_fit` teaches."""
        for _, fields in self._pieces(self._batch(recordings, sample_rate)):
            self._describe(wire.Teach(**fields, labels=None, lesson=secrets.token_hex(16)))
        return self

    def reload(self) -> None:
        """Have the daemon read its model file again. If that fails, it keeps the model that it has."""
        self._describe(wire.Reload())

    @property
    def classes_(self) -> np.ndarray:
        """Empty while the daemon has learnt nothing."""
        described = self._describe()
        return np.array(described.classes, bool if described.boolean else None)

    @property
    def example_shape_(self) -> tuple[int, ...]:
        return self._describe().shape

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not (columns := self._describe().columns):
            raise AttributeError("this model's features have no names")
        return np.array(columns, object)

    @property
    def sample_rate_(self) -> float:
        if (rate := self._describe().sample_rate) is None:
            raise AttributeError("this model's examples are not recordings")
        return rate

    @property
    def kind_(self) -> str:
        if (kind := self._describe().kind) is None:
            raise AttributeError("this model's examples are not recordings")
        return kind

    def close(self) -> None:
        self._connection.close()

    def _describe(self, request: Request | None = None) -> wire.Description:
        self._described = self._connection.call(request or wire.Describe(), wire.Description)
        return self._described

    def _rate_of(self, given: Any, sample_rate: float | None) -> float | None:
        """None unless these are recordings. A model's rate stays as it is taught, so one answer is kept."""
        for rate in getattr(given, "sample_rate", None), sample_rate, self.sample_rate:
            if rate is not None:
                return rate
        return (self._described if self._described and self._described.model else self._describe()).sample_rate

    def _batch(self, examples: Any, sample_rate: float | None) -> Examples | Recordings:
        rate = self._rate_of(examples, sample_rate)
        return as_examples(examples) if rate is None else as_recordings(examples, rate)

    def _ask(
        self, query: type[wire.WithExamples], reply: type[Expected], examples: Any, sample_rate: float | None
    ) -> list[Expected]:
        if _goes_as_it_is(examples, axes=(2, 3)) and self._rate_of(examples, sample_rate) is None:
            return [self._connection.call(query(examples=Array.pack(examples)), reply)]
        pieces = self._pieces(self._batch(examples, sample_rate))
        return [self._connection.call(query(**fields), reply) for _, fields in pieces]

    def _pieces(self, batch: Examples | Recordings, spare: int = 0) -> Iterator[tuple[slice, dict[str, Any]]]:
        """Runs of examples that each fit a message, along with their labels, column names and `spare` bytes."""
        if isinstance(batch, Recordings):
            sizes = np.array([clip.size for clip in batch.clips]) * max(clip.itemsize for clip in batch.clips)
        else:
            sizes = np.full(len(batch), batch.values[0].size * _wire_type(batch.values).itemsize)
        edges, start = np.cumsum(np.concatenate([[0], sizes + 4 * MAX_LABEL_LENGTH + 10])), 0
        overhead = 1024 + spare + sum(4 * len(name) + 5 for name in batch.columns or ())
        if edges[-1] + overhead > MIN_MESSAGE_BYTES:  # the daemon may have been restarted with other limits
            self._connection.greet()
        while start < len(batch):
            room = self._connection.welcome.limits.message_bytes - overhead
            fitting = int(edges.searchsorted(edges[start] + room, "right")) - 1 - start
            rows = slice(start, start + min(max(fitting, 1), wire.MAX_EXAMPLES))
            yield rows, _fields(batch[rows])
            start = rows.stop


def _goes_as_it_is(given: Any, axes: tuple[int, ...]) -> bool:
    """A small, plain array fits any daemon's limits, and the daemon checks its values as a client would."""
    return (
        type(given) is np.ndarray
        and given.ndim in axes
        and given.dtype in _SENDABLE
        and 0 < given.size <= wire.MAX_EXAMPLES
    )


def _wire_type(values: np.ndarray) -> np.dtype:
    return values.dtype if values.dtype in _SENDABLE else np.dtype(np.float64)


def _fields(batch: Examples | Recordings) -> dict[str, Any]:
    if isinstance(batch, Examples):
        return {"examples": Array.pack(np.asarray(batch.values, _wire_type(batch.values))), "columns": batch.columns}
    samples, lengths = Array.pack(np.concatenate(batch.clips)), [len(clip) for clip in batch.clips]
    return {"examples": samples, "columns": batch.columns, "lengths": lengths, "sample_rate": batch.sample_rate}
