"""`rtsnn demo`."""

import sys
import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rtsnn.demo import pump, sensors, sounds
from rtsnn.demo.daemons import await_ready, endpoint, starting
from rtsnn.results import Alarm


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default="rtsnn-demo", metavar="DIR", help="default: %(default)s")


def run(args: Namespace) -> None:
    from rtsnn.demo.picture import draw

    args.out.mkdir(parents=True, exist_ok=True)
    print("Starting both daemons. The first run compiles their kernels, which takes a minute.", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="rtsnn-") as name:
        folder = Path(name)
        model = str(folder / "sounds.rtsnn")
        with starting("denoiser", folder) as denoiser, starting("classifier", folder, "--model", model) as classifier:
            await_ready(denoiser)
            trials = sensors.run_trials(endpoint("denoiser", folder))
            _print_trials(trials)
            await_ready(classifier)
            hearing = sounds.run_chain(endpoint("denoiser", folder), endpoint("classifier", folder))
            _print_hearing(hearing)
            watched = pump.watch(endpoint("classifier", folder))
            _print_alarms(watched.alarms)
    draw(args.out / "demo.png", trials, hearing, watched)
    print(f"\nThe picture is {args.out / 'demo.png'}")


def _print_trials(trials: list[sensors.Trial]) -> None:
    print("\nSignal-to-noise ratio in dB (higher is better). The low-pass filter was tuned on the true signal.\n")
    print(f"{'':24}{'sent':>7}{'low-pass':>10}{'rtsnn':>8}")
    for trial in trials:
        sent, cleaned = trial.snr(trial.noisy), trial.snr(trial.cleaned)
        print(f"{trial.name:24}{sent:7.1f}{trial.best_low_pass_snr():10.1f}{cleaned:8.1f}")


def _print_alarms(alarms: list[Alarm]) -> None:
    print(f"\nThe monitor learnt {pump.LEARNT_S} s of a healthy pump, whose bearing began to ring at {pump.FAULT_S} s.")
    for alarm in alarms:
        print(f"Alarm from {alarm.start / pump.RATE:.2f} s: {alarm.reason}.")


def _print_hearing(hearing: sounds.Hearing) -> None:
    asked, match = hearing.query
    print(f"\nThe classifier learnt {', '.join(sounds.SOUNDS)} from {sounds.EXAMPLES} examples each.")
    print(f"Given a new {asked}, it says {match.label} (confidence {match.confidence:.2f}).")
    found = hearing.found()
    print(
        f"In a noisy stream, behind the denoiser, it found {found} of {len(hearing.played)} sounds "
        f"and reported {len(hearing.heard) - found} others."
    )
