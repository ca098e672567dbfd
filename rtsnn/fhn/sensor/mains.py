"""Listen for a steady line at 50 or 60 Hz, so that the report can suggest `mains_hz`. Nothing is removed here."""

from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import lanes, splat
from rtsnn.compiler.records import FLOATS, pack, record
from rtsnn.fhn.nodes import bounded, flush_tiny, resonate

PROBES_HZ = np.array([42.0, 46, 50, 53.3, 56.7, 60, 64, 68])
LINES = (2, 5)  # the probes on 50 and 60 Hz; the rest show what lies around them
WIDTH_HZ = 0.6
LOWEST_RATE = 125.0
PROMINENCE = 4.0  # in power, over the probes on both sides
LEAST_CYCLES = 100
MEMORY = 2**16  # samples

MAINS = record(
    "",
    v=FLOATS,
    quadrature=FLOATS,
    power=FLOATS,
    unit=np.float64,  # the first noise floor, which brings the input within float32's range
    heard=np.int64,
)


def design(sample_rate: float) -> np.ndarray:
    radians = 2 * np.pi * PROBES_HZ / max(sample_rate, LOWEST_RATE)
    return pack(turn=2 * np.abs(np.sin(radians / 2)), rate=2 * np.pi * WIDTH_HZ / max(sample_rate, LOWEST_RATE))


@helper
def listen(mains: Any, constants: Any, change: float, noise: float) -> None:
    """The probes hear the change from the last sample, which is free of any offset."""
    mains.unit = mains.unit if mains.unit > 0 else noise
    drive = bounded(change / (mains.unit + 1e-300), 1e9) if mains.unit > 0 else 0.0
    node, fixed = lanes(mains), lanes(constants)
    v, quadrature = resonate(node.v, node.quadrature, fixed.rate * (drive - node.v), fixed.turn, splat(0))
    node.v, node.quadrature = flush_tiny(v), flush_tiny(quadrature)
    mains.heard += 1
    node.power += max(1 / mains.heard, 1 / MEMORY) * (v * v + 1e-12 - node.power)


def strongest_line(mains: np.void, sample_rate: float) -> tuple[float, float]:
    """Its frequency and its variance in the input's units, which is 0 if no line stands out."""
    power = mains["power"].astype(float)
    line = max(LINES, key=power.__getitem__)
    stands_out = power[line] > PROMINENCE * max(power[line - 1], power[line + 1])
    if sample_rate < LOWEST_RATE or mains["heard"] * 50 < LEAST_CYCLES * sample_rate or not stands_out:
        return 0.0, 0.0
    return PROBES_HZ[line], power[line] * (mains["unit"] / design(sample_rate)["turn"][0, line]) ** 2
