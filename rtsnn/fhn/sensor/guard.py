"""The rule that a sample moves only as far as the noise floor explains.

What the network removes from a sample, times its error in predicting it, is on average the variance of the noise that
it believes in. The guard compares that claim with the floor, for the sample alone and over longer and longer runs,
and falls back on the untouched input when any of them is beyond chance.
"""

from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import lanes, largest, minimum, splat
from rtsnn.compiler.records import FLOATS, WIDTH, pack, record

RUNS = 2.0 ** np.arange(WIDTH)  # samples
DEVIATIONS = 4.2  # how far noise alone may stray; about one sample in 40,000 goes further
FLOOR_ERROR = 1.5  # how far under the true variance the floor may lie
FADE = 0.6  # the input is kept whole once a claim is this much past its limit

GUARD = record("", claims=FLOATS)  # the mean claim over each run, in units of the floor


def design() -> np.ndarray:
    # The Wilson-Hilferty quantile of chi-squared; an exponential mean over n samples has 2n - 1 degrees of freedom.
    spread = 2 / (9 * (2 * RUNS - 1))
    limit = FLOOR_ERROR * (1 - spread + DEVIATIONS * np.sqrt(spread)) ** 3
    limit[0] = FLOOR_ERROR * DEVIATIONS**2
    return pack(rate=1 / RUNS, inverse_limit=1 / limit, most=(1 + FADE) * limit[0])


@helper
def allow(guard: Any, constants: Any, removal: float, error: float, noise: float) -> float:
    """The share of `removal` that may be taken from a sample whose prediction was off by `error`."""
    state, fixed = lanes(guard), lanes(constants)
    scale = 1 / (noise + 1e-300)
    claim = min(abs(removal) * scale, 1e9) * min(max(abs(removal), abs(error)) * scale, 1e9)
    state.claims += fixed.rate * (minimum(splat(claim), fixed.most) + 1e-9 - state.claims)
    excess = largest(state.claims * fixed.inverse_limit) - 1
    return min(max(1 - excess * (1.001 / FADE), 0.0), 1.0)
