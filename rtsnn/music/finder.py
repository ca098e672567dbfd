"""Which steps of a stream are music: the network's evidence, smoothed by the Viterbi algorithm over two states."""

import numpy as np

from rtsnn.music.features import Features
from rtsnn.music.network import probabilities

_DOUBT = 0.02  # added to each probability, so that no one step counts for more than 4
_NOISE_AS_MUSIC = 0.4  # noise alone is weak evidence, since music has its silences, fades and cymbals
_SWITCH_COST = 12.0  # in log odds: three steps of certainty, so a stretch amid another takes six
_MOST_UNDECIDED = 40  # steps; this bounds the sound that must be held back


class MusicFinder:
    def __init__(self, sample_rate: float) -> None:
        self._features = Features(sample_rate)
        self._lead = 0.0  # of the best path that ends in music over the best that does not
        self._undecided = 0
        self._latest = [False]

    def push(self, samples: np.ndarray, last: bool = False) -> list[bool]:
        """For each further step that is now settled, whether it is music."""
        speech, music, noise = probabilities(self._features.push(samples, last))
        settled: list[bool] = []
        for evidence in np.log((music + _NOISE_AS_MUSIC * noise + _DOUBT) / (speech + noise + _DOUBT)).tolist():
            self._lead = min(max(self._lead + evidence, -_SWITCH_COST), _SWITCH_COST)
            self._undecided += 1
            # With a lead of a whole switch, both best paths run through this state, and the past is fixed.
            if abs(self._lead) == _SWITCH_COST or self._undecided == _MOST_UNDECIDED:
                settled += self._settle()
        if last:
            settled += [*self._settle(), False]
        # A border is known only to about a step, and harm to music is the worse mistake, so music grows by one.
        steps = self._latest + settled
        self._latest = steps[-2:]
        return [any(steps[index : index + 3]) for index in range(len(steps) - 2)]

    def _settle(self) -> list[bool]:
        count, self._undecided = self._undecided, 0
        return [self._lead > 0] * count
