"""`rtsnn status`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from datetime import timedelta

import msgspec

from rtsnn.cli.daemon_options import add_timeout_argument
from rtsnn.client.connection import Connection
from rtsnn.client.dialer import find_daemon, how_to_start, is_absent
from rtsnn.printing import printable
from rtsnn.protocol.addresses import SERVICES
from rtsnn.protocol.errors import DaemonError
from rtsnn.protocol.messages import Report, Status

_MAX_NAMED = 20


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("service", nargs="?", choices=SERVICES, help="default: each one that is running")
    parser.add_argument("--connect", metavar="EP", help="a daemon's own endpoint, not a proxy's")
    add_timeout_argument(parser, default_s=3)
    parser.add_argument("--json", action="store_true", help="print one JSON object a line, one line a daemon")


def run(args: Namespace) -> None:
    for endpoint in [args.connect] if args.connect else _running([args.service] if args.service else SERVICES):
        with Connection(endpoint, args.service, timeout_s=args.timeout_s) as connection:
            report = connection.call(Status(), Report)
        print(_as_json(endpoint, report) if args.json else _as_text(endpoint, report))


def _running(services: Sequence[str]) -> list[str]:
    addresses = [find_daemon(service) for service in services]
    if all(map(is_absent, addresses)):
        places = " or ".join(map(str, addresses))
        raise DaemonError(f"no daemon is running at {places}; {how_to_start(addresses[0])}, or pass --connect")
    return [str(address) for address in addresses if not is_absent(address)]


def _as_json(endpoint: str, report: Report) -> str:
    fields = {name: value for name, value in msgspec.structs.asdict(report).items() if name != "id"}
    return msgspec.json.encode({"endpoint": endpoint} | fields).decode()


def _as_text(endpoint: str, report: Report) -> str:
    counts = report.counts
    rows = [
        ("up", f"{timedelta(seconds=round(report.uptime_s))}, pid {report.pid}"),
        ("load", f"{report.load:.2f} cores, {report.workers} workers"),
        ("latency", ", ".join(f"{name} {seconds * 1e3:.2f} ms" for name, seconds in report.latency_s.items())),
        (
            "streams",
            f"{report.streams:,} open in {report.state_bytes / 2**20:.1f} MiB, "
            + _tally(counts, "frames", "restores", "fresh_starts"),
        ),
        ("answered", _tally(counts, "requests", "refusals", "faults", "strangers")),
        ("drops", _tally(counts, "gap_frames", "subscriber_drops", "stalled_replies", "expired_streams")),
        ("senders", _tally(counts, "repeated_chunks", "clock_jumps")),
        *([("model", report.model or "none yet")] if report.service == "classifier" else []),
        *([("alarms", _tally(counts, "alarms_raised", "alarms_cleared"))] if counts.get("alarms_raised") else []),
        *((name, printable(value)) for name, value in report.details.items() if value is not None),
        *(
            ("stream", f"{one.name}: {one.frames:,} frames, {one.subscribers} subscribers, idle {one.idle_s:.1f} s")
            for one in report.named[:_MAX_NAMED]
        ),
        *([("", "and more named streams; --json lists them all")] if len(report.named) > _MAX_NAMED else []),
    ]
    return "\n".join([f"{report.service} at {endpoint}", *(f"  {label:<9} {text}" for label, text in rows)])


def _tally(counts: dict[str, int], *names: str) -> str:
    return ", ".join(f"{counts.get(name, 0):,} {name.replace('_', ' ')}" for name in names)
