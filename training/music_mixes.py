"""Clips of speech, music and noise, varied as recordings vary."""

from pathlib import Path

import numpy as np
import soundfile
import soxr
from scipy.signal import fftconvolve

from rtsnn.io.formats.sound import SUFFIXES
from rtsnn.music.features import RATE


def load_folder(folder: Path, rate: int = RATE) -> list[np.ndarray]:
    """Every sound in it, in mono."""
    paths = sorted(path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES)
    sounds = (soundfile.read(path, dtype="float32", always_2d=True) for path in paths)
    return [soxr.resample(samples.mean(axis=1), found, rate) for samples, found in sounds]


def mix(sound: np.ndarray, under: np.ndarray, snr_db: float) -> np.ndarray:
    return sound / (sound.std() + 1e-9) + under / (under.std() + 1e-9) * 10 ** (-snr_db / 20)


class Mixer:
    def __init__(self, data: Path, seed: int) -> None:
        self._sounds = {kind: load_folder(data / kind) for kind in ("speech", "music", "noise")}
        self._rng = np.random.default_rng(seed)

    def clip(self, kind: str) -> np.ndarray:
        rng = self._rng
        frames = int(rng.uniform(2, 12) * RATE)
        if kind == "noise":
            return self._noise(frames)
        sound = self._recorded(kind, frames)
        if kind == "speech" and rng.random() < 0.1:  # music far behind a voice is only noise
            return mix(sound, self._recorded("music", frames), rng.uniform(15, 30))
        if kind == "music" and rng.random() < 0.15:  # overdriven
            sound = np.tanh(sound / (sound.std() + 1e-9) * rng.uniform(1, 5))
        if kind == "music" and rng.random() < 0.2:  # stands in for songs, of which few are free
            sound = mix(sound, self._recorded("speech", frames, slowest=0.4), rng.uniform(0, 10))
        if rng.random() < (0.85 if kind == "speech" else 0.25):
            sound = mix(sound, self._noise(frames), rng.uniform(-14, 22) if kind == "speech" else rng.uniform(12, 35))
        return sound

    def _recorded(self, kind: str, frames: int, slowest: float = 0.8) -> np.ndarray:
        rng, sounds = self._rng, self._sounds[kind]
        speed = rng.uniform(slowest, 1.25)
        needed = int(frames * speed) + 8
        sound = np.resize(sound := sounds[rng.integers(len(sounds))], max(len(sound), needed))
        sound = soxr.resample(sound[rng.integers(len(sound) - needed + 1) :][:needed], RATE * speed, RATE, "LQ")
        return self._in_room(sound[:frames])

    def _in_room(self, sound: np.ndarray) -> np.ndarray:
        """Through a random equaliser, and at times reverberation or a telephone's band."""
        rng = self._rng
        hz = np.fft.rfftfreq(256, 1 / RATE)
        gain = 10 ** (np.interp(hz, [0, 150, 400, 1000, 2000, 4000], rng.normal(0, 5, 6)) / 20)
        response = np.fft.fftshift(np.fft.irfft(gain * (hz > rng.choice([0, 0, 0, 100, 300])))) * np.hanning(256)
        if rng.random() < 0.3:
            tail = rng.normal(size=RATE) * 1e-3 ** (np.arange(RATE) / RATE / rng.uniform(0.15, 1))
            response = np.concatenate([response, tail * rng.uniform(0.1, 1.2) / np.linalg.norm(tail)])
        return fftconvolve(sound, response)[: len(sound)]

    def _noise(self, frames: int) -> np.ndarray:
        rng = self._rng
        makers = [lambda frames: self._recorded("noise", frames), self._hiss, self._motor, self._babble, self._clatter]
        first, second = (makers[index](frames) for index in rng.choice(5, 2, p=[0.4, 0.14, 0.16, 0.14, 0.16]))
        return mix(first, second, rng.uniform(0, 40))

    def _hiss(self, frames: int) -> np.ndarray:
        size = 2 ** int(frames).bit_length()
        slope = np.maximum(np.fft.rfftfreq(size, 1 / RATE), 30) ** -self._rng.uniform(0, 1.2)
        return np.fft.irfft(np.fft.rfft(self._rng.normal(size=size)) * slope)[:frames]

    def _motor(self, frames: int) -> np.ndarray:
        """Mains hum, a whine or an engine, whose pitch and level may wander."""
        rng = self._rng
        wander = np.interp(np.linspace(0, 5, frames), range(6), rng.normal(size=6))
        hz = np.exp(rng.uniform(np.log(25), np.log(1200)))
        turns = np.cumsum(hz * (1 + rng.choice([0, 0, 0.003, 0.03]) * wander)) / RATE
        count = min(rng.integers(1, 60), int(0.45 * RATE / hz))
        harmonics = rng.normal(size=count) * np.arange(1, count + 1) ** -rng.uniform(0, 1.5)
        cycle = np.fft.irfft([0, *harmonics * np.exp(2j * np.pi * rng.random(count))], 8192)
        throb = 1 + rng.choice([0, 0, 0.5]) * np.sin(2 * np.pi * rng.uniform(0.5, 12) * np.arange(frames) / RATE)
        return mix(cycle[(turns % 1 * 8192).astype(int)] * throb, self._hiss(frames), rng.uniform(-10, 30))

    def _babble(self, frames: int) -> np.ndarray:
        talkers = [self._sounds["speech"][index] for index in self._rng.integers(len(self._sounds["speech"]), size=12)]
        talkers = [np.resize(np.roll(each, self._rng.integers(len(each))), frames) / each.std() for each in talkers]
        return self._in_room(sum(talkers[: self._rng.integers(5, 13)]))

    def _clatter(self, frames: int) -> np.ndarray:
        """A few objects that ring when struck, as dishes and keys do; or in time, as clocks and rotors do."""
        rng, time = self._rng, np.arange(RATE // 2) / RATE
        sound = np.zeros(frames + len(time))
        period = int(RATE * np.exp(rng.uniform(-3, 0))) if rng.random() < 0.4 else 0
        for _ in range(rng.integers(1, 3 if period else 5)):
            ring = (
                np.sin(2 * np.pi * rng.uniform(100 if period else 500, 3800, (4, 1)) * time).sum(axis=0) * rng.random()
            )
            ring = ring * np.exp(-time * rng.uniform(10, 100)) + rng.normal(size=len(time)) * np.exp(-time * 150)
            at_random = rng.integers(frames, size=rng.integers(1, 2 * frames // RATE))
            for start in range(rng.integers(period), frames, period) if period else at_random:
                sound[start : start + len(time)] += ring * rng.lognormal(0, 0.1 if period else 0.7)
        return self._in_room(sound[:frames])
