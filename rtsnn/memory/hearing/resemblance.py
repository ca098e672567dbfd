"""Whether a recording is known: its spikes recall the nearest memories, and their examples are compared with it."""

from math import log

import numpy as np

from rtsnn.memory.assemblies import Pool
from rtsnn.memory.hearing.encoder import RecordingEncoder
from rtsnn.memory.ranking import leaders

_ASKED, _RECALLED = 3, 6  # classes, and memories of each
_SAMPLED, _FELLOWS = 12, 4  # a class's spread is from each of so many examples to the nearest of so many others
_BORROWED = 3  # examples' worth of the other classes' spread
_STEEPNESS = 8


def familiarity_at(share: float) -> float:
    """At this share of the limit."""
    return 1 / (1 + min(share, 100) ** _STEEPNESS)


class Resemblance:
    """A stream offers far more strangers than a batch does, and spike counts alone let too many of them in."""

    def __init__(self, encoder: RecordingEncoder, pools: list[Pool], strangers: Pool | None) -> None:
        self._encoder, self._pools, self._strangers = encoder, pools, strangers
        spreads = [self._spreads(pool.traces) for pool in pools]
        every = np.concatenate(spreads)
        borrowed = [np.median(every)] * _BORROWED if len(every) else []
        self.spreads = [float(np.mean([*own, *borrowed])) if borrowed else None for own in spreads]
        self._limits = [encoder.limit(spread) for spread in self.spreads]

    def of(self, trace: np.ndarray, code: np.ndarray, target: int) -> float:
        """From 0 to 1, and a half at the limit of the target class. It is 0 if a stranger is nearer than that class."""
        distance = self._distance(trace, code, self._pools[target])
        if self._strangers and self._distance(trace, code, self._strangers) < distance:
            return 0.0
        return familiarity_at(distance / self._limits[target])

    def penalties(self, trace: np.ndarray, code: np.ndarray, potentials: np.ndarray) -> np.ndarray:
        """The logarithm of how much further each class's memories are than the nearest. Only leaders are asked."""
        asked = leaders(potentials, _ASKED).tolist()
        distances = [log(self._distance(trace, code, self._pools[target]) + 1e-3) for target in asked]
        penalties = np.full(len(potentials), max(distances))
        penalties[asked] = distances
        return penalties - min(distances)

    def _distance(self, trace: np.ndarray, code: np.ndarray, pool: Pool) -> float:
        recalled, _ = pool.nearest(code, _RECALLED)
        return min(self._encoder.distances(trace, pool.traces.take(recalled, axis=0)).tolist())

    def _spreads(self, traces: np.ndarray) -> list[float]:
        """With a fixed number of fellows, a class's spread does not shrink as its examples grow in number."""
        count = len(traces)
        if count < 2:
            return []
        strides = np.unique(np.linspace(0, count, _FELLOWS + 2)[1:-1].astype(int).clip(1))
        sampled = np.linspace(0, count, min(count, _SAMPLED), endpoint=False).astype(int)
        return [self._encoder.distances(traces[row], traces[(row + strides) % count]).min() for row in sampled]
