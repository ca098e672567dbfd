"""Followers: resonators that lock on to a line in the spectrum, follow its frequency, and narrow as far as it allows.

They share one error, so each hears the input less what the others explain. A free follower is placed wherever that
error still correlates with a resonator of the bank.
"""

import math
from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import clip, lanes, maximum, minimum, splat, total, where
from rtsnn.compiler.records import WIDTH, record
from rtsnn.fhn import window
from rtsnn.fhn.nodes import energy, flush_tiny, resonate
from rtsnn.fhn.sensor import bank as resonators

NODES = WIDTH

# Gains and rates are shares of a follower's own rate, which is its bandwidth.
LOCK, SWEEP = 0.6, 0.1  # how hard a phase error pulls the frequency, and the frequency's drift
WIDENING, SETTLING = 0.12, 0.03
POWER_RATE = 0.3
OPENS_ABOVE = 1.7  # times the power that noise alone would give it
CUBIC = 1e-4
BASELINE_RATE = 5e-5

# These are shares of the rate of the bank's resonator that finds the line.
SEARCH_RATE, FIRST_WIDTH, NEAR = 0.007, 0.9, 0.9
PATIENCE = 2.6  # its time constants since the last placing, before it may place again
SEARCH_CHANCE = 4.2  # standard deviations
OUST = 1.5  # how much stronger a line must be than the one that it displaces
LOWEST = 7.0  # times the bank's lowest tuning; slower lines give too few cycles to lock on to

NARROWEST = 2e-4  # of its frequency
_HIGHEST_TURN = 1.9995

FOLLOWERS = record(
    "v quadrature turn sweep rate power gate probe probe_quadrature placed",
    search=(record("in_phase quadrature power"), (resonators.BLOCKS,)),
    ring=window.RING,
    searched=np.int64,
    baseline=np.float64,
)


@helper
def predict(followers: Any) -> float:
    node = lanes(followers)
    return followers.baseline + total(node.gate * node.v)


@helper
def advance(followers: Any, constants: np.ndarray, error: float, variance: float, age: int, saturation: float) -> float:
    """Step the followers on their shared prediction error; return the share of it that is signal."""
    node = lanes(followers)
    lowest = 0.6 * LOWEST * constants[0].turn[0]
    uptake = total(node.gate * node.rate)
    residual = error / (1 + uptake)
    followers.baseline += max(BASELINE_RATE, 1.4 / (age + 8)) * residual
    own_error = node.placed * residual - (1 - node.gate) * node.v
    kick, noise = node.rate * own_error, variance * node.rate + 1e-30
    amplitude = energy(node.v, node.quadrature, node.turn)
    node.power += POWER_RATE * node.rate * (amplitude - node.power)

    # A kick along the quadrature is a phase error: it corrects the frequency, and the frequency's drift.
    slip = LOCK * node.rate * kick * node.quadrature / (amplitude + node.power + 0.1 * noise)
    node.sweep -= SWEEP * node.rate * (slip + 0.1 * node.sweep)
    node.turn = clip(node.turn - slip + node.sweep, lowest, _HIGHEST_TURN)
    node.v, node.quadrature = resonate(node.v, node.quadrature, kick, node.turn, saturation * CUBIC * node.rate)

    # A probe of the same tuning hears the error. While it can predict the error, the follower is too narrow.
    widening = clip(WIDENING / variance * own_error * node.probe, -0.1, 0.1)
    probe_kick = node.rate * (own_error - node.probe)
    node.probe, node.probe_quadrature = resonate(node.probe, node.probe_quadrature, probe_kick, node.turn, splat(0))
    node.rate *= 1 + widening - SETTLING * node.rate
    node.rate = clip(node.rate, NARROWEST * node.turn, minimum(10 * node.turn, 1))
    node.placed = where(node.turn > lowest, node.placed, 0)  # one that slid this low has lost its line
    node.gate = node.placed * maximum(1 - OPENS_ABOVE * noise / (node.power + 1e-30), 0)
    return uptake / (1 + uptake)


@helper
def search(followers: Any, bank: Any, constants: np.ndarray, error: float) -> None:
    """Correlate the followers' error with both phases of each resonator of the bank."""
    followers.searched += 1
    for block in range(resonators.BLOCKS):
        found, node, fixed = lanes(followers.search[block]), lanes(bank.blocks[block]), lanes(constants[block])
        rate = maximum(SEARCH_RATE * fixed.rate, 1 / followers.searched)
        found.power += rate * (node.v * node.v - found.power)
        found.in_phase += rate * (error * node.v - found.in_phase)
        found.quadrature += rate * (error * node.quadrature * fixed.stretch - found.quadrature)


@helper
def place(followers: Any, bank: Any, constants: np.ndarray, variance: float) -> None:
    """Put a follower on the strongest unexplained line, if that beats chance and the follower it would replace."""
    _come_to_rest(lanes(followers))
    strongest, block, lane = _strongest_line(followers, constants, variance)
    found, fixed, finder = followers.search[block], constants[block], bank.blocks[block]
    width, stretch = fixed.rate[lane], fixed.stretch[lane]
    if strongest <= 0 or followers.searched * width < PATIENCE:
        return
    # A resonator lags a line above its tuning and leads one below, which tells how far off the line is.
    lag = min(max(-found.quadrature[lane] / found.in_phase[lane], -2), 2)
    turn = min(fixed.turn[lane] + lag * width / 2 / stretch, _HIGHEST_TURN)
    chosen, strength = _most_dispensable(followers, turn, NEAR * width)
    if 2 * strongest < OUST * strength:
        return
    followers.v[chosen] = finder.v[lane] - lag * finder.quadrature[lane] * stretch
    followers.quadrature[chosen] = finder.quadrature[lane] + lag * finder.v[lane] / stretch
    followers.turn[chosen], followers.rate[chosen] = turn, FIRST_WIDTH * width
    followers.power[chosen], followers.placed[chosen] = 2 * found.in_phase[lane], 1
    followers.sweep[chosen] = followers.probe[chosen] = followers.probe_quadrature[chosen] = 0
    followers.searched = 0


@helper
def _strongest_line(followers: Any, constants: np.ndarray, variance: float) -> tuple[float, int, int]:
    """By how much the best correlation beats chance, and the block and lane of the resonator that has it."""
    strongest = 0.0, 0, 0
    for block in range(resonators.BLOCKS):
        found, fixed = followers.search[block], constants[block]
        for lane in range(WIDTH):
            rate = max(SEARCH_RATE * fixed.rate[lane], 2 / followers.searched)
            excess = found.in_phase[lane] - SEARCH_CHANCE * math.sqrt(variance * found.power[lane] * rate / 2)
            if excess > strongest[0] and fixed.turn[lane] > LOWEST * constants[0].turn[0]:
                strongest = excess, block, lane
    return strongest


@helper
def _most_dispensable(followers: Any, turn: float, reach: float) -> tuple[int, float]:
    """The follower that is already within `reach` of `turn`, or else the weakest; and its strength."""
    weakest = 0, math.inf
    for node in range(NODES):
        strength = np.float64(followers.gate[node] * followers.power[node])
        if strength > 0 and abs(followers.turn[node] - turn) < reach:
            return node, strength
        if strength < weakest[1]:
            weakest = node, strength
    return weakest


@helper
def _come_to_rest(node: Any) -> None:
    node.v, node.quadrature, node.power = flush_tiny(node.v), flush_tiny(node.quadrature), flush_tiny(node.power)
    node.probe, node.probe_quadrature = flush_tiny(node.probe), flush_tiny(node.probe_quadrature)
    node.sweep = flush_tiny(node.sweep)
