"""Scenes carried through the preset's own kernels, a segment at a time: the gate's cues, and each band's output."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import soxr

from rtsnn.compiler.kernel import kernel
from rtsnn.compiler.lanes import load, splat, store, total
from rtsnn.compiler.records import WIDTH, aligned
from rtsnn.fhn.audio import Audio, cues, group
from rtsnn.fhn.audio.channel import carry, head
from rtsnn.fhn.audio.cues import SPEECH_BLOCKS
from rtsnn.fhn.audio.group import listen
from rtsnn.fhn.population import as_bytes
from rtsnn.settings import AudioSettings
from training.audio.corpus import RATE
from training.audio.scenes import Scene, Stage

HOP, HOPS, LATENCY = 96, 500, 192
FRAMES = HOP * HOPS
RATES = {16_000: 0.8, 8_000: 0.07, 12_000: 0.02, 24_000: 0.04, 48_000: 0.07}
"""At which the cues are taken, and how often. The bands' outputs are always those at 16 kHz."""
TURNED = 0.15
"""How often the cues are taken under a changing volume. The outputs are not, so quiet stretches count in full."""
CUES = len(cues.NAMES)
_FOUND = HOPS, CUES, SPEECH_BLOCKS * WIDTH
_SCRATCH = aligned(1, group.SCRATCH)


class Batch(NamedTuple):
    cues: np.ndarray
    """(hops, cues, bands, streams)"""
    bands: np.ndarray
    """(streams, hops, blocks, frames of a hop, lanes)"""
    speech: np.ndarray
    """(streams, frames), as late as the bands are."""
    fresh: np.ndarray
    """Which streams begin here."""


class Stream:
    """A denoiser with every gate open."""

    def __init__(self, rate: int, seed: int, window_s: float | None) -> None:
        self.design = _population(rate, seed, window_s).design
        self.state = aligned(1, _population(rate, seed, window_s).channel)
        self.state["now"]["gains"]["gain"] = 1

    def hear(self, samples: np.ndarray, found: np.ndarray, bands: np.ndarray | None) -> None:
        """Fill `found` with the cues, and `bands`, if given, with the outputs."""
        outputs = _SCRATCH["fused"] if bands is None else bands.reshape(len(bands), -1)
        apart = 0 if bands is None else HOP * WIDTH
        _hear(samples.astype(np.float64), as_bytes(self.state), self.design, _SCRATCH, found, outputs, apart)


def batches(stage: Stage, size: int, random: np.random.Generator) -> Iterator[Batch]:
    """Each batch goes on from the last, so that the gate meets streams longer than it is trained through at once."""
    bands, found = aligned((size, HOPS, SPEECH_BLOCKS, HOP, WIDTH), np.float32), np.empty((size, *_FOUND), np.float32)
    sources = [_segments(stage, random, found[index], bands[index]) for index in range(size)]
    while True:
        speech, fresh = map(np.array, zip(*map(next, sources), strict=True))
        by_hop = aligned((HOPS, CUES, SPEECH_BLOCKS * WIDTH, size), np.float32)
        _interleave(found.reshape(size, HOPS, -1), by_hop.reshape(HOPS, -1, size))
        yield Batch(by_hop, bands, speech, fresh)


def _segments(stage: Stage, random: np.random.Generator, found: np.ndarray, bands: np.ndarray) -> Iterator[Any]:
    while True:
        rate, seed = int(random.choice(list(RATES), p=list(RATES.values()))), int(random.integers(-8, 12))
        settings = max(seed, 0), random.choice([0.018, 0.036, 0.048]) if random.random() < 0.08 else None
        turned = random.random() < TURNED
        stream, other = Stream(RATE, *settings), Stream(rate, *settings) if rate != RATE or turned else None
        late, fresh = np.zeros(LATENCY, np.float32), True
        while fresh or random.random() < 0.25:
            segments = random.choice([1, 1, 2, 2, 3, 4])
            scene = stage.scene(segments * FRAMES)
            resampled = scene.heard * stage.volume(segments * FRAMES) if turned else scene.heard
            resampled = soxr.resample(resampled, RATE, rate) if rate != RATE else resampled
            if rate < RATE:
                scene = Scene(*(soxr.resample(soxr.resample(sound, RATE, rate), rate, RATE) for sound in scene))
            for speech, heard, elsewhere in zip(*(np.split(s, segments) for s in (*scene, resampled)), strict=True):
                stream.hear(heard, found, bands)
                if other:
                    other.hear(elsewhere, found, None)
                yield np.r_[late, speech[:-LATENCY]], fresh
                late, fresh = speech[-LATENCY:], False


@cache
def _population(rate: int, seed: int, window_s: float | None) -> Audio:
    return Audio(AudioSettings(sample_rate=rate, seed=seed, window_s=window_s))


@kernel
def _hear(samples: Any, states: Any, designs: Any, scratches: Any, found: Any, outputs: Any, apart: int) -> None:
    design, scratch = designs[0], scratches[0]
    for hop in range(len(samples) // design.hop):
        part = samples[hop * design.hop : (hop + 1) * design.hop]
        fused = outputs[hop % len(outputs)]
        for start in range(0, SPEECH_BLOCKS * apart, WIDTH):
            store(fused, start, splat(0))
        carry(states[0], design, part, fused, apart)
        unit = np.float32(head(states[0]).intake.unit)
        for start in range(0, SPEECH_BLOCKS * apart, WIDTH):
            store(fused, start, unit * load(fused, start))
        listen(states[0], design, scratch.cues)
        by_block = scratch.cues.cues.view(np.float32)
        for block in range(SPEECH_BLOCKS):
            for cue in range(CUES):
                store(found[hop, cue], block * WIDTH, load(by_block, (block * CUES + cue) * WIDTH))


@kernel
def _interleave(by_stream: np.ndarray, by_hop: np.ndarray) -> None:
    for hop in range(len(by_hop)):
        for stream in range(len(by_stream)):
            for value in range(by_hop.shape[1]):
                by_hop[hop, value, stream] = by_stream[stream, hop, value]


@kernel
def mix(bands: np.ndarray, gates: np.ndarray, outputs: np.ndarray) -> None:
    """The gated sum. `gates` is (streams, hops + 1, bands): each hop glides from its own row to the next."""
    for stream in range(len(bands)):
        for hop in range(bands.shape[1]):
            for frame in range(HOP):
                summed = splat(0)
                for block in range(SPEECH_BLOCKS):
                    start, end = load(gates[stream, hop], block * WIDTH), load(gates[stream, hop + 1], block * WIDTH)
                    gain = start + (end - start) * np.float32((frame + 1) / HOP)
                    summed += gain * load(bands[stream, hop, block], frame * WIDTH)
                outputs[stream, hop * HOP + frame] = total(summed)


@kernel
def unmix(bands: np.ndarray, pulls: np.ndarray, gates: np.ndarray) -> None:
    """The transpose of `mix`: add to `gates` the gradient that follows from that of the outputs, `pulls`."""
    for stream in range(len(bands)):
        for hop in range(bands.shape[1]):
            for block in range(SPEECH_BLOCKS):
                whole = late = splat(0)
                for frame in range(HOP):
                    pull = pulls[stream, hop * HOP + frame] * load(bands[stream, hop, block], frame * WIDTH)
                    whole, late = whole + pull, late + pull * np.float32((frame + 1) / HOP)
                store(gates[stream, hop], block * WIDTH, load(gates[stream, hop], block * WIDTH) + whole - late)
                store(gates[stream, hop + 1], block * WIDTH, load(gates[stream, hop + 1], block * WIDTH) + late)
