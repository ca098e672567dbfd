"""A small multilayer perceptron, fitted by `training/music.py`, that says what kind of sound a row of features is."""

from functools import cache
from pathlib import Path

import numpy as np

KINDS = ("speech", "music", "noise")
WEIGHTS = Path(__file__).with_name("weights.npz")


def probabilities(rows: np.ndarray) -> np.ndarray:
    """As `(kinds, rows)`."""
    if not len(rows):
        return np.empty((len(KINDS), 0))
    *hidden, output = _layers()
    for layer in hidden:
        rows = np.maximum(rows @ layer[:-1] + layer[-1], 0)
    scores = (rows @ output[:-1] + output[-1]).T
    return np.exp(scores - np.logaddexp.reduce(scores))


@cache
def _layers() -> list[np.ndarray]:
    """Each has its biases as its last row."""
    with np.load(WEIGHTS) as layers:
        return list(layers.values())
