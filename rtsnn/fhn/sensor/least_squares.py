"""A running ridge regression, small enough to solve again every few dozen samples without allocating.

The number of terms is any multiple of eight, and is read from the arrays' shapes.
"""

import math
from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import Lanes, clip, load, splat, store, total
from rtsnn.compiler.records import WIDTH, record

BATCH = 8  # samples added at once, so that the matrix is read and written an eighth as often
ROUNDING = 2e-5  # a ridge that keeps float32's errors from making the matrix indefinite
_MAX_WEIGHT = 100.0


def layout(terms: int) -> np.dtype:
    return record(
        "",
        products=(np.float32, (terms + 1, terms)),  # the upper triangle of terms x terms, then target x terms
        batch=(np.float32, (BATCH, terms + WIDTH)),  # the terms of each sample, then its target
        ridge=(np.float32, (terms,)),
        weights=(np.float32, (terms,)),
    )


def factor_layout(terms: int) -> np.dtype:
    """Cholesky's factor; then a row to work in, and the inverses of the diagonal."""
    return np.dtype((np.float32, (terms + 2, terms)))


@helper
def add(products: np.ndarray, batch: np.ndarray, count: int, forgetting: float) -> None:
    """Take in sample number `count`, which is already in its row of the batch.

    `forgetting` is the share of the past that each sample displaces.
    """
    if count % BATCH < BATCH - 1:
        return
    terms, keep = products.shape[1], splat(max(1 - BATCH * forgetting, 0))
    for column in range(0, terms, WIDTH):
        # The batch's part of these columns is read once, and stays in registers for all the rows.
        first, second = _four(batch, 0, column), _four(batch, BATCH // 2, column)
        for place in range(column + WIDTH + 1):
            row = place if place < column + WIDTH else terms
            recent = _weighted(first, batch, 0, row) + _weighted(second, batch, BATCH // 2, row)
            store(products, row * terms + column, keep * load(products, row * terms + column) + recent)


@helper
def _four(batch: np.ndarray, first: int, column: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    at, width = first * batch.shape[1] + column, batch.shape[1]
    return load(batch, at), load(batch, at + width), load(batch, at + 2 * width), load(batch, at + 3 * width)


@helper
def _weighted(four: tuple[Lanes, Lanes, Lanes, Lanes], batch: np.ndarray, first: int, row: int) -> Lanes:
    a, b, c, d = four
    return a * batch[first, row] + b * batch[first + 1, row] + c * batch[first + 2, row] + d * batch[first + 3, row]


@helper
def solve(fit: Any, factor: np.ndarray) -> None:
    """weights = (products + diag(ridge))^-1 target products."""
    factorise(fit.products, fit.ridge, factor)
    substitute(factor, fit.products[len(fit.ridge)], fit.weights)


@helper
def factorise(products: np.ndarray, ridge: np.ndarray, factor: np.ndarray) -> None:
    """By Cholesky's method."""
    terms = len(ridge)
    for row in range(terms):
        first = row - row % WIDTH
        for column in range(first, terms, WIDTH):
            remainder = load(products, row * terms + column)
            for earlier in range(row):
                remainder -= load(factor, earlier * terms + column) * factor[earlier, row]
            store(factor, row * terms + column, remainder)
        margin = ridge[row] + np.float32(ROUNDING) * products[row, row]
        factor[terms + 1, row] = inverse = np.float32(1) / math.sqrt(max(factor[row, row], np.float32(0)) + margin)
        for column in range(first, terms, WIDTH):
            store(factor, row * terms + column, load(factor, row * terms + column) * inverse)


@helper
def substitute(factor: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> None:
    """Forward and then back."""
    terms = len(weights)
    rest, inverses = factor[terms], factor[terms + 1]
    for column in range(0, terms, WIDTH):
        store(rest, column, load(targets, column))
    for row in range(terms):
        weights[row] = solved = rest[row] * inverses[row]
        for column in range(row - row % WIDTH, terms, WIDTH):
            store(rest, column, load(rest, column) - load(factor, row * terms + column) * solved)
    for column in range(0, terms, WIDTH):
        store(rest, column, load(weights, column))
        store(weights, column, splat(0))
    for row in range(terms - 1, -1, -1):
        known = splat(0)
        for column in range(row - row % WIDTH, terms, WIDTH):
            known += load(factor, row * terms + column) * load(weights, column)
        weights[row] = (rest[row] - total(known)) * inverses[row]
    for column in range(0, terms, WIDTH):
        store(weights, column, clip(load(weights, column), -_MAX_WEIGHT, _MAX_WEIGHT))


@helper
def dot(weights: np.ndarray, terms: np.ndarray) -> float:
    sums = splat(0)
    for column in range(0, len(weights), WIDTH):
        sums += load(weights, column) * load(terms, column)
    return total(sums)
