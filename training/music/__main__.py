"""Train the network that finds music. Each folder has a subfolder for each artist, speaker or kind of noise."""

import argparse
from pathlib import Path

import numpy as np

from rtsnn.atomic import replacing
from rtsnn.music.features import COUNT, HOP, RATE, Features
from rtsnn.music.network import STEP_HOPS, WEIGHTS
from training.audio.corpus import Corpus
from training.music.fit import fit
from training.music.scenes import STEPS, Scenes


def hear(scenes: Scenes, count: int) -> tuple[np.ndarray, np.ndarray]:
    features, labels = np.empty((count, STEPS * STEP_HOPS, COUNT), np.float16), np.empty((count, STEPS), np.int8)
    for index in range(count):
        sound, labels[index] = scenes.scene()
        features[index] = Features(RATE).push(np.pad(sound, (0, HOP), "reflect"), last=True)
    return features, labels


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.music", description=__doc__)
    for kind in "music", "speech", "noise":
        parser.add_argument(f"--{kind}", type=Path, required=True, metavar="DIR")
    parser.add_argument("--soundfont", type=Path, required=True, metavar="FILE", help="General MIDI")
    parser.add_argument("--scenes", type=int, default=16_000, help="of 16 s each")
    parser.add_argument("--batches", type=int, default=5_000)
    parser.add_argument("--out", type=Path, default=WEIGHTS, metavar="FILE", help="default: in the package")
    args = parser.parse_args()
    corpora = (Corpus(folder, held_out=False) for folder in (args.music, args.speech, args.noise))
    scenes = Scenes(*corpora, args.soundfont, max(args.scenes // 8, 20), np.random.default_rng(0))
    weights = fit(*hear(scenes, args.scenes), args.batches)
    with replacing(args.out) as scratch, scratch.open("wb") as file:
        np.savez(file, *weights)


if __name__ == "__main__":
    main()
