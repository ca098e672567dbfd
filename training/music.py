"""Fit the network that tells speech, music and noise apart: `python -m training.music DIR`."""

import argparse
from pathlib import Path

import numpy as np
from sklearn.neural_network import MLPClassifier

from rtsnn.music.features import RATE, Features
from rtsnn.music.network import KINDS, WEIGHTS
from training.music_mixes import Mixer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DIR", help="holds the folders speech, music and noise")
    parser.add_argument("--clips", type=int, default=30_000)
    args = parser.parse_args()
    mixer = Mixer(args.data, seed=0)
    kinds = np.resize(["speech", "music", "speech", "music", "noise"], args.clips)
    clips = [Features(RATE).push(mixer.clip(kind)[:, None], last=True)[::2] for kind in kinds]
    rows = np.concatenate(clips)
    labels = np.repeat([KINDS.index(kind) for kind in kinds], [len(clip) for clip in clips])
    mean, scale = rows.mean(axis=0), rows.std(axis=0)
    network = MLPClassifier((160, 48), alpha=0.05, batch_size=256, max_iter=20, random_state=0)
    network.fit((rows - mean) / scale, labels)
    weights, biases = network.coefs_, network.intercepts_
    weights[0] = weights[0] / scale[:, None]
    biases[0] = biases[0] - mean @ weights[0]
    np.savez(WEIGHTS, *(np.vstack(layer).astype(np.float32) for layer in zip(weights, biases, strict=True)))
    print(f"{len(rows):,} windows; {network.score(rows, labels):.1%} of them are told rightly")


if __name__ == "__main__":
    main()
