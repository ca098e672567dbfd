"""Associative memory: assemblies, each linked by the Hebb rule to the neurons that fired for one example."""

from functools import cached_property
from typing import Self

import numpy as np

from rtsnn.compiler import bits
from rtsnn.compiler.kernel import kernel
from rtsnn.memory.encoder import Encoder, Part, require, require_array
from rtsnn.memory.ranking import leaders

_FEWEST, _USUAL, _MOST = 5, 300, 1000  # assemblies a class
_CLASS_BYTES, _MODEL_BYTES = 700_000, 48 << 20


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
        return cls(traces, codes, kin(codes)[1] if len(codes) > 1 else np.empty(0, np.float32))

    def similarity(self, code: np.ndarray) -> np.ndarray:
        """To each assembly: shared spikes over the geometric mean of the two counts, from 0 to 1."""
        similarity = np.empty(len(self.codes), np.float32)
        _compare(code, self.codes, self._gains, similarity)
        return similarity

    def nearest(self, code: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Up to `count` assemblies and their similarities, the nearest first."""
        similarity = self.similarity(code)
        assemblies = leaders(similarity, count)
        return assemblies, similarity[assemblies]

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


def kin(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each code, which of the others is nearest, and its similarity."""
    fellows, kinship = np.zeros(len(codes), np.int64), np.zeros(len(codes), np.float32)
    _pair_off(codes, _gains(codes), fellows, kinship)
    return fellows, kinship


@kernel
def _compare(code: np.ndarray, others: np.ndarray, gains: np.ndarray, similarity: np.ndarray) -> None:
    gain = np.float32(1) / np.sqrt(np.float32(max(bits.shared(code, code), 1)))
    for other in range(len(others)):
        similarity[other] = np.float32(bits.shared(code, others[other])) * gains[other] * gain


@kernel
def _pair_off(codes: np.ndarray, gains: np.ndarray, fellows: np.ndarray, kinship: np.ndarray) -> None:
    for later in range(len(codes)):
        for earlier in range(later):
            similarity = np.float32(bits.shared(codes[later], codes[earlier])) * gains[earlier] * gains[later]
            for one, other in (later, earlier), (earlier, later):
                if similarity > kinship[one]:
                    fellows[one], kinship[one] = other, similarity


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
