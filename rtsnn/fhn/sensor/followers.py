"""Followers: resonators that lock on to a line in the spectrum, follow its frequency, and narrow as far as it allows.

They share one error, so each hears the input less what the others explain. A free follower is placed wherever that
error still correlates with a resonator of the bank.
"""

import math
from typing import Any

import numpy as np

from rtsnn.fhn.nodes import energy, flush_tiny, resonate
from rtsnn.fhn.sensor import bank as resonators
from rtsnn.jit import helper
from rtsnn.lanes import WIDTH, clip, lanes, maximum, minimum, record, splat, total

NODES = WIDTH

LOCK = 0.37
SWEEP = 0.08
NARROWING = 0.22
F_POWER = 0.18
F_CHANCE = 1.5
WIDEST = 0.27
FIRST_WIDTH = 0.42
SEARCH_RATE = 0.022
SEARCH_CHANCE = 4.0
NEAR = 1.0
OUST = 0.9
LOWEST = 15.0
F_BASE = 2e-4
F_CUBIC = 1e-4
_HIGHEST_TURN = 1.995

FOLLOWERS = record(
    "v quadrature turn sweep rate power gate probe probe_quadrature placed",
    search=(record("in_phase quadrature"), (resonators.BLOCKS,)),
    baseline=np.float64,
)


@helper
def predict(followers: Any) -> float:
    node = lanes(followers)
    return followers.baseline + total(node.gate * node.v)


@helper
def advance(followers: Any, error: float, variance: float, age: int, lowest_turn: float, cubic: float) -> float:
    """Step the followers on their shared prediction error; return the share of it that is signal."""
    node = lanes(followers)
    uptake = total(node.gate * node.rate)
    residual = error / (1 + uptake)
    followers.baseline += max(F_BASE, 1.4 / (age + 8)) * residual
    own_error = node.placed * residual - (1 - node.gate) * node.v
    kick, noise = node.rate * own_error, variance * node.rate + 1e-30
    amplitude = energy(node.v, node.quadrature, node.turn)
    node.power += F_POWER * node.rate * (amplitude - node.power)

    # A kick along the quadrature is a phase error: it corrects the frequency, and the frequency's drift.
    slip = LOCK * node.rate * kick * node.quadrature / (amplitude + node.power + 0.1 * noise)
    node.sweep -= SWEEP * node.rate * (slip + 0.1 * node.sweep)
    node.turn = clip(node.turn - slip + node.sweep, 0.7 * LOWEST * lowest_turn, _HIGHEST_TURN)
    node.v, node.quadrature = resonate(node.v, node.quadrature, kick, node.turn, cubic * F_CUBIC * node.rate)

    # A probe of the same tuning hears the error. While it can predict the error, the follower is too narrow.
    widening = clip(NARROWING / variance * own_error * node.probe, -0.1, 0.1)
    probe_kick = node.rate * (own_error - node.probe)
    node.probe, node.probe_quadrature = resonate(node.probe, node.probe_quadrature, probe_kick, node.turn, splat(0))
    node.rate = clip(node.rate * (1 + widening), 2e-4 * node.turn, minimum(2 * node.turn, WIDEST))
    node.gate = maximum(1 - F_CHANCE * noise / (node.power + 1e-30), 0)
    return uptake / (1 + uptake)


@helper
def search(followers: Any, bank: Any, constants: np.ndarray, error: float) -> None:
    """Correlate the followers' error with both phases of each resonator of the bank."""
    for block in range(resonators.BLOCKS):
        found, node, fixed = lanes(followers.search[block]), lanes(bank.blocks[block]), lanes(constants[block])
        rate = SEARCH_RATE * fixed.rate
        found.in_phase += rate * (error * node.v - found.in_phase)
        found.quadrature += rate * (error * node.quadrature * fixed.stretch - found.quadrature)


@helper
def place(followers: Any, bank: Any, constants: np.ndarray, variance: float) -> None:
    """Put a follower on the strongest unexplained line, if that beats chance and the follower it would replace."""
    strongest, block, lane = 0.0, 0, 0
    for candidate in range(resonators.NODES):
        row, column = divmod(candidate, WIDTH)
        fixed = constants[row]
        chance = math.sqrt(variance * bank.blocks[row].power[column] * SEARCH_RATE * fixed.rate[column] / 4)
        excess = followers.search[row].in_phase[column] - SEARCH_CHANCE * chance
        if excess > strongest and fixed.turn[column] > LOWEST * constants[0].turn[0]:
            strongest, block, lane = excess, row, column
    if strongest <= 0:
        return
    found, width = followers.search[block], constants[block].rate[lane]
    # A resonator lags a line above its tuning and leads one below, which tells how far off the line is.
    detuning = min(max(-found.quadrature[lane] / found.in_phase[lane], -2), 2) * width / 2
    turn = min(constants[block].turn[lane] + detuning / constants[block].stretch[lane], _HIGHEST_TURN)

    chosen, least = 0, math.inf
    for node in range(NODES):
        strength = followers.gate[node] * followers.power[node]
        nearby = strength > 0 and abs(followers.turn[node] - turn) < NEAR * width
        if nearby or strength < least:
            chosen, least = node, strength
        if nearby:
            break
    if 2 * strongest < OUST * least:
        return
    followers.v[chosen], followers.quadrature[chosen] = bank.blocks[block].v[lane], bank.blocks[block].quadrature[lane]
    followers.turn[chosen], followers.rate[chosen] = turn, FIRST_WIDTH * width
    followers.power[chosen], followers.placed[chosen] = 2 * found.in_phase[lane], 1
    followers.sweep[chosen] = followers.probe[chosen] = followers.probe_quadrature[chosen] = 0
    found.in_phase[lane] = found.quadrature[lane] = 0
    for row in range(resonators.BLOCKS):
        others = lanes(followers.search[row])
        others.in_phase, others.quadrature = flush_tiny(0.5 * others.in_phase), flush_tiny(0.5 * others.quadrature)
