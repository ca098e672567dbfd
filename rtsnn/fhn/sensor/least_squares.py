"""A running ridge regression, small enough to solve again every few dozen samples without allocating."""

import math
from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import clip, load, splat, store, total
from rtsnn.compiler.records import WIDTH, record

TERMS = 48
BATCH = 8  # samples added at once, so that the matrix is read and written an eighth as often
MEMORY, HASTE = 8000.0, 3.0  # it remembers this many samples, or the last third of those so far
ROUNDING = 2e-5  # a ridge that keeps float32's errors from making the matrix indefinite
_MAX_WEIGHT = 100.0

FACTOR = np.dtype((np.float32, (TERMS + 3, TERMS)))
FIT = record(
    "",
    products=(np.float32, (TERMS + 1, TERMS)),  # the upper triangle of terms x terms, then target x terms
    batch=(np.float32, (BATCH, TERMS + WIDTH)),
    ridge=(np.float32, (TERMS,)),
    weights=(np.float32, (TERMS,)),
)


@helper
def forgetting(count: int) -> float:
    """The share of the past that each sample displaces; what was learnt first is soon outgrown."""
    return max(1 / MEMORY, HASTE / (count + 64))


@helper
def add(fit: Any, count: int, target: float) -> None:
    """Take in sample number `count`, whose terms are already in its row of the batch."""
    batch = fit.batch
    batch[count % BATCH, TERMS] = target
    if count % BATCH < BATCH - 1:
        return
    keep = splat(1 - BATCH * forgetting(count))
    for column in range(0, TERMS, WIDTH):
        for row in range(column + WIDTH):
            _accumulate(fit, row, column, keep)
        _accumulate(fit, TERMS, column, keep)


@helper
def _accumulate(fit: Any, row: int, column: int, keep: Any) -> None:
    recent = splat(0)  # summed apart from the long total, which would swallow single samples
    for sample in range(BATCH):
        recent += load(fit.batch, sample * (TERMS + WIDTH) + column) * fit.batch[sample, row]
    store(fit.products, row * TERMS + column, keep * load(fit.products, row * TERMS + column) + recent)


@helper
def solve(fit: Any, factor: np.ndarray) -> None:
    """weights = (products + diag(ridge))^-1 target products, by Cholesky's method in `factor`."""
    rest = factor[TERMS]
    for column in range(0, TERMS, WIDTH):
        store(rest, column, load(fit.products, TERMS * TERMS + column))
        store(fit.weights, column, splat(0))
    for row in range(TERMS):
        first = row - row % WIDTH
        for column in range(first, TERMS, WIDTH):
            remainder = load(fit.products, row * TERMS + column)
            for earlier in range(row):
                remainder -= load(factor, earlier * TERMS + column) * factor[earlier, row]
            store(factor, row * TERMS + column, remainder)
        margin = fit.ridge[row] + np.float32(ROUNDING) * fit.products[row, row]
        inverse = np.float32(1) / math.sqrt(max(factor[row, row], np.float32(0)) + margin)
        solved = rest[row] * inverse
        for column in range(first, TERMS, WIDTH):
            scaled = load(factor, row * TERMS + column) * inverse
            store(factor, row * TERMS + column, scaled)
            store(rest, column, load(rest, column) - scaled * solved)
        factor[TERMS + 1, row], factor[TERMS + 2, row] = inverse, solved
    for row in range(TERMS - 1, -1, -1):
        known = splat(0)
        for column in range(row - row % WIDTH, TERMS, WIDTH):
            known += load(factor, row * TERMS + column) * load(fit.weights, column)
        fit.weights[row] = (factor[TERMS + 2, row] - total(known)) * factor[TERMS + 1, row]
    for column in range(0, TERMS, WIDTH):
        store(fit.weights, column, clip(load(fit.weights, column), -_MAX_WEIGHT, _MAX_WEIGHT))
