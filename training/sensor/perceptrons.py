"""Training a perceptron of the gate, by Adam on the squared error of the cleaned signal."""

import jax
import jax.numpy as jnp
import numpy as np
import optax

from rtsnn.fhn.sensor.perceptron import BASIS, LAYERS, WEIGHTS
from training.sensor.traces import Lessons

BATCH, STEPS_AT_ONCE = 1024, 50
Weights = dict[str, jax.Array]


def correction(weights: Weights, inputs: jax.Array, basis: jax.Array) -> jax.Array:
    values = inputs.astype(jnp.float32)
    for number, name in enumerate(LAYERS):
        values = (jax.nn.relu(values) if number else values) @ weights[name][:-1] + weights[name][-1]
    return (values[:, :BASIS] * basis).sum(axis=1)


def emphasis(weights: Weights, lessons: Lessons) -> np.ndarray:
    """One over each example's present error, which turns the mean of squares into a mean of decibels."""
    errors = [
        jax.jit(correction)(weights, inputs, basis) - wanted for inputs, basis, wanted in zip(*lessons, strict=True)
    ]
    return np.clip(1 / np.mean(np.square(errors), axis=1), 0.2, 30)


def train(lessons: Lessons, steps: int, seed: int = 0) -> np.ndarray:
    """Each array of `lessons` has a row for each example."""
    random = np.random.default_rng(seed)
    weights = {name: random.normal(0, shape[0] ** -0.5, shape).astype(np.float32) for name, shape in LAYERS.items()}
    weights["third"] *= 0
    schedule = optax.warmup_cosine_decay_schedule(0, 6e-3, steps // 50, steps)
    optimiser = optax.chain(optax.clip_by_global_norm(1), optax.adamw(schedule, weight_decay=0.02))

    def loss(weights: Weights, batch: Lessons) -> jax.Array:
        return 2 * optax.huber_loss(correction(weights, batch.inputs, batch.basis), batch.wanted, delta=12).mean()

    def step(state: tuple, batch: Lessons) -> tuple[tuple, jax.Array]:
        value, gradient = jax.value_and_grad(loss)(state[0], batch)
        change, moments = optimiser.update(gradient, state[1], state[0])
        return (optax.apply_updates(state[0], change), moments), value

    run, state = jax.jit(lambda state, batches: jax.lax.scan(step, state, batches)), (weights, optimiser.init(weights))
    (examples, each), flat = lessons.wanted.shape, [part.reshape(-1, *part.shape[2:]) for part in lessons]
    odds = np.ones(examples)
    for done in range(0, steps, STEPS_AT_ONCE):
        shape = STEPS_AT_ONCE, BATCH
        chosen = each * random.choice(examples, shape, p=odds / odds.sum()) + random.integers(each, size=shape)
        state, _ = run(state, Lessons(*(np.take(part, chosen, axis=0) for part in flat)))
        if (done + STEPS_AT_ONCE) % (steps // 5) == 0:
            odds = emphasis(state[0], lessons)
            print(f"step {done + STEPS_AT_ONCE}: {10 * np.log10(odds).mean():+.2f} dB", flush=True)
    result = np.zeros(1, WEIGHTS)
    for name in LAYERS:
        result[name] = state[0][name]
    return result.view(np.float32)
