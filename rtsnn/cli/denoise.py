"""`rtsnn denoise`: clean files or a pipe."""

import argparse
import json
import sys
from contextlib import ExitStack
from pathlib import Path

import msgspec

from rtsnn.atomic import replacing
from rtsnn.cli.denoiser_options import (
    add_denoiser_arguments,
    denoiser_settings,
    find_channels,
    given_settings,
    open_denoiser,
)
from rtsnn.cli.input_options import add_input_arguments, add_overwrite_argument, names, read_options
from rtsnn.cli.progress import progress_bar
from rtsnn.cli.signals import stop_on_signal
from rtsnn.errors import InputError, RtsnnError
from rtsnn.io.formats.sound import SoundFileSource
from rtsnn.io.opening import is_live, open_sink, open_source
from rtsnn.io.outputs import plan_outputs
from rtsnn.io.presets import default_preset
from rtsnn.io.reading import input_name
from rtsnn.music.bypass import MusicBypass
from rtsnn.plots.trace import Traced
from rtsnn.printing import plural, printable, say
from rtsnn.report import ChannelReport
from rtsnn.settings import Settings, parse_settings
from rtsnn.stream.block import Channels, Source
from rtsnn.stream.denoising import Denoising, DenoisingOthers
from rtsnn.stream.loop import run_stream


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", metavar="IN", help="a sound file, a table, a .npy array, rtsnn://NAME, or -"
    )
    parser.add_argument("output", metavar="OUT", help="a file, whose suffix picks the format; a folder; or -")
    parser.add_argument("--plot", metavar="PNG", help="save a picture: before, after, what was removed, and more")
    parser.add_argument("--plot-channels", type=names, metavar="A,B", help="which to draw (default: the first four)")
    parser.add_argument("--json", action="store_true", help="print each input's report as a line of JSON")
    add_overwrite_argument(parser)
    parser.add_argument("-q", "--quiet", action="store_true", help="print nothing but errors")
    add_input_arguments(parser)
    add_denoiser_arguments(
        parser, default_preset="audio for speech, with a file's music left alone unless you name it; else sensor"
    )


def run(args: argparse.Namespace) -> None:
    jobs = plan_outputs(args.inputs, args.output, args.overwrite, args.plot)
    failures = 0
    for origin, target in jobs:
        try:
            _denoise(origin, target, args)
        except InputError as error:
            if len(jobs) == 1:
                raise
            say(f"rtsnn denoise: {error}")
            failures += 1
    if failures:
        raise RtsnnError(f"{failures} of {len(jobs)} files failed, as listed above; any others were written")


def _denoise(origin: str, target: str, args: argparse.Namespace) -> None:
    name = input_name(origin)

    def tell(message: str) -> None:
        if not args.quiet:
            say(f"{name}: {message}")

    with stop_on_signal(is_live(origin)) as stop, open_source(origin, read_options(args), stop) as source:
        settings, reason = _settings(source, origin, args)
        drawn = find_channels(args.plot_channels or [], source.names)
        with open_sink(target, source, [origin]) as sink, ExitStack() as stack:
            denoiser = stack.enter_context(open_denoiser(args, settings))
            others = [
                DenoisingOthers(
                    stack.enter_context(open_denoiser(*_at_other_rate(channels, origin, args, settings))), index
                )
                for index, channels in enumerate(source.others)
            ]
            tell(f"{source.describe()}; preset {settings.preset}" + (f", since {reason}" if reason else ""))
            stream = Traced(denoiser, settings, source.frames, drawn) if args.plot else Denoising(denoiser)
            chose_audio = settings.preset == "audio" and "preset" not in given_settings(args)
            music = MusicBypass(denoiser, settings) if chose_audio and isinstance(source, SoundFileSource) else None
            stages = [stage for stage in (music, stream, *others) if stage]
            with progress_bar("frames", source.is_long and not args.quiet) as show:
                run_stream(source, stages, [sink], lambda _: show("", stream.frames, source.frames or 0))
            channel_names = [*source.names, *(channel for group in source.others for channel in group.names)]
            found = [report for stage in (stream, *others) for report in stage.denoiser.report()]
            reports = list(zip(channel_names, found, strict=True))
        missing = stream.missing
        remarks = source.remarks() + ([f"{plural(missing, 'missing value')} left missing"] if missing else [])
        remarks += music.remarks() if music else []
        if remarks:
            tell("; ".join(remarks))
        if args.json:
            channels = [{"name": channel, **msgspec.to_builtins(_as_flags(report))} for channel, report in reports]
            summary = {
                "input": name,
                "sample_rate": settings.sample_rate,
                "preset": settings.preset,
                "channels": channels,
                "music_s": music.stretches_s if music else [],
            }
            print(json.dumps(summary), file=sys.stderr if target == "-" else sys.stdout)
        elif not args.quiet:
            for channel, report in reports:
                say(f"  {channel}: {_as_flags(report)}")
        if isinstance(stream, Traced):
            from rtsnn.plots.denoiser import save_denoise_plot

            with replacing(args.plot, [origin]) as scratch:
                save_denoise_plot(scratch, stream, printable(Path(name).name), source.names)


def _as_flags(report: ChannelReport) -> ChannelReport:
    """Spell the settings that it advises as the command takes them."""
    as_flag = str.maketrans("_=", "- ", '"')
    advice = (text.partition("pass ") for text in report.advice)
    return msgspec.structs.replace(
        report, advice=tuple(f"{why}pass --{how.translate(as_flag)}" for why, _, how in advice)
    )


def _at_other_rate(
    channels: Channels, origin: str, args: argparse.Namespace, main: Settings
) -> tuple[argparse.Namespace, Settings]:
    """The user's flags, less those for the main channels alone, and any frequency that these are too slow to hold."""
    too_high = [
        name
        for name, hz in given_settings(args).items()
        if name.endswith("_hz") and hz and _is_too_high(name, hz, channels.sample_rate, main)
    ]
    dropped = dict.fromkeys(["name", "reference", "noise_sample", *too_high])
    args = argparse.Namespace(**vars(args) | dropped | {"set": [each for each in args.set if each[0] not in dropped]})
    return args, denoiser_settings(args, channels.sample_rate, channels.names, main.preset, origin)


def _is_too_high(name: str, hz: float, sample_rate: float, main: Settings) -> bool:
    """Some settings stop short of half the rate. The main channels took this one, so only slowness can be the cause."""
    try:
        parse_settings({"preset": main.preset, "sample_rate": sample_rate, name: hz})
    except InputError:
        return sample_rate < main.sample_rate
    return 2 * hz >= sample_rate


def _settings(source: Source, origin: str, args: argparse.Namespace) -> tuple[Settings, str]:
    """The settings for this input, and the reason for its preset if that may surprise."""
    if source.sample_rate is None:
        raise InputError("does not give its sample rate; pass --rate HZ")
    given = given_settings(args)
    preset, reason = (given["preset"], "") if "preset" in given else default_preset(source, given)
    depends_on_rate = preset != "sensor" or any(name.endswith(("_hz", "_s")) for name in given)
    depends_on_rate |= ":" in (args.noise_sample or "")
    if source.rate_is_guess and depends_on_rate:
        raise InputError("its time column has no unit, and these settings depend on it; pass --time-unit or --rate")
    return denoiser_settings(args, source.sample_rate, source.names, preset, origin, read_options(args)), reason
