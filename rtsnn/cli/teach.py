"""`rtsnn teach`: add examples to a model file or a running daemon, from files or the microphone."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from rtsnn.cli.classifier_options import (
    DATA_HELP,
    add_data_arguments,
    add_kind_argument,
    add_model_arguments,
    add_none_argument,
    example_path,
    open_classifier,
    print_notes,
    wanted_by,
)
from rtsnn.errors import InputError
from rtsnn.io.datasets.dataset import NoLabelsError, Wanted
from rtsnn.io.datasets.load import like, load_dataset, load_files
from rtsnn.io.takes import record_takes
from rtsnn.memory.examples import Examples, as_labels
from rtsnn.memory.lock import sole_teacher
from rtsnn.memory.recordings import Kind, Recordings
from rtsnn.printing import plural, printable, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "subject", nargs="?", metavar="LABEL|DATA", help=f"the label of the FILEs; or, alone, {DATA_HELP}"
    )
    parser.add_argument("files", nargs="*", type=example_path, metavar="FILE", help="examples, as for 'rtsnn classify'")
    add_none_argument(parser, "*")
    add_model_arguments(parser)
    add_kind_argument(parser)
    add_data_arguments(parser)
    group = parser.add_argument_group("microphone")
    group.add_argument("--microphone", action="store_true", help="record the examples of LABEL, one a prompt")
    group.add_argument("--takes", type=int, default=5, metavar="N", help="how many (default: 5)")
    group.add_argument("--seconds", type=float, default=2, help="the length of each (default: 2)")
    group.add_argument("--input-device", metavar="DEVICE", help="a number or part of a name (default: the system's)")


def run(args: argparse.Namespace) -> None:
    if (args.subject is None) == (args.none is None):
        raise InputError("give either a label and its examples, or labelled data, or --none and its recordings")
    if args.model:
        from rtsnn.memory.store import Store

        with sole_teacher(args.model):
            store = Store(args.model)
            examples, labels, kind = _read_lesson(args, wanted_by(store.classifier, args))
            is_new = not args.model.exists()
            sources = [] if args.microphone or args.input_device else args.none or args.files or [Path(args.subject)]
            store.teach(examples, labels, kind=kind, sources=sources)
            if is_new:
                say(f"made a new model, {args.model}")
            taught = wanted_by(store.classifier, args)
    else:
        with open_classifier(args) as remote:
            examples, labels, remote.kind = _read_lesson(args, wanted_by(remote, args))
            taught = wanted_by(
                remote.ignore(examples) if labels is None else remote.partial_fit(examples, labels), args
            )
    known = ", ".join(map(printable, taught.classes[:20])) + (", ..." if len(taught.classes) > 20 else "")
    learnt = f"to ignore {plural(len(examples), 'recording')}" if labels is None else plural(len(examples), "example")
    print(f"learnt {learnt}; the model knows {known}" + f" (as {taught.kind})" * bool(taught.kind))


def _read_lesson(
    args: argparse.Namespace, wanted: Wanted
) -> tuple[Examples | Recordings, np.ndarray | None, Kind | None]:
    """The examples, their labels unless they are of none, and their kind."""
    from_microphone = args.microphone or args.input_device
    if from_microphone and (args.files or args.none):
        raise InputError("teach from files or from the microphone, not both at once")
    if args.none is not None:
        if not wanted.sample_rate:
            raise InputError("--none is for a model of recordings; teach it some examples of a label first")
        if not (from_microphone or args.none):
            raise InputError("--none needs recordings; name their files, or add --microphone")
        steady = replace(wanted, kind="states")  # a take in which nothing stands out is kept
        return (
            _record("none of the labels", args, steady) if from_microphone else load_files(args.none, wanted),
            None,
            None,
        )
    if from_microphone or args.files:
        as_labels([args.subject], 1)
        examples = _record(args.subject, args, wanted) if from_microphone else load_files(args.files, wanted)
        labels = like(np.full(len(examples), args.subject), wanted.classes)
        return examples, labels, "events" if from_microphone and not wanted.kind else args.kind  # steady takes are out
    if not (path := Path(args.subject)).exists():
        raise InputError(f"there is no data at {path}; if that is a label, add its example files, or --microphone")
    try:
        lesson = load_dataset(path, wanted, "train")
    except NoLabelsError as error:
        raise InputError(f"{error} (for examples of one label, use 'rtsnn teach LABEL {path}')") from None
    print_notes(path, lesson)
    return lesson.examples, lesson.labels, args.kind


def _record(label: str, args: argparse.Namespace, wanted: Wanted) -> Recordings:
    return record_takes(label, args.takes, args.seconds, args.input_device, wanted)
