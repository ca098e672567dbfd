"""`RemoteClassifier`: a `Classifier` whose model lives in a daemon."""

import secrets
from collections.abc import Iterator
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from rtsnn.client.connection import TIMEOUT_S, Connection
from rtsnn.keys import KeySource
from rtsnn.memory.examples import MAX_LABEL_LENGTH, Examples, accuracy, as_example, as_examples, as_labels
from rtsnn.protocol import classifier as wire
from rtsnn.protocol.arrays import Array, TypeName
from rtsnn.results import Match, Recollection

_SENDABLE = frozenset(map(np.dtype, get_args(TypeName)))


class RemoteClassifier:
    """Query and teach a daemon's model, with the methods and answers of `Classifier`.

    With no `endpoint` it tries $RTSNN_CLASSIFIER, this user's daemon, then the system's. Over tcp, `key` and
    `server_key` (or $RTSNN_KEY and $RTSNN_SERVER_KEY) turn on CURVE. Use one object from one thread at a time.
    """

    def __init__(
        self,
        endpoint: str | None = None,
        *,
        timeout_s: float = TIMEOUT_S,
        key: KeySource | None = None,
        server_key: KeySource | None = None,
    ) -> None:
        self._connection = Connection(
            endpoint, "classifier", wire.CODEC, timeout_s=timeout_s, key=key, server_key=server_key
        )

    def predict(self, examples: ArrayLike) -> np.ndarray:
        requests = (wire.Predict(**fields) for _, fields in self._pieces(as_examples(examples)))
        return np.concatenate([self._connection.call(request, wire.Predicted).labels for request in requests])

    def predict_proba(self, examples: ArrayLike) -> np.ndarray:
        requests = (wire.Weigh(**fields) for _, fields in self._pieces(as_examples(examples)))
        replies = (self._connection.call(request, wire.Weighed) for request in requests)
        return np.concatenate([reply.probabilities.unpack() for reply in replies])

    def score(self, examples: ArrayLike, labels: ArrayLike) -> float:
        return accuracy(self.predict(examples), labels)

    def classify(self, example: ArrayLike) -> Match:
        return self._connection.call(wire.Classify(**_fields(as_example(example))), wire.Classified).matches[0]

    def classify_many(self, examples: ArrayLike) -> list[Match]:
        requests = (wire.Classify(**fields) for _, fields in self._pieces(as_examples(examples)))
        return [match for request in requests for match in self._connection.call(request, wire.Classified).matches]

    def recall(self, cue: ArrayLike) -> Recollection:
        cues = as_example(cue, hidden=True)
        memory = self._connection.call(wire.Recall(**_fields(cues), binary=cues.values.dtype == bool), wire.Recalled)
        spikes, cue_spikes = memory.spikes.unpack() != 0, memory.cue_spikes.unpack() != 0
        trace = memory.cue.unpack() if memory.cue else None
        return Recollection(memory.label, memory.similarity, spikes, cue_spikes, memory.example.unpack(), trace)

    def partial_fit(self, examples: ArrayLike, labels: ArrayLike) -> Self:
        """Teach the daemon. On return the lesson is on its disk, exactly once, even if it crashed on the way.

        A lesson too large for one message goes as several, and those before a failure stay learnt.
        """
        batch = as_examples(examples)
        checked = as_labels(labels, len(batch))
        for rows, fields in self._pieces(batch):
            lesson = wire.Teach(**fields, labels=checked[rows].tolist(), lesson=secrets.token_hex(16))
            self._connection.call(lesson, wire.Description)
        return self

    def reload(self) -> None:
        """Have the daemon read its model file again. If that fails, it keeps the model that it has."""
        self._connection.call(wire.Reload(), wire.Description)

    @property
    def classes_(self) -> np.ndarray:
        """Empty while the daemon has learnt nothing."""
        return np.array(self._describe().classes)

    @property
    def example_shape_(self) -> tuple[int, ...]:
        return self._describe().shape

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not (columns := self._describe().columns):
            raise AttributeError("this model's features have no names")
        return np.array(columns, object)

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _describe(self) -> wire.Description:
        return self._connection.call(wire.Describe(), wire.Description)

    def _pieces(self, batch: Examples) -> Iterator[tuple[slice, dict[str, Any]]]:
        """Runs of rows that each fit a message, along with their labels and column names."""
        room = self._connection.welcome.limits.message_bytes - sum(4 * len(name) + 5 for name in batch.columns or ())
        each = batch.values[0].size * _wire_type(batch.values).itemsize + 4 * MAX_LABEL_LENGTH + 5
        step = min(max((room - 1024) // each, 1), wire.MAX_EXAMPLES)
        for start in range(0, len(batch), step):
            rows = slice(start, start + step)
            yield rows, _fields(batch[rows])


def _wire_type(values: np.ndarray) -> np.dtype:
    return values.dtype if values.dtype in _SENDABLE else np.dtype(np.float64)


def _fields(batch: Examples) -> dict[str, Any]:
    return {"examples": Array.pack(np.asarray(batch.values, _wire_type(batch.values))), "columns": batch.columns}
