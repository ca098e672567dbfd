"""The standard encoder for feature vectors: a population code over random mixtures of the features."""

from math import prod
from typing import Self

import numpy as np
from msgspec.structs import replace

from rtsnn.compiler.bits import count, pack
from rtsnn.compiler.kernel import kernel
from rtsnn.compiler.lanes import load, splat, store
from rtsnn.compiler.records import WIDTH, aligned
from rtsnn.memory.encoder import Encoder, require, require_array, unset
from rtsnn.memory.scratch import reused

_MIXTURES = 1024
_TUNED = 4  # neurons to a mixture
_HALF_WIDTH = 0.8  # of a neuron's receptive field, in standard deviations of its mixture
_KNEE = 3.0  # standard deviations from the mean at which a feature's tails start to be compressed
_LEAST_FIRING = 0.25  # of the neurons; examples like those that they were grown from fire over a third
_MOST_RELEVANT = 10  # times as likely to be drawn as a useless feature
_GROWTH_ROWS = 5000


class FeatureEncoder(Encoder, frozen=True, tag="features"):
    """Each neuron fires when one weighted sum of a few standardised features lies near its preferred value.

    Nearby examples therefore share most of their spikes, and one far from all training data fires almost nothing.
    """

    mean: np.ndarray = unset()  # (features,)
    scale: np.ndarray = unset()  # (features,)
    sources: np.ndarray = unset()  # (fan-in, mixtures): which features each mixture sums
    gains: np.ndarray = unset()  # (fan-in, mixtures)
    preferred: np.ndarray = unset()  # (tuned, mixtures)

    @property
    def neurons(self) -> int:
        return _MIXTURES * _TUNED

    @property
    def trace_form(self) -> tuple[type, tuple[int, ...]]:
        return np.float64, (prod(self.shape),)

    def trace(self, examples: np.ndarray) -> np.ndarray:
        return examples.reshape(len(examples), -1).astype(np.float64, order="C")

    def grown(self, traces: np.ndarray, targets: np.ndarray, rng: np.random.Generator) -> Self:
        features = traces.shape[1]
        mean, varies = traces.mean(axis=0), np.ptp(traces, axis=0) > 0
        # A feature that has never varied has only its size to go by.
        scale = np.where(varies, traces.std(axis=0), 0.1 * np.abs(mean))
        fan_in = min(max(features // 8, 4), 32, features)
        sample = rng.permutation(len(traces))[:_GROWTH_ROWS]
        relevance = _relevance(traces[sample], targets[sample])
        sources = rng.choice(features, (fan_in, _MIXTURES), p=relevance / relevance.sum())
        gains = rng.standard_normal(sources.shape, np.float32)
        wired = replace(self, mean=mean, scale=np.where(scale > 0, scale, 1), sources=sources.astype(np.uint32))

        mixed = replace(wired, gains=gains)._mix(traces[sample])
        spread = np.maximum(mixed.std(axis=0), 0.2 * np.linalg.norm(gains, axis=0))
        anchors = np.take_along_axis(mixed, rng.integers(len(mixed), size=(_TUNED, _MIXTURES)), axis=0) / spread
        preferred = anchors + rng.uniform(-_HALF_WIDTH, _HALF_WIDTH, anchors.shape)
        return replace(wired, gains=gains / spread, preferred=preferred.astype(np.float32))

    def encode(self, traces: np.ndarray) -> np.ndarray:
        fired = np.empty((len(traces), _TUNED, _MIXTURES), bool)
        _tune(self._mix(traces), self.preferred, fired)
        return pack(fired.reshape(len(traces), -1))

    def covers(self, traces: np.ndarray) -> bool:
        return bool(count(self.encode(traces)).mean() >= _LEAST_FIRING * self.neurons)

    def check(self) -> None:
        features = prod(self.shape)
        require(self.sources.ndim == 2, "mixtures")
        require_array("means", self.mean, np.float64, (features,))
        require_array("scales", self.scale, np.float64, (features,), low=np.finfo(float).smallest_subnormal)
        require_array("mixtures", self.sources, np.uint32, (len(self.sources), _MIXTURES), high=features - 1)
        require_array("gains", self.gains, np.float32, self.sources.shape)
        require_array("preferred values", self.preferred, np.float32, (_TUNED, _MIXTURES))

    def _mix(self, traces: np.ndarray) -> np.ndarray:
        mixed = np.empty((len(traces), _MIXTURES), np.float32)
        _sum_mixtures(traces, self.mean, self.scale, self.sources, self.gains, *_scratch(len(self.mean)), mixed)
        return mixed


def _relevance(rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """How often to sample each feature: more if its quartiles tell the classes apart by more than chance."""
    quartiles = (rows > np.quantile(rows, [0.25, 0.5, 0.75], axis=0)[:, None]).sum(axis=0, dtype=np.uint8)
    classes, sizes = np.unique(targets, return_counts=True)
    counts = np.array([[(quartiles[targets == c] == quartile).sum(axis=0) for quartile in range(4)] for c in classes])
    expected = sizes[:, None, None] * counts.sum(axis=0) / len(rows)
    chi_squared = (np.square(counts - expected) / np.maximum(expected, 1e-9)).sum(axis=(0, 1))
    return np.clip(chi_squared / (3 * max(len(classes) - 1, 1)), 1, _MOST_RELEVANT)


@reused
def _scratch(features: int) -> tuple[np.ndarray, np.ndarray]:
    return aligned((features, WIDTH), np.float32), aligned((_MIXTURES, WIDTH), np.float32)


@kernel
def _sum_mixtures(
    traces: np.ndarray,
    mean: np.ndarray,
    scale: np.ndarray,
    sources: np.ndarray,
    gains: np.ndarray,
    scores: np.ndarray,
    sums: np.ndarray,
    mixed: np.ndarray,
) -> None:
    """Eight rows at a time, one in each lane. A score that overflows fires nothing, which is right."""
    for first in range(0, len(traces), WIDTH):
        rows = traces[first : first + WIDTH]
        for lane in range(len(rows)):
            for feature in range(len(mean)):
                deviation = (rows[lane, feature] - mean[feature]) / (_KNEE * scale[feature])
                scores[feature, lane] = _KNEE * np.arcsinh(deviation)
        for at in range(0, sums.size, WIDTH):
            store(sums, at, splat(0))
        for term in range(len(sources)):
            for mixture in range(_MIXTURES):
                added = load(scores, WIDTH * sources[term, mixture]) * gains[term, mixture]
                store(sums, WIDTH * mixture, load(sums, WIDTH * mixture) + added)
        for lane in range(len(rows)):
            for mixture in range(_MIXTURES):
                mixed[first + lane, mixture] = sums[mixture, lane]


@kernel
def _tune(mixed: np.ndarray, preferred: np.ndarray, fired: np.ndarray) -> None:
    for row in range(len(mixed)):
        for neuron in range(_TUNED):
            for mixture in range(_MIXTURES):
                distance = abs(mixed[row, mixture] - preferred[neuron, mixture])
                fired[row, neuron, mixture] = distance < np.float32(_HALF_WIDTH)
