"""Prewhitening: the network hears the input through the filter that makes its noise white.

The filter is the inverse of an autoregressive model of the noise, scaled to pass slow signals as they are. What the
network removes goes back through the model itself before it is taken from the input, so a sample from which nothing is
removed stays as it was.
"""

import math
from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.records import record
from rtsnn.fhn.sensor import spectrum
from rtsnn.fhn.sensor.spectrum import BINS, EDGES, PLATEAU, SIZE
from rtsnn.noise_profile import DEPTH, ORDER

LINE = 4.0  # times the power beside it, from which a bin holds a line

MODEL = record(
    "",
    taps=(np.float64, (ORDER + 1,)),  # they sum to 1; all 0 while the noise is taken to be white
    dither=np.float64,  # fills the bands where the noise is too weak to model, as a standard deviation
    gain=np.float64,  # the noise's standard deviation, over what it becomes when whitened
)
PAST = record("", values=(np.float64, (2 * ORDER,)), place=np.int64)  # a ring, written twice so that it never wraps
SCRATCH = record("", shape=(np.float64, (BINS,)), lags=(np.float64, (ORDER + 1,)), taps=(np.float64, (ORDER + 1,)))


@helper
def is_on(model: Any) -> bool:
    return model.taps[0] > 0


@helper
def from_past(model: Any, past: Any) -> float:
    """What the earlier values add to the filter's output."""
    first, odd, even = past.place % ORDER, 0.0, 0.0
    for lag in range(0, ORDER, 2):
        odd += model.taps[lag + 1] * past.values[first + lag]
        even += model.taps[lag + 2] * past.values[first + lag + 1]
    return odd + even


@helper
def push(past: Any, x: float) -> None:
    past.place = (past.place + ORDER - 1) % ORDER
    past.values[past.place] = past.values[past.place + ORDER] = x


@helper
def recolour(model: Any, past: Any, white: float, largest: float) -> float:
    """The noise in the input, given the next value of the whitened noise."""
    noise = (white - from_past(model, past)) / model.taps[0]
    noise = noise if 1e-200 < abs(noise) < largest else 0.0
    push(past, noise)
    return noise


@helper
def fit(model: Any, power: np.ndarray, edge: int, turns: np.ndarray, scratch: Any) -> None:
    """Model the noise on a spectrum. Below the bin `edge`, if that is not 0, it is signal; above, all is noise."""
    low, high = (edge, min(2 * edge, BINS)) if edge else (EDGES[0], EDGES[PLATEAU + 1])
    plateau, shape, lags = spectrum.mean(power, low, high), scratch.shape, scratch.lags
    for index in range(BINS):
        level = power[index] if index >= high else plateau
        if index >= high:  # a steady line is left to the network, so the filter must not notch it
            beside = max(
                spectrum.mean(power, index - 8, index - 4),
                spectrum.mean(power, min(index + 5, BINS - 1), min(index + 9, BINS)),
            )
            level = beside if level > LINE * beside else level
        shape[index] = min(level / plateau, LINE) + DEPTH
    for lag in range(ORDER + 1):
        lags[lag] = -(shape[0] + shape[BINS - 1] * (1 - 2 * (lag % 2))) / SIZE
        for index in range(BINS):
            turn = index * lag % SIZE
            lags[lag] += 2 / SIZE * shape[index] * turns[min(turn, SIZE - turn), 0]
    error = _levinson(lags, model.taps, scratch.taps)
    passed = 0.0
    for tap in model.taps:
        passed += tap
    for lag in range(ORDER + 1):
        model.taps[lag] = model.taps[lag] / passed if 1e-6 < passed < 1e6 else 0.0
    model.dither, model.gain = math.sqrt(abs(DEPTH * plateau)), min(1e6, abs(passed) * math.sqrt(lags[0] / error))


@helper
def _levinson(lags: np.ndarray, taps: np.ndarray, before: np.ndarray) -> float:
    """Solve the Yule-Walker equations by the Levinson-Durbin recursion, and return the prediction's error."""
    taps[0], error = 1, lags[0]
    for order in range(1, ORDER + 1):
        taps[order], reflection = 0, 0.0
        for lag in range(order + 1):
            before[lag] = taps[lag]
            reflection -= taps[lag] * lags[order - lag] / error
        for lag in range(1, order + 1):
            taps[lag] += reflection * before[order - lag]
        error *= 1 - reflection * reflection
    return error
