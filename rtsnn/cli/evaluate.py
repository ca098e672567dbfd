"""`rtsnn evaluate`: score a model on labelled examples."""

import argparse
import json
import sys
from pathlib import Path

from rtsnn.atomic import replacing
from rtsnn.cli.classifier_options import (
    DATA_HELP,
    add_data_arguments,
    open_classifier,
    print_notes,
    wanted_by,
)
from rtsnn.cli.input_options import add_overwrite_argument
from rtsnn.io.datasets.load import load_dataset
from rtsnn.io.outputs import check_replacing
from rtsnn.memory.examples import check_same_kind
from rtsnn.memory.scores import Confusion
from rtsnn.plots.classifier import draw_confusion
from rtsnn.plots.figures import check_picture_path
from rtsnn.printing import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a file from 'rtsnn train'")
    parser.add_argument("data", type=Path, metavar="DATA", help=DATA_HELP + "; its test part, if it has one")
    add_data_arguments(parser)
    parser.add_argument("--plot", metavar="PNG", help="save the confusion matrix as a picture")
    add_overwrite_argument(parser)
    parser.add_argument("--json", action="store_true", help="print the figures and the confusion matrix as JSON")


def run(args: argparse.Namespace) -> None:
    if args.plot:
        check_picture_path(args.plot)
        check_replacing([args.plot], [args.data], args.overwrite)
    with open_classifier(args) as classifier:
        data = load_dataset(args.data, wanted_by(classifier, args), "test")
        print_notes(args.data, data)
        check_same_kind(data.labels, classifier.classes_)
        if untaught := sorted(set(data.labels.tolist()) - set(classifier.classes_.tolist())):
            print(f"the model was never taught {', '.join(map(repr, untaught[:10]))}", file=sys.stderr)
        confusion = Confusion.between(data.labels, classifier.predict(data.examples))
    if args.plot:
        with replacing(args.plot, [args.data]) as scratch:
            draw_confusion(scratch, confusion.classes, confusion.counts, f"Accuracy {confusion}")
    if args.json:
        counts = confusion.counts.tolist()
        print(json.dumps({"accuracy": confusion.accuracy, "classes": confusion.per_class(), "confusion": counts}))
    else:
        _print_table(confusion)


def _print_table(confusion: Confusion) -> None:
    width = max(len(printable(label)) for label in ["label", *confusion.classes])
    print(f"accuracy: {confusion}\n\n{'label':{width}}  examples   recall  precision")
    for row in confusion.per_class():
        recall, precision = ("-" if row[name] is None else f"{row[name]:.1%}" for name in ("recall", "precision"))
        print(f"{printable(row['label']):{width}}  {row['examples']:8}  {recall:>7}  {precision:>9}")
