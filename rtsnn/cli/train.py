"""`rtsnn train`: learn a model from labelled examples, and say how well it does on ones that it has not seen."""

import argparse
import json
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rtsnn.atomic import replacing
from rtsnn.cli.classifier_options import (
    DATA_HELP,
    add_data_arguments,
    add_kind_argument,
    add_none_argument,
    print_notes,
    wanted_by,
)
from rtsnn.cli.input_options import add_overwrite_argument, read_options
from rtsnn.cli.progress import progress_bar
from rtsnn.cli.trials import Trial, try_dataset
from rtsnn.errors import InputError
from rtsnn.io.datasets.dataset import Dataset, Wanted
from rtsnn.io.datasets.load import load_dataset, load_files, load_part
from rtsnn.io.outputs import check_replacing
from rtsnn.memory.lock import sole_teacher
from rtsnn.memory.scores import Confusion
from rtsnn.printing import printable

if TYPE_CHECKING:
    from rtsnn.memory.classifier import Classifier

_HOLDOUT = 0.2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help=DATA_HELP)
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL", help="the file to write")
    add_overwrite_argument(parser)
    parser.add_argument("--preset", choices=("standard", "patent"), default="standard", help="default: standard")
    parser.add_argument("--passes", type=int, metavar="N", help="over the examples (default: by their number)")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="for every random choice (default: 0)")
    parser.add_argument(
        "--holdout",
        type=float,
        metavar="SHARE",
        help=f"measure accuracy on this share, then learn from all (default: DATA's test part, or else {_HOLDOUT})",
    )
    add_none_argument(parser, "+")
    add_kind_argument(parser)
    add_data_arguments(parser)
    parser.add_argument("--shape", type=_shape, default=(), metavar="HxW", help="read rows, or resize images, to this")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress")


def run(args: argparse.Namespace) -> None:
    _check(args)
    with sole_teacher(args.out):
        _train(args)


def _train(args: argparse.Namespace) -> None:
    wanted = Wanted(args.label, read_options(args), args.shape, kind=args.kind)
    parted = load_part(args.data, wanted, "train")
    data = parted or load_dataset(args.data, wanted, "train")
    print_notes(args.data, data)
    classifier = _fit(data, args, "model")
    kind = getattr(classifier, "kind_", None)
    test = load_part(args.data, wanted_by(classifier, args), "test") if parted and args.holdout is None else None
    confusion = trial = None
    if test is not None:
        print_notes(args.data, test.as_test_of(data))
        confusion, trial = _score(classifier, test)
    elif parts := data.split(_HOLDOUT if args.holdout is None else args.holdout, args.seed, kind):
        print_notes(args.data, parts[1])
        confusion, trial = _score(_fit(parts[0], args, "trial", kind), parts[1])
    with replacing(args.out, [args.data, *(args.none or ())]) as scratch:  # the model holds its examples
        classifier.save(scratch)

    classes = classifier.classes_.tolist()
    if args.json:
        held_out: Any = confusion and {"accuracy": confusion.accuracy, "examples": int(confusion.counts.sum())}
        if trial:
            held_out["listening"] = trial.as_json()
        print(json.dumps({"model": str(args.out), "examples": len(data), "classes": classes, "held_out": held_out}))
        return
    print(f"held-out accuracy: {confusion or 'not measured, since no examples could be held out'}")
    if trial:
        print(trial)
    print(
        f"saved {printable(args.out)} (examples learnt: {len(data):,}; "
        f"classes: {len(classes)}{f', as {kind}' if kind else ''})"
    )


def _check(args: argparse.Namespace) -> None:
    """Refuse now what would otherwise fail only after the training."""
    if not 0 <= (args.holdout or 0) < 1 or args.seed < 0:
        raise InputError("--holdout must be from 0 to under 1, and --seed at least 0")
    if not args.out.resolve().parent.is_dir() or args.out.is_dir():
        raise InputError(f"cannot write {args.out}; name a file in a folder that exists")
    for data in args.data, *(args.none or ()):
        if args.out.resolve() == data.resolve():
            raise InputError(f"--out would overwrite the data, {data}; name another file")
    check_replacing([args.out], [args.data], args.overwrite)


def _fit(data: Dataset, args: argparse.Namespace, name: str, kind: Any = None) -> "Classifier":
    from rtsnn.memory.classifier import Classifier

    if not args.quiet:
        print(f"training the {name} on {data.describe()}", file=sys.stderr)
    with progress_bar("examples", not args.quiet) as progress:
        classifier = Classifier(args.preset, kind=kind or args.kind, passes=args.passes, seed=args.seed)
        classifier.fit(data.examples, data.labels, progress=progress)
    return classifier.ignore(load_files(args.none, wanted_by(classifier, args))) if args.none else classifier


def _score(classifier: "Classifier", data: Dataset) -> tuple[Confusion, Trial | None]:
    return Confusion.between(data.labels, classifier.predict(data.examples)), try_dataset(classifier, data, 0.5)


def _shape(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"([1-9]\d{0,3})[xX,]([1-9]\d{0,3})", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a height and a width, as in 28x28")
    return int(sides[1]), int(sides[2])
