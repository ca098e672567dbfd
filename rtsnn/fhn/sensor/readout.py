"""Each node's output, correlation and gate, worked out from the state only when somebody asks."""

import numpy as np

from rtsnn.fhn import window
from rtsnn.fhn.sensor import bank, loops, recall, trackers, wells
from rtsnn.fhn.sensor.gate import BANKED, BISTABLE, FOLLOWED, FUSED, RECALLED, TRACKED
from rtsnn.fhn.sensor.network import SHOWN_EVERY
from rtsnn.readout import NodeReadout

SHUT_BELOW = 1e-4


def node_count(design: np.void) -> int:
    return trackers.NODES + wells.NODES + int(design["resonant"]) * (bank.NODES + loops.NODES + recall.WINDOWS)


def read(channels: np.ndarray, design: np.void) -> NodeReadout:
    """Trackers come first, then bistable nodes, then the bank's resonators from low to high, then the loops.

    Last is the recall nodes' mixture for each of their three windows.
    """
    network = channels["network"]
    trackers, wells, bank, loops = (network[name] for name in ("trackers", "wells", "bank", "loops"))
    count = np.minimum(network["hops"], window.SLOTS - 1) * design["hop"] + network["in_slot"]

    sparse = np.minimum(network["hops"], window.SLOTS - 1) * -(-design["hop"] // SHOWN_EVERY) - (
        -network["in_slot"] // SHOWN_EVERY
    )

    def population(lane: int, nodes: np.ndarray, outputs: np.ndarray, offset: np.ndarray) -> np.ndarray:
        rings = nodes["ring"].reshape(len(nodes), -1, window.SLOTS)
        correlation = _correlation(rings, count if lane == BANKED else sparse, lane == TRACKED)
        output, correlation, gate = (part.reshape(len(nodes), -1) for part in (outputs, correlation, nodes["gate"]))
        return np.array([output + offset[:, None], correlation, gate * network["gate"]["weight"][:, [lane]]])

    levels = trackers["blocks"]["w"] + design["trackers"]["lead"] * trackers["blocks"]["v"]
    parts = [
        population(TRACKED, trackers["blocks"], levels, trackers["level"] + network["shift"]),
        population(BISTABLE, wells, wells["output"] * np.diff(wells["levels"]) / 2, wells["levels"].mean(axis=1)),
    ]
    if design["resonant"]:
        parts.append(population(BANKED, bank["blocks"], bank["blocks"]["v"], bank["baseline"] + network["shift"]))
        parts.append(population(FOLLOWED, loops, loops["v"], loops["baseline"] + network["shift"]))
        outer, offset = network["gate"], (network["tracked"] + network["shift"])[:, None]
        correlation = _correlation(outer["ring"][:, None], count, of_errors=True)[:, 0]
        parts.append(np.array([outer["output"] + offset, correlation, outer["weight"]])[..., RECALLED:FUSED])
    output, correlation, gate = np.concatenate(parts, axis=2)
    origin, unit = channels["origin"][:, None], channels["unit"][:, None]
    output = np.where(unit > 0, origin + unit * output, channels["opening"][:, -1:])
    with np.errstate(over="ignore"):
        return NodeReadout(*np.array([output, correlation, gate * (gate > SHUT_BELOW)], np.float32))


def _correlation(rings: np.ndarray, count: np.ndarray, of_errors: bool) -> np.ndarray:
    """C from rings of shape (channels, blocks, slots), which may hold x - y in place of y."""
    frames = np.maximum(count, 1)[:, None, None]
    x, y, xx, yy, xy = (rings[name].sum(axis=2, dtype=float) / frames for name in ("x", "y", "xx", "yy", "xy"))
    var_x, var_y, covariance = xx - x * x, yy - y * y, xy - x * y
    if of_errors:
        var_y, covariance = var_x - 2 * covariance + var_y, var_x - covariance
    return np.clip(covariance / (np.sqrt(np.maximum(var_x * var_y, 0)) + 1e-20), -1, 1)
