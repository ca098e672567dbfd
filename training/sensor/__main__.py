"""Fit the constants and the two perceptrons of `sensor` and `levels`, and write them into the package.

Each stage starts from what the package holds and saves as it goes, so a run may be stopped and begun again.
"""

import argparse
import re
from pathlib import Path

import numpy as np

from rtsnn.fhn.population import Parts
from rtsnn.fhn.sensor import fitted
from rtsnn.fhn.sensor.preset import Sensor
from rtsnn.settings import parse_settings
from training.sensor import constants, perceptrons, traces
from training.sensor.signals import example

PACKAGE = Path(fitted.__file__).parent
LOOKAHEADS = (2, 8, 32, 100, 128, 128, 256)
POPULATIONS = ("bank", "loops", "wells", "recall")


def fit_constants(args: argparse.Namespace) -> None:
    examples = [
        example(args.seed + number, (5000, 10_000, 20_000)[number % 3]) for number in range(args.examples // 16)
    ]
    for found in constants.search(fitted.FITTED, examples, args.factor, args.only or fitted.Fitted._fields):
        text = (PACKAGE / "fitted.py").read_text()
        for name, value in found._asdict().items():
            text = re.sub(rf"(?m)^(    {name}: float = )\S+", rf"\g<1>{value!r}", text)
        (PACKAGE / "fitted.py").write_text(text)


def fit_perceptron(name: str, args: argparse.Namespace) -> None:
    random, parts = np.random.default_rng(args.seed), []
    for number in range(args.examples):
        signal = example(args.seed + number, random.choice([2500, 6000, 12_000, 20_000]))
        preset = "levels" if random.random() < (0.5 if signal.kind == "bits" else 0.02) else "sensor"
        lookahead = random.choice(LOOKAHEADS) if name == "lookahead" else 0
        # A population is left out now and then, so that the ablations ask nothing new of the gate.
        missing = {population: False for population in POPULATIONS if random.random() < 0.03}
        settings = parse_settings({"sample_rate": 1, "preset": preset, "lookahead_s": lookahead})
        parts.append(traces.lessons(Sensor(settings, Parts(**missing)), signal, 1500, random))
    lessons = traces.Lessons(*map(np.stack, zip(*parts, strict=True)))
    np.save(PACKAGE / f"{name}.npy", perceptrons.train(lessons, args.steps))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stage", choices=("constants", "live", "lookahead"), help="run them in this order")
    parser.add_argument("--examples", type=int, default=4000, help="a sixteenth as many are used for the constants")
    parser.add_argument("--steps", type=int, default=60_000, help="of a perceptron's training")
    parser.add_argument("--factor", type=float, default=1.3, help="by which constants are tried larger and smaller")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="fit only these constants")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.stage == "constants":
        fit_constants(args)
    else:
        fit_perceptron(args.stage, args)


if __name__ == "__main__":
    main()
