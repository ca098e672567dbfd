"""The network of `rtsnn.music.network` in JAX, and its fitting."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
import optax

from rtsnn.music.features import COUNT
from rtsnn.music.network import LAYERS, STEP_HOPS

_BATCH_STEPS = 2048
_CROPS = (64, 64, 32, 32, 16)  # in steps; the short ones teach it short files and excerpts


def logits(weights: Sequence[jax.Array], rows: jax.Array) -> jax.Array:
    """From `(scenes, hops, features)` to `(scenes, steps, kinds)`."""
    for layer, matrix in zip(LAYERS, weights, strict=True):
        # A stride is taken by joining neighbouring rows, since the gradient of a strided slice is slow.
        padded, count = jnp.pad(rows, [(0, 0), layer.padding, (0, 0)]), rows.shape[1] // layer.stride
        joined = padded[:, : padded.shape[1] // layer.stride * layer.stride]
        joined = joined.reshape(len(rows), -1, layer.stride * rows.shape[2])
        taps = [joined[:, tap * layer.dilation :][:, :count] for tap in range(layer.taps // layer.stride)]
        summed = jnp.concatenate(taps, axis=2) @ matrix[:-1] + matrix[-1]
        rows = jax.nn.relu(summed) + (rows if layer.is_residual else 0)
    return summed


def fit(features: np.ndarray, labels: np.ndarray, batches: int) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    sample = features[:500].reshape(-1, COUNT).astype(np.float64)
    mean, scale = sample.mean(axis=0).astype(np.float32), sample.std(axis=0).astype(np.float32)
    weights, inputs = [], COUNT
    for layer in LAYERS:
        spread = (0.3 if layer.is_residual else 1.3) / np.sqrt(layer.taps * inputs)
        weights.append(jnp.asarray(rng.normal(0, spread, (layer.taps * inputs + 1, layer.width)), jnp.float32))
        inputs = layer.width
    schedule = optax.warmup_cosine_decay_schedule(0, 1e-2, batches // 30, batches)
    optimiser = optax.chain(optax.clip_by_global_norm(1), optax.contrib.muon(schedule, weight_decay=0.05))

    def loss(weights: list[jax.Array], rows: jax.Array, kinds: jax.Array) -> jax.Array:
        found = logits(weights, (rows.astype(jnp.float32) - mean) / scale)
        return optax.softmax_cross_entropy_with_integer_labels(found, kinds.astype(jnp.int32)).mean()

    @jax.jit
    def update(weights: list[jax.Array], state: optax.OptState, rows: jax.Array, kinds: jax.Array) -> tuple:
        value, slopes = jax.value_and_grad(loss)(weights, rows, kinds)
        changes, state = optimiser.update(slopes, state, weights)
        return optax.apply_updates(weights, changes), state, value

    state, losses = optimiser.init(weights), []
    for batch in range(1, batches + 1):
        steps = rng.choice(_CROPS)
        start = rng.integers(labels.shape[1] - steps + 1) * rng.integers(2)
        chosen = rng.integers(len(labels), size=_BATCH_STEPS // steps)
        rows = features[chosen, start * STEP_HOPS : (start + steps) * STEP_HOPS]
        weights, state, value = update(weights, state, rows, labels[chosen, start : start + steps])
        losses.append(float(value))
        if batch % 500 == 0:
            print(f"batch {batch:,}: loss {np.mean(losses[-500:]):.4f}", flush=True)
    first, *rest = (np.array(matrix) for matrix in weights)
    first[:-1] /= scale[:, None]
    first[-1] -= mean @ first[:-1]
    return [first, *(matrix.astype(np.float16) for matrix in rest)]
