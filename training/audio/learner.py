"""One step of gradient descent: through the network in JAX, and through the bands' gated sum in Numba."""

from typing import Any, NamedTuple

import jax
import numpy as np
import optax

from training.audio import losses, network
from training.audio.network import State, Weights
from training.audio.streams import FRAMES, Batch, mix, unmix

PEAK_RATE, WEIGHT_DECAY = 6e-3, 0.03
WARM_STEPS, STEADY_SHARE = 100, 0.15  # the rate rises, holds, and then falls in a straight line to nothing


def _matrices(weights: Weights) -> dict[str, Any]:
    """Muon moves the matrices, and Adam the rest."""
    return {name: optax.contrib.MuonDimensionNumbers(1, 0) if name in network.MATRICES else None for name in weights}


_OPTIMISER = optax.chain(
    optax.clip_by_global_norm(1),
    optax.contrib.muon(1, consistent_rms=0.2, weight_decay=WEIGHT_DECAY, muon_weight_dimension_numbers=_matrices),
)


class Progress(NamedTuple):
    weights: Weights
    optimiser: Any
    steps: int


def begin(random: np.random.Generator) -> Progress:
    weights = network.initial(random)
    return Progress(weights, _OPTIMISER.init(weights), 0)


def step(progress: Progress, state: State, batch: Batch, steps: int) -> tuple[Progress, State, dict[str, float]]:
    """Learn from a batch, as one of `steps` in all; also return the network's state after it, and the losses."""
    gates, pull_back, state = _forward(progress.weights, state, jax.device_put(batch.cues, may_alias=True), batch.fresh)
    outputs, pulls = np.empty((len(batch.speech), FRAMES), np.float32), np.zeros(gates.shape, np.float32)
    mix(batch.bands, np.asarray(gates), outputs)
    pull, terms = _judge(outputs, batch.speech)
    unmix(batch.bands, np.asarray(pull), pulls)
    done = progress.steps + 1
    rate = PEAK_RATE * min(done / WARM_STEPS, 1, (1 - progress.steps / steps) / (1 - STEADY_SHARE))
    weights, optimiser = _backward(progress.weights, progress.optimiser, pull_back, pulls, rate)
    return Progress(weights, optimiser, done), state, jax.device_get(terms)


@jax.jit
def _forward(weights: Weights, state: State, cues: jax.Array, fresh: jax.Array) -> Any:
    state = jax.tree.map(lambda values: values * ~fresh, state)
    return jax.vjp(lambda weights: network.run(weights, state, cues), weights, has_aux=True)


@jax.jit
def _judge(outputs: jax.Array, speech: jax.Array) -> tuple[jax.Array, dict[str, jax.Array]]:
    def loss(outputs: jax.Array) -> tuple[jax.Array, dict[str, jax.Array]]:
        terms = {name: term.mean() for name, term in losses.terms(outputs, speech).items()}
        return sum(losses.WEIGHTS[name] * term for name, term in terms.items()), terms

    return jax.grad(loss, has_aux=True)(outputs)


@jax.jit
def _backward(weights: Weights, optimiser: Any, pull_back: Any, pulls: jax.Array, rate: float) -> Any:
    changes, optimiser = _OPTIMISER.update(pull_back(pulls)[0], optimiser, weights)
    return jax.tree.map(lambda weight, change: weight + rate * change, weights, changes), optimiser
