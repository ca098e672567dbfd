"""`rtsnn evaluate`: score a model on labelled examples, or on a long recording."""

import argparse
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rtsnn.atomic import replacing
from rtsnn.cli.classifier_options import (
    DATA_HELP,
    add_data_arguments,
    add_sensitivity_argument,
    open_classifier,
    print_notes,
    wanted_by,
)
from rtsnn.cli.input_options import add_overwrite_argument
from rtsnn.cli.trials import Trial, try_dataset, try_recording
from rtsnn.errors import InputError
from rtsnn.io.datasets.annotations import read_annotations
from rtsnn.io.datasets.load import load_dataset, load_files
from rtsnn.io.outputs import check_replacing
from rtsnn.memory.examples import check_same_kind
from rtsnn.memory.recordings import UNKNOWN_RATE, Recordings, as_sensitivity
from rtsnn.memory.scores import Confusion
from rtsnn.plots.classifier import draw_confusion
from rtsnn.plots.figures import check_picture_path
from rtsnn.printing import printable, say
from rtsnn.results import Label


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a file from 'rtsnn train'")
    parser.add_argument("data", type=Path, metavar="DATA", help=DATA_HELP + "; its test part, if it has one")
    parser.add_argument(
        "--annotations",
        type=Path,
        metavar="FILE",
        help="DATA is one long recording, and each line of this gives a start and an end in seconds, and a label",
    )
    add_sensitivity_argument(parser)
    add_data_arguments(parser)
    parser.add_argument("--plot", metavar="PNG", help="save the confusion matrix as a picture")
    add_overwrite_argument(parser)
    parser.add_argument("--json", action="store_true", help="print the figures and the confusion matrix as JSON")


def run(args: argparse.Namespace) -> None:
    as_sensitivity(args.sensitivity)
    if args.plot and args.annotations:
        raise InputError("a long recording has no confusion matrix; leave out --plot")
    if args.plot:
        check_picture_path(args.plot)
        check_replacing([args.plot], [args.data], args.overwrite)
    with open_classifier(args) as classifier:
        confusion, trial = (None, _on_recording(classifier, args)) if args.annotations else _on_data(classifier, args)
    if confusion and args.plot:
        with replacing(args.plot, [args.data]) as scratch:
            draw_confusion(scratch, confusion.classes, confusion.counts, f"Accuracy {confusion}")
    if args.json:
        figures: dict[str, Any] = {"listening": trial.as_json()} if trial else {}
        if confusion:
            counts = confusion.counts.tolist()
            figures = {"accuracy": confusion.accuracy, "classes": confusion.per_class(), "confusion": counts} | figures
        print(json.dumps(figures))
    else:
        print(*filter(None, [confusion and f"accuracy: {confusion}", trial]), "", sep="\n")
        _print_table(confusion, trial)


def _on_data(classifier: Any, args: argparse.Namespace) -> tuple[Confusion, Trial | None]:
    data = load_dataset(args.data, wanted_by(classifier, args), "test")
    print_notes(args.data, data)
    check_same_kind(data.labels, classifier.classes_)
    _name_untaught(data.labels.tolist(), classifier)
    confusion = Confusion.between(data.labels, classifier.predict(data.examples))
    return confusion, try_dataset(classifier, data, args.sensitivity)


def _on_recording(classifier: Any, args: argparse.Namespace) -> Trial:
    wanted = wanted_by(classifier, args)
    if wanted.sample_rate in (None, UNKNOWN_RATE):
        raise InputError("--annotations is for a model that can listen; train it on recordings of a known rate")
    if not isinstance(heard := load_files([args.data], wanted), Recordings) or len(heard) > 1:
        raise InputError(f"{args.data} holds several recordings, and --annotations is for one; name its file")
    spans = read_annotations(args.annotations, heard.sample_rate, len(heard.clips[0]), wanted.classes)
    _name_untaught((span.label for span in spans), classifier)
    return try_recording(classifier, heard.clips[0], heard.sample_rate, spans, args.sensitivity)


def _name_untaught(labels: Iterable[Label], classifier: Any) -> None:
    if untaught := sorted(set(labels) - set(classifier.classes_.tolist())):
        say(f"the model was never taught {', '.join(map(repr, untaught[:10]))}")


def _print_table(confusion: Confusion | None, trial: Trial | None) -> None:
    rows: dict[Any, dict[str, str]] = {}
    for row in confusion.per_class() if confusion else ():
        recall, precision = ("-" if row[name] is None else f"{row[name]:.1%}" for name in ("recall", "precision"))
        rows[row["label"]] = {"examples": str(row["examples"]), " recall": recall, "precision": precision}
    for label, tally in trial.tallies.items() if trial else ():
        counts = tally.counts() | ({"false": tally.false_events} if trial and trial.hours else {})
        rows.setdefault(label, {"examples": str(tally.examples)}).update({name: str(n) for name, n in counts.items()})
    names = dict.fromkeys(name for row in rows.values() for name in row)
    width = max(len(printable(label)) for label in ["label", *rows])
    print("label".ljust(width), *names, sep="  ")
    for label, cells in rows.items():
        print(printable(label).ljust(width), *(cells.get(name, "-").rjust(len(name)) for name in names), sep="  ")
