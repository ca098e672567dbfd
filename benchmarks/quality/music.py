"""How often music is cleaned, and speech left uncleaned, by default: `python -m benchmarks.quality.music DIR`."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.report import heading, row
from rtsnn.io.opening import open_source
from rtsnn.io.presets import default_preset
from rtsnn.music.features import STEP_S
from rtsnn.music.finder import MusicFinder
from training.music_mixes import load_folder, mix

RATE = 16_000
MIXES = 300


def taken_for_music(sound: np.ndarray) -> np.ndarray:
    steps = np.array(MusicFinder(RATE).push(sound[:, None], last=True) or [False])
    return steps[np.minimum(np.arange(len(sound)) // round(STEP_S * RATE), len(steps) - 1)]


def gets_audio(sound: np.ndarray) -> bool:
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        soundfile.write(file.name, sound, RATE, "FLOAT")
        with open_source(file.name) as source:
            return default_preset(source)[0] == "audio"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DIR", help="holds the folders speech, music and noise")
    data, rng = parser.parse_args().data, np.random.default_rng(0)
    speech, music, noise = (load_folder(data / kind, RATE) for kind in ("speech", "music", "noise"))

    def talk(under: list[np.ndarray], snr_db: float) -> np.ndarray:
        voice, other = speech[rng.integers(len(speech))], under[rng.integers(len(under))]
        return mix(voice, np.resize(np.roll(other, rng.integers(len(other))), len(voice)), snr_db)

    def report(case: str, wrong: list[np.ndarray], last: str = "") -> None:
        share, spoilt = np.concatenate(wrong).mean(), sum(each.any() for each in wrong)
        row(case, f"{share:.1%}", f"{spoilt} of {len(wrong)}", last)

    heading("Sound", "Time treated wrongly", "Files with any of it", "Files that get `audio`")
    chosen = [gets_audio(piece) for piece in music]
    wrong = [~taken_for_music(piece) | (not is_audio) for piece, is_audio in zip(music, chosen, strict=True)]
    report("Music", wrong, f"{np.mean(chosen):.0%}")
    for name, under, levels in ("noise", noise, (40, 10, 0, -5, -10)), ("music", music, (20,)):
        for snr_db in levels:
            sounds = [talk(under, snr_db) for _ in range(MIXES)]
            share = f"{np.mean([gets_audio(sound) for sound in sounds]):.0%}"
            report(f"Speech in {name} at {snr_db} dB", [taken_for_music(sound) for sound in sounds], share)
    in_music, in_speech = [], []
    for index in range(MIXES):
        piece = music[index % len(music)]
        parts = [piece[: 10 * RATE], talk(noise, 10), piece[-10 * RATE :], talk(noise, 10)]
        taken = taken_for_music(np.concatenate([part / part.std() for part in parts]))
        intro, first, interlude, second = np.split(taken, np.cumsum([len(part) for part in parts[:-1]]))
        in_music.append(~np.concatenate([intro, interlude]))
        in_speech.append(np.concatenate([first, second]))
    report("A 10 s intro and interlude", in_music)
    report("The speech after each, at 10 dB", in_speech)


if __name__ == "__main__":
    main()
