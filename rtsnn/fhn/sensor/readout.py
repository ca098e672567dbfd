"""Each node's output, correlation and gate, worked out from the state only when somebody asks."""

import numpy as np

from rtsnn.fhn import window
from rtsnn.fhn.sensor.network import FOLLOWED, NIMBLE, STEADY, TRACKED
from rtsnn.readout import NodeReadout

SHUT_BELOW = 1e-4


def read(channels: np.ndarray, design: np.void) -> NodeReadout:
    """Trackers come first, then the bank's resonators from low to high, then the followers."""
    network = channels["network"]
    trackers, bank, followers = network["trackers"], network["bank"], network["followers"]
    weight = network["gate"]["weight"]
    count = np.minimum(network["heard"], (window.SLOTS - 1) * design["hop"] + network["heard"] % design["hop"])

    def flat(*fields: np.ndarray) -> np.ndarray:
        return np.concatenate([field.reshape(len(channels), -1) for field in fields], axis=1)

    levels = flat(trackers["blocks"]["w"] + design["trackers"]["lead"] * trackers["blocks"]["v"])
    output = flat(
        levels + trackers["level"][:, None],
        flat(bank["blocks"]["v"]) + bank["baseline"][:, None],
        followers["v"] + followers["baseline"][:, None],
    )
    output = channels["origin"][:, None] + channels["unit"][:, None] * (output + network["shift"][:, None])
    output = np.where(channels["unit"][:, None] > 0, output, channels["opening"][:, -1:])
    correlation = flat(
        _correlation(network["tracker_rings"], count, of_errors=True),
        _correlation(bank["blocks"]["ring"], count),
        _correlation(network["follower_ring"][:, None], count),
    )
    gate = flat(
        flat(trackers["blocks"]["gate"]) * weight[:, [TRACKED]],
        flat(bank["blocks"]["gate"]) * (weight[:, [STEADY]] + weight[:, [NIMBLE]]),
        followers["gate"] * weight[:, [FOLLOWED]],
    )
    return NodeReadout(*(values.astype(np.float32) for values in (output, correlation, gate * (gate > SHUT_BELOW))))


def _correlation(rings: np.ndarray, count: np.ndarray, of_errors: bool = False) -> np.ndarray:
    """C from rings of shape (channels, blocks, slots), which may hold x - y in place of y."""
    frames = np.maximum(count, 1)[:, None, None]
    x, y, xx, yy, xy = (rings[name].sum(axis=2, dtype=float) / frames for name in ("x", "y", "xx", "yy", "xy"))
    var_x, var_y, covariance = xx - x * x, yy - y * y, xy - x * y
    if of_errors:
        var_y, covariance = var_x - 2 * covariance + var_y, var_x - covariance
    return np.clip(covariance / (np.sqrt(np.maximum(var_x * var_y, 0)) + 1e-20), -1, 1)
