"""The FitzHugh-Nagumo node that every preset is made of.

eps_v dv/dt = b v (a - v^2) - w + drive
eps_w dw/dt = beta v - gamma w
"""

from typing import Any, NamedTuple

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import Lanes, absolute, lanes, splat, to_floats, where

_TINY = 1e-12
_BYTE_SUM_MEAN = 4 * 127.5
_BYTE_SUM_SPREAD = float(np.sqrt(4 * (256**2 - 1) / 12))


def discretise(
    dt: Any, a: Any, b: Any, beta: Any, gamma: Any, eps_v: Any, eps_w: Any, leak: Any = 0.0
) -> dict[str, Any]:
    """The constants of `step` for a time step `dt`; `leak` adds `-leak v` to the drive.

    Every term that damps is taken at the new time, so that no step size and no input can blow a node up.
    """
    h, keep = dt / eps_v, 1 / (1 + gamma * dt / eps_w)
    recovery = keep * beta * dt / eps_w
    damping = 1 + h * (b * np.maximum(-a, 0) + leak + recovery)
    return {
        "retain": (1 + h * b * np.maximum(a, 0)) / damping,
        "gain": h / damping,
        "cubic": h * b / damping,
        "keep": keep,
        "recovery": recovery,
    }


@helper
def step(v: Lanes, w: Lanes, drive: Lanes, constants: Any) -> tuple[Lanes, Lanes]:
    """v' = (retain v + gain (drive - keep w)) / (1 + cubic v^2), then w' = keep w + recovery v'."""
    w = constants.keep * w
    v = (constants.retain * v + constants.gain * (drive - w)) / (1 + constants.cubic * v * v)
    return v, w + constants.recovery * v


class Constants(NamedTuple):
    """The constants of `step`, for nodes whose tuning changes as they run."""

    retain: Lanes
    gain: Lanes
    cubic: Lanes
    keep: Lanes
    recovery: Lanes


@helper
def resonate(v: Lanes, quadrature: Lanes, kick: Lanes, turn: Lanes, cubic: Lanes) -> tuple[Lanes, Lanes]:
    """Kick a resonator's `v`, then step it freely; it turns by `2 asin(turn / 2)` radians.

    `w` runs half a step ahead of `v`, so the state is kept as `quadrature = w - turn v / 2`, which does not.
    """
    v, one = v + kick, splat(1)
    v, w = step(v, quadrature + 0.5 * turn * v, 0, Constants(one, turn, cubic, one, turn))
    return v, w - 0.5 * turn * v


@helper
def energy(v: Lanes, quadrature: Lanes, turn: Lanes) -> Lanes:
    """A resonator's squared amplitude."""
    return v * v + quadrature * quadrature / (1 - 0.25 * turn * turn)


def noise_seeds(seed: int, shape: tuple[int, ...]) -> np.ndarray:
    """A starting state for each lane's generator."""
    return np.random.RandomState(seed).randint(1, 2**32, shape, np.uint32)


@helper
def draw_noise(generator: Any) -> Lanes:
    """Nearly Gaussian noise of variance 1: the sum of the four bytes of each lane's xorshift32 generator."""
    bits = lanes(generator).random
    bits ^= bits << 13
    bits ^= bits >> 17
    bits ^= bits << 5
    lanes(generator).random = bits
    pairs = (bits & 0x00FF00FF) + ((bits >> 8) & 0x00FF00FF)
    total = to_floats((pairs & 0xFFFF) + (pairs >> 16))
    return total * (1 / _BYTE_SUM_SPREAD) - _BYTE_SUM_MEAN / _BYTE_SUM_SPREAD


@helper
def bounded(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@helper
def flush_tiny(values: Lanes) -> Lanes:
    """Zero what has all but decayed, before it turns denormal and slows silence down."""
    return where(absolute(values) > _TINY, values, 0)
