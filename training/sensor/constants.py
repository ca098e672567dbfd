"""Fitting the network's constants by coordinate search, for the best mean gain in decibels."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from rtsnn.fhn.engine import Engine
from rtsnn.fhn.sensor.fitted import Fitted
from rtsnn.fhn.sensor.preset import Sensor
from rtsnn.settings import parse_settings
from training.sensor.signals import Example

LEAST_GAIN_DB = 0.003  # less than this is chance


def gains(fitted: Fitted, examples: Sequence[Example]) -> np.ndarray:
    """In decibels. Two-level signals go to `levels` and `sensor` by turns."""
    presets = [
        Sensor(parse_settings({"sample_rate": 1, "preset": name}), fitted=fitted) for name in ("sensor", "levels")
    ]
    engines, found = [Engine(preset, 1, 1) for preset in presets], []
    for number, (kind, clean, noisy) in enumerate(examples):
        engine = engines[kind == "bits" and number % 32 < 16]
        engine.start(strength=1)
        errors = np.array([noisy, engine.cleaner(noisy.shape, noisy.dtype)(noisy)]) - clean
        found.append(10 * np.log10(np.divide(*np.mean(errors[:, len(clean) // 10 :] ** 2, axis=1))))
    return np.array(found)


def search(fitted: Fitted, examples: Sequence[Example], factor: float, names: Iterable[str]) -> Iterator[Fitted]:
    """Scale each constant in turn, up or down for as long as that helps, and yield each improvement."""
    best = gains(fitted, examples).mean()
    for name in names:
        first = getattr(fitted, name)
        for change in factor, 1 / factor:
            while True:
                trial = fitted._replace(**{name: float(f"{getattr(fitted, name) * change:.2g}")})
                if not (score := gains(trial, examples).mean()) > best + LEAST_GAIN_DB:
                    break
                fitted, best = trial, score
                yield fitted
            if getattr(fitted, name) != first:
                print(f"{name}: {first:g} to {getattr(fitted, name):g}, for {best:.3f} dB", flush=True)
                break
