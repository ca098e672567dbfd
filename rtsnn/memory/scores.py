"""How well predictions match their labels, and which examples to hold out for finding that. No Numba here."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from rtsnn.results import Label


@dataclass(frozen=True)
class Confusion:
    classes: list[Label]
    counts: np.ndarray
    """Rows are the true classes, and columns the predicted ones."""

    @classmethod
    def between(cls, truth: np.ndarray, predicted: np.ndarray) -> Self:
        classes = sorted({*truth.tolist(), *predicted.tolist()}, key=_natural_order)
        place = {label: index for index, label in enumerate(classes)}
        counts = np.zeros((len(classes), len(classes)), int)
        np.add.at(counts, tuple([place[label] for label in labels.tolist()] for labels in (truth, predicted)), 1)
        return cls(classes, counts)

    @property
    def accuracy(self) -> float:
        return float(self.counts.trace() / self.counts.sum())

    def __str__(self) -> str:
        return f"{self.accuracy:.2%} ({self.counts.trace():,} of {self.counts.sum():,})"

    def per_class(self) -> list[dict[str, Label | float | None]]:
        """A share that has no examples to go by is None."""
        totals = (self.counts.diagonal(), self.counts.sum(axis=1), self.counts.sum(axis=0))
        return [
            {
                "label": label,
                "examples": actual,
                "recall": right / actual if actual else None,
                "precision": right / called if called else None,
            }
            for label, right, actual, called in zip(self.classes, *(total.tolist() for total in totals), strict=True)
        ]


def hold_out(labels: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Mark a random share of each class, leaving every class at least one example to learn from."""
    rng, held = np.random.default_rng(seed), np.zeros(len(labels), bool)
    for label in np.unique(labels):
        members = rng.permutation(np.flatnonzero(labels == label))
        held[members[: min(round(share * len(members)), len(members) - 1)]] = True
    return held


def _natural_order(label: Label) -> tuple[float, str]:
    return (int(label) if re.fullmatch(r"-?\d+", str(label)) else np.inf), str(label)
