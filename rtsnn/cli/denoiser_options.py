"""Flags for the denoiser's settings, and where it runs."""

import argparse
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rtsnn.cli.daemon_options import add_connect_argument, add_timeout_argument
from rtsnn.cli.input_options import names
from rtsnn.errors import InputError
from rtsnn.io.reading import ReadOptions, column_finder
from rtsnn.settings import OUTLIER_POLICIES, PRESETS, Settings, for_whole_recording, parse_settings

if TYPE_CHECKING:
    from rtsnn.client.denoiser import RemoteDenoiser
    from rtsnn.fhn.denoiser import Denoiser

_SETTING_FLAGS = {
    "strength": ("0..1", "how much of the noise to remove (default: 1)"),
    "bandwidth_hz": ("HZ", "the signal has nothing above this frequency"),
    "mains_hz": ("HZ", "remove mains hum at this frequency, and its harmonics"),
    "drift_hz": ("HZ", "remove baseline drift below this frequency"),
    "lookahead_s": (
        "SECONDS",
        "use this much of what follows each sample (default: some for a file, 0 for a stream)",
    ),
}


def add_denoiser_arguments(parser: argparse.ArgumentParser, default_preset: str) -> None:
    """Add the settings and `--connect`; `default_preset` is only what the help says."""
    group = parser.add_argument_group("denoiser")
    group.add_argument("--preset", choices=PRESETS, help=f"default: {default_preset}")
    for name, (metavar, summary) in _SETTING_FLAGS.items():
        group.add_argument("--" + name.replace("_", "-"), type=float, metavar=metavar, help=summary)
    group.add_argument(
        "--outliers",
        choices=OUTLIER_POLICIES,
        help="lone wild samples (default: auto, removing frequent glitches)",
    )
    group.add_argument("--noise-sample", metavar="FILE|A:B", help="the noise alone: a file, or seconds of the input")
    group.add_argument(
        "--related",
        action=argparse.BooleanOptionalAction,
        help="the channels share signal (default: only for the audio preset, whose channels then share their gates)",
    )
    group.add_argument(
        "--reference", type=names, metavar="A,B", help="channels that hear only interference, to cancel it"
    )
    group.add_argument("--seed", type=int, metavar="N", help="for the graph and the nodes' own noise (default: 0)")
    group.add_argument(
        "--set", action="append", default=[], type=_assignment, metavar="NAME=VALUE", help="any other setting"
    )
    add_connect_argument(group, "use a daemon: this one, or else the usual one")
    group.add_argument("--name", help="with --connect, let 'rtsnn watch' and other subscribers follow the stream")
    add_timeout_argument(group)


def given_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The settings that the user typed, by their Python names."""
    flags = {
        name: getattr(args, name)
        for name in ("preset", "outliers", "noise_sample", "related", "reference", "seed", *_SETTING_FLAGS)
    }
    return dict(args.set) | {name: value for name, value in flags.items() if value is not None}


def denoiser_settings(
    args: argparse.Namespace,
    sample_rate: float,
    channels: Sequence[str],
    preset: str,
    origin: str | None = None,
    options: ReadOptions | None = None,
) -> Settings:
    """Check the typed settings for one stream; `preset` applies unless the user chose another.

    `origin` and `options` say how the input was opened. A file gets the lookahead of a whole recording.
    """
    from rtsnn.cli.noise_sample import read_noise_sample
    from rtsnn.io.opening import is_live, is_pipe

    given = {"preset": preset, **given_settings(args), "sample_rate": sample_rate, "channels": len(channels)}
    if args.reference:
        given["reference"] = find_channels(args.reference, channels)
    if args.noise_sample:
        given["noise_sample"] = read_noise_sample(args.noise_sample, origin, options or ReadOptions(), sample_rate)
    return parse_settings(given) if origin is None or is_pipe(origin) or is_live(origin) else for_whole_recording(given)


def find_channels(wanted: Sequence[str], channels: Sequence[str]) -> list[int]:
    """By name, or by number from 1. Unnamed columns keep the numbers that they have in their table."""
    find = column_finder(channels)
    names = (f"column {name}" if f"column {name}" in channels else name for name in wanted)
    return list(dict.fromkeys(index for name in names for index in find(name)))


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
