"""A temporal convolutional network that says, for each quarter second, what kind of sound it is.

`training/music` fits it. It is plain NumPy, so that a command that uses a daemon need not load Numba.
"""

from functools import cache
from math import prod
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rtsnn.music.features import HOP, RATE, Features, product

KINDS = ("speech", "music", "noise")
WEIGHTS = Path(__file__).with_name("weights.npz")


class Layer(NamedTuple):
    width: int
    taps: int = 1
    stride: int = 1
    dilation: int = 1

    @property
    def padding(self) -> tuple[int, int]:
        """How many rows of zeros go before and after a sound."""
        reach = (self.taps - 1) * self.dilation
        return reach // 2, reach - reach // 2

    @property
    def is_residual(self) -> bool:
        return self.taps > 1 and self.stride == 1


LAYERS = (
    Layer(48),
    *(Layer(width, taps=4, stride=2) for width in (48, 64, 64)),
    *(Layer(64, taps=3, dilation=dilation) for dilation in (1, 2, 4, 8)),
    Layer(len(KINDS)),
)
STEP_HOPS = prod(layer.stride for layer in LAYERS)
STEP_S = STEP_HOPS * HOP / RATE


class Network:
    """Takes a stream in pieces of any length. A step is answered once the four seconds after it are in."""

    def __init__(self, sample_rate: float) -> None:
        self._features = Features(sample_rate)
        self._waiting = [
            np.zeros((layer.padding[0], (len(weights) - 1) // layer.taps), np.float32)
            for layer, weights in zip(LAYERS, _weights(), strict=True)
        ]

    def push(self, mono: np.ndarray, last: bool = False) -> np.ndarray:
        """The probabilities of further steps, as `(kinds, steps)`."""
        rows = self._features.push(mono, last)
        for index, (layer, weights) in enumerate(zip(LAYERS, _weights(), strict=True)):
            end = np.zeros((layer.padding[1] * last, rows.shape[1]), np.float32)
            rows = np.concatenate([self._waiting[index], rows, end])
            count = max(-(-(len(rows) - sum(layer.padding)) // layer.stride), 0)
            self._waiting[index] = rows[count * layer.stride :]
            taps = [rows[tap * layer.dilation :: layer.stride][:count] for tap in range(layer.taps)]
            rows = product(np.hstack(taps), weights[:-1]) + weights[-1]
            if index < len(LAYERS) - 1:
                rows = np.maximum(rows, 0) + (taps[layer.taps // 2] if layer.is_residual else 0)
        odds = np.exp(rows - rows.max(axis=1, keepdims=True))
        return odds.T / odds.sum(axis=1)


@cache
def _weights() -> list[np.ndarray]:
    """For each layer: a row for each input of each tap, and then the biases."""
    with np.load(WEIGHTS) as saved:
        return [saved[name].astype(np.float32) for name in saved.files]
