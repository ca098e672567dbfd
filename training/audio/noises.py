"""Generated noise, for the kinds of which few recordings may be used: babble, machines and clatter above all."""

from collections.abc import Callable

import numpy as np
from scipy import fft
from scipy.signal import oaconvolve

from training.audio.corpus import RATE
from training.audio.effects import Random, between, cut, decaying, in_a_room, ratio, swelling, toned, unit, wander

FRAMES = 12 * RATE
_LOG_HZ = np.log(fft.rfftfreq(FRAMES, 1 / RATE) + 10)


class Noises:
    def __init__(self, talk: Callable[[int], np.ndarray], random: Random) -> None:
        self._talk, self._random = talk, random

    def any(self) -> np.ndarray:
        """One kind of noise at unit power, often over a weaker hiss."""
        kinds = {self._hiss: 3, self._swells: 2, self._motor: 3, self._patter: 1, self._clatter: 4, self._babble: 6}
        shares = np.array(list(kinds.values()))
        main = unit(list(kinds)[self._random.choice(len(kinds), p=shares / shares.sum())]())
        return unit(main + self._hiss() * ratio(self._random.uniform(-35, -5)))

    def _hiss(self) -> np.ndarray:
        """From white to brown, with broad and narrow resonances."""
        random = self._random
        decibels = -random.uniform(-1, 10) * np.maximum(_LOG_HZ - np.log(between(random, 30, 1000)), 0)
        for knots, spread_db in ((8, 5), (60, random.uniform(0, 4))):
            decibels += np.interp(_LOG_HZ, np.linspace(*_LOG_HZ[[0, -1]], knots), random.normal(0, spread_db, knots))
        spectrum = random.standard_normal(2 * len(_LOG_HZ), np.float32).view(np.complex64)
        return unit(fft.irfft(spectrum * np.exp(decibels.astype(np.float32) / 8.686)))

    def _swells(self) -> np.ndarray:
        """Wind and traffic: colours of noise that come and go."""
        random = self._random
        return sum(swelling(random, self._hiss(), between(random, 0.3, 8), random.uniform(2, 8)) for _ in range(2))

    def _motor(self) -> np.ndarray:
        """The harmonics of an unsteady speed, a few whines, and a hiss that beats."""
        random = self._random
        speed, harmonics = between(random, 15, 400), np.arange(1, random.integers(3, 40))
        drift = 1 + wander(random, FRAMES, between(random, 0.2, 3), between(random, 0.0002, 0.03))
        turns = np.cumsum(drift, dtype=np.float64) / RATE

        def cycling(cycle: np.ndarray, hz: float) -> np.ndarray:
            return cycle[(turns * (hz * len(cycle))).astype(np.int64) % len(cycle)].astype(np.float32)

        sizes = random.normal(size=(2, len(harmonics))).T @ [1, 1j] * random.lognormal(0, 0.7, len(harmonics))
        sizes *= harmonics ** -random.uniform(0, 1.2) * (harmonics * speed < 0.45 * RATE)
        hum, sine = unit(cycling(fft.irfft(np.r_[0, sizes], 4096), speed)), np.sin(np.arange(4096) * np.pi / 2048)
        for _ in range(random.poisson(1)):
            hum += cycling(sine, between(random, 100, 7000)) * ratio(random.uniform(-25, 0))
        strokes = np.exp(
            random.uniform(0, 1) * unit(fft.irfft(np.r_[0, random.normal(size=random.integers(1, 6))], 512))
        )
        beating = unit(cycling(strokes, between(random, 0.7, 50)) * self._hiss())
        return hum * ratio(random.uniform(-18, 8)) + beating

    def _patter(self) -> np.ndarray:
        """Many short clicks."""
        random = self._random
        drops = [
            self._struck(between(random, 10, 500), decaying(random, between(random, 3e-4, 4e-3))) for _ in range(2)
        ]
        return toned(random, drops[0], 6) + toned(random, drops[1], 6)

    def _clatter(self) -> np.ndarray:
        """Objects that are struck now and then or in runs, and ring: dishes, keys, steps."""
        random = self._random
        pace, objects = between(random, 1, 14), random.integers(2, 7)
        struck = sum(self._struck(pace / objects, self._knock()) for _ in range(objects))
        return toned(random, in_a_room(random, struck, -18, 4), 4)

    def _babble(self) -> np.ndarray:
        """A crowd in a room, often with clatter."""
        random = self._random
        talkers = sum(self._talk(FRAMES) * ratio(random.normal(0, 3)) for _ in range(int(between(random, 5, 28))))
        crowd = toned(random, in_a_room(random, talkers, -6, 15), 3)
        crowd = unit(cut(random, crowd, "lowpass", 1000, 7900, 1))
        return crowd + unit(self._clatter()) * ratio(random.uniform(-20, -3)) if random.random() < 0.4 else crowd

    def _struck(self, per_second: float, response: np.ndarray) -> np.ndarray:
        impulses, count = np.zeros(FRAMES, np.float32), 1 + self._random.poisson(per_second * FRAMES / RATE)
        impulses[self._random.integers(FRAMES, size=count)] = self._random.lognormal(0, 0.6, count)
        return oaconvolve(impulses, unit(response) / np.float32(len(response) ** 0.5))[:FRAMES]

    def _knock(self) -> np.ndarray:
        random, times = self._random, np.arange(RATE // 2, dtype=np.float32) / RATE
        lowest, longest = between(random, 60, 2500), between(random, 0.005, 0.15)
        modes = [
            (between(random, lowest, 7800), longest * random.uniform(0.2, 1)) for _ in range(random.integers(2, 12))
        ]
        ringing = sum(random.normal() * np.sin(2 * np.pi * hz * times) * np.exp(-times / life) for hz, life in modes)
        thud = toned(random, decaying(random, between(random, 0.001, 0.04)), 8)
        return unit(np.pad(thud, (0, len(times) - len(thud)))) + between(random, 0.05, 4) * unit(ringing)
