"""Generated music, speech and machines, made in other ways than those that the music finder was trained on."""

import numpy as np
from scipy.signal import lfilter

RATE = 16_000


def music(seconds, rate=RATE):
    """Plucked chords, two a second."""
    rng, time = np.random.default_rng(0), np.arange(rate // 2) / rate
    chords = 110 * 2 ** ((rng.choice([0, 5, 7, 10, 12], (2 * seconds, 1)) + np.array([0, 7, 16, 24])) / 12)
    notes = [sum(np.sin(2 * np.pi * hz * k * time) / k for hz in chord for k in (1, 2, 3, 4)) for chord in chords]
    return 0.08 * (notes * np.exp(-4 * time) * np.minimum(200 * time, 1)).ravel()


def speech(seconds, rate=RATE):
    """Vowels of gliding pitch and uneven length, in hiss."""
    rng, parts = np.random.default_rng(1), []
    while sum(map(len, parts)) < seconds * rate:
        frames = int(rng.uniform(0.1, 0.3) * rate)
        vowel = np.diff(np.floor(np.cumsum(np.linspace(*rng.uniform(95, 170, 2), frames)) / rate), prepend=0)
        for hz in 0, rng.uniform(300, 800), rng.uniform(900, 2200), 2700:
            pole = np.exp((-300 + 2j * np.pi * hz) / rate)
            vowel = lfilter(
                [1, -1] if hz == 2700 else [1], np.poly([pole, pole.conjugate()] if hz else [pole]).real, vowel
            )
        parts += [vowel * np.hanning(frames) / vowel.std(), np.zeros(int(rng.exponential(0.12) * rate))]
    return 0.1 * np.concatenate(parts)[: seconds * rate] + rng.normal(0, 0.01, seconds * rate)


def hum(seconds, hz, rate=RATE):
    """A motor whose speed hunts a little, with unit power."""
    time = np.arange(seconds * rate) / rate
    turns = hz * (time + 0.001 * np.sin(time))
    sound = sum(np.sin(2 * np.pi * k * turns + k * k) / k for k in range(1, 13))
    return sound / sound.std()
