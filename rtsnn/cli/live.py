"""`rtsnn live`: microphone to denoiser to speaker, file or virtual microphone."""

import argparse
import json
import math
import sys
from collections.abc import Callable
from contextlib import ExitStack
from threading import Event

import numpy as np

from rtsnn.cli.denoiser_options import add_denoiser_arguments, denoiser_settings, open_denoiser
from rtsnn.cli.input_options import add_overwrite_argument
from rtsnn.cli.signals import stop_on_signal
from rtsnn.errors import InputError
from rtsnn.io.live.devices import find_device, list_devices, prepare_virtual_microphone, virtual_microphone
from rtsnn.io.live.meter import Meter, Reading
from rtsnn.io.live.soundcard import Microphone, Speaker
from rtsnn.io.opening import check_output_name, open_sink
from rtsnn.io.outputs import check_replacing
from rtsnn.printing import say
from rtsnn.protocol.messages import WINDOW
from rtsnn.stream.block import numbered_channels
from rtsnn.stream.denoising import Denoising, Pipelined
from rtsnn.stream.loop import run_stream


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--list-devices", action="store_true", help="list the audio devices and stop")
    parser.add_argument("--input-device", metavar="DEVICE", help="a number or part of a name (default: the system's)")
    parser.add_argument("--output-device", metavar="DEVICE", help="likewise; implies --play")
    parser.add_argument(
        "--virtual-microphone",
        nargs="?",
        const="rtsnn",
        metavar="NAME",
        help="instead of playing, offer the cleaned sound to other programs as a microphone (default name: rtsnn)",
    )
    parser.add_argument("--out", metavar="FILE", help="record to this file instead of playing")
    add_overwrite_argument(parser)
    parser.add_argument("--play", action="store_true", help="play as well as record")
    parser.add_argument("--rate", type=float, metavar="HZ", help="default: the microphone's own")
    parser.add_argument("--channels", type=int, default=1, metavar="N", help="default: 1")
    parser.add_argument("--seconds", type=float, default=math.inf, help="stop after this long (default: at Ctrl-C)")
    parser.add_argument("--json", action="store_true", help="print readings, or devices, as lines of JSON")
    add_denoiser_arguments(parser, default_preset="audio")


def run(args: argparse.Namespace) -> None:
    if args.list_devices:
        _print_devices(args.json)
        return
    if args.json and args.out == "-":
        raise InputError("--json and --out - would share standard output; leave one out")
    if not args.seconds > 0:
        raise InputError(f"--seconds must be above 0, not {args.seconds:g}")
    check_output_name(args.out or "", "")
    check_replacing([args.out], [], args.overwrite)
    plays, is_virtual = args.play or args.output_device, args.virtual_microphone is not None
    if is_virtual:
        if plays:
            raise InputError("--virtual-microphone takes the speaker's place; leave out --play and --output-device")
        prepare_virtual_microphone(args.virtual_microphone)
    device = find_device(args.input_device, "input", pinned=is_virtual)  # or it could come to hear itself
    outlet = find_device(args.output_device, "output") if plays or not (args.out or is_virtual) else None
    rate = device.sample_rate if args.rate is None else args.rate
    settings, stop = denoiser_settings(args, rate, numbered_channels(args.channels), "audio"), Event()
    microphone = Microphone(device, rate, args.channels, stop)
    microphone.seconds = args.seconds
    with ExitStack() as signals, ExitStack() as stack:
        sinks = [stack.enter_context(open_sink(args.out, microphone))] if args.out else []
        denoiser = stack.enter_context(open_denoiser(args, settings))
        denoiser.process(np.zeros((1, args.channels), np.float32))  # load the kernel before any sound is waiting
        denoiser.reset()
        if is_virtual:
            virtual = virtual_microphone(args.virtual_microphone, device, rate, args.channels)
            outlet, keep_connected = stack.enter_context(virtual)
            sinks.append(keep_connected)
        speaker = Speaker(outlet, rate, args.channels, denoiser.latency) if outlet else None
        signals.enter_context(stop_on_signal(stop=stop, second_abandons=False))  # holds until the file is in place
        stack.enter_context(microphone.running())
        sinks += [stack.enter_context(speaker.running())] if speaker else []
        ends = " and ".join(
            filter(None, [outlet and f"{'the microphone ' if is_virtual else ''}{outlet.name!r}", args.out])
        )
        say(f"cleaning {device.name!r} to {ends} at {rate:g} Hz; Ctrl-C stops")
        meter = Meter(microphone, speaker, *_display(args.json))
        denoising = Denoising(denoiser) if args.connect is None else Pipelined(denoiser, WINDOW)
        if not args.json and sys.stderr.isatty():
            stack.callback(print, file=sys.stderr)  # leave the meter's line
        run_stream(microphone, [denoising], [*sinks, meter.cleaned], meter.heard)
        meter.show()


def _display(as_json: bool) -> tuple[Callable[[Reading], None], float]:
    """How to show a reading, and how many seconds apart."""
    if as_json:
        return lambda reading: print(json.dumps(reading._asdict()), flush=True), 0.25
    if sys.stderr.isatty():
        return lambda reading: print(f"\r{reading}\x1b[K", end="", file=sys.stderr, flush=True), 0.1
    return lambda reading: print(reading, file=sys.stderr), 10.0


def _print_devices(as_json: bool) -> None:
    devices = list_devices()
    if not as_json:
        print("number  inputs  outputs      Hz  name")
    for device in devices:
        row = f"{device.number:6}{device.inputs:8}{device.outputs:9}{device.sample_rate:8g}  {device.name}"
        print(json.dumps(device._asdict()) if as_json else row)
