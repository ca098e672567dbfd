"""Random pieces of music, played by FluidSynth. They add the solos, choirs and metal that free music lacks."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import mido
import numpy as np
import soundfile

from training.audio.corpus import RATE

PIECE_S = 20
SCALES = ((0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10), (0, 2, 4, 7, 9), (0, 3, 5, 6, 7, 10), (0, 1, 4, 5, 7, 8, 10))
_DRUM_CHANNEL = 9
# General MIDI programs.
_ANY, _BASSES, _OVERDRIVEN = range(112), range(32, 40), (29, 30, 30)
_STRUCK = (0, 0, 0, 1, 4, 6, 11, 12, 24, 24, 25, 26, 27, 45, 46, 105)
_HELD = (19, 21, 40, 41, 42, 44, 48, 48, 49, 49, 52, 52, 53, 56, 57, 60, 61, 65, 68, 70, 71, 73, 89, 91, 95)
# Each part: its programs, its lowest note, how many notes sound at once, and the lengths of its notes in sixteenths.
_PARTS = {
    "solo": ((*_ANY, *_HELD, *_STRUCK), 55, 1, (1, 2, 2, 2, 3, 4, 4, 6, 8)),
    "bass": (_BASSES, 28, 1, (1, 2, 2, 3, 4, 4, 8)),
    "chords": ((*_STRUCK, *_ANY[::4]), 48, 3, (2, 2, 3, 4, 4, 8)),
    "picking": (_STRUCK, 45, 1, (1, 2, 2, 4)),
    "high": (_HELD, 62, 1, (1, 2, 4, 4, 8)),
    "chimes": ((8, 9, 10, 11, 14, 73, 75, 78, 79, 88, 92, 98), 68, 1, (2, 4, 4, 8)),
    "drone": ((*range(88, 104), 19, 42, 43, 49, 50), 30, 3, (8, 16, 16)),
    "pad": (_HELD, 45, 3, (4, 8, 8, 16)),
    "riff": (_OVERDRIVEN, 33, 2, (1, 1, 1, 2, 2, 4, 8)),
}
_BANDS = (
    "solo",
    "solo",
    "picking",
    "chords solo",
    "picking picking chords",
    "pad",
    "pad high",
    "high",
    "chimes",
    "drone chimes",
    "drone pad",
    "pad high high high",
    "pad pad high high solo",
    "drums",
    "drums bass",
    "drums bass solo",
    "drums bass chords",
    "drums bass chords solo pad",
    "drums drums bass riff riff",
    "drums bass riff riff solo",
)
_DRUMS = ((35, 36), (37, 38, 39, 40), (42, 44, 46, 51, 54, 70), (41, 45, 48, 49, 57, 60, 62, 63, 64))

Note = tuple[float, float, int, int]  # start and length in sixteenths, pitch, velocity


def compose(count: int, soundfont: Path, rng: np.random.Generator) -> list[np.ndarray]:
    events = [(index * PIECE_S + at, message) for index in range(count) for at, message in _piece(rng)]
    events.sort(key=lambda event: event[0])
    ticks = np.diff([round(at * 960) for at, _ in events], prepend=0)  # MIDI's default tempo has 960 ticks a second
    track = mido.MidiTrack(message.copy(time=int(tick)) for tick, (_, message) in zip(ticks, events, strict=True))
    with tempfile.TemporaryDirectory() as folder:
        score, played = f"{folder}/score.mid", f"{folder}/played.wav"
        mido.MidiFile(tracks=[track]).save(score)
        flags = f"-niq -C0 -g 0.3 -r {RATE} -O float -o synth.polyphony=64 -F".split()
        subprocess.run(["fluidsynth", *flags, played, soundfont, score], check=True)
        pieces = soundfile.blocks(played, PIECE_S * RATE, dtype="float32")
        pieces = [piece.mean(axis=1) for piece in pieces][:count]
    return [piece for piece in pieces if piece.std() > 1e-4]


def _piece(rng: np.random.Generator) -> Iterator[tuple[float, mido.Message]]:
    band = rng.choice(_BANDS).split()
    sixteenth = 15 / rng.uniform(*((100, 220) if "riff" in band else (60, 160) if "drums" in band else (20, 150)))
    length = int(PIECE_S / sixteenth)
    sway = 0 if "drums" in band else rng.uniform(0, 0.2)
    clock = np.cumsum(sixteenth * (1 + sway * np.sin(np.arange(2 * length) * rng.uniform(0.1, 0.5)))) - sixteenth / 2
    pitches = rng.integers(12) + np.add.outer(12 * np.arange(10), SCALES[rng.integers(len(SCALES))]).ravel()
    roots = np.repeat(rng.integers(5, size=length), rng.choice([4, 8, 16, 16]))
    for index, part in enumerate(band):
        channel = _DRUM_CHANNEL if part == "drums" else index
        programs = (0, 0, 8, 16, 24, 25, 32, 40) if part == "drums" else _PARTS[part][0]
        yield 0.01, mido.Message("program_change", channel=channel, program=int(rng.choice(programs)))
        yield 0.01, mido.Message("control_change", channel=channel, control=1, value=int(rng.choice([0, 0, 30, 70])))
        yield 0.01, mido.Message("control_change", channel=channel, control=91, value=int(rng.integers(128)))
        notes = _beat(length, rng) if part == "drums" else _line(part, length, pitches, roots, rng)
        for start, span, pitch, velocity in notes:
            on, off = np.interp([start, start + span], np.arange(len(clock)), clock) + rng.uniform(0, 0.02)
            if on < PIECE_S - 0.1:
                note = {"channel": channel, "note": int(pitch), "velocity": int(np.clip(velocity, 20, 127))}
                yield on, mido.Message("note_on", **note)
                yield min(off, PIECE_S - 0.01), mido.Message("note_off", **note)


def _line(part: str, length: int, pitches: np.ndarray, roots: np.ndarray, rng: np.random.Generator) -> Iterator[Note]:
    _, lowest, voices, spans = _PARTS[part]
    base = np.searchsorted(pitches, lowest + rng.integers(-5 * (lowest > 40), 10))
    spans, legato = rng.choice(spans, rng.integers(1, 5)), rng.uniform(0.5, 3 if part in ("picking", "chimes") else 1.1)
    start, wander, loudness, rests = 0, 0, rng.uniform(60, 110), rng.uniform(0, 0.15)
    while start < length:
        span = rng.choice(spans)
        wander = np.clip(wander + rng.integers(-2, 3), -3, 8) if lowest > 50 else rng.choice([0, 0, 0, 2, 4, 7])
        degree = base + wander + (roots[start] if lowest <= 50 else 0)
        chord = pitches[degree] + np.array([0, 7]) if voices == 2 else pitches[degree : degree + 2 * voices : 2]
        if rng.random() > rests:
            yield from ((start, span * legato, pitch, rng.normal(loudness, 10)) for pitch in chord)
        start += span


def _beat(length: int, rng: np.random.Generator) -> Iterator[Note]:
    """One bar for each of the kick, the snare, a cymbal and some other drum, repeated with small changes."""
    place, busy = np.arange(16), rng.uniform(0, 0.3)
    backbone = place % rng.choice([1, 4, 4, 8, 8, 16]) == 0, place % 8 == 4, place % rng.choice([1, 2, 4]) == 0, False
    for drums, fixed in zip(_DRUMS, backbone, strict=True):
        drum, bar, loudness = rng.choice(drums), fixed | (rng.random(16) < busy), rng.uniform(70, 120)
        hits = np.flatnonzero(np.resize(bar, length) ^ (rng.random(length) < 0.03))
        yield from ((start, 0.9, drum, rng.normal(loudness, 10)) for start in hits)
