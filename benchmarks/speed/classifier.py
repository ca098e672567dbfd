"""The classifier beside NEST and scikit-learn's SVC on MNIST, each on one core.

SVC takes several minutes on all 60,000 images; --train-size shortens the run.
"""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks import mnist
from benchmarks.report import heading, row, seconds
from rtsnn import Classifier
from rtsnn.memory import lif

NEST_IMAGES = 300
PATENT_IMAGES = 10_000


def measure(model: Any, shown: np.ndarray, labels: np.ndarray, asked: np.ndarray, truth: np.ndarray) -> list[float]:
    """How many it learnt, the seconds that took, its accuracy, and its images a second."""
    scores = []
    training_s, scoring_s = seconds(
        partial(model.fit, shown, labels), lambda: scores.append(model.score(asked, truth)), rounds=1
    )
    return [len(shown), training_s, scores[0], len(asked) / scoring_s]


def nest_rate(python: str, patent: Classifier, images: np.ndarray) -> float:
    """Images a second through the trained patent network's wiring, with the latency coding done for it."""
    network = patent._fitted.network
    wiring = {"links": network.encoder.links, "passive": network.encoder.passive, "weights": network.weights}
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "network.npz"), input_ms=lif.input_times(images), **wiring)
        script = Path(__file__).parents[1] / "peers/nest_network.py"
        printed = subprocess.run([python, "-P", script, path], stdout=subprocess.PIPE, text=True, check=True).stdout
    return float(printed.split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    mnist.add_data_argument(parser)
    parser.add_argument("--train-size", type=int, default=60_000, metavar="N")
    parser.add_argument("--test-size", type=int, default=10_000, metavar="N")
    parser.add_argument("--nest-python", default=sys.executable, metavar="PATH", help="a Python that has NEST")
    args = parser.parse_args()
    images, labels = (part[: args.train_size] for part in mnist.load(args.data, "train"))
    test, truth = (part[: args.test_size] for part in mnist.load(args.data, "test"))

    def pixels(batch: np.ndarray) -> np.ndarray:
        return batch.reshape(len(batch), -1) / 255

    patent = Classifier("patent", n_jobs=1)
    contenders = {
        "rtsnn, standard": (Classifier(n_jobs=1), images, test),
        "rtsnn, patent": (patent, images[:PATENT_IMAGES], test),
        "scikit-learn SVC": (SVC(), pixels(images), pixels(test)),
    }
    rows = {}
    with threadpool_limits(1):
        for name, (model, shown, asked) in contenders.items():
            model.fit(shown[:100], labels[:100]).predict(asked[:100])  # loads the kernels
            rows[name] = measure(model, shown, labels[: len(shown)], asked, truth)
    nest = nest_rate(args.nest_python, patent, test[:NEST_IMAGES])

    heading("Classifier", "Trained on", "Training, s", "Accuracy", "Images a second", "Times NEST")
    for name, (size, training_s, accuracy, rate) in rows.items():
        row(name, f"{size:,}", training_s, f"{accuracy:.2%}", f"{rate:,.0f}", rate / nest)
    row("NEST, the patent's size", "", "", "", f"{nest:,.0f}", 1)
    print(f"\nTraining takes {rows['rtsnn, standard'][1] / rows['scikit-learn SVC'][1]:.3f} of SVC's time.")


if __name__ == "__main__":
    main()
