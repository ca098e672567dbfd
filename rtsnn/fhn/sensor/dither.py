"""Make noise that is itself low-passed look white, given the signal's bandwidth.

Such noise is predictable, so the gate would take it for signal. Resonators just above the signal's band measure the
noise's density; the nodes then get as much high-pitched noise of their own as white noise of that density would
have, which costs a node exactly what it gained by following the real noise.
"""

import math
from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import lanes, splat, total
from rtsnn.compiler.records import BITS, WIDTH, pack, record
from rtsnn.fhn.nodes import draw_noise, flush_tiny, resonate

PROBES = (2.0, 4.0)  # times the bandwidth
AVERAGING = 0.015  # of a probe's own rate
FILL = 1.2  # makes up for the density having fallen between the band and the probes

DITHER = record("v quadrature density", random=BITS, variance=np.float64, previous=np.float64, heard=np.int64)


def design(top_turn: float) -> np.ndarray:
    radians = np.minimum(top_turn * np.geomspace(*PROBES, WIDTH), 3.0)
    rate = np.minimum(radians / 6, 0.2)
    return pack(turn=2 * np.sin(radians / 2), rate=rate, inverse_gain=(2 - rate) / rate)


@helper
def start(dither: Any, seeds: np.ndarray) -> None:
    for lane in range(WIDTH):
        dither.random[lane] = seeds[lane]


@helper
def listen(dither: Any, constants: Any, error: float) -> None:
    """Measure the density of the prediction `error` near the band's edge, and its whole variance."""
    node, fixed = lanes(dither), lanes(constants)
    v, quadrature = resonate(node.v, node.quadrature, fixed.rate * (error - node.v), fixed.turn, splat(0))
    node.v, node.quadrature = flush_tiny(v), flush_tiny(quadrature)
    dither.heard += 1
    rate = max(1 / dither.heard, AVERAGING * constants.rate[0])
    node.density += rate * (v * v * fixed.inverse_gain - node.density)
    dither.variance += rate * (error * error - dither.variance)


@helper
def draw(dither: Any) -> float:
    """Differenced white noise, which has almost nothing in the signal's band."""
    # The harmonic mean follows the lowest probes, so that a tone on one of them is not taken for noise.
    density = WIDTH / total(1 / (lanes(dither).density + 1e-30))
    fresh = total(draw_noise(dither)) * math.sqrt(max(FILL * density - dither.variance, 0) / (2 * WIDTH))
    difference, dither.previous = fresh - dither.previous, fresh
    return difference
