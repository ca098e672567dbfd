"""Fit the audio preset's constants from a neutral start, and print them to be copied into rtsnn/fhn/audio.

DIR/speech holds clean 16 kHz mono FLAC, of which every second file is used; all noise is generated. Choose between
fits by the held-out loss, and keep `benchmarks.quality.audio` for confirming the choice.
"""

import argparse
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax

from benchmarks.audio_fit_loss import loss
from benchmarks.audio_fit_mixes import RATE, Mixer, read_voices
from benchmarks.audio_fit_model import BANK, Bands, Constants, clean, split
from rtsnn import Denoiser
from rtsnn.fhn.audio import floor, gate, pitch

BATCH, HELD_OUT_BATCHES, HELD_OUT_SEED = 6, 20, 2**31
LEARNING_RATE = 0.1
MAX_MODEL_ERROR = 0.1
STARTS = {  # every weight starts at zero
    "gate.MEMORY_S.lasting": 1.0,
    "gate.MEMORY_S.crest": 0.03,
    "gate.MEMORY_S.voice": 0.1,
    "gate.MEMORY_S.peak": 3.0,
    "gate.DOUBT": 3.0,
    "floor.FOLLOW_S": 0.3,
    "floor.LEAST": 2.0,
    "floor.MOST": 10.0,
    "floor.STEP_UP": 3.0,
    "pitch.MEMORY_S": 0.01,
    "pitch.SHARPNESS": 3.0,
}
STRIDES = {"harmonic": 4, "youth": 3, "roughness": 2, "headroom": 0.3, "lasting": 0.5}  # to suit each cue's range
USUAL_HEADROOM = 4
BOUNDS = {  # in the search's coordinates
    "gate": (-2.5, np.inf),  # a gate set too much against its last vote would flutter
    "harmonic": (0, np.inf),
    "gate.MEMORY_S.lasting": (-np.inf, np.log(1.5)),  # a memory that outlasts a mix would serve as a clock
}


def constants_at(point: Constants) -> Constants:
    """The search starts from all zeros, in coordinates where a step matters about as much along any axis."""
    weights = {cue: STRIDES.get(cue, 1) * point[cue] for cue in gate.WEIGHTS}
    weights["bias"] -= USUAL_HEADROOM * weights["headroom"]
    return weights | {name: start * jnp.exp(point[name]) for name, start in STARTS.items()}


@jax.jit
def loss_at(point: Constants, bands: Bands, speech: np.ndarray) -> jax.Array:
    return loss(clean(constants_at(point), bands)[:, BANK.latency :], jnp.asarray(speech[:, : -BANK.latency]))


def fit(mixer: Mixer, steps: int) -> Constants:
    schedule = optax.warmup_cosine_decay_schedule(0, LEARNING_RATE, steps // 30, steps)
    optimiser = optax.chain(optax.clip_by_global_norm(10), optax.adam(schedule, b2=0.98))

    @jax.jit
    def step(
        point: Constants, state: optax.OptState, bands: Bands, speech: np.ndarray
    ) -> tuple[Constants, optax.OptState]:
        change, state = optimiser.update(jax.grad(loss_at)(point, bands, speech), state)
        point = jax.tree.map(jnp.add, point, change)
        return point | {name: jnp.clip(point[name], *bounds) for name, bounds in BOUNDS.items()}, state

    point = {cue: jnp.zeros(len(gate.ANCHORS_HZ)) for cue in gate.WEIGHTS} | dict.fromkeys(STARTS, jnp.zeros(()))
    state = optimiser.init(point)
    for _ in range(steps):
        speech, heard = mixer.batch(BATCH)
        point, state = step(point, state, split(heard), speech)
    return point


def check_model(mixer: Mixer) -> None:
    """With the preset's present constants, the model must give the preset's output."""
    present = {cue: jnp.array(weights) for cue, weights in gate.WEIGHTS.items()}
    for name in STARTS:
        module, constant, *key = name.split(".")
        value = getattr({"floor": floor, "gate": gate, "pitch": pitch}[module], constant)
        present[name] = jnp.array(value[key[0]] if key else value)
    _, heard = mixer.batch(BATCH)
    real = Denoiser(RATE, "audio", channels=BATCH).process(heard.T).T
    error = float((clean(present, split(heard)) - real).std() / real.std())
    print(f"The model differs from the preset by {error:.1%}", flush=True)
    if not error < MAX_MODEL_ERROR:
        raise SystemExit("bring benchmarks/audio_fit_model.py into step with rtsnn/fhn/audio before fitting")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--steps", type=int, default=900)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    voices = read_voices(args.data)
    check_model(Mixer(voices, HELD_OUT_SEED))
    point = fit(Mixer(voices, args.seed), args.steps)
    constants = constants_at(point)
    for cue in gate.WEIGHTS:
        print(f'"{cue}": ({", ".join(f"{weight:.2f}" for weight in constants[cue])}),')
    for name in STARTS:
        print(f"{name} = {constants[name]:.2g}")
    held_out = map(Mixer(voices, HELD_OUT_SEED).batch, [BATCH] * HELD_OUT_BATCHES)
    print(f"Held-out loss: {np.mean([loss_at(point, split(heard), speech) for speech, heard in held_out]):.2f}")


if __name__ == "__main__":
    main()
