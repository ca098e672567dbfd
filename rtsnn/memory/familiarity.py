"""Whether a code is about as near an assembly of its class as the class's assemblies are to each other."""

from math import tanh

import numpy as np

from rtsnn.memory.assemblies import Pool

_PRIOR_KINSHIP, _PRIOR_SCATTER, _LEAST_SPREAD = 0.5, [0.1] * 3, 0.03
_TOLERANCE = 2.5  # spreads below its usual kinship at which a class stops being known
_LOWEST_LIMIT = 0.4  # of its usual kinship
_STEEPNESS = 2.0


class Familiarity:
    def __init__(self, pools: list[Pool]) -> None:
        # A class of few assemblies borrows from the others, and a model of few from the priors.
        overall = np.concatenate([*(pool.kinship for pool in pools), [_PRIOR_KINSHIP]]).mean()
        usual = np.array([np.mean([*pool.kinship, overall, overall]) for pool in pools])
        scatter = [pool.kinship - mean for pool, mean in zip(pools, usual, strict=True)]
        self._spread = max(float(np.sqrt(np.mean(np.concatenate([*scatter, _PRIOR_SCATTER]) ** 2))), _LEAST_SPREAD)
        self._limits = np.maximum(usual - _TOLERANCE * self._spread, _LOWEST_LIMIT * usual).tolist()
        self._pools = pools

    def of(self, trace: np.ndarray, code: np.ndarray, target: int) -> float:
        """From 0 to 1, and a half at the limit of the target class."""
        nearest = self._pools[target].nearest(code, 1)[1].item()
        return 0.5 + 0.5 * tanh(_STEEPNESS * (nearest - self._limits[target]) / self._spread)
