"""The few largest of many values, for which NumPy's fixed costs would outweigh one query's work."""

from math import exp

import numpy as np

from rtsnn.compiler.kernel import kernel


def leaders(values: np.ndarray, count: int) -> np.ndarray:
    """`argsort(-values, kind="stable")[:count]`"""
    ranked = np.empty(min(count, len(values)), np.int64)
    _rank(values, ranked)
    return ranked


def likeliest(logs: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The leaders of each row of float32 log odds, and their probabilities among the whole row."""
    shape = len(logs), min(count, logs.shape[1])
    ranked, probabilities = np.empty(shape, np.int64), np.empty(shape)
    _weigh(np.ascontiguousarray(logs, np.float32), ranked, probabilities)
    return ranked, probabilities


@kernel
def _rank(values: np.ndarray, ranked: np.ndarray) -> None:
    for at, value in enumerate(values):
        place = min(at, len(ranked))
        while place and value > values[ranked[place - 1]]:
            if place < len(ranked):
                ranked[place] = ranked[place - 1]
            place -= 1
        if place < len(ranked):
            ranked[place] = at


@kernel
def _weigh(logs: np.ndarray, ranked: np.ndarray, probabilities: np.ndarray) -> None:
    for row in range(len(logs)):
        _rank(logs[row], ranked[row])
        top, whole = np.float64(logs[row, ranked[row, 0]]), 0.0
        for log in logs[row]:
            whole += exp(log - top)
        for place, target in enumerate(ranked[row]):
            probabilities[row, place] = exp(logs[row, target] - top) / whole
