"""The network for waveforms, whose outputs are fitted to spike rates by least squares."""

from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
from msgspec.structs import replace

from rtsnn.memory import assemblies
from rtsnn.memory.assemblies import Pool
from rtsnn.memory.encoder import require, require_array
from rtsnn.memory.network import Lesson, Network, in_blocks, unwatched
from rtsnn.memory.waves.dendrites import END
from rtsnn.memory.waves.encoder import WaveEncoder

_MOST_EXAMPLES, _MOST_PIECES = 4096, 1500  # in all classes: solving takes time by the cube of their number
_MOST_BYTES = 256 << 20
_RIDGE = 0.02  # of an example's mean square length
_SOFTENING = 0.2  # of the usual deviation, added to each feature's, so that rare spikes are not blown up
_PRIOR, _LEAST_WITHIN = 4, 0.02  # examples' worth of doubt that a feature tells classes apart; a share of its variance
_LOG_ODDS = 8.0  # for an output of 1, before calibration


class WaveNetwork(Network, frozen=True, tag="waves"):
    """`weights` has a row for each feature, and then the biases. Every lesson solves them again from the pools."""

    encoder: WaveEncoder

    def respond(self, traces: np.ndarray, association: bool) -> tuple[np.ndarray, np.ndarray]:
        features = self.encoder.features(traces)
        return features, (features @ self.weights[:-1] + self.weights[-1]) * (self.sharpness * _LOG_ODDS)

    def compared(self, traces: np.ndarray, response: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.encoder.patterns(response), self.encoder.codes(response)

    def taught(self, lesson: Lesson) -> Self:
        pools = self._remembered(lesson)
        traces = np.concatenate([*(pool.traces for pool in pools), lesson.traces])
        targets = np.r_[np.repeat(np.arange(len(pools)), [len(pool.codes) for pool in pools]), lesson.targets]
        fresh, seen = np.arange(len(traces)) >= len(traces) - len(lesson.traces), self.seen + len(lesson.traces)
        kept = _kept(traces, targets, fresh, min(_MOST_EXAMPLES, _MOST_BYTES // traces[0].nbytes), lesson.rng)
        return replace(self, seen=seen)._solved(lesson._replace(traces=traces[kept], targets=targets[kept]))

    @cached_property
    def live(self) -> "WaveNetwork":
        """The network that a listener asks, taught the same examples as they would be cut from a stream.

        Any strangers are one more class in it.
        """
        rng, classes = np.random.default_rng(0), [*(pool.traces for pool in self.pools), self.strangers]
        cut = [[piece for trace in traces for piece in self.encoder.as_heard(trace, rng)] for traces in classes]
        pieces, targets = [*chain(*cut)], np.repeat(np.arange(len(cut)), [*map(len, cut)])
        encoder = self.encoder.for_pieces(pieces)
        traces = encoder.packed(pieces)
        kept = _kept(traces, targets, targets < 0, _MOST_PIECES, rng)
        lesson = Lesson(traces[kept], targets[kept], None, 0, False, rng, 1, unwatched)
        return replace(self.blank(encoder), seen=len(kept))._solved(lesson)

    def _compared_pools(self) -> list[Pool]:
        return [self._as_compared(pool.traces) for pool in self.pools]

    def check(self) -> None:
        self._check_memory()
        stored = [self.strangers, *(pool.traces for pool in self.pools)]
        require(all((traces[:, 0] < END).all() for traces in stored if len(traces)), "traces")
        inputs = sum(size for size, _ in self.encoder.parts) + 1
        require_array("output weights", self.weights, np.float32, (inputs, len(self.pools)), -1e12, 1e12)

    def _solved(self, lesson: Lesson) -> Self:
        """Takes every example that is to be remembered, in order of class."""
        network, count = self, len(lesson.traces)
        if lesson.targets[-1] >= len(self.pools) or self.seen >= 2 * self.grown_from:
            encoder = self.encoder.grown(lesson.traces, lesson.targets, lesson.rng)
            network = replace(self, encoder=encoder, grown_from=self.seen)
        encoder = network.encoder
        features = np.concatenate(list(in_blocks(encoder.features, lesson.traces, lesson.threads)))
        lesson.progress("encoding", count, count)
        edges = np.flatnonzero(np.diff(lesson.targets)) + 1
        pools = list(map(Pool.imprinted, np.split(lesson.traces, edges), np.split(encoder.codes(features), edges)))
        weights, sharpness = ridge(features, lesson.targets, encoder.parts)
        lesson.progress("learning", count, count)
        return replace(network, weights=weights, pools=pools, sharpness=sharpness)


def _kept(
    traces: np.ndarray, targets: np.ndarray, fresh: np.ndarray, most: int, rng: np.random.Generator
) -> np.ndarray:
    """Up to `most` examples in order of class, where the large classes give way first."""
    classes = [np.flatnonzero(targets == target) for target in range(int(targets.max()) + 1)]
    sizes = np.sort([len(members) for members in classes])
    room = max(int(np.max((most - np.cumsum(sizes) + sizes) // np.arange(len(sizes), 0, -1))), 1)
    return np.concatenate([own[assemblies.choose(traces[own], fresh[own], room, rng)] for own in classes])


def ridge(features: np.ndarray, targets: np.ndarray, parts: list[tuple[int, float]]) -> tuple[np.ndarray, float]:
    """Weights with their biases, and the sharpness that best foresees each example when it is left out.

    Features are standardised, and then count for more the less they vary within a class. They are overwritten.
    """
    count, wanted = len(targets), np.eye(int(targets.max()) + 1, dtype=np.float32)[targets]
    features -= (means := features.mean(axis=0))
    sizes, squares = wanted.sum(axis=0), np.einsum("ij,ij->j", features, features)
    between = (1 / sizes) @ np.square(wanted.T @ features) / (squares + 1e-12)
    within = (np.maximum(1 - between, 0) * count + _PRIOR) / (count - len(sizes) + _PRIOR)
    deviations = np.split(np.sqrt(squares / count), np.cumsum([size for size, _ in parts])[:-1])
    gains = np.concatenate([
        (say / size) ** 0.5 / (part + _SOFTENING * part.mean() + 1e-3)
        for part, (size, say) in zip(deviations, parts, strict=True)
    ]) / (within + _LEAST_WITHIN)  # fmt: skip
    features *= gains
    gram = (features @ features.T).astype(np.float64)
    usual = max(gram.trace() / count, 1e-6)
    inverse = np.linalg.inv(gram + usual * (1 + _RIDGE * np.eye(count)))  # the 1 stands for the bias
    duals = inverse @ (wanted - sizes / count)
    weights = (duals.T.astype(np.float32) @ features * gains).T
    biases = sizes / count + usual * duals.sum(axis=0) - means @ weights

    left_out = (wanted - duals / inverse.diagonal()[:, None])[sizes[targets] > 1]
    behind = _LOG_ODDS * (left_out - left_out[wanted[sizes[targets] > 1] > 0][:, None])
    choices = np.geomspace(1 / 16, 2, 11)
    surprise = [np.logaddexp.reduce(choice * behind, axis=1).sum() + 4 * np.log(choice) ** 2 for choice in choices]
    return np.vstack([weights, biases], dtype=np.float32), float(choices[np.argmin(surprise)])
