"""Generated machines, healthy and otherwise."""

from functools import cache

import numpy as np

from rtsnn import Monitor
from rtsnn.demo.pump import RATE, ringing, vibration


def pump(seconds, seed=1):
    return vibration(round(seconds * RATE), np.random.default_rng(seed))


NORMAL = pump(3, seed=0)


@cache
def _learnt():
    return Monitor(RATE).learn(NORMAL)


def pump_monitor():
    return Monitor._around(_learnt()._normal, 0.5)


def troubled():
    """Ringing from 1 to 2 s, then a dead sensor from 4 to 4.5 s."""
    samples = pump(6)
    samples[RATE : 2 * RATE] += ringing(RATE)
    samples[4 * RATE : 4 * RATE + RATE // 2] = 0
    return samples


def watch(monitor, samples, size=None):
    size = size or len(samples)
    return [alarm for start in range(0, len(samples), size) for alarm in monitor.process(samples[start : start + size])]


def raised(alarms):
    return [alarm for alarm in alarms if alarm.end is None]
