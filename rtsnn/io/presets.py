"""Choosing the preset for an input whose user named none."""

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rtsnn.io.formats.sound import SoundFileSource, SoundSource
from rtsnn.music.features import to_mono
from rtsnn.music.network import KINDS, Network
from rtsnn.printing import format_rate
from rtsnn.settings import HIGHEST_AUDIO_HZ, LOWEST_AUDIO_HZ, AudioSettings, SensorSettings
from rtsnn.stream.block import Source

_EXCERPTS, _EXCERPT_S = 24, 4.0
_HOP_S = 0.016
_SYLLABLE_HOPS = 5  # a knock or a rattle is over sooner
_BAND_EDGES_HZ = (120, 400, 700, 1000, 1500, 2200, 3000, 4000, 6000, 8000)
_BACKGROUND_S = 1.0
_RISE = 3.0  # in power, over the band's background
_FAINTEST = 1e-4  # of the whole sound's power
_MEAN_EXCESS_DB = 0.45
_HINT, _SURE, _SURE_SHARE = 0.2, 0.9, 0.3


def default_preset(source: Source, settings_given: Iterable[str] = ()) -> tuple[str, str]:
    """`audio` for sound and `sensor` for all else; but `sensor`, and why, for sound that `audio` would spoil."""
    if not isinstance(source, SoundSource):
        return "sensor", ""
    for name in settings_given:
        if name in (*SensorSettings.__struct_fields__, "noise_sample") and name not in AudioSettings.__struct_fields__:
            return "sensor", f"audio has no {name}"
    if not LOWEST_AUDIO_HZ <= source.sample_rate <= HIGHEST_AUDIO_HZ:
        return "sensor", f"audio cannot take {format_rate(source.sample_rate)}"
    if isinstance(source, SoundFileSource) and not suits_audio(
        source.excerpts(_EXCERPTS, _EXCERPT_S), source.sample_rate
    ):
        return "sensor", "it seems to hold no speech, and audio removes all else (--preset audio overrides)"
    return "audio", ""


def suits_audio(excerpts: Iterable[np.ndarray], sample_rate: float) -> bool:
    """Whether there is speech or music. A hint of either is enough where the sound rises and falls like syllables.

    Birds and barks rise too, while a voice far under its noise hardly does, nor does dense music.
    """
    heard = [np.empty((len(KINDS), 0))]
    for samples in excerpts:
        heard.append(Network(sample_rate).push(to_mono(samples), last=True))
        if heard[-1][:2].max(initial=0) > _HINT and comes_and_goes(samples, sample_rate):
            return True
    speech, music, _ = np.hstack(heard)
    return bool(np.count_nonzero(np.maximum(speech, music) > _SURE) > _SURE_SHARE * len(speech))


def comes_and_goes(samples: np.ndarray, sample_rate: float) -> bool:
    """Whether some band often rises well above its running median, as with syllables and notes.

    `samples` is a few seconds, as `(frames, channels)`. A tone that merely starts or stops does not count.
    """
    hop = round(_HOP_S * sample_rate)
    if len(samples) <= (_SYLLABLE_HOPS + 2) * hop:
        return False
    frames = sliding_window_view(np.nan_to_num(samples, posinf=0, neginf=0), 2 * hop, axis=0)[::hop].astype(np.float64)
    frames -= frames.mean(axis=2, keepdims=True)
    power = (np.abs(np.fft.rfft(frames * np.hanning(2 * hop))) ** 2).sum(axis=1)
    edges = [round(edge * 2 * _HOP_S) for edge in _BAND_EDGES_HZ if edge < sample_rate / 2]
    levels = np.median(sliding_window_view(np.add.reduceat(power, edges, axis=1), _SYLLABLE_HOPS, axis=0), axis=2)
    reach = round(_BACKGROUND_S / _HOP_S)
    if len(levels) > reach * 3 // 4:
        padded = np.pad(levels, [(reach, reach), (0, 0)], "reflect")
        background = np.median(sliding_window_view(padded, 2 * reach + 1, axis=0), axis=2)
    else:  # a single word, cut close, has no pause to measure against
        background = np.percentile(levels, 25, axis=0)
    threshold = _RISE * background + _FAINTEST * power.sum(axis=1).mean() + np.finfo(float).tiny
    excess_db = 10 * np.log10(np.maximum((levels / threshold).max(axis=1), 1))
    return bool(excess_db.mean() > _MEAN_EXCESS_DB)
