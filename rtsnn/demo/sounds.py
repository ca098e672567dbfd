"""The whole chain: teach the classifier daemon three sounds, then find them in a noisy stream behind the denoiser."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rtsnn.client.classifier import RemoteClassifier
from rtsnn.client.denoiser import RemoteDenoiser
from rtsnn.client.listener import RemoteListener
from rtsnn.results import Event, Match

RATE = 16_000
EXAMPLES = 5
CHUNK_FRAMES = 320
NOISE = 0.03

Sound = Callable[[np.ndarray, float], np.ndarray]


def _voiced(hz: np.ndarray) -> np.ndarray:
    phase = 2 * np.pi * np.cumsum(hz) / RATE
    return np.sin(np.outer(phase, [1, 2, 3])) @ [1, 0.5, 0.25] * np.hanning(len(hz)) ** 0.5


# Each takes the times of its samples, and a pitch near 1.
SOUNDS: dict[str, Sound] = {
    "knock": lambda t, pitch: np.sin(2 * np.pi * pitch * np.outer(t, [180, 420, 770])).sum(axis=1) * np.exp(-14 * t),
    "whoop": lambda t, pitch: _voiced(pitch * (300 + 700 * t / t[-1])),
    "trill": lambda t, pitch: _voiced(pitch * (1100 + 120 * np.sin(2 * np.pi * 14 * t))),
}


class Hearing(NamedTuple):
    query: tuple[str, Match]
    """One new example, and what the daemon made of it."""
    noisy: np.ndarray
    cleaned: np.ndarray
    played: list[Event]
    heard: list[Event]

    def found(self) -> int:
        """How many of the sounds were reported, with the right label, while they played."""
        return sum(
            any(
                event.label == sound.label and event.start < sound.end and sound.start < event.end
                for event in self.heard
            )
            for sound in self.played
        )


def run_chain(denoiser: str, classifier: str) -> Hearing:
    random = np.random.default_rng(0)

    def perform(label: str) -> np.ndarray:
        time = np.arange(round(random.uniform(0.3, 0.4) * RATE)) / RATE
        return random.uniform(0.1, 0.2) * SOUNDS[label](time, random.uniform(0.95, 1.05))

    def record(label: str) -> np.ndarray:
        """An example, in the same noise and through the same denoiser as the stream will be."""
        padded = np.pad(perform(label), (RATE, RATE // 4))
        with RemoteDenoiser(denoiser, RATE) as cleaner:
            return cleaner.process(padded + random.normal(0, NOISE, len(padded)))[3 * RATE // 4 :]

    labels = list(SOUNDS) * EXAMPLES
    with RemoteClassifier(classifier, sample_rate=RATE) as remote:
        remote.partial_fit([record(label) for label in labels], labels)
        query = "whoop", remote.classify(record("whoop"))

    noisy, played = random.normal(0, NOISE, 12 * RATE), []
    for turn, label in enumerate(random.permutation(list(SOUNDS) * 3).tolist()):
        sound, start = perform(label), round((1.5 + 1.1 * turn + random.uniform(0, 0.2)) * RATE)
        noisy[start : start + len(sound)] += sound
        played.append(Event(label, 1.0, start, start + len(sound)))

    chunks, heard = [], []
    with RemoteDenoiser(denoiser, RATE) as cleaner, RemoteListener(classifier, RATE) as listener:
        for chunk in noisy.reshape(-1, CHUNK_FRAMES):
            chunks.append(cleaner.process(chunk))
            heard += listener.process(chunks[-1])
        heard += listener.flush()
    return Hearing(query, noisy, np.concatenate(chunks), played, heard)
