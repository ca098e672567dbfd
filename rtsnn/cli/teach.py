"""`rtsnn teach`: add examples to a model file or a running daemon."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from rtsnn.cli.classifier_options import (
    DATA_HELP,
    add_model_arguments,
    add_table_arguments,
    open_classifier,
    print_notes,
    printable,
    wanted_by,
)
from rtsnn.errors import InputError
from rtsnn.io.datasets.dataset import Dataset, Wanted
from rtsnn.io.datasets.load import like, load_dataset, load_examples
from rtsnn.memory.examples import Examples


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("subject", metavar="LABEL|DATA", help=f"the label of the FILEs; or, alone, {DATA_HELP}")
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="examples, as for 'rtsnn classify'")
    add_model_arguments(parser)
    add_table_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if args.model:
        from rtsnn.memory.store import Store, sole_teacher

        with sole_teacher(args.model):
            store = Store(args.model)
            lesson = _read_lesson(args, wanted_by(store.classifier, args))
            store.teach(lesson.examples, lesson.labels)
            classes = store.classifier.classes_
    else:
        with open_classifier(args) as remote:
            lesson = _read_lesson(args, wanted_by(remote, args))
            classes = remote.partial_fit(lesson.examples, lesson.labels).classes_
    known = ", ".join(map(printable, classes[:20])) + (", ..." if len(classes) > 20 else "")
    print(f"learnt {len(lesson):,} {'example' if len(lesson) == 1 else 'examples'}; the model knows {known}")


def _read_lesson(args: argparse.Namespace, wanted: Wanted) -> Dataset:
    if not args.files:
        if not (path := Path(args.subject)).exists():
            raise InputError(f"there is no data at {path}; if that is a label, name its example files after it")
        lesson = load_dataset(path, wanted, "train")
        print_notes(path, lesson)
        return lesson
    batches = []
    for path in args.files:
        batches.append(examples := load_examples(path, wanted)[1])
        # For a model that has learnt nothing, the first file sets the form of the rest.
        wanted = replace(wanted, shape=examples.shape[1:], features=wanted.features or examples.columns or ())
    examples = Examples(np.concatenate([batch.values for batch in batches]), batches[0].columns)
    return Dataset(examples, like(np.full(len(examples), args.subject), wanted.classes))
