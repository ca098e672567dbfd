"""Accuracy and CPU time on sets of the UCR and UEA archives, beside aeon's MiniRocket with ridge. Both use one core."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier
from threadpoolctl import threadpool_limits

from benchmarks.recordings import add_data_argument
from benchmarks.report import heading, row
from rtsnn import Classifier

DRAWS, SHORT_TEST = 3, 200


class Part(NamedTuple):
    clips: list[np.ndarray]
    rows: np.ndarray
    """The same, as the peer takes them: channels first, with zeros after the short ones."""
    labels: np.ndarray

    def where(self, chosen: np.ndarray) -> "Part":
        return Part([self.clips[at] for at in chosen], self.rows[chosen], self.labels[chosen])


def load(path: Path) -> tuple[Part, Part, float]:
    stored, parts = np.load(path), []
    longest = max(stored["x_train"].shape[1], stored["x_test"].shape[1], 9)
    for name in "train", "test":
        clips = [x[:frames] for x, frames in zip(stored[f"x_{name}"], stored[f"frames_{name}"], strict=True)]
        rows = np.array([np.pad(np.nan_to_num(clip).T, ((0, 0), (0, longest - len(clip)))) for clip in clips])
        parts.append(Part(clips, rows, stored[f"y_{name}"]))
    return *parts, float(stored["sample_rate"])


def ours(train: Part, test: Part, rate: float) -> float:
    return Classifier(sample_rate=rate, n_jobs=1).fit(train.clips, train.labels).score(test.clips, test.labels)


def theirs(train: Part, test: Part, _: float) -> float:
    return MiniRocketClassifier(random_state=0).fit(train.rows, train.labels).score(test.rows, test.labels)


def measure(contender: Callable[..., float], train: Part, test: Part, rate: float) -> tuple[float, float, float]:
    """Accuracy from all examples and from five a class, and the CPU seconds of the former. The latter warms it up."""
    few, short = [], test.where(np.random.default_rng(0).permutation(len(test.labels))[:SHORT_TEST])
    for rng in map(np.random.default_rng, range(DRAWS)):
        fives = [rng.permutation(np.flatnonzero(train.labels == label))[:5] for label in np.unique(train.labels)]
        few.append(contender(train.where(np.sort(np.concatenate(fives))), short, rate))
    began = time.process_time()
    return contender(train, test, rate), np.mean(few), time.process_time() - began


def show(name: str, scores: Any, share: float) -> None:
    row(name, *(f"{score:.1%}" for score in scores[:, :2].T.flat), f"{share:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_argument(parser)
    parser.add_argument("--sets", default="series/classify", help="their folder, under DIR (default: %(default)s)")
    args = parser.parse_args()
    heading("Set", "rtsnn", "MiniRocket", "rtsnn, five a class", "MiniRocket, five", "Share of its CPU time")
    results = []
    with threadpool_limits(1):
        for path in sorted((args.data / args.sets).glob("*.npz")):
            results.append(scores := np.array([measure(contender, *load(path)) for contender in (ours, theirs)]))
            show(path.stem, scores, scores[0, 2] / scores[1, 2])
    show(
        "Mean, and the median share", np.mean(results, axis=0), np.median([a / b for a, b in np.array(results)[..., 2]])
    )


if __name__ == "__main__":
    main()
