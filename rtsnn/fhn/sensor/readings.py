"""What the raw readings say of a channel: their range, and whether they move as noise does at all.

Noise goes up about as often as down, often turns straight back, and repeats a value only as often as its rounding
explains. It does not keep coming back to its lowest value either. Totals, counts, codes and a stuck sensor each break
one of those.
"""

import math
from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.records import record
from rtsnn.fhn.sensor.reasons import FLAT, NOISY, ONE_WAY, STEPPED

RECENT, LASTING = 32, 1024  # changes remembered, for their size and for their direction
LEAST_FALLS = 0.1  # a total falls only when it is reset
LEAST_TURNS = 0.25  # white noise turns at two thirds of its changes; noise under one step of the converter, at a third
MOST_PAUSES = 0.3  # with fewer, a channel that seldom turns is only smooth
MOST_IDLE = 0.05  # noise seldom lands on its lowest value, as rain and wind do on zero
STEP_CREEP = 1.002  # lets the resolution recover from one reading that is off the grid
UNLIKELY = 14.0  # a run of equal readings is flat once its chance is below exp(-14), about one in a million
STALL_AFTER = 1024  # a flat spell after this many moving readings is a stalled sensor, and says nothing of the noise
REST_FACTOR, LONGEST_REST = 16, 32_768  # any other shows a channel without noise, for this many times its length

READINGS = record(
    "",
    last=np.float64,
    change=np.float64,  # from the reading before `last`
    lowest=np.float64,
    highest=np.float64,
    step=np.float64,  # the resolution: the least recent change
    coarseness=np.float64,  # the mean of step / change: 1 for a flickering last digit, near 0 for fine readings
    falls=np.float64,  # the share of changes that go down
    turns=np.float64,  # the share that undo the one just before
    idle=np.float64,  # the share that jump to exactly the lowest value
    pauses=np.float64,  # the share that end a run of equal readings
    run=np.int64,  # repeats of `last` so far
    moving=np.int64,  # changes since the last flat spell
    rest=np.int64,  # readings for which that spell still counts
    changes=np.int64,
    heard=np.int64,
)


@helper
def listen(readings: Any, x: float) -> bool:
    """Take in a reading, and return whether it prolongs a flat spell."""
    if readings.heard == 0:
        readings.lowest = readings.highest = x
    change, last_change = x - readings.last if readings.heard else 0.0, readings.change
    readings.heard += 1
    if change == 0:
        readings.run, readings.change = readings.run + (readings.heard > 1), 0
        readings.last = x
        if not is_flat(readings):
            return False
        if readings.moving < STALL_AFTER:
            readings.rest = max(readings.rest, min(REST_FACTOR * readings.run, LONGEST_REST))
        return True
    readings.moving = 0 if is_flat(readings) else readings.moving + 1
    readings.last, readings.change, readings.run, readings.rest = x, change, 0, max(readings.rest - 1, 0)
    is_idle = x == readings.lowest and -change > 1.5 * readings.step
    readings.lowest, readings.highest = min(readings.lowest, x), max(readings.highest, x)
    readings.step = min(readings.step * STEP_CREEP, abs(change)) if readings.changes else abs(change)
    readings.changes += 1
    share = 1 / readings.changes
    readings.coarseness += max(share, 1 / RECENT) * (readings.step / abs(change) - readings.coarseness)
    readings.idle += max(share, 1 / LASTING) * (is_idle - readings.idle)
    # Signs are taken by arithmetic, since the processor cannot predict a branch on noise.
    readings.falls += max(share, 1 / LASTING) * (0.5 - math.copysign(0.5, change) - readings.falls)
    turned = (last_change != 0) * abs(math.copysign(0.5, change) - math.copysign(0.5, last_change))
    readings.turns += max(share, 1 / LASTING) * (turned - readings.turns)
    readings.pauses += max(share, 1 / LASTING) * ((last_change == 0) - readings.pauses)
    return False


@helper
def forget_runs(readings: Any) -> None:
    """For when the runs so far turn out to have been held readings."""
    readings.rest, readings.run, readings.moving, readings.changes = 0, 0, 0, 0


@helper
def verdict(readings: Any, has_glitches: bool) -> int:
    """`NOISY`, or why the channel is taken to have no noise."""
    are_dropouts = has_glitches and readings.pauses < MOST_PAUSES
    if readings.rest > 0 or (readings.idle > MOST_IDLE and not are_dropouts):
        return FLAT
    if min(readings.falls, 1 - readings.falls) < LEAST_FALLS:
        return ONE_WAY
    few_values = readings.highest - readings.lowest < 2.5 * readings.step
    flickers = readings.turns >= LEAST_TURNS and readings.changes >= RECENT
    return STEPPED if few_values or (readings.pauses > MOST_PAUSES and not flickers) else NOISY


@helper
def is_flat(readings: Any) -> bool:
    if readings.run < 2:
        return False
    # In rounded Gaussian noise, the chance of a repeat is under the square of the coarseness.
    chance = min(readings.coarseness**2, 0.85) + 1e-9
    return readings.run * -math.log(chance) > UNLIKELY
