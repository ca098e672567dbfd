"""The audio preset's quality beside Speex, WebRTC, RNNoise and GTCRN, then with each of its parts taken out.

DIR/speech holds clean recordings, and DIR/noise noises and an index.csv with the columns file and kind (steady or
unsteady); all are 16 kHz mono FLAC. DIR/voicebank holds FLAC pairs, with the clean speech on the left.
Every second speech file is scored. Name rows to print only those.
"""

import argparse
import csv
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from scipy.signal import correlate

from benchmarks.peers.audio import Stream, denoisers
from benchmarks.quality import ablation
from benchmarks.report import heading, row
from rtsnn.fhn.audio import Audio
from rtsnn.fhn.population import Parts
from rtsnn.settings import AudioSettings
from training.audio.held_out import speech_scores

RATE, CHUNK = 16_000, 320
SNRS_DB = 0, 5, 10
LONGEST_DELAY = RATE // 10
ABLATIONS = {
    "rtsnn without the gate": Parts(window=False),
    "rtsnn without coupling": Parts(coupling=False),
    "rtsnn without the cubic term": Parts(cubic=False),
}

Clean = Callable[[np.ndarray], np.ndarray]


class Trial(NamedTuple):
    speech: np.ndarray
    heard: np.ndarray
    start: int
    """Where the speech begins in what is heard."""


def mix(speech: np.ndarray, noise: np.ndarray, snr_db: float, start: int, random: np.random.Generator) -> Trial:
    frames = start + len(speech) + LONGEST_DELAY
    frames += -frames % CHUNK
    stretch = np.roll(noise, -random.integers(len(noise) - frames))[:frames]
    placed = np.pad(speech, (start, frames - start - len(speech)))
    heard = placed + stretch * speech.std() / stretch.std() / 10 ** (snr_db / 20)
    volume = 0.7 / np.abs(heard).max()
    return Trial(volume * speech, volume * heard, start)


def paired(path: Path) -> Trial:
    speech, heard = soundfile.read(path)[0].T
    return Trial(speech.copy(), np.pad(heard, (0, LONGEST_DELAY + -len(heard) % CHUNK)), 0)


def conditions(data: Path) -> dict[str, list[Trial]]:
    random = np.random.default_rng(2024)
    voices = [soundfile.read(path)[0] for path in sorted((data / "speech").glob("*.flac"))[::2]]
    mid_word = [voice[np.argmax(np.abs(voice) > 2 * voice.std()) :] for voice in voices]
    noises: dict[str, list[np.ndarray]] = {"steady": [], "unsteady": []}
    for entry in csv.DictReader((data / "noise" / "index.csv").read_text().splitlines()):
        noises[entry["kind"]].append(soundfile.read(data / "noise" / entry["file"])[0])

    def trials(speeches: list[np.ndarray], kind: str, start: int, snrs_db: tuple[int, ...] = SNRS_DB) -> list[Trial]:
        pairs = [(speech, snr_db) for speech in speeches for snr_db in snrs_db]
        return [mix(s, noises[kind][n % len(noises[kind])], db, start, random) for n, (s, db) in enumerate(pairs)]

    return {
        "VoiceBank+DEMAND": [paired(path) for path in sorted((data / "voicebank").glob("*.flac"))],
        "Steady noise": trials(voices, "steady", RATE),
        "Unsteady noise": trials(voices, "unsteady", RATE),
        "Steady, starting mid-word": trials(mid_word, "steady", 0),
        "Clean speech": trials(voices, "steady", 0, (60,)),
    }


def streamed(make: Callable[[int, int], Stream], heard: np.ndarray) -> np.ndarray:
    process, encode, decode = make(RATE, CHUNK)
    return np.concatenate([decode(process(encode(chunk))) for chunk in heard.reshape(-1, CHUNK)])


def ablated(parts: Parts, heard: np.ndarray) -> np.ndarray:
    return ablation.run(Audio(AudioSettings(sample_rate=RATE), parts), heard, RATE)


def delay(clean: Clean, trial: Trial) -> int:
    output = clean(trial.heard)[trial.start :]
    return int(correlate(output, trial.speech[: len(output) - LONGEST_DELAY], "valid").argmax())


def scores(clean: Clean, lag: int, trial: Trial) -> tuple[float, float, float]:
    output = clean(trial.heard)[trial.start + lag :][: len(trial.speech)].astype(np.float64)
    return speech_scores(trial.speech, output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("rows", nargs="*")
    args = parser.parse_args()
    named = conditions(args.data)
    cleaners: dict[str, Clean] = {"Input": np.asarray}
    cleaners |= {name: partial(streamed, make) for name, make in denoisers(args.data).items()}
    cleaners |= {name: partial(ablated, parts) for name, parts in ABLATIONS.items()}
    heading("SI-SDR in dB / STOI / PESQ", *named)
    for name in args.rows or cleaners:
        clean = cleaners[name]
        lag = delay(clean, named["Clean speech"][0])
        means = [np.mean([scores(clean, lag, trial) for trial in trials], axis=0) for trials in named.values()]
        row(name, *("{:.2f} / {:.3f} / {:.2f}".format(*mean) for mean in means))


if __name__ == "__main__":
    main()
