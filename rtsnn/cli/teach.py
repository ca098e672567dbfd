"""`rtsnn teach`: add examples to a model file or a running daemon, from files or the microphone."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from threading import Event

import numpy as np

from rtsnn.cli.classifier_options import (
    DATA_HELP,
    add_data_arguments,
    add_kind_argument,
    add_model_arguments,
    open_classifier,
    print_notes,
    wanted_by,
)
from rtsnn.errors import InputError
from rtsnn.io import feeds
from rtsnn.io.datasets.dataset import Dataset, Wanted
from rtsnn.io.datasets.load import like, load_dataset, load_files
from rtsnn.io.recording import plural
from rtsnn.memory.examples import as_labels
from rtsnn.memory.recordings import Kind, Recordings
from rtsnn.printing import printable

_MOST_TAKES, _LONGEST_TAKE_S = 100, 60
_LEAST_RISE = 2.0  # from the usual tenth of a second of a take to its loudest, in amplitude


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("subject", metavar="LABEL|DATA", help=f"the label of the FILEs; or, alone, {DATA_HELP}")
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="examples, as for 'rtsnn classify'")
    add_model_arguments(parser)
    add_kind_argument(parser)
    add_data_arguments(parser)
    group = parser.add_argument_group("microphone")
    group.add_argument("--microphone", action="store_true", help="record the examples of LABEL, one a prompt")
    group.add_argument("--takes", type=int, default=5, metavar="N", help="how many (default: 5)")
    group.add_argument("--seconds", type=float, default=2, help="the length of each (default: 2)")
    group.add_argument("--input-device", metavar="DEVICE", help="a number or part of a name (default: the system's)")


def run(args: argparse.Namespace) -> None:
    if args.model:
        from rtsnn.memory.store import Store, sole_teacher

        with sole_teacher(args.model):
            store = Store(args.model)
            lesson, kind = _read_lesson(args, wanted_by(store.classifier, args))
            store.teach(lesson.examples, lesson.labels, kind=kind)
            taught = wanted_by(store.classifier, args)
    else:
        with open_classifier(args) as remote:
            lesson, remote.kind = _read_lesson(args, wanted_by(remote, args))
            taught = wanted_by(remote.partial_fit(lesson.examples, lesson.labels), args)
    known = ", ".join(map(printable, taught.classes[:20])) + (", ..." if len(taught.classes) > 20 else "")
    print(
        f"learnt {plural(len(lesson), 'example')}; the model knows {known}" + f" (as {taught.kind})" * bool(taught.kind)
    )


def _read_lesson(args: argparse.Namespace, wanted: Wanted) -> tuple[Dataset, Kind | None]:
    from_microphone = args.microphone or args.input_device
    if from_microphone and args.files:
        raise InputError("teach from files or from the microphone, not both at once")
    if from_microphone or args.files:
        as_labels([args.subject], 1)
        examples = _record(args, wanted) if from_microphone else load_files(args.files, wanted)
        lesson = Dataset(examples, like(np.full(len(examples), args.subject), wanted.classes))
        return lesson, "events" if from_microphone and not wanted.kind else args.kind  # steady takes were left out
    if not (path := Path(args.subject)).exists():
        raise InputError(f"there is no data at {path}; if that is a label, add its example files, or --microphone")
    lesson = load_dataset(path, wanted, "train")
    print_notes(path, lesson)
    return lesson, args.kind


def _record(args: argparse.Namespace, wanted: Wanted) -> Recordings:
    if not (1 <= args.takes <= _MOST_TAKES and 0.2 <= args.seconds <= _LONGEST_TAKE_S):
        raise InputError(f"--takes must be from 1 to {_MOST_TAKES}, and --seconds from 0.2 to {_LONGEST_TAKE_S}")
    if wanted.shape and not wanted.sample_rate:
        raise InputError(f"the model takes examples of shape {wanted.shape}, not recordings; teach a new one")
    takes: list[np.ndarray] = []
    with feeds.from_microphone(args.input_device, replace(wanted, shape=wanted.shape or (1,)), Event()) as feed:
        print(f"recording {feed.description}, for {args.seconds:g} s at each prompt", file=sys.stderr)
        _take(feed, 1)  # time to get ready
        for number in range(1, args.takes + 1):
            print(f"take {number} of {args.takes}: {printable(args.subject)}, now", file=sys.stderr)
            takes.append(_take(feed, args.seconds))
    heard = [take for take in takes if _holds_something(take, feed.sample_rate, wanted.kind)]
    if not heard:
        raise InputError(
            "heard nothing stand out; check the microphone and --input-device, or for a steady sound add --kind states"
        )
    if len(heard) < len(takes):
        print(f"left out {plural(len(takes) - len(heard), 'take')} in which nothing was heard", file=sys.stderr)
    return Recordings(heard, feed.sample_rate)


def _take(feed: feeds.Feed, seconds: float) -> np.ndarray:
    pieces: list[np.ndarray] = []
    while sum(map(len, pieces)) < seconds * feed.sample_rate:
        pieces.append(next(feed.pieces).samples)
    return np.concatenate(pieces)


def _holds_something(take: np.ndarray, sample_rate: float, kind: str | None) -> bool:
    """A steady take is the room's own noise, unless states are being taught."""
    levels = [part.std() for part in np.array_split(take, round(10 * len(take) / sample_rate))]
    return bool(max(levels) > (0 if kind == "states" else _LEAST_RISE * np.quantile(levels, 0.2)))
