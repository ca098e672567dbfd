"""The usual alternative to the listener: an energy detector, MFCCs and an SVM."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from scipy.fft import dct
from scipy.ndimage import binary_closing, find_objects, label, uniform_filter1d
from sklearn.metrics import pairwise_distances
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from rtsnn import Event

WINDOW, HOP, BANDS = 256, 64, 40
_PAUSE = 22  # hops


class Recipe(NamedTuple):
    coefficients: int = 13
    steps: int = 12
    """Through a word; 0 takes each coefficient's mean and deviation, for a machine."""
    depth_db: float = 50
    trim_db: float = 23
    mean_removed: float = 0
    mel: bool = True
    onset_db: float = 4
    """Above a stream's median energy."""
    reach: float = np.inf
    """How far from every training example a word may be, in standard deviations a feature."""


def tuned(recipe: Recipe, score: Callable[[Recipe], float], **choices: Iterable[float]) -> Recipe:
    """The best of every combination."""
    return max(
        (recipe._replace(**dict(zip(choices, picked, strict=True))) for picked in product(*choices.values())), key=score
    )


class Peer:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe

    def fit(self, clips: Sequence[np.ndarray], labels: np.ndarray) -> Self:
        rows = [self._features(powers(clip, self.recipe.mel)) for clip in clips]
        self._scaler = StandardScaler().fit(rows)
        self._rows, self.classes_ = self._scaler.transform(rows), np.unique(labels)
        self._svm = SVC(C=10).fit(self._rows, labels) if len(self.classes_) > 1 else None
        return self

    def score(self, clips: Sequence[np.ndarray], labels: np.ndarray) -> float:
        return float(np.mean(self._judge([powers(clip, self.recipe.mel) for clip in clips])[0] == labels))

    def candidates(self, samples: np.ndarray) -> list[tuple[Event, int]]:
        """Every burst of energy, and when it could have been reported. An event's score is its distance."""
        heard = powers(samples, self.recipe.mel)
        energy = uniform_filter1d((heard / np.median(heard, axis=0)).mean(axis=1), 3)
        loud = binary_closing(energy > np.median(energy) * 10 ** (self.recipe.onset_db / 10), np.ones(_PAUSE))
        bursts = [burst for (burst,) in find_objects(label(loud)[0]) if burst.stop - burst.start > 8]
        if not bursts:
            return []
        judged = zip(
            bursts, *self._judge([heard[max(burst.start - 2, 0) : burst.stop + 2] for burst in bursts]), strict=True
        )
        return [
            (Event(name, distance, burst.start * HOP, burst.stop * HOP), (burst.stop + _PAUSE) * HOP + WINDOW // 2)
            for burst, name, distance in judged
        ]

    def listen(self, samples: np.ndarray) -> list[tuple[Event, int]]:
        return within(self.candidates(samples), self.recipe.reach)

    def _judge(self, examples: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        rows = self._scaler.transform([self._features(example) for example in examples])
        labels = self._svm.predict(rows) if self._svm else np.repeat(self.classes_, len(rows))
        return labels, pairwise_distances(rows, self._rows).min(axis=1) / np.sqrt(rows.shape[1])

    def _features(self, heard: np.ndarray) -> np.ndarray:
        recipe, energy = self.recipe, heard.sum(axis=1)
        first, last = np.flatnonzero(energy >= energy.max() * 10 ** (-recipe.trim_db / 10))[[0, -1]]
        levels = np.log(heard[first : last + 1] / heard.max() + 10 ** (-recipe.depth_db / 10))
        cepstra = dct(levels, norm="ortho")[:, : recipe.coefficients]
        if not recipe.steps:
            return np.concatenate([cepstra.mean(axis=0), cepstra.std(axis=0)])
        stretched = cepstra[np.linspace(0, len(cepstra), 4 * recipe.steps, endpoint=False).astype(int)]
        steps = stretched.reshape(recipe.steps, 4, -1).mean(axis=1)
        return (steps - recipe.mean_removed * cepstra.mean(axis=0)).ravel()


def within(candidates: list[tuple[Event, int]], reach: float) -> list[tuple[Event, int]]:
    return [found for found in candidates if found[0].score < reach]


def powers(samples: np.ndarray, mel: bool) -> np.ndarray:
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, WINDOW // 2), WINDOW)[::HOP]
    return np.square(np.abs(np.fft.rfft(frames * np.hanning(WINDOW)))) @ _filters(mel) + 1e-20


@cache
def _filters(mel: bool) -> np.ndarray:
    corners = np.geomspace(780, 4650, BANDS + 2) - 700 if mel else np.linspace(0, 4000, BANDS + 2)
    hz = np.fft.rfftfreq(WINDOW, 1 / 8000)
    return np.column_stack([np.interp(hz, corners[band : band + 3], [0, 1, 0]) for band in range(BANDS)])
