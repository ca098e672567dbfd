"""`rtsnn live`: microphone to denoiser to speaker or file."""

import argparse
import json
import math
import sys
from collections.abc import Callable
from contextlib import ExitStack
from threading import Event

from rtsnn.cli.denoiser_options import add_denoiser_arguments, denoiser_settings, open_denoiser
from rtsnn.cli.signals import stop_on_signal
from rtsnn.errors import InputError, RtsnnError
from rtsnn.io.live.relay import Reading, Relay
from rtsnn.io.live.soundcard import SoundCard, find_device, list_devices
from rtsnn.protocol.messages import WINDOW


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--list-devices", action="store_true", help="list the audio devices and stop")
    parser.add_argument("--input-device", metavar="DEVICE", help="a number or part of a name (default: the system's)")
    parser.add_argument("--output-device", metavar="DEVICE", help="likewise; implies --play")
    parser.add_argument("--out", metavar="FILE", help="record to this sound file instead of playing")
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
    if not args.seconds > 0:
        raise InputError(f"--seconds must be above 0, not {args.seconds:g}")
    microphone = find_device(args.input_device, "input")
    speaker = find_device(args.output_device, "output") if args.play or args.output_device or not args.out else None
    rate = microphone.sample_rate if args.rate is None else args.rate
    settings = denoiser_settings(args, rate, args.channels, "audio")
    card = SoundCard(microphone, speaker, rate, args.channels)
    with ExitStack() as signals, ExitStack() as stack:
        record = None
        if args.out:
            from rtsnn.io.formats.sound import sound_sink

            record = stack.enter_context(sound_sink(args.out, rate, args.channels))
        denoiser = stack.enter_context(open_denoiser(args, settings))
        relay = Relay(card, denoiser, record, None if args.connect is None else WINDOW)
        stop = signals.enter_context(stop_on_signal(second_abandons=False))  # holds until the file is in place
        fault = _relay_until_stopped(card, relay, stop, args)
    if fault:
        raise RtsnnError(f"{fault}; the sound until then is in {args.out}") if args.out else fault


def _relay_until_stopped(card: SoundCard, relay: Relay, stop: Event, args: argparse.Namespace) -> RtsnnError | None:
    """A fault mid-stream is returned, not raised, so that the recording is kept."""
    show, interval_s = _display(args.json)
    ends = [repr(card.speaker.name)] if card.speaker else []
    route = f"{card.microphone.name!r} to {' and '.join(ends + ([args.out] if args.out else []))}"
    fault = None
    with card.running():
        print(f"cleaning {route} at {card.sample_rate:g} Hz; Ctrl-C stops", file=sys.stderr)
        try:
            relay.run(args.seconds, stop, show, interval_s)
        except RtsnnError as error:
            fault = error
        except OSError as error:
            fault = RtsnnError(f"cannot show the readings ({error.strerror})")
    try:
        last = relay.reading()
        relay.finish()
        show(last)
        if not args.json and sys.stderr.isatty():
            print(file=sys.stderr)
    except (RtsnnError, OSError) as error:
        fault = fault or RtsnnError(str(error))
    return fault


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
