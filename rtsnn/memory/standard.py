"""The standard preset: event-driven layers, and assemblies that join in when the readout is unsure."""

from functools import cached_property

import numpy as np

from rtsnn.memory import outputs
from rtsnn.memory.examples import is_image
from rtsnn.memory.features import FeatureEncoder
from rtsnn.memory.hearing.events import EventEncoder
from rtsnn.memory.hearing.resemblance import Resemblance
from rtsnn.memory.hearing.states import StateEncoder
from rtsnn.memory.images import ImageEncoder
from rtsnn.memory.network import Lesson, Network

_CANDIDATES = 3  # classes whose assemblies are asked
_REACH = 1.5 * outputs.MARGIN  # how far behind the leader such a class may be
_RECALLED = 5  # assemblies that answer
_FOCUS = 20.0  # how fast an assembly's say falls off with its distance behind the nearest
_ECHO = 0.6  # the say of the recalled assemblies, where the example itself has 1
_COMPARISON = 2.0 * outputs.MARGIN  # what it costs a class of recordings for its memories to be e times further
_LOG_ODDS = 3.0  # for a lead of one margin, before calibration


class StandardNetwork(Network, frozen=True, tag="standard"):
    encoder: ImageEncoder | FeatureEncoder | EventEncoder | StateEncoder

    @classmethod
    def for_shape(cls, shape: tuple[int, ...]) -> "StandardNetwork":
        return cls.blank(ImageEncoder.for_shape(shape) if is_image(shape) else FeatureEncoder(shape))

    def respond(self, traces: np.ndarray, association: bool) -> tuple[np.ndarray, np.ndarray]:
        codes = self.encoder.encode(traces)
        potentials = self._drive(codes)
        if association and len(self.pools) > 1:
            ranked = np.sort(potentials, axis=1)
            unsure = np.flatnonzero(ranked[:, -1] - ranked[:, -2] < outputs.MARGIN)
            if len(unsure) and isinstance(self.familiarity, Resemblance):
                for row in unsure:
                    potentials[row] -= _COMPARISON * self.familiarity.penalties(
                        traces[row], codes[row], potentials[row]
                    )
            elif len(unsure):
                echo = self._echo(codes[unsure], potentials[unsure])
                potentials[unsure] = (potentials[unsure] + _ECHO * echo) / (1 + _ECHO)
        return codes, potentials * np.float32(self.sharpness * _LOG_ODDS / outputs.MARGIN)

    def _echo(self, codes: np.ndarray, potentials: np.ndarray) -> np.ndarray:
        """The output potentials when the assemblies nearest each code fire their neurons again."""
        candidates = np.argsort(-potentials, axis=1)[:, :_CANDIDATES]
        largest = max(len(pool.codes) for pool in self.pools)
        similarity = np.full((*candidates.shape, largest), -np.inf, np.float32)
        in_reach = np.take_along_axis(potentials, candidates, axis=1) > potentials.max(axis=1, keepdims=True) - _REACH
        for target in set(candidates[in_reach].tolist()):
            rows, ranks = np.nonzero(in_reach & (candidates == target))
            pool = self.pools[target]
            similarity[rows, ranks, : len(pool.codes)] = pool.similarity(codes[rows])
        similarity = similarity.reshape(len(codes), -1)
        recalled = min(_RECALLED, similarity.shape[1])
        nearest = np.argpartition(-similarity, recalled - 1, axis=1)[:, :recalled]
        closeness = np.take_along_axis(similarity, nearest, axis=1)
        say = np.exp(_FOCUS * (closeness - closeness.max(axis=1, keepdims=True)))
        targets = np.take_along_axis(candidates, nearest // largest, axis=1)
        echoes = self._assembly_potentials[targets, nearest % largest]
        return (say[..., None] * echoes).sum(axis=1) / say.sum(axis=1, keepdims=True)

    def _drive(self, codes: np.ndarray) -> np.ndarray:
        return outputs.drive(codes, self._padded_weights)[:, : self.weights.shape[1]]

    @cached_property
    def _padded_weights(self) -> np.ndarray:
        return outputs.padded(self.weights)

    @cached_property
    def _assembly_potentials(self) -> np.ndarray:
        """`(classes, assemblies, outputs)`, with zeros past the end of each pool."""
        classes, largest = len(self.pools), max(len(pool.codes) for pool in self.pools)
        potentials = np.zeros((classes, largest, classes), np.float32)
        for rows, pool in zip(potentials, self.pools, strict=True):
            rows[: len(pool.codes)] = self._drive(pool.codes)
        return potentials

    def _default_passes(self, examples: int) -> int:
        return min(max(100_000 // examples, 4), 10)

    def _trained(self, lesson: Lesson, codes: np.ndarray, orders: list[np.ndarray]) -> np.ndarray:
        steps, done = sum(map(len, orders)), 0
        trainer = outputs.Trainer(self.weights, np.bincount(lesson.targets), lesson.k, steps)
        for order in orders:
            trainer.present(codes, lesson.targets, order)
            done += len(order)
            lesson.progress("learning", done, steps)
        return trainer.weights()
