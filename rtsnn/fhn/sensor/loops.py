"""Phase-locked loops: resonators that lock on to a line in the spectrum, and narrow as far as it allows.

They share one error, so each hears the input less what the others explain. A free loop is placed wherever that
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

CUBIC = 1e-4  # as in the bank
BASELINE_RATE = 5e-5
LOWEST = 7.0  # times the bank's lowest tuning; slower lines give too few cycles to lock on to
NARROWEST = 2e-4  # of its frequency
_HIGHEST_TURN = 1.9995

LOOPS = record(
    "v quadrature turn sweep rate power gate probe probe_quadrature placed",
    search=(record("in_phase quadrature power"), (resonators.BLOCKS,)),
    ring=window.RING,
    searched=np.int64,
    baseline=np.float64,
)


@helper
def predict(loops: Any) -> float:
    node = lanes(loops)
    return loops.baseline + total(node.gate * node.v)


@helper
def advance(loops: Any, design: Any, error: float, variance: float, age: int, saturation: float) -> float:
    """Step the loops on their shared prediction error; return the share of it that is signal."""
    constants, fitted = design.bank, design.fitted
    node = lanes(loops)
    lowest = 0.6 * LOWEST * constants[0].turn[0]
    uptake = total(node.gate * node.rate)
    residual = error / (1 + uptake)
    loops.baseline += max(BASELINE_RATE, 1.4 / (age + 8)) * residual
    own_error = node.placed * residual - (1 - node.gate) * node.v
    kick, noise = node.rate * own_error, variance * node.rate + 1e-30
    amplitude = energy(node.v, node.quadrature, node.turn)
    node.power += fitted.power_rate * node.rate * (amplitude - node.power)

    # A kick along the quadrature is a phase error: it corrects the frequency, and the frequency's drift.
    slip = fitted.lock * node.rate * kick * node.quadrature / (amplitude + node.power + 0.1 * noise)
    node.sweep -= fitted.sweep * node.rate * (slip + 0.1 * node.sweep)
    node.turn = clip(node.turn - slip + node.sweep, lowest, _HIGHEST_TURN)
    node.v, node.quadrature = resonate(node.v, node.quadrature, kick, node.turn, saturation * CUBIC * node.rate)

    # A probe of the same tuning hears the error. While it can predict the error, the loop is too narrow.
    widening = clip(fitted.widening / variance * own_error * node.probe, -0.1, 0.1)
    probe_kick = node.rate * (own_error - node.probe)
    node.probe, node.probe_quadrature = resonate(node.probe, node.probe_quadrature, probe_kick, node.turn, splat(0))
    node.rate *= 1 + widening - fitted.narrowing * node.rate
    node.rate = clip(node.rate, NARROWEST * node.turn, minimum(10 * node.turn, 1))
    node.placed = where(node.turn > lowest, node.placed, 0)  # one that slid this low has lost its line
    node.gate = node.placed * maximum(1 - fitted.opens_above * noise / (node.power + 1e-30), 0)
    return uptake / (1 + uptake)


@helper
def search(loops: Any, bank: Any, design: Any, error: float) -> None:
    """Correlate the loops' error with both phases of each resonator of the bank."""
    constants, fitted = design.bank, design.fitted
    loops.searched += 1
    for block in range(resonators.BLOCKS):
        found, node, fixed = lanes(loops.search[block]), lanes(bank.blocks[block]), lanes(constants[block])
        rate = maximum(fitted.search_rate * fixed.rate, 1 / loops.searched)
        found.power += rate * (node.v * node.v - found.power)
        found.in_phase += rate * (error * node.v - found.in_phase)
        found.quadrature += rate * (error * node.quadrature * fixed.stretch - found.quadrature)


@helper
def place(loops: Any, bank: Any, design: Any, variance: float) -> None:
    """Put a loop on the strongest unexplained line, if that beats chance and the loop it would replace."""
    constants, fitted = design.bank, design.fitted
    _come_to_rest(lanes(loops))
    strongest, block, lane = _strongest_line(loops, design, variance)
    found, fixed, finder = loops.search[block], constants[block], bank.blocks[block]
    width, stretch = fixed.rate[lane], fixed.stretch[lane]
    if strongest <= 0 or loops.searched * width < fitted.patience:
        return
    # A resonator lags a line above its tuning and leads one below, which tells how far off the line is.
    lag = min(max(-found.quadrature[lane] / found.in_phase[lane], -2), 2)
    turn = min(fixed.turn[lane] + lag * width / 2 / stretch, _HIGHEST_TURN)
    chosen, strength = _most_dispensable(loops, turn, fitted.near * width)
    if 2 * strongest < fitted.oust * strength:
        return
    loops.v[chosen] = finder.v[lane] - lag * finder.quadrature[lane] * stretch
    loops.quadrature[chosen] = finder.quadrature[lane] + lag * finder.v[lane] / stretch
    loops.turn[chosen], loops.rate[chosen] = turn, fitted.first_width * width
    loops.power[chosen], loops.placed[chosen] = 2 * found.in_phase[lane], 1
    loops.sweep[chosen] = loops.probe[chosen] = loops.probe_quadrature[chosen] = 0
    loops.searched = 0


@helper
def _strongest_line(loops: Any, design: Any, variance: float) -> tuple[float, int, int]:
    """By how much the best correlation beats chance, and the block and lane of the resonator that has it."""
    constants, fitted = design.bank, design.fitted
    strongest = 0.0, 0, 0
    for block in range(resonators.BLOCKS):
        found, fixed = loops.search[block], constants[block]
        for lane in range(WIDTH):
            rate = max(fitted.search_rate * fixed.rate[lane], 2 / loops.searched)
            excess = found.in_phase[lane] - fitted.search_chance * math.sqrt(variance * found.power[lane] * rate / 2)
            if excess > strongest[0] and fixed.turn[lane] > LOWEST * constants[0].turn[0]:
                strongest = excess, block, lane
    return strongest


@helper
def _most_dispensable(loops: Any, turn: float, reach: float) -> tuple[int, float]:
    """The loop that is already within `reach` of `turn`, or else the weakest; and its strength."""
    weakest = 0, math.inf
    for node in range(NODES):
        strength = np.float64(loops.gate[node] * loops.power[node])
        if strength > 0 and abs(loops.turn[node] - turn) < reach:
            return node, strength
        if strength < weakest[1]:
            weakest = node, strength
    return weakest


@helper
def _come_to_rest(node: Any) -> None:
    node.v, node.quadrature, node.power = flush_tiny(node.v), flush_tiny(node.quadrature), flush_tiny(node.power)
    node.probe, node.probe_quadrature = flush_tiny(node.probe), flush_tiny(node.probe_quadrature)
    node.sweep = flush_tiny(node.sweep)
