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
_SLACK = 0.02 * MARGIN  # how far a held example's lead may fall
_AMPLE = 100  # examples of a class
_GROUP = 2 * WIDTH  # outputs charged together
_SHORTLIST, _SAMPLED_SPIKES = 4, 96  # groups in which a rival is sought among very many, and spikes that pick them


def padded(weights: np.ndarray) -> np.ndarray:
    """A copy of `(neurons, classes)` weights as the kernels need them: `(groups, neurons, outputs in a group)`."""
    neurons, classes = weights.shape
    copy = aligned((-(-classes // _GROUP), neurons, _GROUP), np.float32)
    for group, first in zip(copy, range(0, classes, _GROUP), strict=True):
        group[:, : classes - first] = weights[:, first : first + _GROUP]
    return copy


def drive(codes: np.ndarray, weights: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """The potential a spike that each code gives each class through `padded` weights, and the winner's lead."""
    potentials, leads = np.empty((len(codes), len(weights) * _GROUP), np.float32), np.empty(len(codes), np.float32)
    _drive(codes, weights, classes, _scratch(weights), potentials, leads)
    return potentials[:, :classes], leads


class Trainer:
    """Teaches a copy of the weights. What it hands back is their mean over time, which is far steadier."""

    def __init__(self, weights: np.ndarray, targets: np.ndarray, k: float, steps: int) -> None:
        # A class with a handful of examples needs a wide margin, or the others leave it no room beyond them.
        sizes = np.minimum(np.bincount(targets), _AMPLE)
        self._margins, self._k = MARGIN * (sizes.max() / sizes) ** 0.75, k
        self._wanted = self._margins[targets]  # each example's lead
        self._weights = padded(weights)
        self._excess = aligned(self._weights.shape, np.float32)  # of each weight over its mean
        self._steps, self._done = steps, 0
        self._targets, self._rests = targets, np.zeros(len(targets), np.int32)
        self._space = _scratch(self._weights), np.empty(len(self._weights) * _GROUP, np.float32)

    def hold(self, codes: np.ndarray, examples: np.ndarray) -> None:
        """Ask no more of these examples than the lead that they have now, even if they lose.

        The weights came from far more examples than are remembered, and fitting those few would undo that.
        """
        leads = np.empty(len(examples))
        _measure(codes, self._targets, examples, len(self._margins), self._weights, *self._space, leads)
        self._wanted[examples] = np.minimum(self._wanted[examples], leads - _SLACK)

    def present(self, codes: np.ndarray, order: np.ndarray) -> None:
        # Later weights are better, so the mean favours them: a change counts for less only near the end.
        lateness = np.square((self._done + np.arange(len(order))) / self._steps).astype(np.float32)
        state = self._weights, self._excess, self._rests, *self._space
        _teach(codes, self._targets, order, lateness, self._wanted, self._margins, self._k, *state)
        self._done += len(order)

    def weights(self) -> np.ndarray:
        return np.hstack(list(np.maximum(self._weights - self._excess, 0)))[:, : len(self._margins)].copy()


def _scratch(weights: np.ndarray) -> np.ndarray:
    return np.empty(weights.shape[1] + WORD, np.uint32)


@helper
def _integrate(firing: np.ndarray, weights: np.ndarray, group: int, potentials: np.ndarray) -> None:
    low, high, share = splat(0), splat(0), np.float32(1 / max(len(firing), 1))
    for neuron in firing:
        low += load(weights[group], neuron * _GROUP)
        high += load(weights[group], neuron * _GROUP + WIDTH)
    store(potentials, group * _GROUP, low * share)
    store(potentials, group * _GROUP + WIDTH, high * share)


@kernel
def _drive(
    codes: np.ndarray, weights: np.ndarray, classes: int, scratch: np.ndarray, potentials: np.ndarray, leads: np.ndarray
) -> None:
    for row in range(len(codes)):
        firing = scratch[: list_firing(codes[row], scratch)]
        for group in range(len(weights)):
            _integrate(firing, weights, group, potentials[row])
        best = second = -np.inf
        for potential in potentials[row, :classes]:
            best, second = max(best, potential), max(second, min(best, potential))
        leads[row] = best - second


@helper
def _contest(
    firing: np.ndarray, target: int, classes: int, weights: np.ndarray, potentials: np.ndarray
) -> tuple[int, float]:
    """The target's best rival, and its lead over that.

    Charging every output for every example would cost the square of the number of classes. So among very many, a
    sample of the spikes picks the likeliest groups, and only those get them all.
    """
    sampled = len(weights) > 2 * _SHORTLIST
    for group in range(len(weights)):
        stride = max(len(firing) // _SAMPLED_SPIKES, 1) if sampled and group != target // _GROUP else 1
        _integrate(firing[::stride], weights, group, potentials)
    own, potentials[target] = potentials[target], -1
    rival, best = target, np.float32(-1)
    for turn in range(_SHORTLIST if sampled else len(weights)):
        group = turn
        if sampled:
            group = int(potentials[:classes].argmax()) // _GROUP
            if group != target // _GROUP:
                _integrate(firing, weights, group, potentials)
        for output in range(group * _GROUP, min((group + 1) * _GROUP, classes)):
            if potentials[output] > best:
                rival, best = output, potentials[output]
            potentials[output] = -1
    return rival, own - best


@kernel
def _measure(
    codes: np.ndarray,
    targets: np.ndarray,
    examples: np.ndarray,
    classes: int,
    weights: np.ndarray,
    scratch: np.ndarray,
    potentials: np.ndarray,
    leads: np.ndarray,
) -> None:
    for at, example in enumerate(examples):
        firing = scratch[: list_firing(codes[example], scratch)]
        leads[at] = _contest(firing, targets[example], classes, weights, potentials)[1]


@kernel
def _teach(
    codes: np.ndarray,
    targets: np.ndarray,
    order: np.ndarray,
    lateness: np.ndarray,
    wanted: np.ndarray,
    margins: np.ndarray,
    k: float,
    weights: np.ndarray,
    excess: np.ndarray,
    rests: np.ndarray,
    scratch: np.ndarray,
    potentials: np.ndarray,
) -> None:
    """Unless the target has the wanted lead, strengthen its synapses from the firing neurons and weaken its rival's."""
    for step, example in enumerate(order):
        if rests[example]:
            rests[example] -= 1
            continue
        firing, target = scratch[: list_firing(codes[example], scratch)], targets[example]
        rival, lead = _contest(firing, target, len(margins), weights, potentials)
        spare = (lead - wanted[example]) / margins[target]
        if spare > 0:
            rests[example] = min(spare / _SPARE_LEAD, _MOST_RESTS)
            continue
        for neuron in firing:
            own, other = (target // _GROUP, neuron, target % _GROUP), (rival // _GROUP, neuron, rival % _GROUP)
            _set(weights, excess, own, strengthened(weights[own], _NEWBORN), lateness[step])
            if rival != target:
                _set(weights, excess, other, weakened(weights[other], k), lateness[step])


@helper
def _set(
    weights: np.ndarray, excess: np.ndarray, synapse: tuple[int, int, int], weight: np.float32, lateness: float
) -> None:
    excess[synapse] += lateness * (weight - weights[synapse])
    weights[synapse] = weight
