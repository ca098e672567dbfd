"""A model file that is being served or taught: every lesson is on disk before it counts."""

import copy
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace
from numpy.typing import ArrayLike

from rtsnn.memory import model
from rtsnn.memory.classifier import Classifier
from rtsnn.memory.recordings import AnyExamples, Kind

_RECEIPTS = 1024


class Store:
    """`classifier` is replaced and never changed, so any thread may use it. Call the methods from one at a time."""

    def __init__(
        self, path: Path, n_jobs: int | None = None, prepare: Callable[[Classifier], None] | None = None
    ) -> None:
        """`prepare` gets each new classifier first, to work out what a query should not have to wait for."""
        self.path, self._n_jobs, self._prepare = path, n_jobs, prepare
        self.classifier = Classifier(n_jobs=n_jobs)
        self.hash: str | None = None
        self._model: model.Model | None = None
        self._stamp: tuple[int, ...] | None = None
        if path.exists():
            self.reload()

    @property
    def stamp(self) -> tuple[int, ...] | None:
        """Differs whenever the file does; None if there is none."""
        try:
            found = self.path.stat()
        except FileNotFoundError:
            return None
        return found.st_ino, found.st_size, found.st_mtime_ns

    @property
    def is_boolean(self) -> bool:
        """Whether the labels are bools. `classifier` gives them as 0 and 1, which is all that the protocol has."""
        return self._model is not None and isinstance(self._model.labels[0], bool)

    @property
    def outdated(self) -> bool:
        """Whether something else has written the file."""
        return self.stamp not in (None, self._stamp)

    def reload(self) -> None:
        """Take up the file's model, or raise and keep the present one."""
        stamp = self.stamp
        self._take_up(*model.read(self.path), stamp)

    def teach(
        self,
        examples: AnyExamples,
        labels: ArrayLike | None,
        receipt: str | None = None,
        kind: Kind | None = None,
        classes: ArrayLike | None = None,
        sources: Sequence[Path] = (),
    ) -> None:
        """Learn a lesson and save it, unless one with this receipt was saved already. No labels means none of them.

        The file holds the examples, so it becomes as private as their `sources`. If those are not known, a new file is
        for its owner alone.
        """
        if self.outdated:  # a model that was put there must not be overwritten by an older one
            self.reload()
        if self._model and receipt in self._model.receipts:
            return
        pupil = copy.copy(self.classifier).set_params(kind=kind)
        pupil._model = self._model
        learnt = (pupil.ignore(examples) if labels is None else pupil.partial_fit(examples, labels, classes))._fitted
        if receipt:
            learnt = replace(learnt, receipts=(*learnt.receipts, receipt)[-_RECEIPTS:])
        self._take_up(learnt, model.write(learnt, self.path, sources, 0o666 if sources else 0o600), self.stamp)

    def _take_up(self, learnt: model.Model, digest: str, stamp: tuple[int, ...] | None) -> None:
        served = replace(learnt, labels=[int(label) if isinstance(label, bool) else label for label in learnt.labels])
        classifier = Classifier._around(served, self._n_jobs)
        if self._prepare:
            self._prepare(classifier)
        self._model, self.classifier, self.hash, self._stamp = learnt, classifier, digest, stamp
