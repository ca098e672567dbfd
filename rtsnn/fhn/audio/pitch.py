"""Which of the low bands lie on the harmonics of a voice."""

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import Lanes, largest, load, maximum, rough_exp2, splat, store, total
from rtsnn.compiler.records import WIDTH

BANDS = 24  # to about 1 kHz; higher bands are too wide to part harmonics
PITCHES = 40
MEMORY_S = 0.0078

SHARPNESS = 4.3


def combs(centres_hz: np.ndarray) -> np.ndarray:
    """For each pitch, a row of zero mean and unit length that peaks at its harmonics."""
    harmonic = centres_hz[:BANDS] / np.geomspace(75, 360, PITCHES)[:, None]
    rows = np.where(harmonic < 0.5, -1, np.cos(2 * np.pi * harmonic))
    rows -= rows.mean(axis=1, keepdims=True)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@helper
def weigh(fits: np.ndarray, by_band: np.ndarray, contrast: np.ndarray, rate: float, chances: np.ndarray) -> None:
    """Update how well each comb fits the bands' `contrast`, and fill `chances` with the softmax of the fits."""
    best = splat(-np.inf)
    for start in range(0, PITCHES, WIDTH):
        fit = load(fits, start)
        fit += rate * (_product(contrast, by_band, start, BANDS, PITCHES) - fit)
        store(fits, start, fit)
        best = maximum(best, fit)
    top, summed = largest(best), splat(0)
    for start in range(0, PITCHES, WIDTH):
        odds = rough_exp2(SHARPNESS * (load(fits, start) - top))
        store(chances, start, odds)
        summed += odds
    for start in range(0, PITCHES, WIDTH):
        store(chances, start, load(chances, start) * (1 / total(summed)))


@helper
def expected(by_pitch: np.ndarray, start: int, chances: np.ndarray) -> Lanes:
    """For eight bands from `start` on: positive on a likely harmonic, negative between two."""
    return _product(chances, by_pitch, start, PITCHES, BANDS) if start < BANDS else splat(0)


@helper
def _product(vector: np.ndarray, matrix: np.ndarray, start: int, rows: int, columns: int) -> Lanes:
    """(vector @ matrix)[start : start + 8]"""
    even = odd = splat(0)
    for pair in range(rows // 2):
        even += vector[2 * pair] * load(matrix, 2 * pair * columns + start)
        odd += vector[2 * pair + 1] * load(matrix, (2 * pair + 1) * columns + start)
    return even + odd
