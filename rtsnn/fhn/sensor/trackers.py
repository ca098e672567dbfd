"""Trackers: nodes that follow a level, or a level and its slope, over time scales from one sample to thousands.

Each node's gate is its share of the evidence so far. Share flows along the graph, mostly from faster nodes to slower
ones, and carries the sender's estimate with it: after a step the fastest node takes over and hands its level down.
"""

from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import Lanes, lanes, load, splat, store, total
from rtsnn.compiler.records import WIDTH, pack, record
from rtsnn.fhn import window
from rtsnn.fhn.graph import REWIRING, link_weights
from rtsnn.fhn.nodes import Constants, flush_tiny, step
from rtsnn.fhn.population import Parts
from rtsnn.fhn.sensor.evidence import likelihood
from rtsnn.fhn.sensor.fitted import Fitted

LEVEL_NODES, NODES = 6, 16
BLOCKS = NODES // WIDTH

BAND_ODDS = 0.43  # of the fastest node, for each radian a sample of the signal's bandwidth

_BLOCK = record("v w gate prediction", ring=window.RING)
TRACKERS = record("", blocks=(_BLOCK, BLOCKS), level=np.float64, slope=np.float64, rate=np.float64)


def design(top_turn: float, seed: int, parts: Parts, fitted: Fitted) -> tuple[np.ndarray, np.ndarray]:
    """The nodes' constants and the graph's links, for signals that turn by at most `top_turn` radians a sample."""
    limit = np.inf if top_turn >= np.pi else BAND_ODDS * top_turn
    levels = np.geomspace(min(fitted.slowest_level, limit / 50), min(fitted.fastest_level, limit), LEVEL_NODES)
    slopes = np.geomspace(
        min(fitted.fastest_slope, 3 * limit), min(fitted.slowest_slope, limit / 20), NODES - LEVEL_NODES
    )
    odds = np.concatenate([levels, slopes])  # this order closes the ring: neighbours are alike
    rate, has_slope = odds / (1 + odds), np.arange(NODES) >= LEVEL_NODES

    # An error e moves a node's level by `rate e` and its slope v by `gain e`; the level is w + lead v.
    gain = np.where(has_slope, np.minimum(fitted.slope_gain * rate**2 / (2 - rate), 1), rate)
    carry = has_slope / (1 + fitted.slope_decay * rate)
    recovery = rate / gain * (1 - carry) + carry
    lead = rate / gain - recovery

    jumps = rate * np.where(has_slope, fitted.bend_rate, 1)

    constants = pack(
        rate=rate,
        has_slope=has_slope,
        lead=lead,
        carry=carry,
        retain=carry - gain * (lead + carry),
        gain=gain,
        recovery=recovery,
        cubic=parts.cubic * fitted.tracker_cubic * ((1 - rate) / rate) ** 2 * rate,
        breadth=np.sqrt(1 - rate),
        jumps=jumps / jumps.sum() * fitted.step_rate * min(limit, 1),
        pull=parts.coupling,
    )
    return constants, flows(rate, seed, fitted).T.astype(np.float32, order="C")


def flows(rate: np.ndarray, seed: int, fitted: Fitted) -> np.ndarray:
    """The part of its share that each node (a column) passes to each node (a row) at every sample."""
    sender, receiver, has_slope = rate[None, :], rate[:, None], np.arange(NODES) >= LEVEL_NODES
    flow = np.where(sender > receiver, fitted.slowing * receiver, fitted.quickening * sender**0.2 * np.sqrt(receiver))
    flow *= link_weights(NODES, REWIRING, seed) * np.where(np.equal.outer(has_slope, has_slope), 1, fitted.crossing)
    return flow + np.diag(1 - flow.sum(axis=0))


@helper
def start(trackers: Any) -> None:
    for block in range(BLOCKS):
        lanes(trackers.blocks[block]).gate = splat(1 / NODES)


@helper
def predict(trackers: Any, constants: np.ndarray, links: np.ndarray, shared: np.ndarray) -> float:
    """Let share and estimates flow along the graph, and return the gated prediction of the next sample."""
    for block in range(BLOCKS):
        node, fixed = lanes(trackers.blocks[block]), lanes(constants[block])
        store(shared[0], block * WIDTH, node.gate)
        store(shared[1], block * WIDTH, node.gate * (node.w + fixed.lead * node.v))
        store(shared[2], block * WIDTH, node.gate * fixed.has_slope * node.v)
    shares = predicted = splat(0)
    for block in range(BLOCKS):
        node, fixed = lanes(trackers.blocks[block]), lanes(constants[block])
        # A little share also comes from the fused estimate, whose level is zero here, so that no node dies out.
        even, odd = _inflow(links, shared, block, 0), _inflow(links, shared, block, 1)  # apart, so neither waits
        gate = even[0] + odd[0] + fixed.jumps
        inverse = 1 / gate
        level, slope = (even[1] + odd[1]) * inverse, (even[2] + odd[2] + fixed.jumps * trackers.slope) * inverse
        level = fixed.pull * level + (1 - fixed.pull) * (node.w + fixed.lead * node.v)
        slope = fixed.has_slope * (fixed.pull * slope + (1 - fixed.pull) * node.v)
        node.gate, node.v, node.w = gate, slope, level - fixed.lead * slope
        node.prediction = level + fixed.carry * slope
        shares += gate
        predicted += gate * node.prediction
    return trackers.level + total(predicted) / total(shares)


@helper
def _inflow(links: np.ndarray, shared: np.ndarray, block: int, first: int) -> tuple[Lanes, Lanes, Lanes]:
    """The share that a block receives from every other node, and the levels and slopes that come with it."""
    share = level = slope = splat(0)
    for sender in range(first, NODES, 2):
        flow = load(links, sender * NODES + block * WIDTH)
        share, level, slope = (
            share + flow * shared[0, sender],
            level + flow * shared[1, sender],
            slope + flow * shared[2, sender],
        )
    return share, level, slope


@helper
def update(trackers: Any, constants: np.ndarray, x: float, noise: float, sharpness: float) -> float:
    """Step every node on `x` and reweigh them, given the noise's variance. Return what `x` says of that variance."""
    drive, precision = splat(x - trackers.level), splat(1 / noise)
    shares = levels = slopes = squares = rates = splat(0)
    for block in range(BLOCKS):
        node, fixed = lanes(trackers.blocks[block]), lanes(constants[block])
        error = drive - node.prediction
        square = (1 - fixed.rate) * error * error  # a fast node expects to be further off
        if sharpness > 0:
            node.gate *= fixed.breadth * likelihood(square * precision * sharpness)
        tuning = Constants(fixed.retain, fixed.gain, fixed.cubic * precision, splat(1), fixed.recovery)
        node.v, node.w = step(node.v, node.w, drive, tuning)
        shares += node.gate
        levels += node.gate * (node.w + fixed.lead * node.v)
        slopes += node.gate * fixed.has_slope * node.v
        squares, rates = squares + node.gate * square, rates + node.gate * fixed.rate
    norm = np.float32(1) / total(shares)
    level = total(levels) * norm
    for block in range(BLOCKS):
        node = lanes(trackers.blocks[block])
        node.gate *= norm
        node.v, node.w = flush_tiny(node.v), flush_tiny(node.w - level)  # float32 holds only the spread of the nodes
    trackers.level += level
    trackers.slope, trackers.rate = total(slopes) * norm, total(rates) * norm
    return total(squares) * norm


@helper
def mirror(trackers: Any, copy: Any, constants: np.ndarray) -> None:
    """Make `copy` the same trackers with time reversed."""
    copy.level, copy.slope = trackers.level, -trackers.slope
    for block in range(BLOCKS):
        node, image = lanes(trackers.blocks[block]), lanes(copy.blocks[block])
        image.gate, image.v = node.gate, 0 - node.v
        image.w = node.w + 2 * lanes(constants[block]).lead * node.v
        image.prediction = node.w + lanes(constants[block]).lead * node.v
