"""Revise past estimates with the samples that have come since.

A few times per lookahead, a copy of the trackers runs backward from the newest sample, and each forward node is paired
with each backward one. A silent copy of the bank runs backward too, over its own prediction errors, which gives the
correction that those errors imply.
"""

from typing import Any

import numpy as np

from rtsnn.fhn.nodes import resonate
from rtsnn.fhn.sensor import bank, evidence, trackers
from rtsnn.fhn.sensor.network import NIMBLE, NOISE, STEADY, TRACKED
from rtsnn.jit import helper
from rtsnn.lanes import WIDTH, lanes, load, pack, record, splat, total

PASSES = 4
PAIR_SHARP = 1.0
HINDSIGHT = 0.5
ADJOINT = 1.0
FORGET = 0.01

FRAME = record(
    "",
    nodes=(record("level slope gate"), (trackers.BLOCKS,)),
    **dict.fromkeys(("result", "x", "heard", "noise", "level", "others", "tracked_weight", "steady_error"), np.float64),
    **dict.fromkeys(("nimble_error", "steady_gain", "nimble_gain"), np.float64),
)
ECHO = record("v quadrature")


def design(constants: np.ndarray) -> np.ndarray:
    """For each backward node and each block of forward ones: how far they may differ, and how they combine."""
    rate, gain, has_slope = (constants[name].ravel().astype(float) for name in ("rate", "gain", "has_slope"))
    # A node's steady-state Kalman covariance of level and slope, in units of the noise. A level node knows no slope.
    gain = gain * has_slope
    slope = np.where(has_slope, gain * np.maximum(rate - gain / 2, rate / 2) / (1 - rate), 1e6)
    forward = np.array([[rate, gain], [gain, slope]]).T
    backward = np.array([[rate, -gain], [-gain, slope * (1 - rate) + gain**2]]).T / (1 - rate)[:, None, None]
    joint = backward[:, None] + forward[None, :]
    pull = (forward[None, :] @ np.linalg.inv(joint))[:, :, 0]
    spread = joint[..., 0, 0]
    return np.stack(
        [
            pack(
                precision=1 / spread[node],
                breadth=spread[node] ** (-0.5 * PAIR_SHARP),
                level=pull[node, :, 0],
                slope=pull[node, :, 1],
            )
            for node in range(trackers.NODES)
        ]
    )


@helper
def remember(frame: Any, network: Any, constants: np.ndarray) -> None:
    """Keep what a later pass needs of the sample that the network has just taken."""
    gate, last = network.gate, network.last
    for block in range(trackers.BLOCKS):
        kept, node, fixed = lanes(frame.nodes[block]), lanes(network.trackers.blocks[block]), lanes(constants[block])
        kept.level, kept.slope, kept.gate = node.w + fixed.lead * node.v, fixed.has_slope * node.v, node.gate
    frame.x, frame.heard, frame.noise = last.x, last.heard, network.scales.variance[NOISE]
    frame.level, frame.tracked_weight = network.trackers.level, gate.weight[TRACKED]
    frame.steady_error, frame.nimble_error = last.steady_error, last.nimble_error
    frame.steady_gain = gate.weight[STEADY] * (1 - network.bank.steady_share)
    frame.nimble_gain = gate.weight[NIMBLE] * (1 - last.nimble_share)


@helper
def revise(
    history: np.ndarray, newest: int, depth: int, due: int, network: Any, design: Any, scratch: Any, unit: float
) -> None:
    """Run back over `depth` frames from `newest`, and revise the results of the `due` oldest."""
    backward, echoes = scratch.trackers, scratch.echoes
    trackers.mirror(network.trackers, backward, design.trackers)
    for block in range(2 * bank.BLOCKS):
        echo = lanes(echoes[block])
        echo.v = echo.quadrature = splat(0)
    for back in range(1, depth):
        frame = history[(newest - back) % len(history)]
        later = history[(newest - back + 1) % len(history)]
        steady = _echo(echoes[: bank.BLOCKS], design.bank, later.steady_error)
        nimble = _echo(echoes[bank.BLOCKS :], design.bank, later.nimble_error)
        trackers.predict(backward, design.trackers, design.links, scratch.shared)
        noise = max(frame.noise, evidence.FLOOR)
        if back >= depth - due:
            change = frame.tracked_weight * _pair(frame, backward, design, noise)
            steady = nimble = splat(0)
            for block in range(bank.BLOCKS):
                a, b, node = lanes(echoes[block]), lanes(echoes[bank.BLOCKS + block]), lanes(network.bank.blocks[block])
                stretch = lanes(design.bank[block]).stretch
                steady += a.v * load(network.bank.fit.weights, block * WIDTH) + a.quadrature * stretch * load(
                    network.bank.fit.weights, bank.NODES + block * WIDTH
                )
                nimble += b.v * node.nimble_v + b.quadrature * stretch * node.nimble_quadrature
            change += ADJOINT * frame.steady_gain * total(steady) + HINDSIGHT * frame.nimble_gain * total(nimble)
            frame.result += unit * change
        trackers.update(backward, design.trackers, frame.x, noise, frame.heard * design.sharpness)


@helper
def _echo(echoes: np.ndarray, constants: np.ndarray, error: float) -> float:
    for block in range(bank.BLOCKS):
        echo, fixed = lanes(echoes[block]), lanes(constants[block])
        echo.v, echo.quadrature = resonate(echo.v, echo.quadrature, fixed.rate * (error - echo.v), fixed.turn, splat(0))
    return 0.0


@helper
def _pair(frame: Any, backward: Any, design: Any, noise: float) -> float:
    """How far the backward nodes' predictions move the forward nodes' estimate, each pair weighed by its agreement."""
    weights = moves = splat(0)
    for node in range(trackers.NODES):
        row, lane = divmod(node, WIDTH)
        behind = backward.blocks[row]
        level, slope, gate = backward.level - frame.level + behind.prediction[lane], -behind.v[lane], behind.gate[lane]
        for block in range(trackers.BLOCKS):
            ahead, pair = lanes(frame.nodes[block]), lanes(design.pairs[node, block])
            gap = level - ahead.level
            weight = (
                gate
                * ahead.gate
                * pair.breadth
                * evidence.likelihood(gap * gap * pair.precision * (PAIR_SHARP / noise))
            )
            weights += weight
            moves += weight * (ahead.level + pair.level * gap + pair.slope * (slope - ahead.slope))
    return total(moves) / (total(weights) + 1e-37)
