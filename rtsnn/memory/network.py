"""What both presets share: an encoder, output weights, a pool of assemblies a class, and how a lesson changes them."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import chain
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from msgspec.structs import replace

from rtsnn.compiler.bits import WORD
from rtsnn.cores import share_out
from rtsnn.memory import assemblies
from rtsnn.memory.assemblies import Pool
from rtsnn.memory.encoder import Encoder, Part, require, require_array
from rtsnn.memory.familiarity import Familiarity
from rtsnn.memory.hearing.encoder import RecordingEncoder
from rtsnn.memory.hearing.resemblance import Resemblance
from rtsnn.memory.ranking import likeliest

Block = TypeVar("Block")
Progress = Callable[[str, int, int], None]  # a stage's name, the examples done, and how many it has

BLOCK = 512  # examples that go through the layers together, and stay in the cache
_TURN = 8 * BLOCK  # examples between two reports of progress
_RANKED = 4  # classes in a verdict
_FEWEST_REHEARSED = 500  # old assemblies a pass
_CALIBRATION_EXAMPLES = 2000
_VARIANTS, _FEWEST_ROUNDS, _MOST_ROUNDS = 10_000, 2, 8


class Lesson(NamedTuple):
    """Examples to learn and how to go about it. `targets` number the classes; new ones follow the old."""

    traces: np.ndarray
    targets: np.ndarray
    passes: int | None
    k: float
    rng: np.random.Generator
    threads: int
    progress: Progress

    def in_turns(self, order: np.ndarray) -> Iterator[np.ndarray]:
        """Pieces of an order of examples, each reported as learnt when the next is asked for."""
        for start in range(0, len(order), _TURN):
            yield order[start : start + _TURN]
            self.progress("learning", min(start + _TURN, len(order)), len(order))


def unwatched(stage: str, done: int, total: int) -> None:
    pass


def in_blocks(work: Callable[[Any], Block], rows: np.ndarray | list[np.ndarray], threads: int) -> Iterator[Block]:
    """Apply `work` to successive blocks of rows. Threads meet after each turn, so that Ctrl-C is not kept waiting."""

    def work_on(turn: np.ndarray | list[np.ndarray], share: slice) -> list[Block]:
        own = turn[share]
        return [work(own[start : start + BLOCK]) for start in range(0, len(own), BLOCK)]

    for first in range(0, len(rows), threads * _TURN):
        turn = rows[first : first + threads * _TURN]
        yield from chain.from_iterable(share_out(partial(work_on, turn), len(turn), -(-len(turn) // threads)))


class Verdict(NamedTuple):
    targets: list[int]  # the likeliest classes, best first
    probabilities: list[float]
    familiarity: float  # of the trace, as one of the first


class Network(Part, frozen=True, tag_field="preset"):
    encoder: Encoder
    weights: np.ndarray  # (memory neurons, classes)
    pools: list[Pool]  # one a class
    seen: int  # examples, in all lessons
    grown_from: int  # how many examples the encoder and weights were last built from
    sharpness: float = 1.0  # scales the evidence, so that probabilities match how often they come true

    @classmethod
    def blank(cls, encoder: Encoder) -> Self:
        return cls(encoder, np.empty((encoder.neurons, 0), np.float32), [], 0, 0)

    def respond(self, traces: np.ndarray, association: bool) -> tuple[np.ndarray, np.ndarray]:
        """The codes of `traces`, and `(traces, classes)` evidence: log probabilities, up to a constant a row."""
        raise NotImplementedError

    def judge(self, traces: np.ndarray, association: bool) -> list[Verdict]:
        codes, evidence = self.respond(traces, association)
        ranked, probabilities = likeliest(evidence, _RANKED)
        return [
            Verdict(targets, chances, self.familiarity.of(traces[row], codes[row], targets[0]))
            for row, (targets, chances) in enumerate(zip(ranked.tolist(), probabilities.tolist(), strict=True))
        ]

    def _default_passes(self, examples: int) -> int:
        raise NotImplementedError

    def _trained(self, lesson: Lesson, codes: np.ndarray, order: np.ndarray) -> np.ndarray:
        """The weights after presenting the lesson's examples as `order` lists them."""
        raise NotImplementedError

    def taught(self, lesson: Lesson) -> Self:
        """The network after a lesson, with what it remembers rehearsed so that old classes are not forgotten."""
        pools = self._remembered(lesson)
        old_targets = (np.full(len(pool.codes), target) for target, pool in enumerate(pools))
        whole = lesson._replace(
            traces=np.concatenate([*(pool.traces for pool in pools), lesson.traces]),
            targets=np.concatenate([*old_targets, lesson.targets]),
        )
        old, classes = len(whole.traces) - len(lesson.traces), int(whole.targets.max()) + 1
        network = replace(self, seen=self.seen + len(lesson.traces))
        if network._outgrown_by(whole, lesson):
            encoder = self.encoder.grown(whole.traces, whole.targets, lesson.rng)
            unwired = np.zeros((encoder.neurons, classes), np.float32)
            network = replace(network, encoder=encoder, weights=unwired, grown_from=len(whole.traces))
            codes, rehearsed, pools = network._encode(whole), old, []
            network = replace(network, sharpness=network._calibrated(whole, codes))
        else:
            network = replace(network, weights=np.pad(self.weights, ((0, 0), (0, classes - len(pools)))))
            codes = np.concatenate([*(pool.codes for pool in pools), self._encode(lesson)])
            rehearsed = max(_FEWEST_REHEARSED, 4 * len(lesson.traces))
        drill, drilled = network._with_variants(whole, codes)
        weights = network._trained(drill, drilled, self._schedule(lesson, np.arange(old, len(drilled)), old, rehearsed))
        return replace(network, weights=weights, pools=list(self._imprinted(whole, codes, old, pools)))

    def _outgrown_by(self, whole: Lesson, lesson: Lesson) -> bool:
        """Whether to start again from the examples at hand, which loses what was learnt from any others."""
        if self.encoder.varies:
            return True  # variants are not remembered, so old classes would be rehearsed without theirs
        if len(self.pools) < 2 and lesson.targets.max() >= len(self.pools):
            return True  # there is no decision to lose
        newcomers = lesson.traces[np.flatnonzero(lesson.targets >= len(self.pools))[:BLOCK]]
        if len(newcomers) and not self.encoder.covers(newcomers):
            return True
        return 2 * len(whole.traces) >= self.seen and (len(newcomers) > 0 or len(whole.traces) >= 2 * self.grown_from)

    def _imprinted(self, whole: Lesson, codes: np.ndarray, old: int, reusable: list[Pool]) -> Iterator[Pool]:
        """Each class's pool, chosen from its `old` assemblies and the examples after them."""
        classes = int(whole.targets.max()) + 1
        room = assemblies.capacity(self.encoder, classes)
        for target in range(classes):
            members = np.flatnonzero(whole.targets == target)
            if reusable and members[-1] < old and len(members) <= room:
                yield reusable[target]
            else:
                members = members[assemblies.choose(codes[members], members >= old, room, whole.rng)]
                yield Pool.imprinted(whole.traces[members], codes[members])

    def _remembered(self, lesson: Lesson) -> list[Pool]:
        """The pools without what the lesson teaches again, so that a corrected label replaces the old one."""
        if not self.pools:
            return []
        repeated, pools = {trace.tobytes() for trace in lesson.traces}, []
        for pool in self.pools:
            kept = np.array([trace.tobytes() not in repeated for trace in pool.traces])
            changed = kept.any() and not kept.all()  # a class is never left with no assembly
            pools.append(Pool.imprinted(pool.traces[kept], pool.codes[kept]) if changed else pool)
        return pools

    def _encode(self, lesson: Lesson) -> np.ndarray:
        traces = lesson.traces
        codes, done = np.empty((len(traces), self.encoder.neurons // WORD), np.uint64), 0
        for block in in_blocks(self.encoder.encode, traces, lesson.threads):
            codes[done : done + len(block)] = block
            done += len(block)
            lesson.progress("encoding", done, len(traces))
        return codes

    def _with_variants(self, lesson: Lesson, codes: np.ndarray) -> tuple[Lesson, np.ndarray]:
        """The lesson and its codes with variants appended, the more the fewer its examples, if the encoder has any."""
        if not self.encoder.varies:
            return lesson, codes
        rounds = min(max(_VARIANTS // len(codes), _FEWEST_ROUNDS), _MOST_ROUNDS)
        sources = np.tile(np.arange(len(codes)), rounds)
        blocks = np.split(sources, range(BLOCK, len(sources), BLOCK))
        variants = np.concatenate([self.encoder.varied(lesson.traces[block], lesson.rng) for block in blocks])
        codes = np.concatenate([codes, self._encode(lesson._replace(traces=variants))])
        return lesson._replace(targets=np.tile(lesson.targets, 1 + rounds)), codes

    def _schedule(self, lesson: Lesson, new: np.ndarray, old: int = 0, rehearsed: int = 0) -> np.ndarray:
        """An order of examples. Each pass shuffles the new examples with up to `rehearsed` of the `old`."""
        rng = lesson.rng
        passes = lesson.passes or self._default_passes(len(new) + min(old, rehearsed))
        return np.concatenate([rng.permutation(np.r_[rng.permutation(old)[:rehearsed], new]) for _ in range(passes)])

    def _calibrated(self, lesson: Lesson, codes: np.ndarray) -> float:
        """The sharpness under which a trial readout best foresees examples that were kept from it."""
        sample = lesson.rng.permutation(len(codes))[:_CALIBRATION_EXAMPLES]
        held_out, shown = np.split(sample, [len(sample) // 4])
        held_out = held_out[np.isin(lesson.targets[held_out], lesson.targets[shown])]
        if len(held_out) < 10:
            return 1.0
        quiet = lesson._replace(progress=unwatched)
        trial = replace(self, weights=self._trained(quiet, codes, self._schedule(lesson, shown)))
        _, evidence = trial.respond(lesson.traces[held_out], association=False)
        behind = evidence - evidence[np.arange(len(held_out)), lesson.targets[held_out], None]
        choices = np.geomspace(1 / 32, 2, 25)
        surprise = [np.logaddexp.reduce(choice * behind, axis=1).sum() for choice in choices]
        return float(choices[np.argmin(surprise + 4 * np.log(choices) ** 2)])  # few examples move it little

    @cached_property
    def familiarity(self) -> Familiarity | Resemblance:
        if isinstance(self.encoder, RecordingEncoder):
            return Resemblance(self.encoder, self.pools)
        return Familiarity(self.pools)

    def check(self) -> None:
        self.encoder.check()
        require(self.pools and 0 < self.grown_from <= self.seen < 2**62 and 0 < self.sharpness < 100, "learning state")
        require_array("output weights", self.weights, np.float32, (self.encoder.neurons, len(self.pools)), 0, 1e12)
        for pool in self.pools:
            pool.check(self.encoder)
