"""Which way a waveform is moving at each step, whatever level it stands on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rtsnn.memory.waves.encoder import WaveEncoder

_STEPS, _REACH = 24, 4  # in the usual event, and over which a stroke is measured
_REST, _ROUGHNESS = 0.15, 0.7  # of the usual stroke: a smaller one is mostly rest; and the say of faster swings
_SIZE = 0.7  # the say of a stroke's size, whatever its direction, since a sensor may sit askew
_FAINT, _MOST_GAIN = 1 / 3, 5  # a channel with less than this share of the liveliest's swing is magnified, so far


@dataclass(frozen=True)
class Strokes:
    """A unit vector of each channel's change, its size, the swing that is left beside it, and a constant for rest."""

    lag, memory = 0, _REACH

    encoder: WaveEncoder
    stride: int  # slices to a step
    gains: np.ndarray

    @classmethod
    def for_clips(cls, encoder: WaveEncoder, clips: list[np.ndarray]) -> Self:
        stride = max(round(np.median([len(clip) for clip in clips]) / _STEPS), 1)
        swings = np.sqrt(np.mean([_windows(_rested(clip, stride), stride).var(axis=2).mean(0) for clip in clips], 0))
        gains = np.clip(_FAINT * swings.max() / (swings + 1e-12), 1, _MOST_GAIN)
        return cls(encoder, stride, gains / (swings.max() * len(swings) ** 0.5 + 1e-9))

    def hear(self, slices: np.ndarray, since: int) -> np.ndarray:
        """The vector of each whole step from slice `since` on."""
        lead = min(since, (_REACH - 1) * self.stride)
        clip = self.encoder.in_slices(slices[since - lead : len(slices) - (len(slices) - since) % self.stride])
        return self._vectors(np.concatenate([clip[:1].repeat((_REACH - 1) * self.stride - lead, 0), clip]))

    def of_clip(self, clip: np.ndarray) -> np.ndarray:
        return self._vectors(_rested(clip, self.stride))

    def _vectors(self, clip: np.ndarray) -> np.ndarray:
        windows = _windows(clip * self.gains, self.stride)
        windows, ramp = windows - windows.mean(axis=2, keepdims=True), np.linspace(-1, 1, windows.shape[2])
        slopes = (windows * (ramp / (ramp.std() * len(ramp)))).sum(axis=2)
        rough = np.sqrt(np.abs(np.square(windows).mean(axis=2) - np.square(slopes)).sum(axis=1))
        vectors = np.column_stack(
            [slopes, _SIZE * np.linalg.norm(slopes, axis=1), _ROUGHNESS * rough, np.full(len(rough), _REST)]
        )
        return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32, "C")


def _rested(clip: np.ndarray, stride: int) -> np.ndarray:
    """With a little rest on each side. More would hinder a match amid other activity."""
    return np.pad(clip, ((2 * stride, max(stride, 2 * stride - len(clip))), (0, 0)), "edge")


def _windows(clip: np.ndarray, stride: int) -> np.ndarray:
    starts = np.arange(0, len(clip) - _REACH * stride + 1, stride)
    return np.ascontiguousarray(clip[starts[:, None] + np.arange(_REACH * stride)].swapaxes(1, 2))
