"""What the classifier's commands share: their flags, and where the model is."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from rtsnn.cli.daemon_options import add_connect_argument, add_timeout_argument
from rtsnn.cli.input_options import add_input_arguments, read_options
from rtsnn.io.datasets.dataset import Dataset, Wanted
from rtsnn.memory.recordings import Kind
from rtsnn.printing import say

if TYPE_CHECKING:
    from rtsnn.client.classifier import RemoteClassifier
    from rtsnn.memory.classifier import Classifier

DATA_HELP = "a table with a label column, a folder per label of images or recordings, an .npz file, or IDX files"


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--label", metavar="COLUMN", help="a table's label column, by name or number from 1")
    add_input_arguments(parser)


def add_kind_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--kind",
        choices=get_args(Kind),
        help="of a new model's recordings: they begin and end, or last (default: as they seem)",
    )


def add_none_argument(parser: argparse.ArgumentParser, count: str) -> None:
    summary = "recordings that hold none of the labels, for listeners to pass over"
    parser.add_argument("--none", nargs=count, type=example_path, metavar="FILE", help=summary)


def add_sensitivity_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--sensitivity",
        type=float,
        default=0.5,
        metavar="0..1",
        help="higher misses less, and reports more that is false (default: 0.5)",
    )


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--model", type=Path, metavar="M", help="a model file")
    add_connect_argument(where, "a daemon (default: the usual one, if no --model)")
    add_timeout_argument(parser)


def example_path(text: str) -> Path:
    if text.endswith(".rtsnn"):
        raise argparse.ArgumentTypeError(f"{text} is a model, so put --model before it")
    return Path(text)


@contextmanager
def open_classifier(args: argparse.Namespace) -> Iterator["Classifier | RemoteClassifier"]:
    """The model in a file, or else in a daemon, which needs no Numba here."""
    if args.model:
        from rtsnn.memory.classifier import Classifier

        yield Classifier.load(args.model)
        return
    from rtsnn.client.classifier import RemoteClassifier

    with RemoteClassifier(args.connect or None, timeout_s=args.timeout_s) as remote:
        yield remote


def wanted_by(classifier: "Classifier | RemoteClassifier", args: argparse.Namespace) -> Wanted:
    """How to read examples for a model, which may have learnt nothing yet."""
    shape, features, classes = (
        getattr(classifier, name, ()) for name in ("example_shape_", "feature_names_in_", "classes_")
    )
    rate, kind = getattr(classifier, "sample_rate_", None), getattr(classifier, "kind_", getattr(args, "kind", None))
    label = getattr(args, "label", None)
    return Wanted(label, read_options(args), tuple(shape), tuple(features), tuple(classes), rate, kind)


def print_notes(path: Path, dataset: Dataset) -> None:
    for note in dataset.notes:
        say(f"{path}: {note}")
