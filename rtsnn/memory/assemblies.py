"""Associative memory: assemblies, each linked by the Hebb rule to the neurons that fired for one example."""

from functools import cached_property
from typing import Self

import numpy as np

from rtsnn.memory import bits
from rtsnn.memory.encoder import Encoder, Part, require, require_array

_FEWEST, _USUAL, _MOST = 5, 300, 1000  # assemblies a class
_CLASS_BYTES, _MODEL_BYTES = 700_000, 48 << 20

_PRIOR_KINSHIP, _PRIOR_SCATTER, _LEAST_SPREAD = 0.5, [0.1] * 3, 0.03
_TOLERANCE = 2.5  # spreads below its usual kinship at which a class stops being known
_LOWEST_LIMIT = 0.4  # of its usual kinship
_STEEPNESS = 2.0


def capacity(encoder: Encoder, classes: int) -> int:
    """How many assemblies each class may keep: more if they are small, fewer if there are many classes."""
    dtype, shape = encoder.trace_form
    each = np.empty(shape, dtype).nbytes + encoder.neurons // 8
    wished = min(max(_CLASS_BYTES // each, _USUAL), _MOST)
    return max(min(wished, _MODEL_BYTES // (each * classes)), _FEWEST)


class Pool(Part, frozen=True):
    """The assemblies of one class."""

    traces: np.ndarray  # what each was imprinted with
    codes: np.ndarray  # the memory neurons that each is linked to
    kinship: np.ndarray  # the similarity of each to its nearest fellow; empty for a lone one

    @classmethod
    def imprinted(cls, traces: np.ndarray, codes: np.ndarray) -> Self:
        if len(codes) < 2:
            return cls(traces, codes, np.empty(0, np.float32))
        similarity = cls(traces, codes, np.empty(0)).similarity(codes)
        np.fill_diagonal(similarity, 0)
        return cls(traces, codes, similarity.max(axis=1))

    def similarity(self, codes: np.ndarray) -> np.ndarray:
        """`(codes, assemblies)`: shared spikes over the geometric mean of the two counts, from 0 to 1."""
        return bits.overlaps(codes, self.codes) * self._gains * _gains(codes)[:, None]

    def check(self, encoder: Encoder) -> None:
        dtype, shape = encoder.trace_form
        require(self.codes.ndim == 2 and len(self.codes), "assemblies")
        size = len(self.codes)
        require_array("assemblies", self.codes, np.uint64, (size, encoder.neurons // bits.WORD))
        require_array("traces", self.traces, dtype, (size, *shape))
        require_array("kinship", self.kinship, np.float32, (size if size > 1 else 0,), 0, 1.001)

    @cached_property
    def _gains(self) -> np.ndarray:
        return _gains(self.codes)


def _gains(codes: np.ndarray) -> np.ndarray:
    return 1 / np.sqrt(np.maximum(bits.count(codes), 1), dtype=np.float32)


def choose(codes: np.ndarray, fresh: np.ndarray, room: int, rng: np.random.Generator) -> np.ndarray:
    """Which of one class's examples to keep: each code once, and at random, but with half the room for `fresh` ones."""
    shuffled = rng.permutation(len(codes))
    new, old = shuffled[fresh[shuffled]], shuffled[~fresh[shuffled]]
    share = max(room - len(old), (room + 1) // 2)
    kept: dict[bytes, int] = {}
    for example in np.concatenate([new[:share], old, new[share:]]):
        kept.setdefault(codes[example].tobytes(), example)
        if len(kept) == room:
            break
    return np.sort(list(kept.values()))


class Familiarity:
    """Whether a code is about as near an assembly of its class as the class's assemblies are to each other."""

    def __init__(self, pools: list[Pool]) -> None:
        # A class of few assemblies borrows from the others, and a model of few from the priors.
        overall = np.concatenate([*(pool.kinship for pool in pools), [_PRIOR_KINSHIP]]).mean()
        usual = np.array([np.mean([*pool.kinship, overall, overall]) for pool in pools])
        scatter = [pool.kinship - mean for pool, mean in zip(pools, usual, strict=True)]
        self._spread = max(np.sqrt(np.mean(np.concatenate([*scatter, _PRIOR_SCATTER]) ** 2)), _LEAST_SPREAD)
        self._limits = np.maximum(usual - _TOLERANCE * self._spread, _LOWEST_LIMIT * usual)
        self._pools = pools

    def of(self, traces: np.ndarray, codes: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """From 0 to 1, and a half at the limit of each target class."""
        nearest = np.empty(len(codes))
        for target in set(targets.tolist()):
            rows = targets == target
            nearest[rows] = self._pools[target].similarity(codes[rows]).max(axis=1)
        return 0.5 + 0.5 * np.tanh(_STEEPNESS * (nearest - self._limits[targets]) / self._spread)


def recall(pools: list[Pool], code: np.ndarray, trace: np.ndarray | None) -> tuple[int, int, float]:
    """The class, the assembly in its pool and the similarity of the memory that a cue excites most."""
    best = []
    for target, pool in enumerate(pools):
        similarity = pool.similarity(code[None])[0]
        excitation = similarity if trace is None else similarity + _repeated_share(trace, pool.traces) ** 4
        assembly = int(excitation.argmax())
        best.append((excitation[assembly], target, assembly, float(similarity[assembly])))
    return max(best)[1:]


def _repeated_share(cue: np.ndarray, traces: np.ndarray) -> np.ndarray:
    """How much of a cue each trace repeats. The cut edge of a fragment fires false spikes; its values stay true."""
    values = cue.ravel().astype(np.float64)
    shown = ~np.isnan(values)
    levels, counts = np.unique(values[shown], return_counts=True)
    if counts.max() >= len(values) / 3:  # the background, or what the hidden part was filled with
        shown &= values != levels[counts.argmax()]
    repeated = np.abs(traces.reshape(len(traces), -1)[:, shown] - values[shown]) <= 0.02 * np.abs(values[shown])
    return repeated.sum(axis=1) / max(shown.sum(), 1)
