"""Which steps of a stream are music: the network's evidence, smoothed by the Viterbi algorithm over two states."""

from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from rtsnn.music.network import Network

_BATCH_S = 16.0  # NumPy's cost for each call would swamp the work on less
_DOUBT = 0.02  # added to each probability, so that no one step counts for more than 4
_NOISE_AS_MUSIC = 0.4  # noise alone is weak evidence, since music has its silences, fades and cymbals
_CAUTION = 0.7  # off each step's log odds, since speech that is taken for music goes uncleaned
_SWITCH_COST = 24.0  # in log odds: two seconds of sure music. Starting in music costs half, lest one word pass for it
_MOST_UNDECIDED = 64  # steps; this bounds the sound that must be held back


class MusicFinder:
    """Hears a batch on another thread, while the caller cleans the batch before."""

    def __init__(self, sample_rate: float) -> None:
        self._network, self._batch = Network(sample_rate), _BATCH_S * sample_rate
        self._unheard: list[np.ndarray] = []
        self._smoother, self._worker = Smoother(), ThreadPoolExecutor(1)
        self._hearing: list[Future[np.ndarray]] = []

    def push(self, mono: np.ndarray, last: bool = False) -> list[bool]:
        """For each further step that is now settled, whether it is music."""
        self._unheard.append(mono)
        if sum(map(len, self._unheard)) < self._batch and not last:
            return []
        self._hearing.append(self._worker.submit(self._network.push, np.concatenate(self._unheard), last))
        self._unheard = []
        heard = [self._hearing.pop(0).result() for _ in range(len(self._hearing) - (not last))]
        return self._smoother.push(np.hstack(heard), last) if heard else []


def evidence(probabilities: np.ndarray) -> np.ndarray:
    """The log odds that each step should be left alone."""
    speech, music, noise = probabilities
    return np.log((music + _NOISE_AS_MUSIC * noise + _DOUBT) / (speech + noise + _DOUBT)) - _CAUTION


class Smoother:
    def __init__(self) -> None:
        self._lead = -_SWITCH_COST / 2  # of the best path that ends in music over the best that does not
        self._undecided = 0
        self._latest = [False]

    def push(self, probabilities: np.ndarray, last: bool = False) -> list[bool]:
        settled: list[bool] = []
        for odds in evidence(probabilities).tolist():
            self._lead = min(max(self._lead + odds, -_SWITCH_COST), _SWITCH_COST)
            self._undecided += 1
            # With a lead of a whole switch, both best paths run through this state, and the past is fixed.
            if abs(self._lead) == _SWITCH_COST or self._undecided == _MOST_UNDECIDED:
                settled += self._settle()
        if last:
            settled += [*self._settle(), False]
        # A border is known only to about a step, so music grows by one, which keeps the fade out of it.
        steps = self._latest + settled
        self._latest = steps[-2:]
        return [any(steps[index : index + 3]) for index in range(len(steps) - 2)]

    def _settle(self) -> list[bool]:
        count, self._undecided = self._undecided, 0
        return [self._lead > 0] * count
