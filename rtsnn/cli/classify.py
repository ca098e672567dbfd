"""`rtsnn classify`: label the examples in files, with a model or a daemon."""

import argparse
import json
from dataclasses import asdict

from rtsnn.atomic import replacing
from rtsnn.cli.classifier_options import (
    add_data_arguments,
    add_model_arguments,
    example_path,
    open_classifier,
    wanted_by,
)
from rtsnn.cli.input_options import add_overwrite_argument
from rtsnn.errors import InputError
from rtsnn.io.datasets.load import load_examples
from rtsnn.io.outputs import check_replacing
from rtsnn.plots.figures import check_picture_path
from rtsnn.printing import printable, say
from rtsnn.recollection import Recollection, draw_recollections
from rtsnn.results import Match

_MOST_DRAWN = 6
_LEAST_SHOWN = 0.01  # of a runner-up's confidence


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", type=example_path, metavar="FILE", help="images, recordings, folders, tables or arrays"
    )
    add_model_arguments(parser)
    add_data_arguments(parser)
    parser.add_argument(
        "--plot", metavar="PNG", help=f"draw the spikes and the recalled memory of the first {_MOST_DRAWN} examples"
    )
    add_overwrite_argument(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")


def run(args: argparse.Namespace) -> None:
    if args.plot:
        check_picture_path(args.plot)
        check_replacing([args.plot], args.files, args.overwrite)
    drawn: list[tuple[str, Match | None, Recollection]] = []
    with open_classifier(args) as classifier:
        wanted = wanted_by(classifier, args)
        for names, examples in [load_examples(path, wanted) for path in args.files]:
            for row, (name, match) in enumerate(zip(names, classifier.classify_many(examples), strict=True)):
                print(json.dumps({"source": name, **asdict(match)}) if args.json else _line(name, match))
                if args.plot and len(drawn) < _MOST_DRAWN:
                    try:
                        drawn.append((name, match, classifier.recall(examples[row : row + 1])))
                    except InputError as error:
                        say(f"{name} is not drawn: {error}")
    if len(drawn) == _MOST_DRAWN:
        say(f"{args.plot} shows the first {_MOST_DRAWN} examples")
    if drawn:
        with replacing(args.plot, filter(None, [args.model, *args.files])) as scratch:
            draw_recollections(scratch, drawn, () if wanted.kind else wanted.features, wanted.kind)
    elif args.plot:
        raise InputError(f"{args.plot} was not written, since no example fired a neuron")


def _line(name: str, match: Match) -> str:
    if not match.known:
        return f"{printable(name)}: unknown (nearest: {printable(match.label)})"
    others = "".join(
        f"; or {printable(label)}, {share:.0%}" for label, share in match.runners_up if share >= _LEAST_SHOWN
    )
    return f"{printable(name)}: {printable(match.label)} (confidence {match.confidence:.0%}{others})"
