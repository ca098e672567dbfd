"""A sensor that is logged faster than it updates: each reading comes several times, and should count once."""

from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.records import record

LONGEST = 10  # samples; a value that is held for longer is a level
MEMORY, LEAST_SEEN = 32, 12  # runs
LEAST_LEVELS = 12  # steps of the converter that the readings must span, or they may as well be codes
REGULAR, IRREGULAR = 0.7, 0.3  # shares of runs of the usual length, at which holding is taken to begin and to end

HOLDS = record(
    "",
    last=np.float64,
    lengths=(np.float32, (LONGEST + 2,)),  # the share of recent runs with each length; the last is for longer ones
    run=np.int64,  # repeats of `last` so far
    runs=np.int64,
    length=np.int64,  # samples to a reading, or 0 while each sample is one
)


@helper
def is_repeat(holds: Any, x: float, span: float, step: float) -> bool:
    """Whether `x` is only the last reading again. The readings so far cover `span`, in steps of `step`."""
    if x == holds.last:
        holds.run += 1
        # A run much longer than usual is several readings that happened to be equal.
        return holds.length > 0 and (holds.run < holds.length or holds.run % holds.length != holds.length // 2)
    if holds.run > 0 or holds.lengths[1] < 0.99:  # else every run is one sample long, and there is nothing to learn
        _count(holds, span > LEAST_LEVELS * step)
    holds.last, holds.run = x, 0
    return False


@helper
def _count(holds: Any, is_fine: bool) -> None:
    holds.runs += 1
    shares, share, ended, usual = holds.lengths, 1 / min(holds.runs, MEMORY), min(holds.run + 1, LONGEST + 1), 2
    for length in range(1, LONGEST + 2):
        shares[length] += share * ((length == ended) + 1e-9 - shares[length])
        usual = length if 1 < length <= LONGEST and shares[length] > shares[usual] else usual
    # The logger's clock slips against the sensor's, and equal readings run together.
    regular = shares[usual] + max(shares[usual - 1] * (usual > 2), shares[usual + 1] * (usual < LONGEST))
    regular += shares[min(2 * usual, LONGEST + 1)] * (shares[usual] > IRREGULAR) - shares[1]
    if holds.length > 0:
        holds.length = usual if regular > IRREGULAR else 0
    elif holds.runs >= LEAST_SEEN and regular > REGULAR and is_fine:
        holds.length = usual
