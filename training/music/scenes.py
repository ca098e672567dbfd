"""Labelled scenes, in which speech, music and noise follow each other, varied as recordings vary."""

from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np
import soxr
from scipy.signal import oaconvolve

from rtsnn.music import features
from rtsnn.music.network import KINDS, STEP_HOPS, STEP_S
from training.audio.corpus import RATE, Corpus
from training.audio.effects import Random, at_speed, between, cut, decaying, ratio, toned, unit
from training.audio.scenes import Stage
from training.music.compose import compose
from training.music.tones import machine
from training.music.voices import revoice

STEPS = 64
_STEP = STEP_HOPS * features.HOP
_CLIP = round(STEPS * STEP_S * RATE)


def mix(sound: np.ndarray, under: np.ndarray, snr_db: float) -> np.ndarray:
    return unit(sound) + unit(under) * ratio(-snr_db)


class Scenes:
    """Effects are slow and mixing is quick, so scenes are mixed from pools of finished clips, at the network's rate."""

    def __init__(
        self, music: Corpus, speech: Corpus, noise: Corpus, soundfont: Path, clips: int, random: Random
    ) -> None:
        self._random, self._music, stage = random, music, Stage(speech, noise, random)
        self._composed = compose(clips // 7, soundfont, random)
        self._voices, self._noises = [], []
        for _ in range(clips):
            voice, heard = stage.scene(_CLIP)
            self._voices += [self._finished(voice)] if voice.any() else []
            self._noises.append(self._finished(heard - voice))
        self._pieces = self._pool(3 * clips // 2, self._piece)
        self._machines = self._pool(clips // 3, lambda: machine(random, _CLIP))
        self._singers = self._pool(clips // 6, lambda: revoice(stage.talk(_CLIP * 2 // 3), True, random))
        self._voices += self._pool(clips // 20, lambda: revoice(stage.talk(_CLIP), False, random))

    def scene(self) -> tuple[np.ndarray, np.ndarray]:
        """`STEPS` steps of sound, and the index in `KINDS` of each."""
        random, frames = self._random, STEPS * _STEP
        cuts = np.sort(random.choice(np.arange(4, STEPS - 2, 2), random.choice([0, 0, 1, 1, 2]), replace=False))
        sound, labels, room = np.zeros(frames, np.float32), np.zeros(STEPS, np.int8), self._room(frames)
        noise = ratio(-random.choice(random.uniform([-13, 0, 20], [5, 25, 70]), p=[0.45, 0.38, 0.17]))
        for start, end in pairwise([0, *cuts * _STEP + random.integers(_STEP), frames]):
            kind = random.choice(KINDS, p=[0.42, 0.4, 0.18])
            labels[round(start / _STEP) :] = KINDS.index(kind)
            if kind == "music":
                sound[start:end] = unit(self._song(end - start)) * random.lognormal(0, 0.8)
            else:
                voice = self._talk(end - start) if kind == "speech" else 0
                sound[start:end] = (voice + room[start:end] * noise) / (1 + noise)
        return sound, labels

    def _talk(self, frames: int) -> np.ndarray:
        random, voice = self._random, self._draw(self._voices, frames)
        if random.random() < 0.1:
            voice = mix(voice, self._draw(self._voices, frames), random.uniform(0, 15))
        if random.random() < 0.25:
            voice = mix(voice, self._draw(self._pieces, frames), between(random, 3, 25))
        return voice

    def _song(self, frames: int) -> np.ndarray:
        random, sound, style = self._random, self._draw(self._pieces, frames), self._random.random()
        if random.random() < 0.15:
            sound = mix(sound, self._draw(self._pieces, frames), random.uniform(0, 12))
        if style < 0.35:
            sound = mix(self._draw(self._singers, frames), sound, random.uniform(-5, 10) if style < 0.32 else 80)
        elif style < 0.43:  # rap, or a voice that is part of the piece
            sound = mix(self._draw(self._voices, frames), sound, random.uniform(-10, -2))
        if random.random() < 0.25:
            sound = mix(sound, self._room(frames), random.uniform(10, 40))
        for end in slice(None), slice(None, None, -1):
            if random.random() < 0.2:
                sound[end] *= np.minimum(np.arange(frames, dtype=np.float32) / (_STEP * random.uniform(0.4, 12)), 1)
        return sound

    def _room(self, frames: int) -> np.ndarray:
        random, sound = self._random, self._draw(self._noises, frames)
        if random.random() < 0.15:  # a machine that repeats its cycle, or a recording on a loop
            sound = np.resize(sound[: int(features.RATE * between(random, 0.3, 5))], frames)
        if random.random() < 0.35:
            snr_db = random.uniform(-10, 25) if random.random() < 0.8 else 80
            sound = mix(self._draw(self._machines, frames), sound, snr_db)
        return unit(sound)

    def _draw(self, pool: list[np.ndarray], frames: int) -> np.ndarray:
        clip = pool[self._random.integers(len(pool))]
        return clip[self._random.integers(len(clip) - frames + 1) :][:frames].astype(np.float32)

    def _piece(self) -> np.ndarray:
        random = self._random
        if random.random() < 0.3:
            sound = self._composed[random.integers(len(self._composed))]
        else:
            sound = self._music.sound(self._music.folder(random), random)
        speed = between(random, 0.75, 1.33) if random.random() < 0.75 else between(random, 0.5, 2)
        needed = int(_CLIP * speed * 1.03)
        sound = at_speed(
            sound[random.integers(max(len(sound) - needed, 1)) * (random.random() < 0.85) :][:needed], speed
        )
        if random.random() < 0.12:  # overdriven
            sound = np.tanh(unit(sound) * random.uniform(1, 8))
        return cut(random, sound, "highpass", 80, 400, 3) if random.random() < 0.2 else sound

    def _pool(self, count: int, make: Callable[[], np.ndarray]) -> list[np.ndarray]:
        return [self._finished(toned(self._random, np.resize(make(), _CLIP), 4)) for _ in range(count)]

    def _finished(self, sound: np.ndarray) -> np.ndarray:
        """A hall's echoes make any sound hold as notes do, so every kind is heard in one at times."""
        random, sound = self._random, soxr.resample(sound, RATE, features.RATE, "LQ")
        if random.random() < 0.27:
            echoes = decaying(random, between(random, 0.04, 0.17))  # which lasts twice as long at this rate
            sound = mix(sound, oaconvolve(sound, echoes)[: len(sound)], random.uniform(-6, 12))
        return unit(sound).astype(np.float16)
