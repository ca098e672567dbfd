"""The resonator bank: fixed tunings from thousands of samples a cycle to two, and two ways of fusing them.

Both predict the next sample as a weighted sum of the resonators' states. The steady weights are fitted by least
squares over the nodes that the gate admits; the nimble weights follow the gradient, and keep up with a sweep.
"""

import math
from typing import Any

import numpy as np

from rtsnn.fhn import window
from rtsnn.fhn.nodes import flush_tiny, resonate
from rtsnn.fhn.sensor import least_squares
from rtsnn.jit import helper
from rtsnn.lanes import WIDTH, lanes, load, maximum, minimum, pack, record, splat, sqrt, store, total

NODES = least_squares.TERMS // 2
BLOCKS = NODES // WIDTH

LOWEST_TURN = 0.001
EVEN_FROM = 0.9
OVERLAP = 0.9
BASELINE_RATE = 0.4
CHANCE = 3.5
RIDGE = 10.0
STEADY_SHARE = 1.2
NIMBLE_STEP = 1.3
NIMBLE_LEAK = 0.02
NIMBLE_FLOOR = 30.0
NIMBLE_SHARE = 0.1
POWER_RATE = 1.3
B_CUBIC = 1e-4
B_FLOOR = 1.1
SHUT = 1e-6

BANK = record(
    "",
    blocks=(
        record("v quadrature power nimble_v nimble_quadrature gate correlation", ring=(window.SUMS, (window.SLOTS,))),
        (BLOCKS,),
    ),
    fit=least_squares.FIT,
    baseline=np.float64,
    steady_share=np.float64,
    strongest=np.float64,
)


def design(top_turn: float, cubic: bool) -> np.ndarray:
    """Resonators spaced by ratio at low frequencies and evenly at high ones, up to `top_turn` radians a sample."""
    lowest, highest = min(LOWEST_TURN, top_turn / 50), min(top_turn * 1.3, np.pi)
    warped = np.array([lowest, highest]) / EVEN_FROM
    first, last = np.log(warped) + warped
    spacing = (last - first) / (NODES - 0.5)
    table = np.geomspace(*warped, 1000)
    radians = EVEN_FROM * np.interp(first + spacing * np.arange(NODES), np.log(table) + table, table)
    width = OVERLAP * spacing * radians / (1 + radians / EVEN_FROM)
    rate = width / (1 + width / 2)
    return pack(
        turn=2 * np.sin(radians / 2),
        stretch=1 / np.cos(radians / 2),  # gives the quadrature the amplitude of v
        rate=rate,
        noise_gain=rate / (2 - rate),
        cubic=cubic * B_CUBIC * rate,
    )


@helper
def predict(bank: Any, constants: np.ndarray) -> tuple[float, float]:
    """The steady and the nimble prediction of the next sample."""
    steady = nimble = splat(0)
    for block in range(BLOCKS):
        node = lanes(bank.blocks[block])
        quadrature = node.quadrature * lanes(constants[block]).stretch
        steady += node.v * load(bank.fit.weights, block * WIDTH)
        steady += quadrature * load(bank.fit.weights, NODES + block * WIDTH)
        nimble += node.v * node.nimble_v + quadrature * node.nimble_quadrature
    return bank.baseline + total(steady), bank.baseline + total(nimble)


@helper
def learn(bank: Any, constants: np.ndarray, x: float, count: int, slot: int, steady_variance: float) -> None:
    """Record how the nodes' predictions met `x`, weighing the sample by how well the bank is doing."""
    weight = 1 / math.sqrt(steady_variance)
    target, terms = (x - bank.baseline) * weight, bank.fit.batch[count % least_squares.BATCH]
    for block in range(BLOCKS):
        node = lanes(bank.blocks[block])
        store(terms, block * WIDTH, node.v * weight)
        store(terms, NODES + block * WIDTH, node.quadrature * lanes(constants[block]).stretch * weight)
        window.observe(bank.blocks[block].ring[slot], splat(target), node.v * weight)
    least_squares.add(bank.fit, count, target)


@helper
def nudge(bank: Any, constants: np.ndarray, error: float, variance: float) -> float:
    """Move the nimble weights of the ringing nodes against `error`; return the share of it that is signal."""
    reach = pace = share = splat(0)
    for block in range(BLOCKS):
        node, fixed = lanes(bank.blocks[block]), lanes(constants[block])
        quadrature = node.quadrature * fixed.stretch
        energy = node.v * node.v + quadrature * quadrature
        node.power += minimum(POWER_RATE * fixed.rate, 0.1) * (energy - node.power)
        energy *= _eagerness(node, fixed, variance)
        reach += energy
        pace += energy * fixed.rate
        share += node.nimble_v * fixed.rate
    rate = total(pace) / (total(reach) + 1e-30)
    change = NIMBLE_STEP * error * rate / (total(reach) + 0.1 * variance * rate + 1e-30)
    for block in range(BLOCKS):
        node, fixed = lanes(bank.blocks[block]), lanes(constants[block])
        keep, move = 1 - NIMBLE_LEAK * fixed.rate, change * _eagerness(node, fixed, variance)
        node.nimble_v = keep * node.nimble_v + move * node.v
        node.nimble_quadrature = keep * node.nimble_quadrature + move * node.quadrature * fixed.stretch
    return min(max(NIMBLE_SHARE * total(share) + NIMBLE_STEP * rate, 0), 0.9)


@helper
def _eagerness(node: Any, fixed: Any, variance: float) -> Any:
    above_noise = node.power / (node.power + NIMBLE_FLOOR * variance * fixed.rate)
    return above_noise * above_noise * fixed.rate


@helper
def advance(bank: Any, constants: np.ndarray, x: float, age: int, power: float) -> None:
    """Step every resonator on `x`, less a slowly moving baseline; `power` is the scale of the cubic term."""
    drive, saturation = x - bank.baseline, splat(1 / power)
    for block in range(BLOCKS):
        node, fixed = lanes(bank.blocks[block]), lanes(constants[block])
        kick = fixed.rate * (drive - node.v)
        node.v, node.quadrature = resonate(node.v, node.quadrature, kick, fixed.turn, fixed.cubic * saturation)
    bank.baseline += max(BASELINE_RATE * constants[0].turn[0], 1 / (age + 8)) * drive


@helper
def refit(bank: Any, constants: np.ndarray, count: int, gated: bool, scratch: np.ndarray) -> None:
    """Open each node as far as its window shows more than noise alone would, and fit the steady weights again."""
    noise = B_FLOOR * (1 - bank.steady_share)
    for block in range(BLOCKS):
        node, fixed = lanes(bank.blocks[block]), lanes(constants[block])
        var_x, var_v, covariance = window.moments(bank.blocks[block].ring, count)
        node.correlation = window.correlation(var_x, var_v, covariance)
        # Strong signals far from a node's tuning move its covariance by chance, but not its variance.
        floor = noise * fixed.noise_gain
        excess = minimum(covariance, var_v - floor) / floor - CHANCE / sqrt(0.5 * count * fixed.rate + 0.5)
        excess = maximum(excess, 0)
        node.gate = excess / (1 + excess) if gated else splat(1)
        for first in (0, NODES):
            store(bank.fit.ridge, first + block * WIDTH, RIDGE / (node.gate * node.gate + SHUT))
        node.nimble_v, node.nimble_quadrature = flush_tiny(node.nimble_v), flush_tiny(node.nimble_quadrature)
    least_squares.solve(bank.fit, scratch)
    share = splat(0)
    for block in range(BLOCKS):
        share += load(bank.fit.weights, block * WIDTH) * lanes(constants[block]).rate
    bank.steady_share = min(max(STEADY_SHARE * total(share), 0), 0.9)
