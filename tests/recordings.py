"""Made-up recordings of several kinds: a function a kind, which takes a label and a generator."""

from functools import cache

import numpy as np
from scipy.signal import lfilter

from rtsnn import Classifier

RATE = 8000
CALLS = {"up": (300, 900), "down": (900, 300), "high": (1100, 1200), "low": (180, 160)}
SURFACES = {"door": (180, 420, 900), "glass": (2100, 3300), "table": (350, 800, 1500), "pipe": (1000, 2700)}
PATTERNS = {"once": [0], "twice": [0, 0.3], "thrice": [0, 0.3, 0.6]}
GESTURES = {"left": (0, -1), "right": (0, 1), "lift": (2, 1), "drop": (2, -1)}
FAULTS = ("healthy", "unbalanced", "misaligned", "rattling")
GAITS = {"standing": (0, 0, 2), "lying": (0, 0, 0), "walking": (1.8, 2, 2), "running": (2.8, 7, 2)}
VOWELS = {
    "a": (750, 1200, 2600),
    "e": (480, 1950, 2600),
    "i": (280, 2300, 3000),
    "o": (480, 850, 2500),
    "u": (310, 750, 2300),
}
HISSES = {"s": (5000, 6500), "x": (2600, 3600)}
TILTS = {"sit": (0, 0.9), "stand": (0.9, 0)}


def call(label, rng, rate=RATE):
    """A gliding tone with harmonics, like a bird's call or a sung word."""
    frames = int(rate * rng.uniform(0.3, 0.45))
    phase = 2 * np.pi * np.cumsum(np.geomspace(*CALLS[label], frames) * rng.uniform(0.96, 1.04)) / rate
    return rng.uniform(0.05, 0.2) * np.hanning(frames) * sum(np.sin(n * phase) / n for n in (1, 2, 3))


def knock(label, rng, rate=RATE):
    time = np.arange(int(0.2 * rate)) / rate
    modes = (rng.uniform(0.6, 1) * np.sin(2 * np.pi * hz * rng.uniform(0.98, 1.02) * time) for hz in SURFACES[label])
    return 0.1 * (sum(modes) * np.exp(-time / 0.025) + rng.normal(0, 0.5, len(time)) * np.exp(-time / 0.004))


def knocks(label, rng, rate=RATE):
    starts = (np.array(PATTERNS[label]) * rng.uniform(0.85, 1.15) * rate).astype(int)
    return sum(np.pad(knock("door", rng, rate), (start, starts[-1] - start)) for start in starts)


def word(letters, rng, rate=16_000):
    """Buzzes and hisses through resonances, at a pitch, a pace and a size of throat of their own."""
    pitch, throat, frames = rng.uniform(100, 170), rng.uniform(0.95, 1.07), int(rate * rng.uniform(0.11, 0.14))
    buzz = np.diff(np.cumsum(np.linspace(1.1, 0.9, frames * len(letters)) * pitch / rate) // 1, prepend=0)
    spoken = np.zeros(len(buzz))
    for at, letter in enumerate(letters):
        sound = lfilter([1], [1, -0.9], buzz - buzz.mean()) if letter in VOWELS else rng.normal(size=len(buzz))
        for hz in (VOWELS | HISSES)[letter]:
            radius = 0.98 if letter in VOWELS else 0.85
            sound = lfilter([1], [1, -2 * radius * np.cos(2 * np.pi * hz * throat / rate), radius**2], sound)
        fade = np.interp(np.arange(len(buzz)) / frames - at, [-0.15, 0.15, 0.85, 1.15], [0, 1, 1, 0])
        spoken += fade * sound / sound.std() * (0.05 if letter in VOWELS else 0.015)
    return spoken


def tilt(label, rng, rate=50):
    """A sensor that turns against gravity with a jolt, and stays there."""
    along = np.linspace(0, 1, int(rate * rng.uniform(1.3, 1.8)))
    angles = np.interp(0.5 - 0.5 * np.cos(np.pi * along), [0, 1], TILTS[label])
    jolt = rng.uniform(0.1, 0.2) * np.sin(2 * np.pi * along)
    return np.column_stack([np.sin(angles), jolt, np.cos(angles)]) + rng.normal(0, 0.01, (len(along), 3))


def gesture(label, rng, rate=100):
    """A push and a stop along one axis. Opposite gestures have the same spectrum."""
    (axis, sign), frames = GESTURES[label], int(rate * rng.uniform(0.7, 1.1))
    direction = np.eye(3)[axis] * sign + rng.normal(0, 0.1, 3)
    return rng.uniform(3, 6) * np.outer(np.sin(np.linspace(0, 2 * np.pi, frames)), direction)


def machine(label, rng, rate=2000, seconds=2):
    time = np.arange(int(seconds * rate)) / rate + rng.random()
    turns = 29.5 * rng.uniform(0.98, 1.02) * time
    sizes = {"unbalanced": (3, 0.3, 0.1), "misaligned": (1, 1.5, 0.8)}.get(label, (1, 0.3, 0.1))
    rattle = (label == "rattling") * 3 * np.exp(-30 * (3.6 * turns % 1) / 3.6) * np.sin(2 * np.pi * 610 * time)
    lines = sum(size * np.sin(2 * np.pi * order * turns) for order, size in enumerate(sizes, 1))
    return lines + rattle + rng.normal(0, 0.3, len(time))


def gait(label, rng, rate=50, seconds=2.56):
    """Three axes with gravity, caught at any point of a stride."""
    hz, size, upright = GAITS[label]
    phase = 2 * np.pi * (hz * rng.uniform(0.9, 1.1) * np.arange(int(seconds * rate)) / rate + rng.random())
    strides = size * np.column_stack(
        [0.3 * np.sin(phase / 2), 0.5 * np.cos(phase), np.sin(phase) + np.sin(2 * phase) / 3]
    )
    return strides + 9.81 * np.eye(3)[upright] + rng.normal(0, 0.3, 3) + rng.normal(0, 0.1, strides.shape)


def clips(make, labels, each=5, seed=0, **options):
    rng, labels = np.random.default_rng(seed), np.repeat(list(labels), each)
    return [make(label, rng, **options) for label in labels], labels


def amid(parts, rate=RATE, noise=0.002, rest=0, seed=1):
    """The parts in one stream with a second between them, and where each starts and ends."""
    gap = np.zeros((rate, *parts[0].shape[1:]))
    stream = np.concatenate([gap, *(piece for part in parts for piece in (part, gap))])
    ends = np.cumsum([rate + len(part) for part in parts])
    places = [(end - len(part), end) for part, end in zip(parts, ends.tolist(), strict=True)]
    return stream + rest + np.random.default_rng(seed).normal(0, noise, stream.shape), places


@cache
def call_model():
    """Knows "up" and "down". Do not teach it more: it is shared."""
    return Classifier(sample_rate=RATE).fit(*clips(call, ["up", "down"]))


@cache
def word_model():
    return Classifier(sample_rate=16_000).fit(*clips(word, ["saxio"]))


@cache
def machine_model():
    return Classifier(sample_rate=2000).fit(*clips(machine, FAULTS, each=3))


def hear(listener, stream, frames=160):
    events = [
        event for start in range(0, len(stream), frames) for event in listener.process(stream[start : start + frames])
    ]
    return events + listener.flush()
