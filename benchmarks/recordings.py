"""Spoken digits, bearing vibration and noise for the listener's benchmarks, and long streams made of them."""

import csv
import zipfile
from argparse import ArgumentParser
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from rtsnn import Event, Listener
from rtsnn.memory.recordings import resampled
from tests.streams import load_recording

DIGIT_RATE, BEARING_RATE = 8000, 12_000
WORD_LEVEL = 0.04


class Digits(NamedTuple):
    clips: np.ndarray
    labels: np.ndarray
    speakers: np.ndarray
    takes: np.ndarray
    """0 to 4 are the set's own test split."""

    def where(self, chosen: np.ndarray) -> "Digits":
        return Digits(*(field[chosen] for field in self))


class Script(NamedTuple):
    samples: np.ndarray
    words: list[tuple[int, int, int]]
    """The label, start and end of each."""


def add_data_argument(parser: ArgumentParser) -> None:
    summary = "holds the public data; see docs/speed.md"
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help=summary)


def digits(data: Path) -> Digits:
    with zipfile.ZipFile(data / "fsdd/recordings.zip") as archive:
        files = sorted(filter(lambda name: name.endswith(".wav"), archive.namelist()))
        clips = np.fromiter((soundfile.read(archive.open(file))[0] for file in files), object)
    labels, speakers, takes = zip(*(Path(file).stem.split("_") for file in files), strict=True)
    return Digits(clips, np.array(labels, int), np.array(speakers), np.array(takes, int))


def bearings(data: Path) -> dict[int, dict[str, np.ndarray]]:
    """Each fault's recording, by motor load. The healthy bearing is left out, since it has one load only."""
    by_load: dict[int, dict[str, np.ndarray]] = {}
    for row in csv.DictReader((data / "bearing/index.csv").read_text().splitlines()):
        if row["name"] != "normal":
            by_load.setdefault(int(row["load_hp"]), {})[row["name"]] = np.load(data / "bearing" / row["file"])
    return by_load


def sound(data: Path, *patterns: str) -> np.ndarray:
    """Sound files end to end at the digits' rate, each with a standard deviation of 1."""
    loaded = [load_recording(file) for pattern in patterns for file in sorted(data.glob(f"{pattern}.flac"))]
    parts = [resampled(samples, rate, DIGIT_RATE)[:, 0] for samples, rate in loaded]
    return np.concatenate([part / part.std() for part in parts])


def script(spoken: Digits, noise: np.ndarray, snr_db: float) -> Script:
    """The words in random order, 0.6 to 1.5 s apart, over noise."""
    rng = np.random.default_rng(11)
    shuffled = spoken.where(rng.permutation(len(spoken.clips)))
    lengths = np.array([len(clip) for clip in shuffled.clips])
    ends = np.cumsum(lengths + (rng.uniform(0.6, 1.5, len(lengths)) * DIGIT_RATE).astype(int))
    samples = np.resize(noise, ends[-1] + DIGIT_RATE) * 10 ** (-snr_db / 20)
    for clip, end in zip(shuffled.clips, ends, strict=True):
        samples[end - len(clip) : end] += clip / clip.std()
    return Script(WORD_LEVEL * samples, list(zip(shuffled.labels, ends - lengths, ends, strict=True)))


def listen(listener: Listener, samples: np.ndarray) -> list[tuple[Event, int]]:
    """Feed 20 ms at a time. Each event comes with the frame at which it arrived."""
    step = round(listener.sample_rate / 50)
    ends = range(step, len(samples) + step, step)
    found = [(event, end) for end in ends for event in listener.process(samples[end - step : end])]
    return found + [(event, len(samples)) for event in listener.flush()]


def f1(found: list[tuple[Event, int]], played: Script, taught: np.ndarray) -> float:
    """An event is right if it has its word's label, is centred in the word, and arrives within 300 ms of its end."""
    words = np.array([word for word in played.words if word[0] in taught])
    right = np.zeros(len(words), bool)
    for event, arrival in found:
        middle, (labels, starts, ends) = (event.start + event.end) / 2, words.T
        right |= (labels == event.label) & (starts <= middle) & (middle < ends) & (arrival <= ends + 0.3 * DIGIT_RATE)
    return 2 * right.sum() / (len(found) + len(words))
