"""The network of `rtsnn/fhn/audio/gate.py` in JAX. Activations are (rows, bands, streams), or (units, streams)."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import relu, sigmoid, soft_sign

from rtsnn.compiler.rows import ROW
from rtsnn.fhn.audio import gate
from rtsnn.fhn.audio.bank import SPEECH_BANDS as BANDS
from rtsnn.fhn.audio.gate import ADJACENT, CONTEXT, EMBEDDED, HIDDEN, MEMORY, SQUEEZED

Weights = dict[str, jax.Array]
State = tuple[jax.Array, jax.Array, jax.Array]  # the overall memory, the bands' memories, and the last gates

MATRICES = {name: gate.SHAPES[name] for name in ("embed", "squeeze", "remember", "hide")} | {
    "summarise": (ROW, SQUEEZED * BANDS),
    "from_summary": (3 * ROW, ROW),
    "from_overall": (3 * ROW, ROW),
    "expand": (CONTEXT * BANDS, ROW),
}
"""Each is (outputs, inputs). The other weights belong to one unit each."""


def initial(random: np.random.Generator) -> Weights:
    """Update gates start from nearly shut to open, which gives memories of every length."""
    weights = {name: random.normal(0, shape[1] ** -0.5, shape) for name, shape in MATRICES.items()}
    weights |= {
        "embed_bias": np.zeros((EMBEDDED, BANDS)),
        "summarise_bias": np.zeros(ROW),
        "from_summary_bias": np.r_[np.linspace(-4, 1, ROW), np.zeros(2 * ROW)],
        "remember_bias": np.r_[np.linspace(-4, 2, MEMORY), np.zeros(MEMORY)][:, None].repeat(BANDS, 1),
        "hide_bias": np.zeros((HIDDEN, BANDS)),
        "read": random.normal(0, 0.5 * HIDDEN**-0.5, (HIDDEN, 1)).repeat(BANDS, 1),
        "read_bias": np.zeros(BANDS),
    }
    return {name: jnp.asarray(values, jnp.float32) for name, values in weights.items()}


def start(streams: int) -> State:
    return jnp.zeros((ROW, streams)), jnp.zeros((MEMORY, BANDS, streams)), jnp.zeros((BANDS, streams))


def run(weights: Weights, state: State, cues: jax.Array) -> tuple[jax.Array, State]:
    """The gates at the edges of the hops, as (streams, hops + 1, bands). A hop glides to the last one's gates."""
    # Working each step out again on the way back is quicker than keeping it, which overflows the cache.
    end, gates = jax.lax.scan(jax.checkpoint(lambda state, cues: _step(weights, state, cues)), state, cues)
    return jnp.concatenate([jnp.stack([state[2], state[2]]), gates[:-1]]).transpose(2, 0, 1), end


def _step(weights: Weights, state: State, cues: jax.Array) -> tuple[State, jax.Array]:
    def layer(name: str, *inputs: jax.Array) -> jax.Array:
        joined = jnp.concatenate(inputs)
        sums = (weights[name] @ joined.reshape(len(joined), -1)).reshape(-1, *joined.shape[1:])
        return sums + weights[f"{name}_bias"][..., None] if f"{name}_bias" in weights else sums

    overall, memory, _ = state
    embedded = relu(layer("embed", cues))
    summary = relu(layer("summarise", layer("squeeze", memory, embedded).reshape(SQUEEZED * BANDS, -1)))
    new, old = layer("from_summary", summary), layer("from_overall", overall)
    update, reset = jnp.split(sigmoid(new[: 2 * ROW] + old[: 2 * ROW]), 2)
    overall += update * (soft_sign(new[2 * ROW :] + reset * old[2 * ROW :]) - overall)
    context = layer("expand", overall).reshape(CONTEXT, BANDS, -1)
    update, proposal = jnp.split(layer("remember", context, memory, embedded), 2)
    memory += sigmoid(update) * (soft_sign(proposal) - memory)
    half, edge = ADJACENT // 2, jnp.zeros_like(memory[: ADJACENT // 2, :1])
    below, above = jnp.hstack([edge, memory[:half, :-1]]), jnp.hstack([memory[half:ADJACENT, 1:], edge])
    hidden = relu(layer("hide", below, above, context, memory))
    gates = sigmoid((weights["read"][..., None] * hidden).sum(axis=0) + weights["read_bias"][:, None])
    return (overall, memory, gates), gates


def packed(weights: Weights) -> np.ndarray:
    """The weights as the package holds them: one `gate.WEIGHTS` record, as floats."""
    arrays = {name: np.asarray(values) for name, values in weights.items()}
    arrays["summarise"] = arrays["summarise"].T.reshape(SQUEEZED, BANDS, ROW)
    arrays["from_summary_bias"] = arrays["from_summary_bias"].reshape(3, ROW)
    for name in "from_summary", "from_overall", "expand":
        arrays[name] = arrays[name].reshape(gate.SHAPES[name][0], -1, ROW).transpose(0, 2, 1)
    record = np.zeros(1, gate.WEIGHTS)
    for name in gate.SHAPES:
        record[name][0][tuple(map(slice, arrays[name].shape))] = arrays[name]
    return record.view(np.float32)
