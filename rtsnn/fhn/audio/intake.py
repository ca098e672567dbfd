"""From samples in any units to a bounded float32 drive: take out the offset and the scale, and limit spikes."""

import math
from typing import Any

import numpy as np

from rtsnn.jit import helper
from rtsnn.lanes import record

INTAKE = record("", **dict.fromkeys(("last", "before", "offset", "level", "unit", "low", "high", "age", "still"), "f8"))
OPENING = 3  # the offset starts as the median of this many samples, so that one wild reading cannot set it

_HUGE, _TINY = 1e200, 1e-200
_OFFSET_S, _ATTACK_S, _RELEASE_S, _STILL_S = 0.3, 0.001, 1.0, 0.05
_HEADROOM = 8.0  # how far above the level a sample may reach
_MAX_DRIVE = 1e9
_LOWEST_LEVEL, _HIGHEST_LEVEL = 1e-4, 1e7  # in units; between them float32 holds every power that matters
_LEVEL_OVER_SWING = 1e3
_FLAT = 0.01


def design(sample_rate: float, hop: int) -> np.ndarray:
    rates = {
        "drift": 1 / (_OFFSET_S * sample_rate),
        "attack": 1 / (_ATTACK_S * sample_rate),
        "release": math.exp(-hop / (_RELEASE_S * sample_rate)),
        "still_hops": _STILL_S * sample_rate / hop,
    }
    return np.array([tuple(rates.values())], record("", **dict.fromkeys(rates, "f8")))


@helper
def admit(intake: Any, rates: Any, sample: float) -> float:
    """The drive for one sample. A missing one repeats the last."""
    last, before = intake.last, intake.before
    x = min(max(sample, -_HUGE), _HUGE) if math.isfinite(sample) else last
    intake.last, intake.before = x, last
    intake.low, intake.high = min(intake.low, x), max(intake.high, x)
    if intake.age < OPENING:
        intake.age += x != last or intake.age > 0
        intake.offset = max(min(x, last), min(max(x, last), before))
        return 0.0
    deviation = x - intake.offset
    if intake.level == 0:
        if abs(deviation) < _TINY:
            return 0.0
        intake.level = abs(deviation)
        intake.unit = intake.unit or intake.level
    deviation = min(max(deviation, -_HEADROOM * intake.level), _HEADROOM * intake.level)
    intake.level += rates.attack * max(abs(deviation) - intake.level, 0.0)
    intake.offset += max(1 / intake.age, rates.drift) * deviation
    intake.age += 1
    return min(max(deviation / intake.unit, -_MAX_DRIVE), _MAX_DRIVE)


@helper
def end_hop(intake: Any, rates: Any) -> bool:
    """Say whether the hop held any sound. After a flat stretch, offset and level are found anew."""
    swing = intake.high - intake.low
    intake.low = intake.high = intake.last
    if swing > _FLAT * abs(intake.last - intake.offset):
        intake.still, intake.level = 0, min(intake.level * rates.release, _LEVEL_OVER_SWING * swing)
        return True
    intake.still += 1
    if intake.still >= rates.still_hops:
        intake.age = intake.level = intake.still = 0
    return False


@helper
def change_unit(intake: Any) -> bool:
    """Take a new unit if the level has left the old one's range, which voids whatever was measured in it."""
    if intake.level == 0 or _LOWEST_LEVEL * intake.unit < intake.level < _HIGHEST_LEVEL * intake.unit:
        return False
    intake.unit = intake.level
    return True
