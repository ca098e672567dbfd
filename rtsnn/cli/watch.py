"""`rtsnn watch`."""

import math
import time
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack, suppress

from rtsnn.cli.daemon_options import add_timeout_argument
from rtsnn.client.connection import Connection
from rtsnn.client.dialer import find_daemon, is_absent
from rtsnn.client.subscriber import EventSubscriber, Heard, Subscriber
from rtsnn.errors import InputError
from rtsnn.plots.scope import Scope
from rtsnn.protocol.messages import Report, Status

_REDRAW_S = 0.1
_MAX_LISTED = 10


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", help="a stream sent with --name or name= (default: the only one)")
    parser.add_argument("--channel", type=int, default=1, metavar="N", help="which to show, from 1 (default: 1)")
    parser.add_argument("--span-s", type=float, default=5, metavar="SECONDS", help="the time on screen (default: 5)")
    parser.add_argument("--seconds", type=float, default=math.inf, metavar="S", help="stop by itself (default: Ctrl-C)")
    parser.add_argument("--connect", metavar="EP", help="the denoiser daemon (default: the usual one)")
    parser.add_argument(
        "--classifier",
        metavar="EP",
        help="the daemon whose listener or monitor has this name (default: the usual, if running)",
    )
    add_timeout_argument(parser)


def run(args: Namespace) -> None:
    from rich.live import Live

    if not args.span_s > 0:
        raise InputError(f"--span-s must be above 0, not {args.span_s:g}")
    given = {"denoiser": args.connect, "classifier": args.classifier}
    daemons = {service: at for service, at in given.items() if at or not is_absent(find_daemon(service))}
    daemons = daemons or {"denoiser": None}  # to be told that it is not running
    scope = Scope(args.name or _only_stream(daemons, args.timeout_s), args.span_s)
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        chunks = events = None
        if "denoiser" in daemons:
            chunks = stack.enter_context(Subscriber(args.connect, scope.name, inside=True, timeout_s=args.timeout_s))
        if "classifier" in daemons:
            events = stack.enter_context(EventSubscriber(args.classifier, scope.name, timeout_s=args.timeout_s))
        screen, end = stack.enter_context(Live(auto_refresh=False)), time.monotonic() + args.seconds
        while time.monotonic() < end:
            redraw = time.monotonic() + _REDRAW_S
            while chunks and (left := redraw - time.monotonic()) > 0 and (heard := chunks.receive(left)):
                _show(scope, heard, args.channel)
            time.sleep(0 if chunks else _REDRAW_S)
            while events and (noticed := events.receive(0)):
                scope.mark(noticed.event, noticed.sample_rate)
            screen.update(scope.render(*screen.console.size), refresh=True)


def _only_stream(daemons: dict[str, str | None], timeout_s: float | None) -> str:
    """The denoiser's, if it has any."""
    for service, endpoint in daemons.items():
        with Connection(endpoint, service, timeout_s=timeout_s) as connection:
            if names := [stream.name for stream in connection.call(Status(), Report).named]:
                break
    if not names:
        raise InputError(
            "the daemon has no named stream; send one with --connect --name NAME, or give a name to wait for"
        )
    if len(names) > 1:
        raise InputError(
            f"the daemon has {len(names)} named streams; pick one, such as {', '.join(names[:_MAX_LISTED])}"
        )
    return names[0]


def _show(scope: Scope, heard: Heard, channel: int) -> None:
    if heard.input is None or not len(heard.input):
        return
    raw, cleaned = (samples.reshape(len(samples), -1) for samples in (heard.input, heard.samples))
    if not 1 <= channel <= raw.shape[1]:
        raise InputError(f"{scope.name} has no channel {channel}; pass --channel 1 to {raw.shape[1]}")
    scope.add(raw[:, channel - 1], cleaned[:, channel - 1], heard.sample_rate, heard.gap + heard.missed)
    if heard.gates is not None:
        scope.gates = heard.gates[channel - 1]
