"""Train the network that tells the listener which speech sound each 24 ms holds, and write it into the package.

CORPUS holds 16 kHz mono recordings in `speech/` and `noise/`. `sources.csv` lists those behind the shipped weights.
"""

import argparse
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import numpy as np
import soundfile
import torch

from rtsnn.listener import phones
from training.phones import corpus, scenes, student, teacher


def cached(path: Path, make: Callable[[], np.ndarray]) -> np.ndarray:
    if not path.exists():
        np.save(path, make())
    return np.load(path, mmap_mode="c")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, metavar="CORPUS")
    parser.add_argument("cache", type=Path, metavar="CACHE", help="a folder for what each stage has made")
    parser.add_argument("--steps", type=int, default=12_000)
    parser.add_argument("--out", type=Path, default=Path(phones.__file__).with_suffix(".npy"))
    args = parser.parse_args()
    torch.manual_seed(0)
    rng = np.random.default_rng(0)

    def noise() -> np.ndarray:
        files = sorted((args.corpus / "noise").iterdir())
        sounds = [soundfile.read(file, 30 * corpus.RATE, dtype="float32")[0] for file in files]
        return np.concatenate([scenes.fine_spectra(sound) for sound in (*sounds, scenes.calls(rng, 1200))])

    pieces = cached(args.cache / "speech.npy", lambda: corpus.speech_pieces(args.corpus / "speech"))
    targets = cached(args.cache / "units.npy", lambda: student.units(teacher.states(pieces)))
    speech = cached(
        args.cache / "spectra.npy", lambda: np.array([scenes.fine_spectra(one.astype("f4")) for one in pieces])
    )
    drawn = scenes.Scenes(torch.tensor(speech), torch.tensor(cached(args.cache / "noise.npy", noise)), rng)
    network = student.Student()
    losses = student.train(network, drawn, torch.tensor(targets), args.steps)
    while some := list(islice(losses, 500)):
        print(np.mean(some, axis=0), flush=True)
        np.save(args.out, network.flattened())


if __name__ == "__main__":
    main()
