"""Bistable nodes for a two-level signal, and the two levels that they stand for.

A node's `v` sums the evidence for the high level over the low one. Its cubic term walls that sum in, so the node
rests in one of two wells, and it takes a run of evidence to cross. Deep wells suit long bits, shallow ones short bits.
"""

import math
from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import Lanes, clip, lanes, splat, total
from rtsnn.compiler.records import WIDTH, pack, record
from rtsnn.fhn import window
from rtsnn.fhn.nodes import Constants, bounded, step
from rtsnn.fhn.population import Parts
from rtsnn.fhn.sensor.fitted import Fitted

NODES = WIDTH

LEAK = 1e-6  # keeps a node's share from dying out
MAX_EVIDENCE = 30.0  # log-odds a sample; enough to leave the deepest well at once
CENTRE_RATE, NOISE_RATE = 1e-3, 2e-3

WELLS = record(
    "v gate prediction evidence output",
    ring=window.RING,
    levels=(np.float64, (2,)),
    rates=(np.float64, (2,)),
    centre=np.float64,
    noise=np.float64,
)


def design(parts: Parts, fitted: Fitted) -> np.ndarray:
    return pack(depth=np.geomspace(fitted.shallowest, fitted.deepest, NODES), cubic=parts.cubic)


@helper
def start(wells: Any) -> None:
    lanes(wells).gate = splat(1 / NODES)
    wells.levels[0], wells.levels[1], wells.noise = -0.5, 0.5, 1
    wells.rates[0] = wells.rates[1] = 0.2


@helper
def side_of(v: Lanes) -> Lanes:
    """tanh(v / 2): from -1 in the low well to 1 in the high one."""
    v = clip(v, -20, 20) * (1 / 32)
    up, down = 1 + v, 1 - v
    for _ in range(4):
        up, down = up * up, down * down
    return (up - down) / (up + down)


@helper
def value(wells: Any, side: float) -> float:
    return (wells.levels[0] * (1 - side) + wells.levels[1] * (1 + side)) / 2


@helper
def predict(wells: Any) -> float:
    node = lanes(wells)
    node.prediction = side_of(node.v)
    return value(wells, total(node.gate * node.prediction))


@helper
def advance(wells: Any, design: Any, x: float, heard: bool) -> float:
    """Kick every node with the evidence in `x`, reweigh and step them, and return the side that they are on."""
    node, fixed = lanes(wells), lanes(design.wells[0])
    gap, middle = wells.levels[1] - wells.levels[0], value(wells, 0.0)
    precision = min(1 / (wells.noise + 1e-30), 2 * MAX_EVIDENCE / (gap * gap + 1e-30))
    drift = precision * gap * gap / 2  # the evidence that a sample brings on average
    kick = splat(heard * bounded(precision * gap * (x - middle), 3 * MAX_EVIDENCE))
    gate = node.gate * (1 + design.sharpness * 0.9999 * node.prediction * side_of(kick)) + LEAK
    node.gate = gate / total(gate)
    v = node.v + kick
    node.evidence, node.output = v, side_of(v)

    # The wall that holds a node `depth` from the middle against that drift.
    reach = fixed.depth + drift
    growth = design.fitted.bistability * drift / reach
    cubic = fixed.cubic * ((1 + growth) * reach / fixed.depth - 1) / (reach * reach)
    v, _ = step(v, splat(0), splat(0), Constants(1 + growth, splat(1), cubic, splat(0), splat(0)))
    node.v = clip(v, -1e4, 1e4)
    return total(node.gate * node.output)


@helper
def learn_levels(wells: Any, fitted: Any, x: float, side: float, tracked: float, weight: float, age: int) -> None:
    """Move each level toward the samples on its side. While the wells have little `weight`, the trackers pick it."""
    trust = min(weight / fitted.trusted_weight, 1)
    wells.centre += max(CENTRE_RATE, 1 / (age + 1)) * (tracked - wells.centre)
    side = trust * side + (1 - trust) * math.copysign(1, tracked - wells.centre)
    square, limit = 0.0, 10 * (math.sqrt(wells.noise) + abs(wells.levels[1] - wells.levels[0])) + 1e-6
    for index in range(2):
        share, error = (1 + (2 * index - 1) * side) / 2, bounded(x - wells.levels[index], limit)
        square += share * error * error
        rate = wells.rates[index] / (1 + share * wells.rates[index] / 2)
        wells.rates[index] = min(max(rate, fitted.settled_rate + (1 - trust) * fitted.unsettled_rate), 1)
        wells.levels[index] += share * wells.rates[index] * error
    wells.noise += max(NOISE_RATE, 1 / (age + 2)) * (min(square, 25 * wells.noise + 1e-12) - wells.noise)


@helper
def mirror(wells: Any, copy: Any) -> None:
    """Make `copy` the same nodes, undecided, to be run backward."""
    node, image = lanes(wells), lanes(copy)
    image.v, image.gate, image.prediction = splat(0), node.gate, splat(0)
    copy.levels[0], copy.levels[1], copy.noise = wells.levels[0], wells.levels[1], wells.noise
