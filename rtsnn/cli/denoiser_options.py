"""Flags for the denoiser's settings, and where it runs."""

import argparse
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rtsnn.cli.daemon_options import add_connect_argument, add_timeout_argument
from rtsnn.errors import InputError
from rtsnn.settings import PRESETS, Settings, parse_settings

if TYPE_CHECKING:
    from rtsnn.client.denoiser import RemoteDenoiser
    from rtsnn.fhn.denoiser import Denoiser

_SETTING_FLAGS = {
    "strength": ("0..1", "how much of the noise to remove (default: 1)"),
    "bandwidth_hz": ("HZ", "the signal has nothing above this frequency"),
    "mains_hz": ("HZ", "remove mains hum at this frequency, and its harmonics"),
    "lookahead_s": ("SECONDS", "use this much of what follows each sample, for a cleaner result"),
}


def add_denoiser_arguments(parser: argparse.ArgumentParser, default_preset: str) -> None:
    """Add the settings and `--connect`; `default_preset` is only what the help says."""
    group = parser.add_argument_group("denoiser")
    group.add_argument("--preset", choices=PRESETS, help=f"default: {default_preset}")
    for name, (metavar, summary) in _SETTING_FLAGS.items():
        group.add_argument("--" + name.replace("_", "-"), type=float, metavar=metavar, help=summary)
    group.add_argument("--seed", type=int, metavar="N", help="for the graph and the nodes' own noise (default: 0)")
    group.add_argument(
        "--set", action="append", default=[], type=_assignment, metavar="NAME=VALUE", help="any other setting"
    )
    add_connect_argument(group, "use a daemon: this one, or else the usual one")
    group.add_argument("--name", help="with --connect, let 'rtsnn watch' and other subscribers follow the stream")
    add_timeout_argument(group)


def given_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The settings that the user typed, by their Python names."""
    flags = {name: getattr(args, name) for name in ("preset", "seed", *_SETTING_FLAGS)}
    return dict(args.set) | {name: value for name, value in flags.items() if value is not None}


def denoiser_settings(args: argparse.Namespace, sample_rate: float, channels: int, preset: str) -> Settings:
    """Check the typed settings for one stream; `preset` applies unless the user chose another."""
    return parse_settings({"preset": preset, **given_settings(args), "sample_rate": sample_rate, "channels": channels})


@contextmanager
def open_denoiser(args: argparse.Namespace, settings: Settings) -> Iterator["Denoiser | RemoteDenoiser"]:
    """A denoiser in this process, or with `--connect` a stream on a daemon, which needs no Numba here."""
    if args.connect is None:
        if args.name:
            raise InputError("only a stream on a daemon can have a name; add --connect")
        from rtsnn.fhn.denoiser import Denoiser

        yield Denoiser.from_settings(settings)
        return
    from rtsnn.client.denoiser import RemoteDenoiser

    with RemoteDenoiser.from_settings(
        settings, args.connect or None, name=args.name, timeout_s=args.timeout_s
    ) as remote:
        yield remote


def _assignment(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE, as in nodes=13")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value
