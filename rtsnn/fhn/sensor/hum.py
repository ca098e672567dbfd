"""Cancel mains hum: one resonator a harmonic, locked to a common frequency, and subtracted from the input."""

import math
from typing import Any

import numpy as np

from rtsnn.errors import InputError
from rtsnn.fhn.nodes import energy, flush_tiny, resonate
from rtsnn.jit import helper
from rtsnn.lanes import WIDTH, clip, lanes, maximum, pack, record, splat, total

NOTCH_WIDTH = 0.01  # of the mains frequency: half a hertz at 50 Hz
MAX_DRIFT = 0.02
_OUTLIER = 3.0

HUM = record("v quadrature", baseline=np.float64, spread=np.float64, drift=np.float64, heard=np.int64)


def design(mains_hz: float | None, sample_rate: float) -> np.ndarray:
    """The first eight harmonics, where sampling folds them to; one that lands near 0 Hz or on another is left out."""
    fundamental = 2 * np.pi * (mains_hz or 0) / sample_rate
    unfolded = fundamental * np.arange(1, WIDTH + 1)
    signed = (unfolded + np.pi) % (2 * np.pi) - np.pi
    radians, width = np.abs(signed), NOTCH_WIDTH * fundamental
    repeats = np.tril(np.abs(np.subtract.outer(radians, radians)) < 4 * width, -1).any(axis=1)
    used = (radians > fundamental / 10) & ~repeats
    if mains_hz and not used[0]:
        raise InputError(f"at {sample_rate:g} Hz, {mains_hz:g} Hz hum looks like a slow signal; leave mains_hz out")
    return pack(
        turn=np.minimum(2 * np.sin(radians / 2), 1.9999),
        turn_per_drift=np.cos(radians / 2) * unfolded * np.sign(signed),
        rate=used * min(width, 0.05),
        used=used,
        baseline_rate=min(radians[0] / 2, 0.7),
    )


@helper
def cancel(hum: Any, constants: Any, x: float) -> float:
    """Return `x` less the hum, and learn from it unless it is missing."""
    node, fixed = lanes(hum), lanes(constants)
    rest, error = x - total(node.v), 0.0
    if math.isfinite(x):
        # The signal's own peaks are clipped out of the error, or each would set the notches ringing.
        error, limit = rest - hum.baseline, _OUTLIER * hum.spread + 1e-6 + 2 / (1 + hum.heard)
        hum.baseline += constants.baseline_rate[0] * error
        error = min(max(error, -limit), limit)
        hum.heard += 1
        hum.spread += max(1 / hum.heard, constants.rate[0]) * (abs(error) - hum.spread)
    rate = maximum(fixed.rate, fixed.used * (2 / (hum.heard + 16)))  # wide at first, to lock on quickly
    kick, turn = rate * error, clip(fixed.turn + hum.drift * fixed.turn_per_drift, 0, 1.9999)
    sensitivity = fixed.turn_per_drift * fixed.turn_per_drift / (1 - 0.25 * turn * turn)
    evidence = total(sensitivity * (energy(node.v, node.quadrature, turn) + 10 * hum.spread**2 * rate))
    slip = total(fixed.rate * kick * node.quadrature * fixed.turn_per_drift / (1 - 0.25 * turn * turn))
    hum.drift = min(max(hum.drift - 0.2 * slip / (evidence + 1e-30), -MAX_DRIFT), MAX_DRIFT)
    v, quadrature = resonate(node.v, node.quadrature, kick, turn, splat(0))
    node.v, node.quadrature = flush_tiny(v), flush_tiny(quadrature)
    return rest
