"""What a listener hears of wake words, everyday sounds, movements and states that it was never taught."""

import argparse
from itertools import groupby
from pathlib import Path

import numpy as np
import soundfile

from benchmarks import recordings
from benchmarks.recordings import BEARING_RATE, WORD_LEVEL
from benchmarks.report import heading, row
from rtsnn import Classifier, Listener
from rtsnn.stream.scoring import Span, Tally, score_clips, score_stream

RATE, MOTION_RATE = 16_000, 50
LASTING, MOVES = range(1, 7), range(7, 13)


def read(path: Path) -> np.ndarray:
    return soundfile.read(path)[0]


def events_in(listener: Listener, samples: np.ndarray) -> list:
    return listener.process(samples) + listener.flush()


def trimmed(take: np.ndarray) -> np.ndarray:
    """From the first to the last 20 ms within 25 dB of the loudest, at the usual level."""
    powers = take[: len(take) // 320 * 320].reshape(-1, 320).var(axis=1)
    first, last = np.flatnonzero(powers > powers.max() / 316)[[0, -1]]
    word = take[320 * first : 320 * (last + 1)]
    return WORD_LEVEL * word / word.std()


def staged(
    takes: list[np.ndarray], between: np.ndarray, gap_s: int, noise: np.ndarray
) -> tuple[np.ndarray, list[Span]]:
    """One long recording, with `gap_s` of `between` before each take."""
    gaps = np.resize(between, (len(takes) + 1, gap_s * RATE))
    samples = np.concatenate([*(part for pair in zip(gaps, takes, strict=False) for part in pair), gaps[-1]])
    ends = np.cumsum([gap_s * RATE + len(take) for take in takes])
    spans = [Span("word", end - len(take), end) for take, end in zip(takes, ends, strict=True)]
    return samples + np.resize(noise, len(samples)), spans


def words_table(data: Path, folders: list[str], talk: np.ndarray) -> None:
    """A model of the first five takes of each word hears the rest."""
    heading("Wake words", "Sensitivity", "Alone", "By a fan, 10 dB", "Inside talk", "Median delay, s", "False an hour")
    fan = read(data / "noise/ceiling_fan.flac")
    fan, even = WORD_LEVEL * fan / fan.std(), WORD_LEVEL * talk / talk.std()
    scenes = (np.zeros(1), 2, fan / 56), (np.zeros(1), 2, fan / 10**0.5), (even, 6, fan / 56)
    for folder in folders:
        words = [[*map(read, sorted(word.iterdir()))] for word in sorted((data / folder).iterdir()) if word.is_dir()]
        models = [Classifier(sample_rate=RATE).fit(takes[:5], ["word"] * 5) for takes in words]
        for sensitivity in 0.3, 0.5, 0.7:
            listeners = [Listener(model, sensitivity=sensitivity) for model in models]
            tallies = [
                Tally.of_all(
                    score_stream(listener, "events", *staged([*map(trimmed, takes[5:])], *scene))["word"]
                    for listener, takes in zip(listeners, words, strict=True)
                )
                for scene in scenes
            ]
            hourly = np.mean([len(events_in(listener, talk)) for listener in listeners]) * 3600 * RATE / len(talk)
            shares = (f"{tally.heard / tally.examples:.0%}" for tally in tallies)
            row(folder, str(sensitivity), *shares, f"{np.median(tallies[2].delays_s):.2f}", hourly)


def sounds_table(data: Path, talk: np.ndarray) -> None:
    """Five clips of each sound from the set's first fold are taught, and its fifth fold is played."""
    heading("Everyday sounds", "Heard", "Wrong", "Rejected", "False an hour of talk")
    kinds = sorted((data / "sounds").iterdir())
    lesson = [(read(path), kind.name) for kind in kinds for path in sorted(kind.glob("1-*"))[:5]]
    clips, labels = zip(*((read(path), kind.name) for kind in kinds for path in kind.glob("5-*")), strict=True)
    model = Classifier(sample_rate=RATE).fit(*zip(*lesson, strict=True))
    other_talk = [read(path) for path in sorted(data.glob("speech/*.flac"))]
    for name in "As taught", "Also taught to ignore other talk":
        tally = Tally.of_all(score_clips(listener := Listener(model), "events", clips, np.array(labels)).values())
        row(name, *tally.counts().values(), f"{len(events_in(listener, talk)) * 3600 * RATE / len(talk):.0f}")
        model.ignore(other_talk)


def spans_of(labels: np.ndarray, wanted: range) -> list[Span]:
    runs = [(label, len(list(run))) for label, run in groupby(labels.tolist())]
    ends = np.cumsum([length for _, length in runs])
    return [Span(label, end - length, end) for (label, length), end in zip(runs, ends, strict=True) if label in wanted]


def motion_table(data: Path) -> None:
    """People 1 to 8 teach, and 9 to 12 wear the phone."""
    heading("A phone on the waist", "Clips right", "Heard live", "Wrong", "False an hour", "Median delay, s")
    sessions = [dict(np.load(path)) for path in sorted(data.glob("series/activity/*.npz"))]
    teachers, wearers = [one for one in sessions if one["user"] <= 8], [one for one in sessions if one["user"] > 8]

    def cut(chosen: list[dict], wanted: range, margin: int) -> tuple:
        spans = [(one["x"], span) for one in chosen for span in spans_of(one["label"], wanted)]
        return tuple(zip(*((x[max(a - margin, 0) : b + margin], label) for x, (label, a, b) in spans), strict=True))

    def report(name: str, model: Classifier, wanted: range, margin: int) -> None:
        played = (
            score_stream(Listener(model), model.kind_, one["x"], spans_of(one["label"], wanted)) for one in wearers
        )
        tally = Tally.of_all(tally for tallies in played for tally in tallies.values())
        shares = model.score(*cut(wearers, wanted, margin)), tally.heard / tally.examples, tally.wrong / tally.examples
        hourly = tally.false_events * 3600 * MOTION_RATE / sum(len(one["x"]) for one in wearers)
        row(name, *(f"{share:.0%}" for share in shares), f"{hourly:.0f}", np.median(tally.delays_s))

    moves = Classifier(sample_rate=MOTION_RATE).fit(*cut(teachers, MOVES, 25))
    report("Six changes of posture", moves, MOVES, 25)
    report("Also taught to ignore the activities", moves.ignore(cut(teachers, LASTING, 0)[0]), MOVES, 25)
    report("Six lasting activities", Classifier(sample_rate=MOTION_RATE).fit(*cut(teachers, LASTING, 0)), LASTING, 0)


def unknown_table(data: Path) -> None:
    """Each fault in turn is left out of the lesson, and follows the healthy bearing. So does a dead sensor."""
    heading("After a healthy bearing", "Cases", "Unknown", "Another fault", "Still healthy", "Longest delay, s")
    healthy, faults = np.load(data / "bearing/normal_load0.npy"), recordings.bearings(data)[0]
    before, after = np.split(healthy, 2)
    dead = dict(enumerate([np.zeros(len(after)), np.full(len(after), after[-1]), np.full(len(after), np.nan)]))
    for name, troubles in ("A fault never taught", faults), ("Zeros, a stuck value, missing samples", dead):
        last = []
        for left_out, trouble in troubles.items():
            lesson = {"healthy": before} | {label: clip for label, clip in faults.items() if label != left_out}
            model = Classifier(sample_rate=BEARING_RATE).fit(list(lesson.values()), list(lesson))
            last.append(events_in(Listener(model), np.r_[after, trouble])[-1])
        delays = [(event.end - len(after)) / BEARING_RATE for event in last if event.label is None]
        still = sum(event.label == "healthy" for event in last)
        row(name, len(last), len(delays), len(last) - len(delays) - still, still, f"{max(delays):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    recordings.add_data_argument(parser)
    parser.add_argument("--words", nargs="+", default=["wake"], help="folders of words, under DIR (default: wake)")
    args = parser.parse_args()
    talk = read(args.data / "wake/talk.ogg")
    words_table(args.data, args.words, talk)
    sounds_table(args.data, talk)
    motion_table(args.data)
    unknown_table(args.data)


if __name__ == "__main__":
    main()
