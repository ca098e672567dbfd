"""Accuracy on recordings and in streams, beside MFCCs with an SVM. Both were tuned without the digits' test takes."""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import recordings
from benchmarks.peers.mfcc import Peer, Recipe, tuned, within
from benchmarks.recordings import BEARING_RATE, DIGIT_RATE, WORD_LEVEL, Digits, Script, f1, listen, script, sound
from benchmarks.report import heading, row
from rtsnn import Classifier, Listener

Split = tuple[Digits, Digits]
REACHES = np.geomspace(0.4, 4, 40)


def ours() -> Classifier:
    return Classifier(sample_rate=DIGIT_RATE)


def splits(digits: Digits, tested: np.ndarray) -> dict[str, list[Split]]:
    rest, test = digits.where(~tested), digits.where(tested)
    orders = [np.random.default_rng(seed).permutation(len(rest.clips)) for seed in range(1, 11)]
    fives = [np.concatenate([order[rest.labels[order] == digit][:5] for digit in range(10)]) for order in orders]
    speakers = [digits.speakers == speaker for speaker in np.unique(digits.speakers)]
    return {
        "Digits, the set's own split": [(rest, test)],
        "Digits, a speaker never heard": [(digits.where(~own), digits.where(own)) for own in speakers],
        "Digits, five examples each from any speakers": [(rest.where(five), test) for five in fives],
    }


def accuracy(make: Callable[[], Any], folds: list[Any]) -> float:
    return float(np.mean([make().fit(*train[:2]).score(*test[:2]) for train, test in folds]))


def clips_table(digits: Digits, data: Path) -> Recipe:
    """Returns the peer's recipe for many examples."""
    heading("Clips", "rtsnn", "MFCCs and SVM")
    spare = digits.where((digits.takes >= 5) & (digits.takes < 13))
    trials, recipes = splits(spare, spare.takes < 8), []
    for name, folds in splits(digits, digits.takes < 5).items():
        choices = {"coefficients": (8, 13), "steps": (6, 12), "depth_db": (40, 60), "mean_removed": (0, 0.5)}
        recipe = tuned(Recipe(), lambda recipe, folds=trials[name]: accuracy(lambda: Peer(recipe), folds), **choices)
        row(name, f"{accuracy(ours, folds):.1%}", f"{accuracy(lambda recipe=recipe: Peer(recipe), folds):.1%}")
        recipes.append(recipe)

    loads = recordings.bearings(data)

    def cut(chosen: set[int]) -> tuple[np.ndarray, np.ndarray]:
        faults = [fault for load in sorted(chosen) for fault in loads[load].items()]
        return np.concatenate([whole.reshape(20, -1) for _, whole in faults]), np.repeat([n for n, _ in faults], 20)

    folds = [(cut(set(loads) - {load}), cut({load})) for load in loads]
    choices = {"coefficients": (13, 26, 40), "mel": (False, True)}
    recipe = tuned(Recipe(steps=0), lambda recipe: accuracy(lambda: Peer(recipe), [(cut({0}), cut({1}))]), **choices)
    both = lambda: Classifier(sample_rate=BEARING_RATE), lambda: Peer(recipe)
    row("Nine bearing faults, at a load never heard", *(f"{accuracy(make, folds):.1%}" for make in both))
    return recipes[0]


def stream_peer(recipe: Recipe, lessons: list[Digits], trials: list[Script], noise: np.ndarray) -> list[Peer]:
    """A peer a lesson, also taught each word in noise, with the two thresholds that do best on the trial streams."""
    peers = []
    for lesson in lessons:
        played = [script(lesson, noise, snr_db) for snr_db in (30, 12)]
        noisy = [(samples[start:end], label) for samples, words in played for label, start, end in words]
        peers.append(Peer(recipe).fit(*zip(*noisy, strict=True)))
    scores = {}
    for onset_db in 2, 4, 7, 10:
        for peer in peers:
            peer.recipe = recipe._replace(onset_db=onset_db)
        heard = [
            (peer.candidates(trial.samples), trial, peer.classes_) for peer, trial in zip(peers, trials, strict=True)
        ]
        for reach in REACHES:
            scores[onset_db, reach] = np.mean([f1(within(found, reach), *truth) for found, *truth in heard])
    onset_db, reach = max(scores, key=scores.__getitem__)
    for peer in peers:
        peer.recipe = recipe._replace(onset_db=onset_db, reach=reach)
    return peers


def contenders(model: Classifier, peer: Peer, samples: np.ndarray) -> Iterator[list[Any]]:
    yield listen(Listener(model), samples)
    yield listen(Listener(model, denoise=True), samples)
    yield peer.listen(samples)


def streams_table(digits: Digits, data: Path, recipe: Recipe) -> None:
    heading("Streams", "rtsnn", "rtsnn, denoiser ahead", "MFCCs and SVM")
    test, spare, lesson = (digits.where(np.digitize(digits.takes, [5, 10]) == part) for part in range(3))
    bike, rain = sound(data, "noise/exercise_bike"), sound(data, "noise/rain")
    trial, laundry = script(spare, bike, 15), WORD_LEVEL * sound(data, "noise/laundry_room")
    (peer,) = stream_peer(recipe, [lesson], [trial._replace(samples=np.r_[trial.samples, laundry])], bike)
    model = ours().fit(*lesson[:2])
    for name, snr_db in ("rain", 30), ("rain", 10), ("car_interior", 10), ("babble_bar", 10):
        played = script(test, sound(data, f"noise/{name}"), snr_db)
        scores = (f1(found, played, model.classes_) for found in contenders(model, peer, played.samples))
        row(f"F1, ten digits in {name.replace('_', ' ')} at {snr_db} dB", *(f"{score:.3f}" for score in scores))
    clatter = sound(data, "noise/dishes", "noise/typewriter", "noise/street")
    for name, samples in ("clatter", clatter), ("read sentences", sound(data, "speech/*")):
        counts = map(len, contenders(model, peer, WORD_LEVEL * samples))
        row(f"False events a minute in {name}", *(count * 60 * DIGIT_RATE / len(samples) for count in counts))

    speakers = np.unique(digits.speakers)
    trials = [script(spare.where(spare.speakers == speaker), bike, 30) for speaker in speakers]
    streams = [script(test.where(test.speakers == speaker), rain, 30) for speaker in speakers]
    for name, taught in ("five words among ten", [1, 3, 5, 7, 9]), ('the wake word "six" among ten', [6]):
        few = lesson.where(np.isin(lesson.labels, taught) & (lesson.takes < 15))
        lessons = [few.where(few.speakers == speaker) for speaker in speakers]
        scores = [
            [f1(found, played, own.labels) for found in contenders(ours().fit(*own[:2]), peer, played.samples)]
            for own, peer, played in zip(lessons, stream_peer(recipe, lessons, trials, bike), streams, strict=True)
        ]
        row(f"F1, {name}, five examples each", *(f"{score:.3f}" for score in np.mean(scores, axis=0)))


def changes_table(data: Path) -> None:
    heading("Bearings end to end", "Changes", "Reported", "Other events", "Longest delay, s")
    loads = recordings.bearings(data)
    for load, faults in loads.items():
        lesson = [(whole, name) for other in set(loads) - {load} for name, whole in loads[other].items()]
        model = Classifier(sample_rate=BEARING_RATE).fit(*zip(*lesson, strict=True))
        names = np.random.default_rng(load).permutation(list(faults)).tolist()
        length = len(faults[names[0]])
        found = listen(Listener(model), np.concatenate([faults[name] for name in names]))
        delays = {event.label: at % length for event, at in found[::-1] if names[(at - 1) // length] == event.label}
        longest = f"{max(delays.values()) / BEARING_RATE:.2f}"
        row(f"{load} hp, taught the other loads", len(names), len(delays), len(found) - len(delays), longest)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    recordings.add_data_argument(parser)
    data = parser.parse_args().data
    digits = recordings.digits(data)
    streams_table(digits, data, clips_table(digits, data))
    changes_table(data)


if __name__ == "__main__":
    main()
