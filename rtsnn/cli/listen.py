"""`rtsnn listen`: print what a model recognises in a file, a pipe, the microphone or a denoiser's stream."""

import argparse
import json
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rtsnn.cli.classifier_options import add_model_arguments, open_classifier, wanted_by
from rtsnn.cli.input_options import add_input_arguments, stop_on_signal
from rtsnn.cli.options import patience
from rtsnn.errors import InputError
from rtsnn.io import feeds
from rtsnn.io.datasets.dataset import Wanted
from rtsnn.io.datasets.recordings import to_channels
from rtsnn.io.formats import is_pipe
from rtsnn.memory.recordings import UNKNOWN_RATE, as_floats
from rtsnn.printing import printable
from rtsnn.results import Event

if TYPE_CHECKING:
    from rtsnn.client.listener import RemoteListener
    from rtsnn.memory.hearing.listener import Listener

_WAIT_S = 0.1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument("input", nargs="?", type=Path, metavar="IN", help="a recording, or - (default: the microphone)")
    source.add_argument("--stream", metavar="NAME", help="listen to the clean output of a denoiser's named stream")
    source.add_argument("--input-device", metavar="DEVICE", help="a microphone: its number or part of its name")
    parser.add_argument("--denoiser", metavar="ENDPOINT", help="the daemon that has --stream (default: the usual one)")
    add_model_arguments(parser)
    parser.add_argument("--name", help="publish the events on the classifier daemon under this name")
    parser.add_argument("--denoise", action="store_true", help="run the denoiser ahead of the listener")
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")
    add_input_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if args.name and args.model:
        raise InputError("only a daemon can publish events; serve the model, and leave out --model")
    if args.denoiser and not args.stream:
        raise InputError("--denoiser says where a named stream is; name it with --stream")
    with open_classifier(args) as classifier:
        wanted = wanted_by(classifier, args)
    if not wanted.sample_rate:
        raise InputError("the model has learnt no recordings; train or teach it on sound files or sensor logs first")
    if wanted.sample_rate == UNKNOWN_RATE:
        raise InputError("the model was trained on recordings of no known rate; train it again with --rate")
    with (
        stop_on_signal(args.input is None or is_pipe(args.input)) as stop,
        _open_feed(args, wanted, stop) as feed,
        _open_listener(args, classifier, feed.sample_rate) as listener,
    ):
        print(f"listening for {wanted.kind} in {feed.description}", file=sys.stderr)
        for event in _events(listener, feed.pieces):
            print(_line(event, feed.sample_rate, args.json), flush=True)


def _open_feed(args: argparse.Namespace, wanted: Wanted, stop: threading.Event) -> AbstractContextManager[feeds.Feed]:
    if args.stream:
        return _from_stream(args, wanted, stop)
    if args.input:
        return feeds.from_file(args.input, wanted, stop)
    return feeds.from_microphone(args.input_device, wanted, stop)


@contextmanager
def _from_stream(args: argparse.Namespace, wanted: Wanted, stop: threading.Event) -> Iterator[feeds.Feed]:
    from rtsnn.client.subscriber import Heard, Subscriber

    def piece(heard: Heard) -> feeds.Piece:
        if heard.sample_rate != rate:
            raise InputError(f"the stream {args.stream} has changed its rate to {heard.sample_rate:g} Hz; listen again")
        samples = as_floats(heard.samples if heard.samples.ndim == 2 else heard.samples[:, None])
        return feeds.Piece(heard.gap + heard.missed, to_channels(samples, (), wanted, is_sound=False))

    with Subscriber(args.denoiser, args.stream, **patience(args)) as subscriber:
        print(f"waiting for the stream {args.stream}", file=sys.stderr)
        chunks = filter(None, (subscriber.receive(_WAIT_S) for _ in iter(stop.is_set, True)))
        if (first := next(chunks, None)) is None:
            raise KeyboardInterrupt
        rate = first.sample_rate
        pieces = map(piece, chain([first._replace(missed=first.frame, gap=0)], chunks))
        yield feeds.Feed(f"the stream {args.stream} at {rate:g} Hz", rate, pieces)


def _open_listener(
    args: argparse.Namespace, classifier: Any, sample_rate: float
) -> AbstractContextManager["Listener | RemoteListener"]:
    if args.model:
        from rtsnn.memory.hearing.listener import Listener

        return nullcontext(Listener(classifier, sample_rate, denoise=args.denoise))
    from rtsnn.client.listener import RemoteListener

    return RemoteListener(args.connect or None, sample_rate, denoise=args.denoise, name=args.name, **patience(args))


def _events(listener: "Listener | RemoteListener", pieces: Iterator[feeds.Piece]) -> Iterator[Event]:
    """Events on the input's own clock. A short gap is heard as missing samples; after a long one, start afresh."""
    origin = position = 0

    def placed(events: list[Event]) -> list[Event]:
        return [replace(event, start=origin + event.start, end=origin + event.end) for event in events]

    for lost, samples in pieces:
        if lost is None or lost > listener.latency:
            yield from placed(listener.flush())
            origin = position = position + (lost or 0)
        elif lost:
            samples = np.concatenate([np.full((lost, samples.shape[1]), np.nan), samples])
        position += len(samples)
        yield from placed(listener.process(samples))
    yield from placed(listener.flush())


def _line(event: Event, sample_rate: float, as_json: bool) -> str:
    start_s, end_s = event.start / sample_rate, event.end / sample_rate
    if as_json:
        return json.dumps(asdict(event) | {"start_s": start_s, "end_s": end_s})
    return f"{start_s:9.2f} to {end_s:9.2f} s  {printable(event.label)} ({event.score:.0%})"
