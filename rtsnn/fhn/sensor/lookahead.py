"""Revise past estimates with the samples that have come since.

A few times per lookahead, copies of the nodes run backward from the newest sample. Each forward tracker is paired
with each backward one; the bistable nodes add up their evidence from both sides; and the bank's copy hears the bank's
prediction errors, so that what it predicts is the correction that those errors imply.
"""

from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import lanes, largest, splat, total
from rtsnn.compiler.records import WIDTH, pack, record
from rtsnn.fhn.sensor import bank, evidence, trackers, wells
from rtsnn.fhn.sensor.gate import BANKED, BISTABLE, NOISE, TRACKED

PASSES = 4
_UNKNOWN = 1e6

FRAME = record(
    "",
    nodes=(record("level slope gate"), (trackers.BLOCKS,)),
    **dict.fromkeys(("result", "x", "shift", "heard", "noise", "level", "bank_error", "evidence", "side"), np.float64),
    **dict.fromkeys(("tracker_gain", "bank_gain", "well_gain"), np.float64),
)
ECHO = record("v quadrature")


def design(constants: np.ndarray) -> np.ndarray:
    """For each backward node and each block of forward ones: how far they may differ, and how they combine."""
    rate, gain, has_slope = (constants[name].ravel().astype(float) for name in ("rate", "gain", "has_slope"))
    # A node's steady-state Kalman covariance of level and slope, in units of the noise.
    gain = gain * has_slope
    slope = np.where(has_slope, gain * np.maximum(rate - gain / 2, rate / 2) / (1 - rate), _UNKNOWN)
    forward = np.array([[rate, gain], [gain, slope]]).T
    backward = (np.array([[rate, -gain], [-gain, slope * (1 - rate) + gain**2]]) / (1 - rate)).T
    joint = backward[:, None] + forward[None, :]
    pull, spread = (forward @ np.linalg.inv(joint))[:, :, 0].reshape(-1, 2), joint[..., 0, 0].ravel()
    pairs = pack(precision=1 / spread, breadth=spread**-0.5, level=pull[:, 0], slope=pull[:, 1])
    return pairs.reshape(trackers.NODES, trackers.BLOCKS)


@helper
def remember(frame: Any, network: Any, constants: np.ndarray) -> None:
    """Keep what a later pass needs of the sample that the network has just taken."""
    for block in range(trackers.BLOCKS):
        kept, node, fixed = lanes(frame.nodes[block]), lanes(network.trackers.blocks[block]), lanes(constants[block])
        kept.level, kept.slope, kept.gate = node.w + fixed.lead * node.v, fixed.has_slope * node.v, node.gate
    frame.x, frame.heard, frame.bank_error = network.last.x, network.last.heard, network.last.bank_error
    frame.level, frame.noise = network.trackers.level, network.scales.variance[NOISE]
    bistable, half_gap = lanes(network.wells), (network.wells.levels[1] - network.wells.levels[0]) / 2
    frame.evidence, frame.side = total(bistable.gate * bistable.evidence), total(bistable.gate * bistable.output)
    frame.shift, frame.well_gain = network.shift, frame.heard * network.gate.weight[BISTABLE] * half_gap
    frame.tracker_gain = frame.heard * network.gate.weight[TRACKED]
    frame.bank_gain = frame.heard * network.gate.weight[BANKED] * (1 - network.bank.signal_share)


@helper
def revise(history: np.ndarray, newest: int, depth: int, due: int, channel: Any, design: Any, scratch: Any) -> None:
    """Run back over `depth` frames from `newest`, and revise the results of the `due` oldest."""
    backward, echoes, later = scratch.trackers, scratch.echoes, history[newest]
    trackers.mirror(channel.network.trackers, backward, design.trackers)
    wells.mirror(channel.network.wells, scratch.wells)
    for block in range(bank.BLOCKS):
        lanes(echoes[block]).v = lanes(echoes[block]).quadrature = splat(0)
    for back in range(1, depth):
        frame = history[newest - back]
        bank.excite(echoes, design.bank, later.bank_error, 0.0)
        trackers.predict(backward, design.trackers, design.links, scratch.shared)
        wells.predict(scratch.wells)
        if back >= depth - due:
            change = frame.tracker_gain * _pair(frame, backward, design.pairs)
            change += frame.bank_gain * bank.fuse(channel.network.bank, design.bank, echoes)
            both_sides = frame.evidence + total(lanes(scratch.wells).gate * lanes(scratch.wells).v)
            change += frame.well_gain * (largest(wells.side_of(splat(both_sides))) - frame.side)
            frame.result += channel.unit * change
        trackers.update(backward, design.trackers, frame.x, frame.noise, frame.heard * design.sharpness)
        wells.advance(scratch.wells, design, scratch.shared, frame.x + frame.shift, frame.heard > 0)
        later = frame


@helper
def _pair(frame: Any, backward: Any, pairs: np.ndarray) -> float:
    """How far the backward nodes' predictions move the forward estimate, each pair weighed by how well it agrees."""
    weights, moves, precision = splat(0), splat(0), splat(1 / frame.noise)
    for node in range(trackers.NODES):
        behind, lane = backward.blocks[node // WIDTH], node % WIDTH
        level, slope = backward.level - frame.level + behind.prediction[lane], -behind.v[lane]
        for block in range(trackers.BLOCKS):
            ahead, pair = lanes(frame.nodes[block]), lanes(pairs[node, block])
            gap = level - ahead.level
            agreement = pair.breadth * evidence.likelihood(gap * gap * pair.precision * precision)
            weight = behind.gate[lane] * ahead.gate * agreement
            weights += weight
            moves += weight * (ahead.level + pair.level * gap + pair.slope * (slope - ahead.slope))
    return total(moves) / (total(weights) + 1e-37)
