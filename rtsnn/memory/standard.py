"""The standard preset: event-driven layers, and assemblies that join in when the readout is unsure."""

from functools import cached_property
from itertools import repeat
from math import exp

import numpy as np

from rtsnn.memory import outputs
from rtsnn.memory.examples import is_image
from rtsnn.memory.features import FeatureEncoder
from rtsnn.memory.hearing.events import EventEncoder
from rtsnn.memory.hearing.resemblance import Resemblance
from rtsnn.memory.hearing.states import StateEncoder
from rtsnn.memory.images import ImageEncoder
from rtsnn.memory.network import Lesson, Network
from rtsnn.memory.ranking import leaders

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
        potentials, leads = outputs.drive(codes, self._padded_weights, self.weights.shape[1])
        for row, lead in enumerate(leads.tolist() if association else ()):
            if lead >= outputs.MARGIN:
                continue
            if isinstance(self.familiarity, Resemblance):
                potentials[row] -= _COMPARISON * self.familiarity.penalties(traces[row], codes[row], potentials[row])
            else:
                potentials[row] = (potentials[row] + _ECHO * self._echo(codes[row], potentials[row])) / (1 + _ECHO)
        return codes, potentials * (self.sharpness * _LOG_ODDS / outputs.MARGIN)

    def _echo(self, code: np.ndarray, potentials: np.ndarray) -> np.ndarray:
        """The output potentials when the assemblies nearest a code fire their neurons again."""
        candidates = leaders(potentials, _CANDIDATES).tolist()
        recalled: list[tuple[float, int, int]] = []
        for target in candidates:
            if potentials[target] > potentials[candidates[0]] - _REACH or not recalled:
                assemblies, similarity = self.pools[target].nearest(code, _RECALLED)
                recalled += zip(similarity.tolist(), repeat(target), assemblies.tolist())
        recalled = sorted(recalled, reverse=True)[:_RECALLED]
        says = [exp(_FOCUS * (similarity - recalled[0][0])) for similarity, _, _ in recalled]
        return np.dot(says, [self._echoes(target)[assembly] for _, target, assembly in recalled]) / sum(says)

    @cached_property
    def _padded_weights(self) -> np.ndarray:
        return outputs.padded(self.weights)

    def _echoes(self, target: int) -> np.ndarray:
        """The output potentials that each assembly of a class gives."""
        if target not in (known := vars(self).setdefault("_known_echoes", {})):
            known[target] = outputs.drive(self.pools[target].codes, self._padded_weights, len(self.pools))[0]
        return known[target]

    def _default_passes(self, examples: int) -> int:
        return min(max(100_000 // examples, 4), 10)

    def _trained(self, lesson: Lesson, codes: np.ndarray, order: np.ndarray) -> np.ndarray:
        trainer = outputs.Trainer(self.weights, lesson.targets, lesson.k, len(order))
        trainer.hold(codes, np.unique(order[lesson.held[order]]))
        for turn in lesson.in_turns(order):
            trainer.present(codes, turn)
        return trainer.weights()
