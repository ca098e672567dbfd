"""Adaptive notches: one resonator for each steady line, locked to it and subtracted from the input.

The harmonics of the mains share one frequency. The lines of a noise sample each follow their own.
"""

import math
from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import clip, lanes, maximum, minimum, splat, total, where
from rtsnn.compiler.records import WIDTH, pack, record
from rtsnn.errors import InputError
from rtsnn.fhn.nodes import bounded, flush_tiny, resonate
from rtsnn.noise_profile import LINES

NOTCH_WIDTH = 0.01  # of the mains frequency: half a hertz at 50 Hz
MAX_DRIFT = 0.02
LOCK = 0.35
OUTLIER = 3.0

BLOCKS = 1 + LINES // WIDTH
LINE_WIDTH = 0.015  # radians a sample, since nothing says how steady such a line is

HUM = record("v quadrature drift", baseline=np.float64, spread=np.float64, heard=np.int64)
CONSTANTS = record("sine cosine half_angle rate used steers blind baseline_rate shared")


def for_mains(mains_hz: float, sample_rate: float) -> np.ndarray:
    """The first eight harmonics, where sampling folds them to; not those in the signal's band, nor on each other."""
    fundamental = 2 * np.pi * mains_hz / sample_rate
    unfolded = fundamental * np.arange(1, WIDTH + 1)
    folded = (unfolded + np.pi) % (2 * np.pi) - np.pi
    apart = np.abs(np.subtract.outer(np.abs(folded), np.abs(folded))) + np.eye(WIDTH)
    crowded = np.tril(apart < 4 * NOTCH_WIDTH * fundamental).any(axis=1)
    used = (np.abs(folded) > 0.75 * abs(folded[0])) & ~(crowded & (np.arange(WIDTH) >= 3))
    if abs(folded[0]) < fundamental / 10:
        raise InputError(f"at {sample_rate:g} Hz, {mains_hz:g} Hz hum looks like a slow signal; leave mains_hz out")
    return _notches(folded, unfolded, used * min(NOTCH_WIDTH * fundamental, 0.05), used & ~crowded, shared=True)


def for_lines(radians: np.ndarray) -> list[np.ndarray]:
    """A block of notches for every eight lines. A 0 is no line."""
    blocks = [np.clip(block, 0, np.pi) for block in radians.reshape(-1, WIDTH).astype(float) if (block > 0).any()]
    return [_notches(lines, lines, np.minimum(lines / 8, LINE_WIDTH), lines > 0, shared=False) for lines in blocks]


def _notches(
    folded: np.ndarray, unfolded: np.ndarray, rate: np.ndarray, steers: np.ndarray, shared: bool
) -> np.ndarray:
    cosine = np.cos(folded / 2)
    return pack(
        sine=np.abs(np.sin(folded / 2)),
        cosine=cosine,
        half_angle=unfolded * np.sign(folded) / 2,
        rate=rate,
        used=rate > 0,
        steers=steers & (cosine > 0.2),  # near half the sample rate, a line says little about its phase
        blind=0.1 * (cosine < 0.01),  # right at it, a kick to v never reaches the quadrature
        baseline_rate=min(np.abs(folded[rate > 0]).min() / 2, 0.7),
        shared=shared,
    )[0]


@helper
def cancel(hum: Any, constants: Any, x: float) -> float:
    """Return `x` less the hum, and learn from it unless it is missing."""
    node, fixed = lanes(hum), lanes(constants)
    rest, error = x - total(node.v), 0.0
    if math.isfinite(x):
        hum.heard += 1
        # The signal's own peaks are clipped out of the error, or each would set the notches ringing.
        error, limit = rest - hum.baseline, OUTLIER * hum.spread + 8 / hum.heard
        hum.baseline += constants.baseline_rate[0] * bounded(error, 1e6 * limit)
        error = bounded(error, limit)
        hum.spread += max(4 / (hum.heard + 4), constants.rate[0]) * (abs(error) - hum.spread)
    rate = maximum(fixed.rate, fixed.used * (6 / (hum.heard + 64)))  # wide at first, to lock on quickly
    kick, angle = rate * error, node.drift * fixed.half_angle
    turn = minimum(2 * (fixed.sine * (1 - 0.5 * angle * angle) + fixed.cosine * angle), 2)

    # Each harmonic's phase error, weighed by its strength and its order, steers the frequency.
    order = 2 * fixed.steers * fixed.half_angle
    quadrature = node.quadrature / maximum(fixed.cosine, 0.2)
    strength = order * order * (node.v * node.v + quadrature * quadrature + 10 * hum.spread**2 * rate)
    slip = order * minimum(rate, 3 * fixed.rate) * kick * quadrature
    slip, strength = where(fixed.shared > 0, total(slip), slip), where(fixed.shared > 0, total(strength), strength)
    node.drift = clip(node.drift - LOCK * slip / (strength + 1e-30), -MAX_DRIFT, MAX_DRIFT)
    v, quadrature = resonate(node.v, node.quadrature + fixed.blind * rate * kick, kick, turn, splat(0))
    node.v, node.quadrature = flush_tiny(v), flush_tiny(quadrature)
    return rest
