"""Lone wild samples, and whether a stream has shown them to be glitches.

One hammer blow and one dropout look the same. Glitches give themselves away as a crowd: they are frequent, they come
from nowhere and leave no trace, and they keep no rhythm, as heartbeats and a machine's knocks do.
"""

from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.records import record
from rtsnn.settings import OUTLIER_POLICIES

AUTO, REMOVE = map(OUTLIER_POLICIES.index, ("auto", "remove"))

# In standard deviations of a prediction's error:
ORDINARY, SURPRISING, WILD = 4.0, 5.5, 10.0
ABSURD = 50.0  # the nodes do not hear such a sample until it has lasted, even where it is kept
LONGEST = 3  # samples; anything longer is a pulse or a step
SETTLING = 4  # samples after which the nodes can again be trusted, once they have heard a wild one

MEMORY = 32  # surprises
LEAST_SEEN, LONGEST_INTERVAL = 6, 500  # frequent means this many, and on average at most this many samples apart
LEAST_SHARP, LEAST_FLIPS = 0.6, 0.2
LEAST_UNEVEN = 0.3  # at random times, half of all intervals are a third of their neighbour, or three times it

OUTLIERS = record(
    "",
    anchor=np.float64,  # the prediction from which the present surprise departed
    spread=np.float64,  # that prediction's standard deviation
    size=np.float64,
    before=np.float64,  # how far off the sample before it was
    sharp=np.float64,  # the share of surprises that were one wild sample between two ordinary ones
    sign=np.float64,  # of the present surprise
    last_sign=np.float64,  # of the last lone one
    flips=np.float64,  # the share of lone ones that went the other way from the one before
    uneven=np.float64,
    mean_interval=np.float64,
    interval=np.int64,
    since=np.int64,  # samples since the last lone surprise
    length=np.int64,  # of the present surprise, so far
    settling=np.int64,
    surprises=np.int64,
    lone=np.int64,
    glitchy=np.int64,
)


@helper
def are_removed(outliers: Any, policy: int) -> bool:
    return policy == REMOVE or (policy == AUTO and outliers.glitchy > 0)


@helper
def is_withheld(outliers: Any, removing: bool) -> bool:
    """Whether the nodes are kept from hearing the surprise in hand."""
    return outliers.length > 0 and (removing or outliers.size > ABSURD * outliers.spread)


@helper
def screen(outliers: Any, x: float, prediction: float, spread: float, removing: bool) -> tuple[int, bool]:
    """Follow a sample, or NaN. Return the length of the surprise that it ends, if any, and whether that was an outlier.

    Afterwards `outliers.length` is above 0 if this sample may be one.
    """
    outliers.since += 1
    if outliers.since > LEAST_SEEN * LONGEST_INTERVAL:
        outliers.glitchy = outliers.lone = 0
    distance, length = abs(x - prediction), outliers.length
    if length == 0:
        if outliers.settling > 0:
            outliers.settling = SETTLING if distance > SURPRISING * spread and not removing else outliers.settling - 1
        elif distance > (ORDINARY if removing and outliers.glitchy else SURPRISING) * spread:
            outliers.anchor, outliers.spread, outliers.size, outliers.length = prediction, spread, distance, 1
            outliers.sign = 1 if x > prediction else -1
        else:
            outliers.before = distance if distance < np.inf else 0.0
        return 0, False
    withheld = is_withheld(outliers, removing)
    distance = min(abs(x - outliers.anchor), distance) if withheld else abs(x - outliers.anchor)
    is_back = distance < max(ORDINARY * outliers.spread, outliers.size / 20)
    if not is_back and length < LONGEST and distance < np.inf:
        outliers.length, outliers.size = length + 1, max(outliers.size, distance)
        return 0, False
    if outliers.size > SURPRISING * outliers.spread:
        is_sharp = is_back and length == 1 and max(distance, outliers.before) < ORDINARY * outliers.spread
        # Beats that barely clear the noise are seen now and then, which hides their rhythm. But they all go one way.
        _learn(outliers, is_back, is_sharp and (outliers.size > WILD * outliers.spread or outliers.flips > LEAST_FLIPS))
    outliers.length, outliers.settling = 0, 0 if is_back and withheld else SETTLING
    return length, is_back


@helper
def _learn(outliers: Any, is_lone: bool, is_sharp: bool) -> None:
    outliers.surprises += 1
    outliers.sharp += (is_sharp - outliers.sharp) / min(outliers.surprises, MEMORY)
    if is_lone:
        outliers.lone += 1
        interval, last = outliers.since, outliers.interval
        outliers.mean_interval += (interval - outliers.mean_interval) / min(outliers.lone, MEMORY)
        outliers.flips += ((outliers.sign * outliers.last_sign < 0) - outliers.flips) / min(outliers.lone, MEMORY)
        if outliers.lone > 2:
            is_uneven = max(interval, last) > 3 * min(interval, last)
            outliers.uneven += (is_uneven - outliers.uneven) / min(outliers.lone - 2, MEMORY)
        outliers.interval, outliers.since, outliers.last_sign = interval, 0, outliers.sign
    lenience = 0.6 if outliers.glitchy else 1.0  # so that chance does not switch removal off again
    outliers.glitchy = (
        outliers.lone >= LEAST_SEEN
        and lenience * outliers.mean_interval < LONGEST_INTERVAL
        and outliers.sharp > lenience * LEAST_SHARP
        and outliers.uneven > lenience * LEAST_UNEVEN
    )
