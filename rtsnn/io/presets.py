"""Choosing the preset for an input whose user named none."""

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rtsnn.errors import InputError
from rtsnn.io.recording import Source, format_rate
from rtsnn.io.sound import SoundFileSource, SoundSource
from rtsnn.settings import AudioSettings, SensorSettings, parse_settings

_EXCERPTS, _EXCERPT_S = 24, 4.0
_FRAME_S = 0.016
_FRAMES_AVERAGED = 4
_BAND_EDGES_HZ = (0, 300, 600, 1000, 1500, 2200, 3000, 4000, 6000, 8000)
_BACKGROUND_S = 1.0
_RISE = 4.0  # in power, over the band's background
_FAINTEST = 1e-3  # of the whole sound's power
_SHARE_OF_TIME = 0.05


def default_preset(source: Source, settings_given: Iterable[str] = ()) -> tuple[str, str]:
    """`audio` for sound and `sensor` for all else; but `sensor`, and why, for sound that `audio` would spoil."""
    if not isinstance(source, SoundSource):
        return "sensor", ""
    for name in settings_given:
        if name in SensorSettings.__struct_fields__ and name not in AudioSettings.__struct_fields__:
            return "sensor", f"audio has no {name}"
    try:
        parse_settings({"preset": "audio", "sample_rate": source.sample_rate})
    except InputError:
        return "sensor", f"audio cannot take {format_rate(source.sample_rate)}"
    if isinstance(source, SoundFileSource):
        excerpts = source.excerpts(_EXCERPTS, _EXCERPT_S)
        if not any(comes_and_goes(samples, source.sample_rate) for samples in excerpts):
            return "sensor", "audio would remove this steady sound as noise (--preset audio insists)"
    return "audio", ""


def comes_and_goes(samples: np.ndarray, sample_rate: float) -> bool:
    """Whether some band often rises well above its running median, as with syllables and notes.

    `samples` is a few seconds, as `(frames, channels)`. A tone that merely starts or stops does not count.
    """
    size = round(_FRAME_S * sample_rate)
    count = len(samples) // size
    if count < 2 * _FRAMES_AVERAGED:
        return False
    frames = np.nan_to_num(samples[: count * size], posinf=0, neginf=0).reshape(count, size, -1).astype(np.float64)
    frames -= frames.mean(axis=(0, 1))
    power = (np.abs(np.fft.rfft(frames * np.hanning(size)[:, None], axis=1)) ** 2).sum(axis=2)
    edges = [round(edge * _FRAME_S) for edge in _BAND_EDGES_HZ if edge < sample_rate / 2]
    levels = sliding_window_view(np.add.reduceat(power, edges, axis=1), _FRAMES_AVERAGED, axis=0).mean(axis=2)
    reach = round(_BACKGROUND_S / _FRAME_S)
    if len(levels) > reach:
        background = np.median(
            sliding_window_view(np.pad(levels, [(reach, reach), (0, 0)], "reflect"), 2 * reach + 1, axis=0), axis=2
        )
    else:  # a single word, cut close, has no pause to measure against
        background = np.percentile(levels, 25, axis=0)
    risen = levels > _RISE * background + _FAINTEST * levels.sum(axis=1).mean()
    return bool(risen.any(axis=1).mean() > _SHARE_OF_TIME)
