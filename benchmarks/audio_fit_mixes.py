"""Speech in generated noise, for fitting the audio preset. No recorded noise goes in, so any can be used to test it."""

from pathlib import Path

import numpy as np
import soundfile
import soxr
from scipy import fft
from scipy.signal import fftconvolve

RATE = 16_000
FRAMES = 6 * RATE
_TIMES = np.arange(FRAMES) / RATE
_LOG_HZ = np.log(fft.rfftfreq(FRAMES, 1 / RATE) + 20)
_SPEEDS = np.geomspace(0.8, 1.25, 9)
_SNRS_DB = (-2, 14), (14, 25), (50, 50)
_SNR_SHARES = 0.75, 0.125, 0.125


def read_voices(data: Path) -> list[np.ndarray]:
    """The utterances that `benchmarks.quality.audio` does not score, each at several speeds."""
    utterances = [soundfile.read(path, dtype="float32")[0] for path in sorted(data.glob("speech/*.flac"))[1::2]]
    return [soxr.resample(utterance / utterance.std(), speed, 1) for utterance in utterances for speed in _SPEEDS]


class Mixer:
    def __init__(self, voices: list[np.ndarray], seed: int) -> None:
        self._voices, self._random = voices, np.random.default_rng(seed)

    def batch(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Clean speech, and the same in noise, as `(size, FRAMES)`."""
        speech = np.array([self._speech() for _ in range(size)], np.float32)
        return speech, speech + np.array([self._noise() for _ in range(size)], np.float32)

    def _speech(self) -> np.ndarray:
        speech = self._toned(self._talk(), spread_db=3.5)
        if self._random.random() < 0.6:
            speech[: int(self._random.uniform(0.6, 1.25) * RATE)] = 0
        else:  # start mid-word
            speech = np.roll(speech, -int(np.argmax(np.abs(speech) > 2 * speech.std())))
        return speech / speech[speech != 0].std()

    def _noise(self) -> np.ndarray:
        """One kind of noise, over a weaker one."""
        kinds = self._hiss, self._hiss, self._swells, self._motor, self._patter, self._clatter, self._babble
        main, under = kinds[self._random.integers(len(kinds))](), self._hiss()
        noise = main / main.std() + under / under.std() * _ratio(self._random.uniform(-25, -3))
        snr_db = self._random.uniform(*self._random.choice(_SNRS_DB, p=_SNR_SHARES))
        return noise / noise.std() / _ratio(snr_db)

    def _hiss(self) -> np.ndarray:
        """From white to brown."""
        return self._toned(self._random.standard_normal(FRAMES, np.float32), 5, self._random.uniform(0, 1.1))

    def _swells(self) -> np.ndarray:
        """Wind and traffic: two colours of noise that come and go."""
        return np.sum([self._hiss() * _ratio(self._wander(self._between(0.4, 5), 4)) for _ in range(2)], axis=0)

    def _motor(self) -> np.ndarray:
        """The harmonics of an unsteady speed, and a hiss that beats."""
        turns = np.cumsum(self._between(30, 400) * (1 + self._wander(1, self._between(0.0005, 0.02)))) / RATE
        angle = (2 * np.pi * (turns % 1)).astype(np.float32)
        hum = np.sum([self._random.normal() / k**0.5 * np.sin(k * angle + k * k) for k in range(1, 16)], axis=0)
        beats = 1 + self._random.uniform(0, 0.6) * np.sin(2 * np.pi * self._between(0.5, 20) * _TIMES)
        hiss = beats * self._hiss()
        return hum / hum.std() * _ratio(self._random.uniform(-12, 6)) + hiss / hiss.std()

    def _patter(self) -> np.ndarray:
        """Many short clicks."""
        clicks = fftconvolve(self._impulses(self._between(20, 1000)), self._decay(self._between(0.0003, 0.004)))
        return self._toned(clicks[:FRAMES], 5)

    def _clatter(self) -> np.ndarray:
        """Three objects that are struck now and then, and ring."""
        struck = [fftconvolve(self._impulses(self._between(0.3, 4)), self._knock())[:FRAMES] for _ in range(3)]
        return self._toned(self._in_a_room(np.sum(struck, axis=0)), 4)

    def _babble(self) -> np.ndarray:
        talkers = [self._talk() * _ratio(self._random.normal(0, 3)) for _ in range(int(self._between(5, 30)))]
        return self._toned(self._in_a_room(np.sum(talkers, axis=0)), 4)

    def _talk(self) -> np.ndarray:
        """A stretch of utterances, with pauses between some."""
        parts = []
        for voice in self._random.integers(len(self._voices), size=6):
            pause = np.zeros(int(self._random.choice([0, 0, 0.25, 1]) * RATE), np.float32)
            parts += [self._voices[voice] * self._random.uniform(0.5, 1), pause]
        talk = np.concatenate(parts)
        return np.resize(talk[self._random.integers(len(talk) // 3) :], FRAMES)

    def _impulses(self, per_second: float) -> np.ndarray:
        impulses, count = np.zeros(FRAMES, np.float32), 1 + self._random.poisson(per_second * FRAMES / RATE)
        impulses[self._random.integers(FRAMES, size=count)] = _ratio(self._random.normal(0, 6, count))
        return impulses

    def _knock(self) -> np.ndarray:
        times = _TIMES[: RATE // 2]
        modes = [(self._between(200, 7500), self._between(0.003, 0.08)) for _ in range(6)]
        ringing = np.sum([np.sin(2 * np.pi * hz * times) * np.exp(-times / seconds) for hz, seconds in modes], axis=0)
        return self._decay(self._between(0.001, 0.03)) + self._between(0.03, 1) * ringing

    def _in_a_room(self, sound: np.ndarray) -> np.ndarray:
        echoes = self._decay(self._between(0.03, 0.15))
        return sound + self._between(0.3, 3) * fftconvolve(sound, echoes / np.linalg.norm(echoes))[:FRAMES]

    def _decay(self, seconds: float) -> np.ndarray:
        return (self._random.normal(size=RATE // 2) * np.exp(-_TIMES[: RATE // 2] / seconds)).astype(np.float32)

    def _toned(self, sound: np.ndarray, spread_db: float, slope: float = 0) -> np.ndarray:
        """Pass through a random smooth equaliser that falls, on the whole, as frequency to the power -`slope`."""
        knots = np.linspace(np.log(60), np.log(RATE / 2), 7)
        gains = _ratio(self._random.normal(0, spread_db, len(knots))) * np.exp(-slope * np.maximum(knots - knots[1], 0))
        return fft.irfft(fft.rfft(sound) * np.interp(_LOG_HZ, knots, gains).astype(np.float32))

    def _wander(self, turns_per_second: float, spread: float) -> np.ndarray:
        turns = _TIMES * turns_per_second
        knots = np.arange(int(turns[-1]) + 2)
        return np.interp(turns, knots, self._random.normal(0, spread, len(knots)))

    def _between(self, low: float, high: float) -> float:
        """Uniform on a log scale."""
        return float(low * (high / low) ** self._random.random())


def _ratio(decibels: float | np.ndarray) -> float | np.ndarray:
    return 10 ** (decibels / 20)
