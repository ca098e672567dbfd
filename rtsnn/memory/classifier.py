"""The classifier as users see it: arguments checked, labels mapped, and the model replaced only on success."""

import os
from collections.abc import Callable
from typing import Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from rtsnn.errors import InputError
from rtsnn.memory import assemblies, bits, model
from rtsnn.memory.estimator import Estimator
from rtsnn.memory.examples import MAX_CLASSES, Examples, accuracy, as_example, as_examples, as_labels, check_same_kind
from rtsnn.memory.model import Model, Settings
from rtsnn.memory.network import Block, Lesson, Progress, in_blocks, unwatched
from rtsnn.memory.patent import PatentNetwork
from rtsnn.memory.standard import StandardNetwork
from rtsnn.results import Match, Recollection

_RUNNERS_UP = 3


class NotFittedError(InputError, AttributeError):
    """The classifier has learnt nothing yet. As in scikit-learn, its fitted attributes are then absent."""


class Classifier(Estimator):
    """An associative-memory spiking classifier for grey images and feature vectors.

    >>> model = Classifier().fit(images, labels)     # (n, height, width) or (n, features); ints or strings
    >>> model.classify(images[0])
    Match(label=5, confidence=0.98, runners_up=((3, 0.004), ...), known=True)

    Args:
        preset: "standard", or "patent" for the patent's network of LIF neurons.
        passes: how often a lesson is presented; by default, more often the smaller it is.
        seed: for every random choice, so that the same lessons give the same model.
        k: how much the log rule weakens a rival output, from 0 to 1.
        association: whether remembered examples help to decide a doubtful image.
        n_jobs: threads for a large batch; by default, one a core.
    """

    _model: Model | None = None

    def __init__(
        self,
        preset: str = "standard",
        *,
        passes: int | None = None,
        seed: int = 0,
        k: float = 1.0,
        association: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.preset, self.passes, self.seed, self.k = preset, passes, seed, k
        self.association, self.n_jobs = association, n_jobs

    def fit(self, examples: ArrayLike, labels: ArrayLike, *, progress: Progress | None = None) -> Self:
        """Forget everything and learn these examples. `progress(stage, done, total)` is called along the way."""
        return self._learn(None, examples, labels, progress)

    def partial_fit(
        self, examples: ArrayLike, labels: ArrayLike, classes: object = None, *, progress: Progress | None = None
    ) -> Self:
        """Learn more examples, of old or new classes. scikit-learn's `classes` is accepted and not needed."""
        return self._learn(self._model, examples, labels, progress)

    def predict(self, examples: ArrayLike) -> np.ndarray:
        """The label of each example."""
        return np.array(self._fitted.labels)[self._evidence(examples).argmax(axis=1)]

    def predict_proba(self, examples: ArrayLike) -> np.ndarray:
        """`(examples, classes)` probabilities in the order of `classes_`, assuming that each example is of one."""
        return _probabilities(self._evidence(examples))[:, np.argsort(self._fitted.labels)]

    def score(self, examples: ArrayLike, labels: ArrayLike) -> float:
        """The share of examples that get their label."""
        return accuracy(self.predict(examples), labels)

    def classify(self, example: ArrayLike) -> Match:
        """The label of one example, how sure it is, the runners-up, and whether the example is familiar at all."""
        return self._matches(self._arrange(as_example(example)))[0]

    def classify_many(self, examples: ArrayLike) -> list[Match]:
        """`classify` for each example, at the speed of a batch."""
        return [match for block in self._in_blocks(self._matches, examples) for match in block]

    def recall(self, cue: ArrayLike) -> Recollection:
        """Complete a cue from memory. It is an example, with NaN where it is missing, or part of a spike pattern."""
        network, given = self._fitted.network, as_example(cue, hidden=True)
        if given.values.dtype == bool and given.shape[1:] == (network.encoder.neurons,) != network.encoder.shape:
            trace, code = None, bits.pack(given.values)[0]
        else:
            traces = network.encoder.trace(self._arrange(given))
            trace, code = traces[0].copy(), network.encoder.encode(traces)[0]
        if not code.any():
            raise InputError("the cue fires no neuron, so it recalls nothing; give more of an example")
        target, assembly, similarity = assemblies.recall(network.pools, code, trace)
        pool, label = network.pools[target], self._fitted.labels[target]
        completed, example = bits.unpack(pool.codes[assembly]), pool.traces[assembly].copy()
        return Recollection(label, similarity, completed, bits.unpack(code), example, trace)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole model to one file, atomically."""
        model.write(msgspec.structs.replace(self._fitted, settings=self._settings(self._fitted)), path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model that `save` wrote; it can go on learning."""
        return cls._around(model.read(path)[0])

    @classmethod
    def _around(cls, learnt: Model, n_jobs: int | None = None) -> Self:
        classifier = cls(**msgspec.structs.asdict(learnt.settings), n_jobs=n_jobs)
        classifier._model = learnt
        return classifier

    @property
    def classes_(self) -> np.ndarray:
        return np.sort(self._fitted.labels)

    @property
    def example_shape_(self) -> tuple[int, ...]:
        return self._fitted.network.encoder.shape

    @property
    def n_features_in_(self) -> int:
        return self.example_shape_[0]

    @property
    def feature_names_in_(self) -> np.ndarray:
        if self._fitted.columns is None:
            raise AttributeError("this model's features have no names")
        return np.array(self._fitted.columns, object)

    @property
    def _fitted(self) -> Model:
        if self._model is None:
            raise NotFittedError("the classifier has learnt nothing yet; fit it, teach it or load a model first")
        return self._model

    def _settings(self, known: Model | None) -> Settings:
        given = {name: np.asarray(getattr(self, name)).tolist() for name in Settings.__struct_fields__}
        if given["preset"] not in ("standard", "patent"):
            raise InputError(f"unknown preset {self.preset!r}; choose standard or patent")
        if known and known.settings.preset != self.preset:
            raise InputError(f"this model was trained as {known.settings.preset!r}; to change the preset, fit it again")
        try:
            return msgspec.convert(given, Settings)
        except msgspec.ValidationError as error:
            raise InputError(f"bad classifier setting: {str(error).replace('$.', '')}") from None

    def _threads(self) -> int:
        if self.n_jobs is not None and self.n_jobs > 0:
            return self.n_jobs
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

    def _learn(self, known: Model | None, examples: ArrayLike, labels: ArrayLike, progress: Progress | None) -> Self:
        settings, batch = self._settings(known), as_examples(examples)
        if known is None:
            kind = PatentNetwork if settings.preset == "patent" else StandardNetwork
            known = Model(settings, [], batch.columns, kind.for_shape(batch.shape[1:]))
        values = batch.arranged(known.network.encoder.shape, known.columns)
        present, which = np.unique(as_labels(labels, len(batch)), return_inverse=True)
        check_same_kind(present, np.array(known.labels))
        outputs = {label: target for target, label in enumerate(known.labels)}
        targets = np.array([outputs.setdefault(label, len(outputs)) for label in present.tolist()])[which]
        if len(outputs) > MAX_CLASSES:
            raise InputError(f"{len(outputs)} classes are more than the limit of {MAX_CLASSES}; check the labels")

        traces, rng = known.network.encoder.trace(values), np.random.default_rng([settings.seed, known.network.seen])
        lesson = Lesson(traces, targets, settings.passes, settings.k, rng, self._threads(), progress or unwatched)
        self._model = Model(settings, list(outputs), known.columns, known.network.taught(lesson), known.receipts)
        return self

    def _arrange(self, batch: Examples) -> np.ndarray:
        return batch.arranged(self.example_shape_, self._fitted.columns)

    def _in_blocks(self, work: Callable[[np.ndarray], Block], examples: ArrayLike) -> list[Block]:
        return list(in_blocks(work, self._arrange(as_examples(examples, self.example_shape_)), self._threads()))

    def _respond(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        network = self._fitted.network
        return network.respond(network.encoder.trace(values), self.association)

    def _evidence(self, examples: ArrayLike) -> np.ndarray:
        return np.concatenate(self._in_blocks(lambda values: self._respond(values)[1], examples))

    def _matches(self, values: np.ndarray) -> list[Match]:
        codes, evidence = self._respond(values)
        ranks = np.argsort(-evidence, axis=1, kind="stable")[:, : 1 + _RUNNERS_UP]
        familiarity = self._fitted.network.familiarity.of(codes, ranks[:, 0])
        confidences = np.take_along_axis(_probabilities(evidence), ranks, axis=1) * familiarity[:, None]
        labels, matches = self._fitted.labels, []
        for targets, shares, familiar in zip(ranks.tolist(), confidences.tolist(), familiarity.tolist(), strict=True):
            best, *rest = ((labels[target], share) for target, share in zip(targets, shares, strict=True))
            matches.append(Match(*best, tuple(rest), familiar >= 0.5))
        return matches


def _probabilities(evidence: np.ndarray) -> np.ndarray:
    odds = np.exp(evidence - evidence.max(axis=1, keepdims=True), dtype=np.float64)
    return odds / odds.sum(axis=1, keepdims=True)
