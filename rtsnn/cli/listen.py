"""`rtsnn listen`: print what a model recognises in a file, a pipe, the microphone or a denoiser's stream."""

import argparse
import json
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rtsnn.cli.classifier_options import (
    add_model_arguments,
    add_sensitivity_argument,
    example_path,
    open_classifier,
    wanted_by,
)
from rtsnn.cli.input_options import add_input_arguments
from rtsnn.cli.signals import stop_on_signal
from rtsnn.errors import InputError
from rtsnn.io.datasets.dataset import Wanted
from rtsnn.io.datasets.recordings import open_recording, to_channels
from rtsnn.io.formats.sound import SoundSource
from rtsnn.io.live.soundcard import open_microphone
from rtsnn.io.opening import is_live, scheme
from rtsnn.io.reading import input_name
from rtsnn.memory.recordings import UNKNOWN_RATE, as_sensitivity
from rtsnn.printing import printable, say
from rtsnn.results import Event
from rtsnn.stream.block import Block, Source
from rtsnn.stream.listening import Listening
from rtsnn.stream.loop import run_stream

if TYPE_CHECKING:
    from rtsnn.client.listener import RemoteListener
    from rtsnn.listener.listener import Listener


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "input", nargs="?", type=_input, metavar="IN", help="a file, - or an address (default: microphone)"
    )
    source.add_argument("--stream", metavar="NAME", help="listen to the clean output of a denoiser's named stream")
    source.add_argument("--input-device", metavar="DEVICE", help="a microphone: its number or part of its name")
    parser.add_argument("--denoiser", metavar="ENDPOINT", help="the daemon that has --stream (default: the usual one)")
    add_model_arguments(parser)
    parser.add_argument("--name", help="publish the events on the classifier daemon under this name")
    parser.add_argument("--denoise", action="store_true", help="run the denoiser ahead of the listener")
    add_sensitivity_argument(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")
    add_input_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if args.name and args.model:
        raise InputError("only a daemon can publish events; serve the model, and leave out --model")
    if args.denoiser and not args.stream:
        raise InputError("--denoiser says where a named stream is; name it with --stream")
    as_sensitivity(args.sensitivity)
    with open_classifier(args) as classifier:
        wanted = wanted_by(classifier, args)
    if not wanted.sample_rate:
        raise InputError("the model has learnt no recordings; train or teach it on sound files or sensor logs first")
    if wanted.sample_rate == UNKNOWN_RATE:
        raise InputError("the model was trained on recordings of no known rate; train it again with --rate")
    with stop_on_signal(args.input is None or is_live(args.input)) as stop, _open_source(args, wanted, stop) as source:
        rate = source.sample_rate or wanted.sample_rate

        def fit(samples: np.ndarray) -> np.ndarray:
            return to_channels(samples, source.names, wanted, isinstance(source, SoundSource))

        def report(block: Block) -> None:
            for event in block.events:
                print(_line(event, rate, args.json), flush=True)

        with _open_listener(args, classifier, rate) as listener:
            about = source.describe() + ("" if source.sample_rate else f", taken to be at the model's {rate:g} Hz")
            name = f"the stream {args.stream}" if args.stream else args.input and input_name(args.input)
            say(f"listening for {wanted.kind} in {f'{name} ({about})' if name else about}")
            run_stream(source, [Listening(listener, fit)], [report])


def _input(text: str) -> Path | str:
    return text if scheme(text) else example_path(text)


@contextmanager
def _open_source(args: argparse.Namespace, wanted: Wanted, stop: threading.Event) -> Iterator[Source]:
    if args.stream:
        from rtsnn.client.subscriber import Subscriber
        from rtsnn.io.live.named import NamedStream

        with Subscriber(args.denoiser, args.stream, timeout_s=args.timeout_s) as subscriber:
            say(f"waiting for the stream {args.stream}")
            yield NamedStream(subscriber, stop)
    elif args.input:
        with open_recording(args.input, wanted, stop) as source:
            yield source
    else:
        with open_microphone(args.input_device, wanted.reading.rate, wanted.shape[0], stop) as microphone:
            yield microphone


def _open_listener(
    args: argparse.Namespace, classifier: Any, sample_rate: float
) -> AbstractContextManager["Listener | RemoteListener"]:
    options = {"denoise": args.denoise, "sensitivity": args.sensitivity}
    if args.model:
        from rtsnn.listener.listener import Listener

        return nullcontext(Listener(classifier, sample_rate, **options))
    from rtsnn.client.listener import RemoteListener

    return RemoteListener(args.connect or None, sample_rate, name=args.name, timeout_s=args.timeout_s, **options)


def _line(event: Event, sample_rate: float, as_json: bool) -> str:
    start_s, end_s = event.start / sample_rate, event.end / sample_rate
    if as_json:
        return json.dumps(asdict(event) | {"start_s": start_s, "end_s": end_s})
    what = "(no known state)" if event.label is None else f"{printable(event.label)} ({event.score:.0%})"
    return f"{start_s:9.2f} to {end_s:9.2f} s  {what}"
