"""The resonator bank: fixed tunings from thousands of samples a cycle to two.

It predicts the next sample as a weighted sum of the resonators' states, fitted by least squares over the nodes that
the window admits.
"""

import math
from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import lanes, load, maximum, minimum, splat, sqrt, store, total
from rtsnn.compiler.records import WIDTH, pack, record
from rtsnn.fhn import window
from rtsnn.fhn.nodes import resonate
from rtsnn.fhn.sensor import least_squares
from rtsnn.fhn.sensor.fitted import Fitted

NODES = 3 * WIDTH
TERMS = 2 * NODES  # each resonator in both phases
BLOCKS = NODES // WIDTH

LOWEST_TURN, EVEN_FROM = 0.001, 1.0  # radians a sample
CUBIC = 1e-4  # extra damping, as a share of its own, when it swings as far as the signal
SHUT = 1e-6  # keeps the ridge of a shut node finite

BANK = record(
    "",
    blocks=(record("v quadrature gate", ring=window.RING), BLOCKS),
    fit=least_squares.layout(TERMS),
    baseline=np.float64,
    signal_share=np.float64,
)


def design(top_turn: float, fitted: Fitted) -> np.ndarray:
    """Resonators spaced by ratio at low frequencies and evenly at high ones, up to `top_turn` radians a sample."""
    lowest, highest = min(LOWEST_TURN, top_turn / 50), min(top_turn * 1.3, np.pi)
    warped = np.array([lowest, highest]) / EVEN_FROM
    first, last = np.log(warped) + warped
    spacing = (last - first) / (NODES - 0.5)
    table = np.geomspace(warped[0], warped[1], 1000)
    radians = EVEN_FROM * np.interp(first + spacing * np.arange(NODES), np.log(table) + table, table)
    width = fitted.overlap * spacing * radians / (1 + radians / EVEN_FROM)
    rate = width / (1 + width / 2)
    return pack(
        turn=2 * np.sin(radians / 2),
        stretch=1 / np.cos(radians / 2),  # gives the quadrature the amplitude of v
        rate=rate,
        noise_gain=rate / (2 - rate),
        cubic=CUBIC * rate,
    )


@helper
def fuse(bank: Any, constants: np.ndarray, blocks: np.ndarray) -> float:
    """The bank's weighted sum over `blocks` of resonators."""
    fused = splat(0)
    for block in range(BLOCKS):
        node = lanes(blocks[block])
        fused += node.v * load(bank.fit.weights, block * WIDTH)
        fused += node.quadrature * lanes(constants[block]).stretch * load(bank.fit.weights, NODES + block * WIDTH)
    return total(fused)


@helper
def excite(blocks: np.ndarray, constants: np.ndarray, drive: float, saturation: float) -> None:
    for block in range(BLOCKS):
        node, fixed = lanes(blocks[block]), lanes(constants[block])
        kick = fixed.rate * (drive - node.v)
        node.v, node.quadrature = resonate(node.v, node.quadrature, kick, fixed.turn, fixed.cubic * saturation)


@helper
def learn(bank: Any, design: Any, x: float, count: int, slot: int, variance: float) -> None:
    """Record how the nodes' predictions met `x`, weighing the sample by how well the bank is doing."""
    constants, weight = design.bank, 1 / math.sqrt(variance)
    target, terms = (x - bank.baseline) * weight, bank.fit.batch[count % least_squares.BATCH]
    for block in range(BLOCKS):
        node = lanes(bank.blocks[block])
        store(terms, block * WIDTH, node.v * weight)
        store(terms, NODES + block * WIDTH, node.quadrature * lanes(constants[block]).stretch * weight)
        window.observe(bank.blocks[block].ring[slot], splat(target), node.v * weight)
    terms[TERMS], fitted = target, design.fitted
    least_squares.add(
        bank.fit.products, bank.fit.batch, count, max(1 / fitted.bank_memory, fitted.haste / (count + 64))
    )


@helper
def advance(bank: Any, constants: np.ndarray, x: float, age: int, saturation: float) -> None:
    """Step every resonator on `x`, less a slowly moving baseline."""
    drive = x - bank.baseline
    excite(bank.blocks, constants, drive, saturation)
    bank.baseline += max(constants[0].turn[0], 1 / (age + 8)) * drive


@helper
def refit(bank: Any, design: Any, count: int, scratch: np.ndarray) -> None:
    """Open each node as far as its window shows more than noise alone would, and fit the weights again."""
    constants, fitted, noise = design.bank, design.fitted, 1 - bank.signal_share
    for block in range(BLOCKS):
        node, fixed = lanes(bank.blocks[block]), lanes(constants[block])
        _, var_v, covariance = window.moments(bank.blocks[block].ring, count)
        # Strong signals far from a node's tuning move its covariance by chance, but not its variance.
        floor = noise * fixed.noise_gain
        excess = minimum(covariance, var_v - floor) / floor - fitted.bank_chance / sqrt(0.5 * count * fixed.rate + 0.5)
        excess = maximum(excess, 0)
        node.gate = excess / (1 + excess) if design.windowed else splat(1)
        ridge = fitted.ridge / (node.gate * node.gate + SHUT)
        store(bank.fit.ridge, block * WIDTH, ridge)
        store(bank.fit.ridge, NODES + block * WIDTH, ridge)
    least_squares.solve(bank.fit, scratch)
    share = splat(0)
    for block in range(BLOCKS):
        share += load(bank.fit.weights, block * WIDTH) * lanes(constants[block]).rate
    bank.signal_share = min(max(fitted.signal_share * total(share), 0), 0.9)
