"""Which of the low bands lie on the harmonics of a voice."""

from typing import Any

import numpy as np

from rtsnn.fhn.graph import neighbour_sum
from rtsnn.jit import helper
from rtsnn.lanes import WIDTH, Lanes, largest, load, maximum, rough_exp2, splat, store, total

BANDS = 24  # to about 1 kHz; higher bands are too wide to part harmonics
PITCHES = 40
MEMORY_S = 0.0053

SHARPNESS = 3.3


def combs(centres_hz: np.ndarray) -> np.ndarray:
    """For each pitch, a row of zero mean and unit length that peaks at its harmonics."""
    harmonic = centres_hz[:BANDS] / np.geomspace(75, 360, PITCHES)[:, None]
    rows = np.where(harmonic < 0.5, -1, np.cos(2 * np.pi * harmonic))
    rows -= rows.mean(axis=1, keepdims=True)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@helper
def weigh(fits: np.ndarray, links: np.ndarray, contrast: np.ndarray, rate: float, chances: np.ndarray) -> None:
    """Update how well each comb fits the bands' `contrast`, and fill `chances` with the softmax of the fits."""
    best = splat(-np.inf)
    for block in range(len(links)):
        fit = load(fits, block * WIDTH)
        fit += rate * (neighbour_sum(links[block], contrast) - fit)
        store(fits, block * WIDTH, fit)
        best = maximum(best, fit)
    top, summed = largest(best), splat(0)
    for start in range(0, PITCHES, WIDTH):
        odds = rough_exp2(SHARPNESS * (load(fits, start) - top))
        store(chances, start, odds)
        summed += odds
    for start in range(0, PITCHES, WIDTH):
        store(chances, start, load(chances, start) * (1 / total(summed)))


@helper
def expected(links: Any, block: int, chances: np.ndarray) -> Lanes:
    """For a block of bands: positive on a likely harmonic, negative between two."""
    return neighbour_sum(links[block], chances) if block < len(links) else splat(0)
