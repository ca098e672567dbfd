"""MNIST for the classifier's benchmarks."""

from argparse import ArgumentParser
from pathlib import Path

import numpy as np

from rtsnn.io.datasets.dataset import Wanted
from rtsnn.io.datasets.load import Part, load_dataset


def add_data_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="holds mnist/, with its four IDX files")


def load(data: Path, part: Part) -> tuple[np.ndarray, np.ndarray]:
    dataset = load_dataset(data / "mnist", Wanted(), part)
    return dataset.examples.values, dataset.labels
