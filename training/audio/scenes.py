"""Speech in noise, with the mishaps of real streams: cold starts, fades, mutes and changes of scene."""

from typing import NamedTuple

import numpy as np

from training.audio import noises
from training.audio.corpus import RATE, Corpus, active_level
from training.audio.effects import Random, at_speed, between, cut, in_a_room, ratio, swelling, toned, unit

SNRS_DB = {(-4, 12): 0.62, (8, 22): 0.25, (22, 40): 0.06, (45, 80): 0.07}
"""Ranges, and how often each is drawn."""
_POOL, _RENEWAL = 400, 0.08  # generating noise is slow, so each is kept for about a dozen scenes


class Scene(NamedTuple):
    """The speech has unit power, at most."""

    speech: np.ndarray
    heard: np.ndarray


class Stage:
    def __init__(self, speech: Corpus, noise: Corpus, random: Random) -> None:
        self._speech, self._noise, self._random = speech, noise, random
        self._generator, self._generated = noises.Noises(self.talk, random), []

    def scene(self, frames: int) -> Scene:
        random, speech = self._random, self._voice(frames)
        snr_db = random.uniform(*list(SNRS_DB)[random.choice(len(SNRS_DB), p=list(SNRS_DB.values()))])
        noise = self._background(frames)
        for _ in range(random.choice(3, p=(0.55, 0.35, 0.1))):
            noise += self._background(frames) * ratio(random.uniform(-15, 0))
        noise = unit(noise) * ratio(-snr_db)
        if random.random() < 0.08:  # the noise starts or stops
            noise[slice(*np.sort(random.integers(-frames // 2, frames * 3 // 2, 2)).clip(0))] *= between(
                random, 0.01, 0.4
            )
        both = np.stack([speech, speech + noise])
        if random.random() < 0.1:  # a narrow channel
            seed = random.integers(2**32)
            both = np.stack([cut(np.random.default_rng(seed), row, "lowpass", 3000, 7500, 10) for row in both])
        return Scene(*both * self._mishaps(frames))

    def talk(self, frames: int) -> np.ndarray:
        """Utterances with pauses between some, mostly from one speaker. It may start mid-word."""
        random, parts = self._random, []
        speaker, speed = self._speech.folder(random), between(random, 0.8, 1.28) if random.random() < 0.6 else 1
        spread_db = between(random, 1, 7)
        while (left := frames - sum(map(len, parts))) > 0:
            sound = self._speech.sound(speaker, random)
            if len(sound) > 3 * RATE or (not parts and random.random() < 0.3):
                sound = sound[random.integers(len(sound) * 3 // 4) :]
            sound = at_speed(sound[: int(left * speed) + RATE // 10], speed) * ratio(random.normal(0, spread_db))
            parts += [sound, np.zeros(int(RATE * between(random, 0.02, 2.5)), np.float32)]
            speaker = self._speech.folder(random) if random.random() < 0.25 else speaker
        return np.concatenate(parts)[:frames]

    def volume(self, frames: int) -> np.ndarray:
        """A gain that is turned up or down every few seconds, quickly or slowly."""
        random = self._random
        lengths = [(between(random, 0.005, 0.5), between(random, 1, 5)) for _ in range(frames // RATE + 1)]
        times = RATE * (np.cumsum(lengths) - random.uniform(0, 1))
        decibels = np.repeat(random.uniform(-40, 0, len(lengths)), 2)
        return np.exp(np.interp(np.arange(frames), times, decibels).astype(np.float32) / 8.686)

    def _voice(self, frames: int) -> np.ndarray:
        random = self._random
        if random.random() < 0.03:
            return np.zeros(frames, np.float32)
        voice = toned(random, self.talk(frames), 3.5)
        if random.random() < 0.25:
            voice = in_a_room(random, voice, -20, 3)
        if random.random() < 0.05:  # an overdriven microphone
            voice = np.tanh(voice * np.float32(between(random, 0.2, 1) / max(active_level(voice), 0.05)))
        if random.random() < 0.15:
            voice = cut(random, voice, "highpass", 60, 350, 2)
        if random.random() < 0.6:
            lead = int(random.uniform(0.1, 1.3) * RATE)
            rise = np.linspace(0, 1, RATE // 50, dtype=np.float32)
            voice = np.r_[np.zeros(lead, np.float32), voice[: len(rise)] * rise, voice[len(rise) : frames - lead]]
        return voice / np.float32(max(active_level(voice), 0.05))

    def _background(self, frames: int) -> np.ndarray:
        random = self._random
        if random.random() < 0.55:
            kind, speed = self._noise.folder(random), between(random, 0.7, 1.4) if random.random() < 0.6 else 1
            parts, wanted = [], int(frames * speed * 1.03) + RATE // 10
            while (left := wanted - sum(map(len, parts))) > 0:
                sound = self._noise.sound(kind, random)
                parts.append(sound[random.integers(max(len(sound) - left, 0) + 1) :][:left])
            noise = at_speed(np.concatenate(parts), speed)[:frames]
        else:
            if not self._generated or random.random() < max(_RENEWAL, 1 - len(self._generated) / 100):
                self._generated = [self._generator.any(), *self._generated[: _POOL - 1]]
            noise = self._generated[random.integers(len(self._generated))]
            noise = np.resize(np.roll(noise, random.integers(len(noise))), frames)
        noise = toned(random, noise, 4)
        return unit(swelling(random, noise, between(random, 0.3, 3), 3) if random.random() < 0.15 else noise)

    def _mishaps(self, frames: int) -> np.ndarray:
        """A gain over time, for all that is heard."""
        random, gain = self._random, np.ones(frames, np.float32)
        if random.random() < 0.15:  # a fade-in, perhaps after near silence
            wait = int(between(random, 0.01, 0.6) * RATE) * (random.random() < 0.4)
            rise = np.linspace(0, 1, int(between(random, 0.01, 1) * RATE)) ** random.uniform(1, 3)
            gain[: wait + len(rise)] = np.maximum(np.pad(rise, (wait, 0)), between(random, 1e-5, 0.03))
        if random.random() < 0.12:  # a mute, or nearly
            start, depth = random.integers(frames), between(random, 1e-4, 0.1) * (random.random() < 0.65)
            gain[start : start + int(between(random, 0.01, 2) * RATE)] *= depth
        return gain
