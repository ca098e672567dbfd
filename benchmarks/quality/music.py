"""How much music `rtsnn denoise` cleans by default, how much speech it leaves, and what finding music costs.

Speech and noise are the held-out parts of the training folders. The music must be by other artists than training's, a
subfolder each; songs go in subfolders whose names start with `songs`.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr

from benchmarks.report import heading, row
from rtsnn.cli.main import main as command
from rtsnn.io.presets import comes_and_goes, suits_audio
from rtsnn.music.finder import MusicFinder
from rtsnn.music.network import STEP_S
from training.audio.corpus import RATE, Corpus
from training.audio.effects import in_a_room, ratio, unit

MIXES = 100
Sounds = list[np.ndarray]


def taken_for_music(sound: np.ndarray) -> np.ndarray:
    """For each frame."""
    steps = np.array(MusicFinder(RATE).push(sound, last=True))
    return np.pad(np.repeat(steps, round(STEP_S * RATE)), (0, RATE), "edge")[: len(sound)]


def excerpts(sound: np.ndarray) -> Iterator[np.ndarray]:
    starts = np.linspace(0, max(len(sound) - 4 * RATE, 0), -(-len(sound) // (4 * RATE)))
    return (sound[int(start) :, None][: 4 * RATE] for start in starts)


def harmed(piece: np.ndarray) -> np.ndarray:
    return ~taken_for_music(piece) | (not suits_audio(excerpts(piece), RATE))


def report(case: str, wrong: Sounds) -> None:
    spoilt = sum(each.sum() > RATE for each in wrong)
    row(case, f"{sum(map(np.sum, wrong)) / sum(map(len, wrong)):.1%}", f"{spoilt} of {len(wrong)}")


def mistakes(instrumentals: Sounds, songs: Sounds, speakers: Sounds, noises: Sounds) -> None:
    random, pieces = np.random.default_rng(0), instrumentals + songs

    def drawn(sounds: Sounds) -> Callable[[], np.ndarray]:
        def draw() -> np.ndarray:
            sound = sounds[random.integers(len(sounds))]
            return unit(sound.take(random.integers(len(sound)) + np.arange(12 * RATE), mode="wrap"))

        return draw

    voice, noise = drawn(speakers), drawn(noises)

    def babble() -> np.ndarray:
        return in_a_room(random, sum(voice() for _ in range(8)), -6, 6)

    def hum() -> np.ndarray:
        turns = random.choice([50, 60]) * np.arange(12 * RATE) / RATE
        return sum(np.sin(2 * np.pi * k * turns) * random.random() / k**0.5 for k in range(1, 16))

    def pink() -> np.ndarray:
        spectrum = np.fft.rfft(random.normal(size=12 * RATE))
        return np.fft.irfft(spectrum / np.sqrt(np.maximum(np.fft.rfftfreq(12 * RATE, 1 / RATE), 20)))

    def talks(under: Callable[[], np.ndarray], snr_db: float, count: int = MIXES) -> Sounds:
        return [voice() + unit(under()) * ratio(-snr_db) for _ in range(count)]

    heading("Sound", "Time treated wrongly", "Clips with over 1 s of it")
    report("Instrumental music", [harmed(piece) for piece in instrumentals])
    report("Songs", [harmed(piece) for piece in songs])
    report("Five seconds of either", [harmed(piece[len(piece) // 3 :][: 5 * RATE]) for piece in pieces])
    shows = zip(pieces, talks(noise, 10, len(pieces)), strict=True)
    taken = [taken_for_music(np.r_[unit(piece[: 10 * RATE]), talk]) for piece, talk in shows]
    report("A 10 s intro", [~each[: 10 * RATE] for each in taken])
    report("The speech after it, at 10 dB SNR", [each[10 * RATE :] for each in taken])
    cases = {f"Speech in noise at {snr_db} dB": talks(noise, snr_db) for snr_db in (20, 5, -5, -10)}
    cases |= {"Speech in babble at 0 dB": talks(babble, 0), "Speech in mains hum at 0 dB": talks(hum, 0)}
    cases |= {f"Speech {snr_db} dB over music": talks(drawn(instrumentals), snr_db) for snr_db in (15, 10, 5, 0)}
    for case, sounds in cases.items():
        report(case, [taken_for_music(sound) for sound in sounds])

    heading("Clips that get `audio`", "By their rises alone", "With the network")
    steady = {f"Speech in pink noise at {snr_db} dB": talks(pink, snr_db) for snr_db in (-5, -10, -15)}
    for case, sounds in (steady | {"Noise alone": [noise() for _ in range(MIXES)]}).items():
        rises = [any(comes_and_goes(each, RATE) for each in excerpts(sound)) for sound in sounds]
        either = [suits_audio(excerpts(sound), RATE) for sound in sounds]
        row(case, *(f"{sum(each)} of {len(sounds)}" for each in (rises, either)))


def cost(talk: np.ndarray) -> None:
    """The command's CPU time on five minutes of speech, less Python's start: the least of five runs each way."""
    heading("File", "CPU time with `--preset audio`", "Added to the thread that cleans", "Added in all")
    for rate, channels in (16_000, 1), (48_000, 2):
        with tempfile.TemporaryDirectory() as folder:
            sound = np.resize(soxr.resample(talk / abs(talk).max() / 2, RATE, rate), 300 * rate)
            soundfile.write(f"{folder}/in.wav", np.tile(sound[:, None], channels), rate)
            taken = []
            for flags in 5 * [["--preset", "audio"], []]:
                began = np.array([time.thread_time(), time.process_time()])
                command(["denoise", f"{folder}/in.wav", f"{folder}/out.wav", "--overwrite", "-q", *flags])
                taken.append([time.thread_time(), time.process_time()] - began)
        named, default = np.min(taken[::2], axis=0), np.min(taken[1::2], axis=0)
        row(f"{channels} at {rate // 1000} kHz", f"{named[1]:.2f} s", *(f"{each:.0%}" for each in default / named - 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for kind in "music", "speech", "noise":
        parser.add_argument(f"--{kind}", type=Path, required=True, metavar="DIR")
    args = parser.parse_args()
    instrumentals, songs = [], []
    for path in sorted(args.music.glob("*/*")):
        samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
        piece = soxr.resample(samples.mean(axis=1), rate, RATE)
        (songs if path.parent.name.startswith("songs") else instrumentals).append(piece)
    speakers, noises = (
        [np.concatenate(sounds) for sounds in Corpus(folder, held_out=True).folders.values()]
        for folder in (args.speech, args.noise)
    )
    print(f"{len(speakers)} speakers, {len(noises)} kinds of noise")
    mistakes(instrumentals, songs, speakers, noises)
    cost(np.concatenate(speakers)[: 60 * RATE])


if __name__ == "__main__":
    main()
