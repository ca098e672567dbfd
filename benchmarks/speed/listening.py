"""How many times faster than real time one core listens: in Python, through the command and through a socket.

The baseline is an energy detector, MFCCs and an SVM, which get the whole recording at once and do not stream.
"""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
import soxr
from threadpoolctl import threadpool_limits

from benchmarks import recordings
from benchmarks.peers.mfcc import Peer, Recipe
from benchmarks.recordings import BEARING_RATE, DIGIT_RATE, script, sound
from benchmarks.report import heading, row, seconds, times
from rtsnn import Classifier, Listener, RemoteListener
from rtsnn.memory.recordings import resampled
from tests import recordings as made
from tests.daemons import Daemon


def feed(listener: Listener | RemoteListener, samples: np.ndarray, frames: int) -> None:
    for start in range(0, len(samples), frames):
        listener.process(samples[start : start + frames])
    listener.flush()


def measure(name: str, model: Classifier, samples: np.ndarray, rate: int, folder: Path) -> None:
    samples, step = samples.astype(np.float32), rate // 50
    model.save(path := folder / "model.rtsnn")
    soundfile.write(folder / "long.wav", np.concatenate([samples] * 10), rate, "FLOAT")
    command = [sys.executable, "-m", "rtsnn", "listen", folder / "long.wav", "--model", path]
    with Daemon("classifier", "--model", path) as daemon, RemoteListener(daemon.endpoint, rate) as remote:
        listeners = Listener(model, rate), remote
        taken = seconds(*(partial(feed, one, samples, frames) for one in listeners for frames in (step, 65_536)))
    (whole,) = seconds(partial(subprocess.run, command, capture_output=True, check=True), rounds=1)
    row(name, *(f"{len(samples) / rate / each:,.0f}" for each in (*taken, whole / 10)))


def beside_peer(name: str, model: Classifier, peer: Peer, samples: np.ndarray, rate: int) -> None:
    def theirs() -> None:
        peer.listen(samples if rate == DIGIT_RATE else soxr.resample(samples, rate, DIGIT_RATE))

    ours = (partial(feed, Listener(model, rate), samples, frames) for frames in (len(samples), rate // 50))
    speeds = len(samples) / rate / seconds(theirs, *ours, budget_s=1, rounds=5)
    row(name, *(f"{speed:,.0f}" for speed in speeds), " and ".join(map(times, speeds[1:] / speeds[0])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    recordings.add_data_argument(parser)
    data = parser.parse_args().data
    digits, faults = recordings.digits(data), recordings.bearings(data)
    lesson = digits.where(digits.takes >= 5)
    few = lesson.where((lesson.takes < 10) & (lesson.speakers == lesson.speakers[0]))
    speech = script(digits.where(digits.takes == 0), sound(data, "noise/rain"), 20).samples
    words, peer = Classifier(sample_rate=DIGIT_RATE, n_jobs=1), Peer(Recipe())
    machine = Classifier(sample_rate=BEARING_RATE).fit(list(faults[0].values()), list(faults[0]))
    takes = [soundfile.read(path)[0] for path in sorted(data.glob("wake/computer/*"))[:5]]
    wake, talk = Classifier(sample_rate=16_000).fit(takes, [0] * 5), soundfile.read(data / "wake/talk.ogg", 10**6)[0]
    gestures = Classifier(sample_rate=100).fit(*made.clips(made.gesture, made.GESTURES))
    moved, _ = made.amid(made.clips(made.gesture, made.GESTURES, seed=1)[0], 100, 0.1)

    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        heading("Training, s", "rtsnn", "MFCCs and SVM")
        words.fit(*few[:2])  # loads the kernels
        for some in few, lesson:
            taken = seconds(*(partial(one.fit, *some[:2]) for one in (words, peer)), rounds=1)
            row(f"{len(some.clips):,} words", *(f"{each:.2f}" for each in taken))
        heading("Times real time", "Python, 20 ms", "65,536 frames", "Socket, 20 ms", "65,536 frames", "Command")
        fast, vibration = resampled(speech[:, None], DIGIT_RATE, 48_000)[:, 0], np.concatenate([*faults[1].values()])
        measure("Ten digits, 8 kHz", words, speech, DIGIT_RATE, Path(folder))
        measure("Ten digits, 48 kHz", words, fast, 48_000, Path(folder))
        measure("Nine bearing faults, 12 kHz", machine, vibration, BEARING_RATE, Path(folder))
        measure("A wake word in talk, 16 kHz", wake, talk, 16_000, Path(folder))
        measure("Gestures, 100 Hz", gestures, np.tile(moved, (3, 1)), 100, Path(folder))
        heading(
            "Times real time, side by side", "MFCCs and SVM, whole", "rtsnn, whole", "rtsnn, 20 ms", "Over the peer"
        )
        beside_peer("Ten digits, 8 kHz", words, peer, speech, DIGIT_RATE)
        beside_peer("Ten digits, 48 kHz", words, peer, fast, 48_000)
        peer.fit([soxr.resample(take, 16_000, DIGIT_RATE) for take in takes], np.zeros(5))
        beside_peer("A wake word in talk, 16 kHz", wake, peer, talk, 16_000)


if __name__ == "__main__":
    main()
