"""The outer gate, which weighs the populations' predictions and fuses their estimates."""

from typing import Any

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import lanes, largest, minimum, total, where
from rtsnn.compiler.records import record
from rtsnn.fhn import window
from rtsnn.fhn.sensor.evidence import likelihood

# One lane a predictor. The last two only have a scale: the fused prediction's error, and the noise itself.
TRACKED, BANKED, FOLLOWED, BISTABLE, FUSED, NOISE = range(6)

SHARPNESS = 0.43  # the predictors err alike from sample to sample, so each sample counts for less than one
DIVERSITY = 0.34
LEAK = 1e-4  # weight that comes back to an admitted predictor at each sample
ADMIT, DOUBT = 1.7, 0.003  # one whose window is this much worse than the best gets only this share of the leak

GATE = record("weight prediction output exists inflow", ring=window.RING)


@helper
def start(gate: Any, resonant: bool) -> None:
    gate.exists[TRACKED] = gate.exists[BISTABLE] = gate.weight[TRACKED] = 1
    gate.exists[BANKED] = gate.exists[FOLLOWED] = resonant
    lanes(gate).inflow = LEAK * lanes(gate).exists


@helper
def reweigh(gate: Any, x: float, fused: float, variance: float, sharpness: float) -> None:
    """Multiply each weight by the likelihood of its error, with some credit for erring differently from the rest."""
    node = lanes(gate)
    error, difference = x - node.prediction, fused - node.prediction
    loss = (error * error - DIVERSITY * minimum(difference * difference, variance)) * (1 / variance)
    weight = node.weight * likelihood(sharpness * SHARPNESS * loss)
    weight = weight / total(weight) + node.inflow
    node.weight = weight / total(weight)


@helper
def admit(gate: Any, count: int) -> None:
    """Weight leaks back only to predictors whose window is nearly as good as the best, and always to the trackers.

    The window holds errors x - y rather than y: var(x - y) is 2 var(x) (1 - C) for a predictor of the right size, and
    keeps its digits when C is all but 1.
    """
    node = lanes(gate)
    _, var_error, _ = window.moments(gate.ring, count)
    closeness = node.exists / (var_error + 1e-20)
    node.inflow = LEAK * node.exists * where(closeness * ADMIT < largest(closeness), DOUBT, 1)
    gate.inflow[TRACKED] = LEAK
