"""The patent preset: LIF output neurons race to their threshold, and are taught only when the race goes wrong."""

import numpy as np

from rtsnn.compiler.kernel import kernel
from rtsnn.errors import InputError
from rtsnn.memory import lif
from rtsnn.memory.examples import is_image
from rtsnn.memory.lif import LifEncoder
from rtsnn.memory.network import Lesson, Network
from rtsnn.memory.rule import strengthened, weakened

THRESHOLD = 1000.0  # of an output neuron, in units of weight
NEWBORN = 10.0

_TAU_MS = 100.0
_LOG_ODDS = 20.0  # for a lead as large as the winner's potential, before calibration


class PatentNetwork(Network, frozen=True, tag="patent"):
    encoder: LifEncoder

    @classmethod
    def for_shape(cls, shape: tuple[int, ...]) -> "PatentNetwork":
        if not is_image(shape):
            raise InputError(f"the patent preset takes grey images, not examples of shape {shape}; use 'standard'")
        return cls.blank(LifEncoder(shape))

    def respond(self, traces: np.ndarray, association: bool) -> tuple[np.ndarray, np.ndarray]:
        """If no output fires, the one that is highest after the last spike answers."""
        trains = self.encoder.spikes(traces)
        potentials = np.empty((len(traces), self.weights.shape[1]), np.float32)
        for train, row in zip(trains, potentials, strict=True):
            race(*train, self.weights, row)
        shares = potentials / np.maximum(potentials.max(axis=1, keepdims=True), 1)
        return lif.as_codes(trains), shares * np.float32(self.sharpness * _LOG_ODDS)

    def _default_passes(self, examples: int) -> int:
        return min(max(10_000 // examples, 1), 30)

    def _trained(self, lesson: Lesson, codes: np.ndarray, order: np.ndarray) -> np.ndarray:
        weights, potentials = self.weights.copy(), np.empty(self.weights.shape[1], np.float32)
        fired = np.empty(lif.NEURONS, bool)
        for turn in lesson.in_turns(order):
            for train, target in zip(self.encoder.spikes(lesson.traces[turn]), lesson.targets[turn], strict=True):
                teach(*train, target, lesson.k, weights, potentials, fired)
        return weights


@kernel
def race(times_ms: np.ndarray, neurons: np.ndarray, weights: np.ndarray, potentials: np.ndarray) -> int:
    """Leave in `potentials` the outputs as they stand when the first fires, if any does; count the spikes till then."""
    potentials[:] = 0
    for spike, neuron in enumerate(neurons):
        if spike and times_ms[spike] > times_ms[spike - 1]:
            if potentials[potentials.argmax()] >= THRESHOLD:
                return spike
            leak = np.float32(np.exp((times_ms[spike - 1] - times_ms[spike]) / _TAU_MS))
            for output in range(len(potentials)):
                potentials[output] *= leak
        for output in range(len(potentials)):
            potentials[output] += weights[neuron, output]
    return len(neurons)


@kernel
def teach(
    times_ms: np.ndarray,
    neurons: np.ndarray,
    target: int,
    k: float,
    weights: np.ndarray,
    potentials: np.ndarray,
    fired: np.ndarray,
) -> None:
    """Claim 1. Silence: strengthen the target. A wrong output: also weaken the others that fired. Right: nothing."""
    heard = race(times_ms, neurons, weights, potentials)
    if potentials.argmax() == target and potentials[target] >= THRESHOLD:
        return
    fired[:] = False
    for neuron in neurons[:heard]:
        fired[neuron] = True
    for neuron in range(len(fired)):
        for output in range(len(potentials) if fired[neuron] else 0):
            if output == target:
                weights[neuron, output] = strengthened(weights[neuron, output], NEWBORN)
            elif potentials[output] >= THRESHOLD:
                weights[neuron, output] = weakened(weights[neuron, output], k)
