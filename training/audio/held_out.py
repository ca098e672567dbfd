"""Scores on speakers and kinds of noise that training never meets, by which to choose between runs."""

from collections.abc import Callable

import numpy as np
from pesq import pesq
from pystoi import stoi

from training.audio.corpus import RATE, Corpus
from training.audio.effects import ratio, unit
from training.audio.scenes import Scene

SNRS_DB, LEAD, SPOKEN = (0, 5, 10, 15), RATE // 2, 4 * RATE


def mixes(speech: Corpus, noise: Corpus) -> list[Scene]:
    """Every speaker twice, as recorded, after half a second of the noise."""
    random, noises, scenes = np.random.default_rng(0), list(noise.folders.values()), []
    for number, utterances in enumerate(2 * list(speech.folders.values())):
        voice = np.concatenate([utterances[index] for index in random.permutation(len(utterances))[:8]])
        voice = np.pad(unit(voice[:SPOKEN]), (LEAD, 0))
        background = np.concatenate(noises[number % len(noises)])
        background = np.resize(np.roll(background, random.integers(len(background))), len(voice))
        scenes.append(Scene(voice, voice + unit(background) * ratio(-random.choice(SNRS_DB))))
    return [Scene(*(sound * np.float32(0.5 / abs(scene.heard).max()) for sound in scene)) for scene in scenes]


def scores(clean: Callable[[np.ndarray], np.ndarray], scenes: list[Scene]) -> np.ndarray:
    """The mean scores of a cleaner whose output lines up with its input."""
    return np.mean([speech_scores(speech, clean(heard)) for speech, heard in scenes], axis=0)


def speech_scores(speech: np.ndarray, output: np.ndarray) -> tuple[float, float, float]:
    """SI-SDR in dB, STOI and wideband PESQ."""
    explained = np.corrcoef(output, speech)[0, 1] ** 2
    return 10 * np.log10(explained / (1 - explained)), stoi(speech, output, RATE), pesq(RATE, speech, output, "wb")
