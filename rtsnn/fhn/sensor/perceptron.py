"""A small trained perceptron that reads the populations' recent record, and says how far to trust each of them.

It does not make up a correction. It only weighs a basis of corrections that the nodes have proposed.
"""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import Lanes, absolute, load, maximum, splat, store, total
from rtsnn.compiler.records import WIDTH, record

INPUTS, HIDDEN, BASIS = 6 * WIDTH, 2 * WIDTH, 2 * WIDTH
LAYERS = {"first": (INPUTS + 1, HIDDEN), "second": (HIDDEN + 1, HIDDEN), "third": (HIDDEN + 1, HIDDEN)}
"""Each matrix ends with a row of biases."""

Row = tuple[Lanes, Lanes]
WEIGHTS = record("", **{name: (np.float32, shape) for name, shape in LAYERS.items()})
SCRATCH = record("", inputs=(np.float32, (INPUTS,)), hidden=(np.float32, (HIDDEN,)), basis=(np.float32, (BASIS,)))


@cache
def trained(name: str) -> np.ndarray:
    """The weights that `python -m training.sensor` made, for the `live` gate or the `lookahead`."""
    return np.load(Path(__file__).with_name(f"{name}.npy")).view(WEIGHTS)[0]


@helper
def squash(values: Lanes) -> Lanes:
    """Nearly the identity for errors of a few standard deviations, and never beyond 4."""
    return values / (2 + 0.25 * absolute(values))


@helper
def correction(weights: Any, scratch: Any) -> float:
    """The weighted sum of `scratch.basis`, given `scratch.inputs`."""
    _rectify(scratch.hidden, _layer(weights.first, scratch.inputs))
    _rectify(scratch.hidden, _layer(weights.second, scratch.hidden))
    low, high = _layer(weights.third, scratch.hidden)
    return total(low * load(scratch.basis, 0) + high * load(scratch.basis, WIDTH))


@helper
def _layer(matrix: np.ndarray, inputs: np.ndarray) -> Row:
    first, zeros = _row(matrix, len(inputs)), (splat(0), splat(0))
    second = third = fourth = zeros  # four sums, so that none waits for the last
    for index in range(0, len(inputs), 4):
        first, second = _add(first, matrix, inputs, index), _add(second, matrix, inputs, index + 1)
        third, fourth = _add(third, matrix, inputs, index + 2), _add(fourth, matrix, inputs, index + 3)
    return (first[0] + second[0]) + (third[0] + fourth[0]), (first[1] + second[1]) + (third[1] + fourth[1])


@helper
def _add(sums: Row, matrix: np.ndarray, inputs: np.ndarray, index: int) -> Row:
    low, high = _row(matrix, index)
    return sums[0] + inputs[index] * low, sums[1] + inputs[index] * high


@helper
def _row(matrix: np.ndarray, index: int) -> Row:
    return load(matrix, index * HIDDEN), load(matrix, index * HIDDEN + WIDTH)


@helper
def _rectify(hidden: np.ndarray, sums: Row) -> None:
    store(hidden, 0, maximum(sums[0], 0))
    store(hidden, WIDTH, maximum(sums[1], 0))
