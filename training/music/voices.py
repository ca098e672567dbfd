"""Speech made to sing, by a vocoder, since few songs are free. It talks too, lest the network learn the vocoder."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import istft, stft

from training.audio.corpus import RATE
from training.audio.effects import wander
from training.music.compose import SCALES

_FRAME, _HOP = 512, 128
_HOPS_A_SECOND = RATE // _HOP


def revoice(speech: np.ndarray, sings: bool, rng: np.random.Generator) -> np.ndarray:
    """Keep the words' spectral envelope, and give them a new pitch; for a song, hold the vowels too."""
    power = np.abs(stft(speech, nperseg=_FRAME, noverlap=_FRAME - _HOP)[2]) ** 2
    low, whole = power[3:32].sum(axis=0), power.sum(axis=0) + 1e-12
    voiced = gaussian_filter1d(((low > 0.4 * whole) & (whole > 0.02 * whole.mean())).astype(float), 1.5)
    drawl = np.exp(rng.uniform(0.2, 1.2) + _wobble(len(low), 25, 0.5, rng)) if sings else 1
    clock = np.cumsum(1 + voiced * (drawl - 1))
    source = np.searchsorted(clock, np.arange(int(clock[-1])))
    envelope = np.sqrt(gaussian_filter1d(gaussian_filter1d(power, 3, axis=0)[:, source], 1.5, axis=1))
    semitones = (_melody if sings else _intonation)(len(source), rng)
    hz = np.interp(np.arange((len(source) - 1) * _HOP) / _HOP, np.arange(len(source)), 440 * 2 ** (semitones / 12))
    half_phase = np.pi * np.cumsum(hz) / RATE + 1e-3
    pulses = np.sin((2 * (RATE // 2 // hz) + 1) * half_phase) / np.sin(half_phase) - 1  # the Dirichlet kernel
    buzz, hiss = (
        stft(each / each.std(), nperseg=_FRAME, noverlap=_FRAME - _HOP)[2]
        for each in (pulses, rng.normal(size=len(hz)))
    )
    breath = 1 - voiced[source] * rng.uniform(0.75, 0.98)
    spectrum = envelope * (voiced[source] * buzz + breath * hiss)
    return istft(spectrum, nperseg=_FRAME, noverlap=_FRAME - _HOP)[1].astype(np.float32)


def _wobble(hops: int, period: float, spread: float, rng: np.random.Generator) -> np.ndarray:
    return wander(rng, hops, RATE / period, spread)


def _melody(hops: int, rng: np.random.Generator) -> np.ndarray:
    """In semitones from A4, with a singer's slides, vibrato and slips."""
    scale = np.add.outer([0, 12], SCALES[rng.integers(len(SCALES))]).ravel()
    degrees = np.abs((np.cumsum(rng.integers(-2, 3, hops)) % 16) - 8)
    lengths = rng.choice([1, 1, 1, 2, 2, 3, 4], hops) * int(rng.uniform(0.17, 0.4) * _HOPS_A_SECOND)
    notes = gaussian_filter1d(np.repeat(scale[degrees], lengths)[:hops].astype(float), rng.uniform(1.5, 6))
    vibrato = np.sin(2 * np.pi * rng.uniform(4.5, 7) * np.arange(hops) / _HOPS_A_SECOND) * rng.exponential(0.25)
    slips = _wobble(hops, 15, rng.uniform(0.05, 0.3), rng)
    return rng.uniform(-27, -3) + notes + vibrato * np.clip(_wobble(hops, 60, 1, rng) + 0.7, 0, 1.5) + slips


def _intonation(hops: int, rng: np.random.Generator) -> np.ndarray:
    return rng.uniform(-28, -7) + _wobble(hops, rng.uniform(12, 35), rng.uniform(1, 4), rng)
