"""The classifier as users see it: arguments checked, labels mapped, and the model replaced only on success."""

import os
from collections.abc import Callable
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from rtsnn.compiler import bits
from rtsnn.cores import usable_cores
from rtsnn.errors import InputError
from rtsnn.memory import intake, model
from rtsnn.memory.estimator import Estimator, not_fitted, with_synonyms
from rtsnn.memory.examples import accuracy, as_example, as_labels
from rtsnn.memory.hearing.encoder import RecordingEncoder
from rtsnn.memory.model import Model, Settings
from rtsnn.memory.network import BLOCK, Block, Lesson, Progress, in_blocks, unwatched
from rtsnn.memory.recall import recall
from rtsnn.memory.recordings import AnyExamples, Kind
from rtsnn.memory.waves.network import WaveNetwork
from rtsnn.recollection import Recollection
from rtsnn.results import Match
from rtsnn.settings import in_words


class Classifier(Estimator):
    """An associative-memory spiking classifier for grey images, feature vectors and recordings.

    >>> model = Classifier().fit(images, labels)     # (n, height, width) or (n, features); ints, strings or bools
    >>> model.classify(images[0])
    Match(label=5, confidence=0.98, runners_up=((3, 0.004), ...), known=True)
    >>> words = Classifier(sample_rate=8000).fit(clips, labels)     # each (frames,) or (frames, channels)

    Methods take examples as `X` or `examples`, and labels as `y` or `labels`.

    Args:
        preset: "standard", or "patent" for the patent's network of LIF neurons.
        sample_rate: makes the examples recordings at this rate. Methods take one too, for clips at another.
        kind: whether recordings are "events" that begin and end or lasting "states"; by default, as they seem.
        passes: how often a lesson is presented; by default, more often the smaller it is.
        seed: for every random choice, so that the same lessons give the same model.
        k: how much the log rule weakens a rival output, from 0 to 1.
        association: whether remembered examples help to decide a doubtful image.
        n_jobs: the most threads for a large batch; by default, and at most, one a core.
    """

    _model: Model | None = None

    def __init__(
        self,
        preset: str = "standard",
        *,
        sample_rate: float | None = None,
        kind: Kind | None = None,
        passes: int | None = None,
        seed: int = 0,
        k: float = 1.0,
        association: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.preset, self.passes, self.seed, self.k = preset, passes, seed, k
        self.sample_rate, self.kind, self.association, self.n_jobs = sample_rate, kind, association, n_jobs

    @with_synonyms
    def fit(self, X: AnyExamples, y: ArrayLike, *, progress: Progress | None = None) -> Self:
        """Forget everything and learn these examples. `progress(stage, done, total)` is called along the way."""
        return self._learn(None, intake.as_batch(X, None, self.sample_rate), y, None, progress)

    @with_synonyms
    def partial_fit(
        self,
        X: AnyExamples,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        *,
        sample_rate: float | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Learn more examples, of old or new classes. Any `classes` join `classes_` ahead of their first example."""
        return self._learn(self._model, self._batch(X, sample_rate), y, classes, progress)

    def ignore(self, recordings: AnyExamples, *, sample_rate: float | None = None) -> Self:
        """Learn that these recordings hold none of the classes, so that whatever is more like them is unknown."""
        known, network = self._fitted, self._fitted.network
        if not isinstance(encoder := network.encoder, RecordingEncoder):
            raise InputError("only a model of recordings can learn what to ignore; teach these as a class of their own")
        clips = intake.arranged(self._batch(recordings, sample_rate), known)
        traces, rng = np.concatenate([*map(encoder.strangers_in, clips)]), np.random.default_rng(known.settings.seed)
        self._model = msgspec.structs.replace(known, network=network.ignoring(traces, rng))
        return self

    @with_synonyms
    def predict(self, X: AnyExamples, *, sample_rate: float | None = None) -> np.ndarray:
        """The label of each example."""
        return np.array(self._fitted.labels)[self._evidence(X, sample_rate).argmax(axis=1)]

    @with_synonyms
    def predict_proba(self, X: AnyExamples, *, sample_rate: float | None = None) -> np.ndarray:
        """`(examples, classes)` probabilities in the order of `classes_`, assuming that each example is of one."""
        evidence, classes = self._evidence(X, sample_rate), self.classes_
        odds = np.zeros((len(evidence), len(classes)))
        odds[:, classes.searchsorted(self._fitted.labels)] = np.exp(
            evidence - evidence.max(axis=1, keepdims=True), dtype=np.float64
        )
        return odds / odds.sum(axis=1, keepdims=True)

    @with_synonyms
    def score(
        self, X: AnyExamples, y: ArrayLike, sample_weight: ArrayLike | None = None, *, sample_rate: float | None = None
    ) -> float:
        """The share of examples that get their label."""
        return accuracy(self.predict(X, sample_rate=sample_rate), y, sample_weight)

    def classify(self, example: AnyExamples, *, sample_rate: float | None = None) -> Match:
        """The label of one example, how sure it is, the runners-up, and whether the example is familiar at all."""
        return self._in_blocks(self._matches, example, sample_rate, one=True)[0][0]

    def classify_many(self, examples: AnyExamples, *, sample_rate: float | None = None) -> list[Match]:
        """`classify` for each example, at the speed of a batch."""
        return [match for block in self._in_blocks(self._matches, examples, sample_rate) for match in block]

    def recall(self, cue: Any, *, sample_rate: float | None = None) -> Recollection:
        """Complete a cue from memory. It is an example, with NaN where it is missing, or part of a spike pattern."""
        network, encoder = self._fitted.network, self._fitted.network.encoder
        if (spikes := intake.as_spikes(cue, encoder)) is not None:
            trace, code = None, bits.pack(spikes)
        else:
            heard = isinstance(encoder, RecordingEncoder)
            batch = self._batch(cue, sample_rate, one=True) if heard else as_example(cue, hidden=True)
            traces = encoder.trace(intake.arranged(batch, self._fitted))
            trace, code = traces[0], encoder.encode(traces)[0]
        waves = isinstance(network, WaveNetwork)  # their values never repeat
        if not code.any():
            raise InputError("the cue fires no neuron, so it recalls nothing; give more of an example")
        target, assembly, similarity = recall(network.pools, code, None if waves else trace)
        pool, label = network.pools[target], self._fitted.labels[target]
        completed, example = bits.unpack(pool.codes[assembly]), encoder.shown(pool.traces[assembly])
        shown = None if trace is None else encoder.shown(trace)
        return Recollection(label, similarity, completed, bits.unpack(code), example, shown)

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
        classifier.sample_rate = getattr(classifier, "sample_rate_", None)
        return classifier

    @property
    def classes_(self) -> np.ndarray:
        return np.sort([*self._fitted.labels, *self._fitted.untaught])

    @property
    def example_shape_(self) -> tuple[int, ...]:
        """For recordings, `(channels,)`."""
        return self._fitted.network.encoder.shape

    @property
    def sample_rate_(self) -> float:
        """The rate of the first recordings learnt, to which others are resampled."""
        return self._hearing.bands.sample_rate

    @property
    def kind_(self) -> str:
        """Whether the recordings are "events" or "states"."""
        return self._hearing.kind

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
            raise not_fitted()
        return self._model

    @property
    def _hearing(self) -> RecordingEncoder:
        if not isinstance(encoder := self._fitted.network.encoder, RecordingEncoder):
            raise AttributeError("this model's examples are not recordings")
        return encoder

    def _settings(self, known: Model | None) -> Settings:
        given = {name: np.asarray(getattr(self, name)).tolist() for name in Settings.__struct_fields__}
        if given["preset"] not in ("standard", "patent"):
            raise InputError(f"unknown preset {self.preset!r}; choose standard or patent")
        if known and known.settings.preset != self.preset:
            raise InputError(f"this model was trained as {known.settings.preset!r}; to change the preset, fit it again")
        try:
            return msgspec.convert(given, Settings)
        except msgspec.ValidationError as error:
            raise InputError(f"bad classifier setting: {in_words(error)}") from None

    def _threads(self) -> int:
        cores = usable_cores()
        return min(self.n_jobs, cores) if self.n_jobs is not None and self.n_jobs > 0 else cores

    def _learn(
        self,
        known: Model | None,
        batch: intake.Batch,
        y: ArrayLike,
        classes: ArrayLike | None,
        progress: Progress | None,
    ) -> Self:
        settings = self._settings(known)
        present, which = np.unique(as_labels(y, len(batch)), return_inverse=True)
        known = known or intake.blank_model(settings, batch, which, self.kind)
        intake.check_kind(self.kind, known)
        labels, untaught = intake.joined_labels(known, present, classes)
        outputs = {label: target for target, label in enumerate(labels)}
        targets = np.array([outputs[label] for label in present.tolist()])[which]
        traces, targets = intake.lesson_traces(batch, targets, known)
        rng = np.random.default_rng([settings.seed, known.network.seen])
        lesson = Lesson(
            traces,
            targets,
            settings.passes,
            settings.k,
            settings.association,
            rng,
            self._threads(),
            progress or unwatched,
        )
        self._model = Model(settings, labels, known.columns, known.network.taught(lesson), known.receipts, untaught)
        return self

    def _batch(self, given: AnyExamples, sample_rate: float | None, one: bool = False) -> intake.Batch:
        return intake.as_batch(given, self._model, self.sample_rate if sample_rate is None else sample_rate, one=one)

    def _in_blocks(
        self, work: Callable[[np.ndarray], Block], given: AnyExamples, sample_rate: float | None, one: bool = False
    ) -> list[Block]:
        """Apply `work` to the traces of the examples."""
        trace = self._fitted.network.encoder.trace
        examples = intake.arranged(self._batch(given, sample_rate, one), self._fitted)
        if len(examples) <= BLOCK:
            return [work(trace(examples))]
        return list(in_blocks(lambda block: work(trace(block)), examples, self._threads()))

    def _evidence(self, examples: AnyExamples, sample_rate: float | None) -> np.ndarray:
        respond = self._fitted.network.respond
        blocks = self._in_blocks(lambda traces: respond(traces, self.association)[1], examples, sample_rate)
        return np.concatenate(blocks)

    def _matches(self, traces: np.ndarray) -> list[Match]:
        learnt, matches = self._fitted, []
        for targets, probabilities, familiarity in learnt.network.judge(traces, self.association):
            ranked = zip(targets, probabilities, strict=True)
            best, *rest = ((learnt.labels[target], probability * familiarity) for target, probability in ranked)
            matches.append(Match(*best, tuple(rest), familiarity >= 0.5))
        return matches
