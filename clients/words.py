"""Teach the classifier daemon two made-up calls, then send it a live, named stream that holds them and a third.

    rtsnn serve classifier --model calls.rtsnn &
    python clients/words.py

Run clients/events.py beside it to see the events from another program.
"""

import sys
import time

import numpy as np

import rtsnn

RATE, FRAMES = 8000, 160
GLIDES_HZ = {"rising": (400, 1200), "falling": (1200, 400), "level": (700, 700)}
rng = np.random.default_rng()


def call(name: str) -> np.ndarray:
    hz = np.geomspace(*GLIDES_HZ[name], int(RATE * rng.uniform(0.3, 0.4))) * rng.uniform(0.97, 1.03)
    return 0.2 * np.hanning(len(hz)) * np.sin(2 * np.pi * np.cumsum(hz) / RATE)


labels = ["rising", "falling"] * 5
with rtsnn.RemoteClassifier(sample_rate=RATE) as classifier:
    if set(classifier.classes_) - set(labels):
        sys.exit("this daemon serves a model of yours; start one with a new file: rtsnn serve classifier --model NEW")
    classifier.partial_fit([call(label) for label in labels], labels)

stream = np.concatenate([np.pad(call(name), RATE // 2) for name in list(GLIDES_HZ) * 5])
stream += rng.normal(0, 0.01, len(stream))
with rtsnn.RemoteListener(sample_rate=RATE, name="example") as listener:
    for start in range(0, len(stream), FRAMES):
        time.sleep(FRAMES / RATE)
        for event in listener.process(stream[start : start + FRAMES]):  # "level" was not taught, so it never comes
            print(f"{event.start / RATE:5.2f} s  {event.label}  {event.score:.0%}", flush=True)
