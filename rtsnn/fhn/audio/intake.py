"""From samples in any units to a bounded float32 drive: take out the offset and the scale, and limit spikes."""

import math
from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.records import bundle, record

_FIELDS = "last", "before", "offset", "level", "unit", "low", "high", "age", "adrift"
INTAKE = record("", **dict.fromkeys(_FIELDS, np.float64))
_OPENING = 3  # the offset starts as the median of this many samples, so that one wild reading cannot set it

_HUGE, _TINY = 1e200, 1e-200
_OFFSET_S, _ATTACK_S, _RELEASE_S, _ADRIFT_S = 0.3, 0.001, 1.0, 0.05
_HEADROOM = 8.0  # how far above the level a sample may reach
_MAX_DRIVE = 1e9
_LOWEST_LEVEL, _HIGHEST_LEVEL = 1e-4, 1e7  # in units; between them float32 holds every power that matters
_LEVEL_OVER_SWING = 1e3
_ADRIFT = 0.25  # a hop that swings less than this share of its distance from the offset is not centred on it


def design(sample_rate: float, hop: int) -> np.ndarray:
    return bundle(
        drift=1 / (_OFFSET_S * sample_rate),
        attack=1 / (_ATTACK_S * sample_rate),
        release=math.exp(-hop / (_RELEASE_S * sample_rate)),
        adrift_hops=_ADRIFT_S * sample_rate / hop,
    )


@helper
def admit(intake: Any, rates: Any, samples: np.ndarray, offsets: np.ndarray, start: int, drives: np.ndarray) -> None:
    """Split samples into `offsets[start:] + unit * drives`. A missing sample repeats the last."""
    last, before, low, high = intake.last, intake.before, intake.low, intake.high
    offset, level, unit, age = intake.offset, intake.level, intake.unit, intake.age
    drift, attack = rates.drift, rates.attack
    for frame in range(len(samples)):
        x = samples[frame] if abs(samples[frame]) < _HUGE else last
        deviation, now = x - offset, np.uint64(start + frame)
        if age < _OPENING:
            age += x != last or age > 0
            offset = max(min(x, last), min(max(x, last), before))
            offsets[start + frame - 1] = offsets[start + frame - 2] = offset
        elif level == 0 and abs(deviation) > _TINY:
            level = abs(deviation)
            unit = unit or level
        offsets[now], drives[frame] = offset, 0
        if level > 0:
            limited = min(max(deviation, -_HEADROOM * level), _HEADROOM * level)
            drives[frame] = min(max(limited / unit, -_MAX_DRIVE), _MAX_DRIVE)
            level = max(level, min((1 - attack) * level + attack * abs(deviation), (1 + attack * _HEADROOM) * level))
            offset, age = offset + max(1 / age, drift) * limited, age + 1
        last, before, low, high = x, last, min(low, x), max(high, x)
    intake.last, intake.before, intake.low, intake.high = last, before, low, high
    intake.offset, intake.level, intake.unit, intake.age = offset, level, unit, age


@helper
def end_hop(intake: Any, rates: Any) -> bool:
    """Say whether the hop held any sound. After a flat or off-centre stretch, offset and level are found anew."""
    swing = intake.high - intake.low
    intake.low = intake.high = intake.last
    if swing > 0:
        intake.level = min(intake.level * rates.release, _LEVEL_OVER_SWING * swing)
    intake.adrift = 0 if swing > _ADRIFT * abs(intake.last - intake.offset) else intake.adrift + 1
    if intake.adrift >= rates.adrift_hops:
        intake.age = intake.level = intake.adrift = 0
    return swing > 0


@helper
def change_unit(intake: Any) -> bool:
    """Take a new unit if the level has left the old one's range, which voids whatever was measured in it."""
    if intake.level == 0 or _LOWEST_LEVEL * intake.unit < intake.level < _HIGHEST_LEVEL * intake.unit:
        return False
    intake.unit = intake.level
    return True
