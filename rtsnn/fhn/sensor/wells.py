"""Bistable nodes for a two-level signal, and the two levels that they stand for.

A node's `v` sums the evidence for the high level over the low one. Its cubic term walls that sum in, so the node
rests in one of two wells, and it takes a run of evidence to cross. Deep wells suit long bits, shallow ones short bits.
"""

import math
from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import Lanes, clip, lanes, largest, splat, store, total, where
from rtsnn.compiler.records import WIDTH, pack, record
from rtsnn.fhn import window
from rtsnn.fhn.graph import REWIRING, by_block, link_weights, neighbour_sum
from rtsnn.fhn.nodes import Constants, step
from rtsnn.fhn.population import Parts

NODES = WIDTH

DEPTHS = (2.2, 10.0)  # the log-odds at which the shallowest and the deepest node come to rest
BISTABILITY = 0.1  # how far v excites itself, against the evidence that a sample brings
COUPLING = 0.025
LEAK, ADMIT = 1e-6, 1.1
MAX_EVIDENCE = 30.0  # log-odds a sample; enough to leave the deepest well at once
SETTLED_RATE, UNSETTLED_RATE = 1e-4, 0.018  # how fast the levels move while the wells are trusted, and while not
TRUSTED_WEIGHT = 0.25
CENTRE_RATE, NOISE_RATE = 1e-3, 2e-3

WELLS = record(
    "v gate admitted prediction evidence output",
    ring=window.RING,
    levels=(np.float64, (2,)),
    rates=(np.float64, (2,)),
    centre=np.float64,
    noise=np.float64,
)


def design(seed: int, parts: Parts) -> tuple[np.ndarray, np.ndarray]:
    constants = pack(depth=np.geomspace(*DEPTHS, NODES), cubic=parts.cubic)
    return constants, by_block(parts.coupling * COUPLING * link_weights(NODES, REWIRING, seed), NODES)


@helper
def start(wells: Any) -> None:
    lanes(wells).gate, lanes(wells).admitted = splat(1 / NODES), splat(1)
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
def advance(wells: Any, design: Any, shared: np.ndarray, x: float, heard: bool) -> float:
    """Kick every node with the evidence in `x`, reweigh and step them, and return the side that they are on."""
    node, fixed = lanes(wells), lanes(design.wells[0])
    gap, middle = wells.levels[1] - wells.levels[0], value(wells, 0.0)
    precision = min(1 / (wells.noise + 1e-30), 2 * MAX_EVIDENCE / (gap * gap + 1e-30))
    drift = precision * gap * gap / 2  # the evidence that a sample brings on average
    kick = splat(heard * min(max(precision * gap * (x - middle), -3 * MAX_EVIDENCE), 3 * MAX_EVIDENCE))
    gate = node.gate * (1 + design.sharpness * 0.9999 * node.prediction * side_of(kick))
    gate = gate / total(gate) + LEAK * node.admitted
    node.gate = gate / total(gate)
    v = node.v + kick
    node.evidence, node.output = v, side_of(v)

    store(shared[0], 0, node.gate)
    store(shared[1], 0, node.gate * v)
    links = design.well_links[0]
    pull = min(drift, 1) * (neighbour_sum(links, shared[1]) - v * neighbour_sum(links, shared[0]))
    # The wall that holds a node `depth` from the middle against that drift.
    reach = fixed.depth + drift
    growth = BISTABILITY * drift / reach
    cubic = fixed.cubic * ((1 + growth) * reach / fixed.depth - 1) / (reach * reach)
    v, _ = step(v, splat(0), pull, Constants(1 + growth, splat(1), cubic, splat(0), splat(0)))
    node.v = clip(v, -1e4, 1e4)
    return total(node.gate * node.output)


@helper
def learn_levels(wells: Any, x: float, side: float, tracked: float, weight: float, age: int) -> None:
    """Move each level toward the samples on its side. While the wells have little `weight`, the trackers pick it."""
    trust = min(weight / TRUSTED_WEIGHT, 1)
    wells.centre += max(CENTRE_RATE, 1 / (age + 1)) * (tracked - wells.centre)
    side = trust * side + (1 - trust) * math.copysign(1, tracked - wells.centre)
    square, limit = 0.0, 10 * (math.sqrt(wells.noise) + abs(wells.levels[1] - wells.levels[0])) + 1e-6
    for index in range(2):
        share, error = (1 + (2 * index - 1) * side) / 2, min(max(x - wells.levels[index], -limit), limit)
        square += share * error * error
        rate = wells.rates[index] / (1 + share * wells.rates[index] / 2)
        wells.rates[index] = min(max(rate, SETTLED_RATE + (1 - trust) * UNSETTLED_RATE), 1)
        wells.levels[index] += share * wells.rates[index] * error
    wells.noise += max(NOISE_RATE, 1 / (age + 2)) * (min(square, 25 * wells.noise + 1e-12) - wells.noise)


@helper
def mirror(wells: Any, copy: Any) -> None:
    """Make `copy` the same nodes, undecided, to be run backward."""
    node, image = lanes(wells), lanes(copy)
    image.v, image.gate, image.admitted = splat(0), node.gate, node.admitted
    copy.levels[0], copy.levels[1], copy.noise = wells.levels[0], wells.levels[1], wells.noise


@helper
def admit(wells: Any, count: int) -> None:
    """Only nodes whose predictions correlate nearly as well as the best node's can win weight back."""
    var_x, var_y, covariance = window.moments(wells.ring, count)
    correlation = window.correlation(var_x, var_y, covariance)
    lanes(wells).admitted = where(1 - correlation > (1 - largest(correlation)) * ADMIT, 1e-3, 1)
