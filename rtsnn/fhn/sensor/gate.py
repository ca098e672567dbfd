"""The outer gate, which weighs the populations' predictions and fuses their estimates.

Each weight is multiplied by the likelihood of its population's error. A trained perceptron then corrects the mixture,
mostly toward the untouched input where every population is in doubt.
"""

import math
from typing import Any

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import Lanes, gather, lanes, largest, minimum, rough_log2, splat, store, total, where
from rtsnn.compiler.records import FLOATS, WIDTH, record
from rtsnn.fhn import window
from rtsnn.fhn.sensor.evidence import likelihood
from rtsnn.fhn.sensor.perceptron import squash

# One lane a population. Recall has three, one for each window. The last lane is the mixture of the others.
TRACKED, BANKED, FOLLOWED, BISTABLE, RECALLED = range(5)
FUSED = WIDTH - 1
BRIEF, LATELY = 1 / 6, 1 / 32  # rates of the two running means that the perceptron reads

GATE = record(
    "",
    weight=FLOATS,
    prediction=FLOATS,  # made before the sample arrived
    output=FLOATS,  # the estimate after it
    inflow=FLOATS,
    bias=FLOATS,  # the brief mean of the error
    lately=FLOATS,  # a longer mean of its square, in units of the noise
    context=FLOATS,  # what the populations say of their own state
    ring=window.RING,
)


@helper
def start(gate: Any, exists: Lanes, leak: float) -> None:
    gate.weight[TRACKED] = 1
    lanes(gate).inflow, lanes(gate).lately = leak * exists, splat(1)


@helper
def with_mixture(each: Lanes, mixture: float) -> Lanes:
    return where(_is_mixture(), mixture, each)


@helper
def _is_mixture() -> Lanes:
    return gather(0, 0, 0, 0, 0, 0, 0, 1) > 0


@helper
def reweigh(gate: Any, errors: Lanes, variance: float, sharpness: float) -> None:
    node = lanes(gate)
    weight = node.weight * likelihood(errors * errors * (sharpness / variance))
    weight += node.inflow * total(weight)
    node.weight = weight / total(weight)


@helper
def describe(gate: Any, counted: Lanes, x: float, variances: Lanes, noise: float, scratch: Any) -> float:
    """Fill in the perceptron's inputs and basis, in units of the noise. Return the unit, with its sign.

    Signs are turned so that the mixture's error is positive, which makes the result exactly odd in the input.
    """
    node, scale = lanes(gate), 1 / math.sqrt(noise)
    errors, left = counted * (x - node.prediction) * scale, counted * (x - node.output) * scale
    sign = 1.0 if x >= gate.prediction[FUSED] else -1.0
    node.lately += LATELY * (minimum(errors * errors, 400) + 1e-6 - node.lately)
    bias = sign * node.bias
    node.bias += BRIEF * (squash(errors) * 2 + 1e-12 - node.bias)
    inputs = (
        squash(sign * errors),
        2 * bias,
        2 * node.weight,
        _against_mixture(rough_log2(node.lately), counted, 12),
        _against_mixture(rough_log2(counted * variances * (1 / noise) + 1e-6), counted, 24),
        node.context,
    )
    for block in range(len(inputs)):
        store(scratch.inputs, block * WIDTH, inputs[block])
    store(scratch.basis, 0, sign * left)
    store(scratch.basis, WIDTH, bias)
    return sign / scale


@helper
def _against_mixture(logs: Lanes, counted: Lanes, gain: float) -> Lanes:
    """Each population's log error over the mixture's, magnified; and in the last lane the mixture's own."""
    is_mixture = _is_mixture()
    mixture = total(where(is_mixture, logs, 0))
    return counted * squash(where(is_mixture, 3 * logs, gain * (logs - mixture)))


@helper
def admit(gate: Any, exists: Lanes, fitted: Any, count: int) -> None:
    """Weight leaks back only to predictors whose window is nearly as good as the best, and always to the trackers.

    The window holds errors x - y rather than y: var(x - y) is 2 var(x) (1 - C) for a predictor of the right size, and
    keeps its digits when C is all but 1.
    """
    _, var_error, _ = window.moments(gate.ring, count)
    closeness = exists / (var_error + 1e-20)
    lanes(gate).inflow = (
        fitted.leak * exists * where(closeness * (1 + fitted.admit) < largest(closeness), fitted.doubt, 1)
    )
    gate.inflow[TRACKED] = fitted.leak
