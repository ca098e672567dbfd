"""The standard preset's output layer: one integrator a class, taught by the log rule."""

import numpy as np

from rtsnn.compiler.bits import WORD, list_firing
from rtsnn.compiler.kernel import helper, kernel
from rtsnn.compiler.lanes import load, splat, store
from rtsnn.compiler.records import WIDTH, aligned
from rtsnn.memory.rule import strengthened, weakened

MARGIN = 1.0  # a win by less than this potential a spike is learnt from, like a mistake

_NEWBORN = 1.0
_SPARE_LEAD, _MOST_RESTS = 0.5, 3  # an example sits out one turn for each half margin that it has to spare
_AMPLE = 100  # examples of a class
_GROUP = 2 * WIDTH  # outputs charged together


def padded(weights: np.ndarray) -> np.ndarray:
    """A copy of `(neurons, classes)` weights with whole groups of outputs, as the kernels need them."""
    neurons, classes = weights.shape
    copy = aligned((neurons, classes + -classes % _GROUP), np.float32)
    copy[:, :classes] = weights
    return copy


def drive(codes: np.ndarray, weights: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """The potential a spike that each code gives each class through `padded` weights, and the winner's lead."""
    potentials, leads = np.empty((len(codes), weights.shape[1]), np.float32), np.empty(len(codes), np.float32)
    _drive(codes, weights, classes, _scratch(weights), potentials, leads)
    return potentials[:, :classes], leads


class Trainer:
    """Teaches a copy of the weights. What it hands back is their mean over time, which is far steadier."""

    def __init__(self, weights: np.ndarray, targets: np.ndarray, k: float, steps: int) -> None:
        # A class with a handful of examples needs a wide margin, or the others leave it no room beyond them.
        sizes = np.minimum(np.bincount(targets), _AMPLE)
        self._margins, self._k = MARGIN * (sizes.max() / sizes) ** 0.75, k
        self._weights = padded(weights)
        self._excess = aligned(self._weights.shape, np.float32)  # of each weight over its mean
        self._steps, self._done = steps, 0
        self._targets, self._rests = targets, np.zeros(len(targets), np.int32)

    def present(self, codes: np.ndarray, order: np.ndarray) -> None:
        # Later weights are better, so the mean favours them: a change counts for less only near the end.
        lateness = np.square((self._done + np.arange(len(order))) / self._steps).astype(np.float32)
        potentials = np.empty(self._weights.shape[1], np.float32)
        state = self._weights, self._excess, self._rests, _scratch(self._weights), potentials
        _teach(codes, self._targets, order, lateness, self._margins, self._k, *state)
        self._done += len(order)

    def weights(self) -> np.ndarray:
        return np.maximum(self._weights - self._excess, 0)[:, : len(self._margins)].copy()


def _scratch(weights: np.ndarray) -> np.ndarray:
    return np.empty(len(weights) + WORD, np.uint32)


@helper
def _integrate(firing: np.ndarray, weights: np.ndarray, potentials: np.ndarray) -> None:
    outputs, share = weights.shape[1], np.float32(1 / max(len(firing), 1))
    for group in range(0, outputs, _GROUP):
        low, high = splat(0), splat(0)
        for neuron in firing:
            low += load(weights, neuron * outputs + group)
            high += load(weights, neuron * outputs + group + WIDTH)
        store(potentials, group, low * share)
        store(potentials, group + WIDTH, high * share)


@kernel
def _drive(
    codes: np.ndarray, weights: np.ndarray, classes: int, scratch: np.ndarray, potentials: np.ndarray, leads: np.ndarray
) -> None:
    for row in range(len(codes)):
        _integrate(scratch[: list_firing(codes[row], scratch)], weights, potentials[row])
        best = second = -np.inf
        for potential in potentials[row, :classes]:
            best, second = max(best, potential), max(second, min(best, potential))
        leads[row] = best - second


@kernel
def _teach(
    codes: np.ndarray,
    targets: np.ndarray,
    order: np.ndarray,
    lateness: np.ndarray,
    margins: np.ndarray,
    k: float,
    weights: np.ndarray,
    excess: np.ndarray,
    rests: np.ndarray,
    scratch: np.ndarray,
    potentials: np.ndarray,
) -> None:
    """Unless the target wins by the margin, strengthen its synapses from the firing neurons and weaken its rival's."""
    for step, example in enumerate(order):
        if rests[example]:
            rests[example] -= 1
            continue
        firing, target = scratch[: list_firing(codes[example], scratch)], targets[example]
        _integrate(firing, weights, potentials)
        own, potentials[target] = potentials[target], -1
        rival = int(potentials[: len(margins)].argmax())
        spare = (own - potentials[rival]) / margins[target] - 1
        if spare > 0:
            rests[example] = min(spare / _SPARE_LEAD, _MOST_RESTS)
            continue
        for neuron in firing:
            _set(weights, excess, neuron, target, strengthened(weights[neuron, target], _NEWBORN), lateness[step])
            if rival != target:
                _set(weights, excess, neuron, rival, weakened(weights[neuron, rival], k), lateness[step])


@helper
def _set(
    weights: np.ndarray, excess: np.ndarray, neuron: int, output: int, weight: np.float32, lateness: float
) -> None:
    excess[neuron, output] += lateness * (weight - weights[neuron, output])
    weights[neuron, output] = weight
