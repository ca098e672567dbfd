"""Train the gate of the `audio` preset. A run that is stopped goes on from its last checkpoint when begun again."""

import argparse
from pathlib import Path

import jax
import numpy as np

import rtsnn
from rtsnn.atomic import replacing
from rtsnn.fhn.audio import gate
from training.audio import held_out, learner, network, streams
from training.audio.corpus import RATE, Corpus
from training.audio.learner import Progress
from training.audio.scenes import Scene, Stage


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.audio", description=__doc__)
    parser.add_argument("--speech", type=Path, required=True, metavar="DIR", help="a subfolder for each speaker")
    parser.add_argument("--noise", type=Path, required=True, metavar="DIR", help="a subfolder for each kind")
    parser.add_argument("--checkpoint", type=Path, required=True, metavar="FILE")
    parser.add_argument("--out", type=Path, default=gate.WEIGHTS_FILE, metavar="FILE", help="default: in the package")
    parser.add_argument("--steps", type=int, default=12_000)
    parser.add_argument("--streams", type=int, default=16, help="in a step, which takes 3 s of each")
    parser.add_argument("--every", type=int, default=1000, metavar="STEPS", help="between checkpoints and scores")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    progress = learner.begin(np.random.default_rng(args.seed))
    if args.checkpoint.exists():
        with np.load(args.checkpoint) as saved:
            progress = jax.tree.unflatten(jax.tree.structure(progress), list(saved.values()))
    progress = progress._replace(steps=int(progress.steps))
    speech, noise = Corpus(args.speech, held_out=False), Corpus(args.noise, held_out=False)
    trials = held_out.mixes(Corpus(args.speech, held_out=True), Corpus(args.noise, held_out=True))
    print(f"{speech.hours:.1f} h of speech and {noise.hours:.1f} h of noise, from step {progress.steps}")
    print("held out, as heard: SI-SDR {:.2f}, STOI {:.3f}, PESQ {:.2f}".format(*held_out.scores(np.asarray, trials)))

    random, state, losses = np.random.default_rng([args.seed, progress.steps]), network.start(args.streams), []
    batches = streams.batches(Stage(speech, noise, random), args.streams, random)
    while progress.steps < args.steps:
        progress, state, terms = learner.step(progress, state, next(batches), args.steps)
        losses.append(terms)
        if progress.steps % args.every == 0 or progress.steps == args.steps:
            _save(progress, args.checkpoint)
            means = ", ".join(f"{name} {np.mean([terms[name] for terms in losses]):.4f}" for name in terms)
            print(f"step {progress.steps}: {means}; held out: {_scored(progress, trials)}", flush=True)
            losses = []
    with replacing(args.out) as scratch, scratch.open("wb") as file:
        np.save(file, network.packed(progress.weights))


def _save(progress: Progress, path: Path) -> None:
    leaves = jax.tree.leaves(progress)
    if not all(np.isfinite(leaf).all() for leaf in leaves):
        raise SystemExit(f"training diverged by step {progress.steps}; the last checkpoint is kept")
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, *leaves)


def _scored(progress: Progress, trials: list[Scene]) -> str:
    """Through the package's own kernel, so that a difference from `network.py` would show."""
    gate.trained().view(np.float32)[:] = network.packed(progress.weights)
    scores = held_out.scores(lambda heard: rtsnn.denoise(heard, RATE, "audio"), trials)
    return "SI-SDR {:.2f}, STOI {:.3f}, PESQ {:.2f}".format(*scores)


if __name__ == "__main__":
    main()
