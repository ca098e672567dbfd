"""`rtsnn monitor`: learn what is normal, and print the alarms in a file, a pipe or a stream."""

import argparse
import json
import math
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rtsnn.atomic import replacing
from rtsnn.cli.classifier_options import add_sensitivity_argument
from rtsnn.cli.daemon_options import add_connect_argument, add_timeout_argument
from rtsnn.cli.input_options import add_input_arguments, add_overwrite_argument, read_options
from rtsnn.cli.signals import stop_on_signal
from rtsnn.errors import InputError
from rtsnn.io.datasets.dataset import Wanted
from rtsnn.io.datasets.recordings import SAME_RATE, channel_names, open_recording, to_channels
from rtsnn.io.formats.sound import SoundSource
from rtsnn.io.opening import is_live
from rtsnn.io.outputs import check_replacing
from rtsnn.io.reading import input_name
from rtsnn.plots.figures import check_picture_path
from rtsnn.plots.monitor import Traced, save_monitor_plot
from rtsnn.printing import format_rate, plural, printable, say
from rtsnn.results import Alarm
from rtsnn.stream.block import Block, Source
from rtsnn.stream.loop import run_stream
from rtsnn.stream.monitoring import Gathering, Monitoring

if TYPE_CHECKING:
    from rtsnn.monitor.monitor import Monitor

ALARMED = 3  # the exit status for a file with an alarm; 1 and 2 are errors
_DATES_FROM_S, _DATES_UNTIL_S = 1e8, 1e10  # timestamps between these are seconds since 1970


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", nargs="?", metavar="SOURCE", help="a file, - or an address (none: only learn)")
    normal = parser.add_argument_group("what is normal (give one or more; they are learnt in this order)")
    normal.add_argument("--model", type=Path, metavar="M", help="a monitor that was saved with --save")
    normal.add_argument("--normal", action="append", default=[], metavar="FILE", help="a recording; may be repeated")
    normal.add_argument("--learn-s", type=float, default=0, metavar="SECONDS", help="the opening of SOURCE")
    parser.add_argument("--save", type=Path, metavar="M", help="save what has been learnt")
    add_sensitivity_argument(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")
    parser.add_argument("--plot", metavar="PNG", help="save a picture of the signal, the score and the alarms")
    add_overwrite_argument(parser)
    add_connect_argument(parser, "watch in the classifier daemon (default: the usual one)")
    parser.add_argument("--name", help="with --connect, publish the alarms under this name")
    add_timeout_argument(parser)
    add_input_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from rtsnn.monitor.monitor import Monitor

    _check(args)
    monitor = Monitor.load(args.model, sensitivity=args.sensitivity) if args.model else None
    for path in args.normal:
        with open_recording(path, _wanted(monitor, args)) as source:
            monitor = _fitting(monitor, source, args)
            run_stream(source, [gathered := Gathering(_fit(monitor, source, args))], [])
            monitor.learn(gathered.take())
            say(f"learnt {input_name(path)} as normal ({source.describe()})")
    if monitor and not args.learn_s:
        _save(monitor, args)
    if args.source and _watch(monitor, args) and not is_live(args.source):
        sys.exit(ALARMED)


def _check(args: argparse.Namespace) -> None:
    if not (args.model or args.normal or args.learn_s):
        raise InputError("say what is normal, with --normal FILE, --model M or --learn-s SECONDS")
    if not 0 <= args.learn_s < math.inf:
        raise InputError(f"--learn-s must be above 0, not {args.learn_s:g}")
    if not args.source and (args.learn_s or args.plot or not args.save):
        raise InputError("name a SOURCE to watch; without one, --normal FILE can only be learnt for --save")
    if args.name and args.connect is None:
        raise InputError("only a daemon can publish alarms; add --connect")
    if args.plot:
        check_picture_path(args.plot)
    check_replacing([args.plot, args.save], _inputs(args), args.overwrite)


def _watch(monitor: "Monitor | None", args: argparse.Namespace) -> int:
    """Print the source's alarms, and return how many were raised."""
    with ExitStack() as stack:
        stop = stack.enter_context(stop_on_signal(is_live(args.source)))
        source = stack.enter_context(open_recording(args.source, _wanted(monitor, args), stop))
        local = _fitting(monitor, source, args)
        watching: Any = local
        if args.connect is not None:
            from rtsnn.client.monitor import RemoteMonitor

            remote = RemoteMonitor.of(local, args.connect or None, name=args.name, timeout_s=args.timeout_s)
            watching = stack.enter_context(remote)
        if args.learn_s and (source.sample_rate is None or source.rate_is_guess) and not monitor:
            raise InputError("does not give its sample rate, which --learn-s needs; pass --rate HZ or --time-unit")

        def learnt() -> None:
            say(f"learnt the first {args.learn_s:g} s as normal")
            _save(watching, args)

        rate, names = local.sample_rate, local.names or [f"channel {n + 1}" for n in range(local.channels)]
        stage = (Traced if args.plot else Monitoring)(
            watching, _fit(local, source, args), math.ceil(args.learn_s * rate), learnt
        )
        say(f"watching {input_name(args.source)} ({source.describe()})")
        run_stream(source, [stage], [printer := _Printer(rate, list(names), args.json)])
        if not stage.frames:
            raise InputError("has no samples")
    unwatched = [f"not watched, at other rates: {', '.join(other.names)}" for other in source.others]
    say("; ".join([plural(printer.raised, "alarm"), *unwatched, *source.remarks()]))
    if isinstance(stage, Traced):
        with replacing(args.plot, _inputs(args)) as scratch:
            save_monitor_plot(scratch, stage, rate, printable(Path(input_name(args.source)).name), names)
    return printer.raised


def _inputs(args: argparse.Namespace) -> list[Any]:
    return [path for path in (args.source, *args.normal) if path]


def _save(monitor: Any, args: argparse.Namespace) -> None:
    if args.save:
        monitor.save(args.save, [*_inputs(args), *filter(None, [args.model])])
        say(f"saved {args.save}")


def _wanted(monitor: "Monitor | None", args: argparse.Namespace) -> Wanted:
    shape, names = ((monitor.channels,), monitor.names or ()) if monitor else ((), ())
    return Wanted(reading=read_options(args), shape=shape, features=names)


def _fit(monitor: "Monitor", source: Source, args: argparse.Namespace) -> Callable[[np.ndarray], np.ndarray]:
    return partial(
        to_channels, names=source.names, wanted=_wanted(monitor, args), is_sound=isinstance(source, SoundSource)
    )


def _fitting(monitor: "Monitor | None", source: Source, args: argparse.Namespace) -> "Monitor":
    """The monitor, if it suits the source; or a new one that does."""
    from rtsnn.monitor.monitor import Monitor

    if monitor is None:
        names = channel_names(source) or None
        return Monitor(source.sample_rate or 1, len(source.names), sensitivity=args.sensitivity, names=names)
    if source.sample_rate and abs(source.sample_rate / monitor.sample_rate - 1) > SAME_RATE:
        raise InputError(
            f"is at {format_rate(source.sample_rate)}, and normal was learnt at {format_rate(monitor.sample_rate)}; "
            "record both at one rate, or pass --rate if they were"
        )
    return monitor


class _Printer:
    """Times are the input's dates if it has them, or else count from its start."""

    def __init__(self, sample_rate: float, names: list[str], as_json: bool) -> None:
        self._rate, self._names, self._as_json = sample_rate, names, as_json
        self._first_s: float | None = None
        self.raised = 0

    def __call__(self, block: Block) -> None:
        if self._first_s is None and block.timestamps is not None and len(block.timestamps):
            self._first_s = float(block.timestamps[0])
        for alarm in block.alarms:
            self.raised += alarm.end is None
            print(self._json(alarm) if self._as_json else self._text(alarm), flush=True)

    def _json(self, alarm: Alarm) -> str:
        seconds = {"start_s": alarm.start / self._rate, "end_s": alarm.end and alarm.end / self._rate}
        return json.dumps(asdict(alarm) | seconds | {"name": self._names[alarm.channel]})

    def _text(self, alarm: Alarm) -> str:
        name, reason = printable(self._names[alarm.channel]), printable(alarm.reason)
        if alarm.end is None:
            return f"{self._time(alarm.start)}  ALARM  {name}: {reason} (score {alarm.score:.1f})"
        return f"{self._time(alarm.end)}  ended  {name}, since {self._time(alarm.start)} (peak score {alarm.score:.1f})"

    def _time(self, frame: int) -> str:
        seconds = frame / self._rate
        if self._first_s and _DATES_FROM_S < self._first_s + seconds < _DATES_UNTIL_S and self._first_s > _DATES_FROM_S:
            return f"{datetime.fromtimestamp(0, UTC) + timedelta(seconds=self._first_s + seconds):%Y-%m-%d %H:%M:%S}"
        return f"{seconds:.2f} s" if self._rate < 1e4 else f"{seconds:.6g} s"
