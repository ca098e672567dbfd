"""Deciding from a model's first recordings whether they are events or states, and how to hear them."""

import numpy as np

from rtsnn.memory.hearing.analyser import FAINTEST
from rtsnn.memory.hearing.bands import Bands
from rtsnn.memory.hearing.encoder import RecordingEncoder
from rtsnn.memory.hearing.events import EventEncoder
from rtsnn.memory.hearing.series import column_quantiles
from rtsnn.memory.hearing.states import StateEncoder
from rtsnn.memory.recordings import Kind, Recordings
from rtsnn.memory.waves.encoder import LONGEST, WaveEncoder

_SHORT_FRAMES, _SOUND_HZ = 512, 2000  # in a longer clip at a higher rate, the waveform itself seldom repeats
_SURVEYED_CLIPS, _SURVEYED_WAVES, _SURVEYED_WINDOWS = 60, 16, 1000
_SPAN_S, _SHORTEST_SPAN, _USUAL_SPAN = 0.25, 10, 32  # the last two in slices
_STEADY_DB = 6.5
_BROAD_BANDS, _COURSE_POINTS = 3, 16
_SIGNED_SHARE = 0.1  # of the power


def encoder_for(recordings: Recordings, targets: np.ndarray, kind: Kind | None) -> RecordingEncoder:
    """Unless `kind` says, clips are of states if most of them are steady from start to end."""
    clips, rate = recordings.clips, recordings.sample_rate
    frames = np.median([len(clip) for clip in clips])
    waves = frames <= _SHORT_FRAMES or (rate < _SOUND_HZ and frames <= LONGEST)
    sample = np.argsort(targets, kind="stable")[:: -(-len(clips) // (_SURVEYED_WAVES if waves else _SURVEYED_CLIPS))]
    bands = Bands.for_clips([clips[row] for row in sample] if waves else clips, rate, events=False)
    surveyed = [bands.slices(clips[row][: _SURVEYED_WINDOWS * bands.window]) for row in sample]
    powers = [slices[:, : bands.powers] for slices in surveyed]
    means = [bands.means(slices) for slices in surveyed]
    moving = _matter([mean - mean.mean(axis=0) for mean in means], powers)

    shortest = round(np.clip(_SPAN_S / bands.hop_s, _SHORTEST_SPAN, _USUAL_SPAN))
    spans = [span for span in (shortest, 2 * shortest) if _are_steady(powers, bands.channels, span)]
    if kind is None:
        kind = "states" if spans and not (moving and _keep_in_step(means, targets[sample])) else "events"
    if waves or (moving and rate < _SOUND_HZ):
        return WaveEncoder.for_clips(clips, rate, kind, int(targets.max()) + 1)
    if kind == "events":
        return EventEncoder.for_clips(clips, rate, moving)
    # A rhythm slower than the span needs a longer one, but a listener should hear as much at once as a clip held.
    span = min(spans[0] if spans else 4 * shortest, int(np.median([len(slices) for slices in surveyed])))
    return StateEncoder.for_bands(bands, _matter(means, powers), span)


def _matter(means: list[np.ndarray], powers: list[np.ndarray]) -> bool:
    """Whether the means hold a fair part of the power in a fair part of the clips."""
    strong = [np.square(mean).sum() > _SIGNED_SHARE * power.sum() for mean, power in zip(means, powers, strict=True)]
    return bool(np.mean(strong) >= 0.25)


def _are_steady(powers: list[np.ndarray], channels: int, span: int) -> bool:
    return bool(np.median([_swing_db(power.reshape(len(power), channels, -1), span) for power in powers]) < _STEADY_DB)


def _swing_db(powers: np.ndarray, span: int) -> float:
    """How much a clip's broad bands rise and fall from one stretch to another; strong bands count for more."""
    stretches = np.array_split(powers.sum(axis=1), min(max(len(powers) // span, 4), len(powers)))
    spectra = np.array([stretch.sum(axis=0) / len(stretch) for stretch in stretches])
    broad = np.column_stack([part.sum(axis=1) for part in np.array_split(spectra, _BROAD_BANDS, axis=1)]) + FAINTEST
    swings = 10 * (np.log10(broad.max(axis=0)) - np.log10(column_quantiles(broad, 0.1)))
    return float(np.average(swings, weights=np.sqrt(broad.max(axis=0))))


def _keep_in_step(means: list[np.ndarray], targets: np.ndarray) -> bool:
    """Whether clips of one class follow one course, as gestures do and strides caught at random do not."""
    courses = np.array([mean[np.linspace(0, len(mean) - 1, _COURSE_POINTS).astype(int)] for mean in means])
    courses = (courses - courses.mean(axis=1, keepdims=True)).reshape(len(means), -1)
    courses /= np.linalg.norm(courses, axis=1, keepdims=True) + FAINTEST
    fellows = np.triu(targets[:, None] == targets, 1)
    return bool(fellows.any() and (courses @ courses.T)[fellows].mean() > 0.6)
