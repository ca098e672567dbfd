"""`rtsnn train`: learn a model from labelled examples, and say how well it does on ones that it has not seen."""

import argparse
import json
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from rtsnn.cli.classifier_options import DATA_HELP, add_table_arguments, print_notes
from rtsnn.errors import InputError
from rtsnn.io.datasets.dataset import Dataset, Wanted
from rtsnn.io.datasets.load import load_dataset, load_part
from rtsnn.memory.scores import Confusion, hold_out

if TYPE_CHECKING:
    from rtsnn.memory.classifier import Classifier

_HOLDOUT = 0.2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help=DATA_HELP)
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL", help="the file to write")
    parser.add_argument("--preset", choices=("standard", "patent"), default="standard", help="default: standard")
    parser.add_argument("--passes", type=int, metavar="N", help="over the examples (default: by their number)")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="for every random choice (default: 0)")
    parser.add_argument(
        "--holdout",
        type=float,
        metavar="SHARE",
        help=f"measure accuracy on this share, then learn from all (default: DATA's test part, or else {_HOLDOUT})",
    )
    add_table_arguments(parser)
    parser.add_argument("--shape", type=_shape, default=(), metavar="HxW", help="read rows, or resize images, to this")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress")


def run(args: argparse.Namespace) -> None:
    _check(args)
    wanted = Wanted(args.label, args.columns, args.shape)
    parted = load_part(args.data, wanted, "train")
    data = parted or load_dataset(args.data, wanted, "train")
    print_notes(args.data, data)
    test = confusion = None
    if args.holdout is None and parted:
        test = load_part(args.data, replace(wanted, shape=data.examples.shape[1:]), "test")
    held = hold_out(data.labels, _HOLDOUT if args.holdout is None else args.holdout, args.seed)
    if test is None and held.any():
        confusion = _score(_fit(data[~held], args, "trial"), data[held])
    classifier = _fit(data, args, "model")
    if test is not None:
        confusion = _score(classifier, test)
    classifier.save(args.out)

    classes = classifier.classes_.tolist()
    if args.json:
        held_out = confusion and {"accuracy": confusion.accuracy, "examples": int(confusion.counts.sum())}
        print(json.dumps({"model": str(args.out), "examples": len(data), "classes": classes, "held_out": held_out}))
        return
    print(f"held-out accuracy: {confusion or 'not measured, since no examples were held out'}")
    print(f"saved {args.out} (examples learnt: {len(data):,}; classes: {len(classes)})")


def _check(args: argparse.Namespace) -> None:
    """Refuse now what would otherwise fail only after the training."""
    if not 0 <= (args.holdout or 0) < 1 or args.seed < 0:
        raise InputError("--holdout must be from 0 to under 1, and --seed at least 0")
    if not args.out.resolve().parent.is_dir() or args.out.is_dir():
        raise InputError(f"cannot write {args.out}; name a file in a folder that exists")
    if args.out.resolve() == args.data.resolve():
        raise InputError(f"--out would overwrite the data, {args.data}; name another file")


def _fit(data: Dataset, args: argparse.Namespace, name: str) -> "Classifier":
    from tqdm import tqdm

    from rtsnn.memory.classifier import Classifier

    if not args.quiet:
        print(f"training the {name} on {len(data):,} examples of shape {data.examples.shape[1:]}", file=sys.stderr)
    with tqdm(unit=" examples", unit_scale=True, leave=False, disable=args.quiet or None) as bar:

        def progress(stage: str, done: int, total: int) -> None:
            if getattr(bar, "desc", stage) != stage:
                bar.set_description_str(stage, refresh=False)
                bar.reset(total)
            bar.update(done - bar.n)

        classifier = Classifier(args.preset, passes=args.passes, seed=args.seed)
        return classifier.fit(data.examples, data.labels, progress=progress)


def _score(classifier: "Classifier", data: Dataset) -> Confusion:
    return Confusion.between(data.labels, classifier.predict(data.examples))


def _shape(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"([1-9]\d{0,3})[xX,]([1-9]\d{0,3})", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a height and a width, as in 28x28")
    return int(sides[1]), int(sides[2])
