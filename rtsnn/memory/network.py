"""What both presets share: an encoder, output weights, a pool of assemblies a class, and how a lesson changes them."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import chain
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from rtsnn.compiler.bits import WORD
from rtsnn.cores import share_out
from rtsnn.memory import assemblies
from rtsnn.memory.assemblies import Pool
from rtsnn.memory.encoder import Encoder, Part, require, require_array, unset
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
_FEWEST_DRAWS = 5  # of each class a pass, or a very rare one would be forgotten
_FEW_TO_REGROW = 100  # examples, from which a model is regrown in a moment
_LARGE = 0.2  # of the examples at hand: a new class in such a lesson is worth regrowing for
_SLIGHT = 0.01  # of all that was taught: a smaller lesson moves the weights only where they are wrong
_MOST_STRANGERS, _STRANGERS_BYTES = 2000, 16 << 20
_CALIBRATION_EXAMPLES = 2000
_VARIANTS, _FEWEST_ROUNDS, _MOST_ROUNDS = 10_000, 2, 8


class Lesson(NamedTuple):
    """Examples to learn and how to go about it. `targets` number the classes; new ones follow the old."""

    traces: np.ndarray
    targets: np.ndarray
    passes: int | None
    k: float
    association: bool
    rng: np.random.Generator
    threads: int
    progress: Progress
    held: np.ndarray = np.empty(0, bool)
    """Marks the examples that the weights already allow for, which need only keep their answers."""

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


def _drawn(standing: ArrayLike, count: int, rng: np.random.Generator) -> np.ndarray:
    """Remembered examples in proportion to how many each stands for, by systematic sampling."""
    if not count:
        return np.empty(0, np.int64)
    shuffled = rng.permutation(np.size(standing))
    edges = np.cumsum(np.take(standing, shuffled))
    return shuffled[edges.searchsorted((np.arange(count) + rng.random()) / count * edges[-1])]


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
    counts: list[int] = []  # noqa: RUF012 - msgspec copies it; examples of each class in all lessons, if known
    strangers: np.ndarray = unset()  # traces of none of the classes, which a listener is to pass over

    @classmethod
    def blank(cls, encoder: Encoder) -> Self:
        return cls(encoder, np.empty((encoder.neurons, 0), np.float32), [], 0, 0)

    def respond(self, traces: np.ndarray, association: bool) -> tuple[np.ndarray, np.ndarray]:
        """The codes of `traces`, and `(traces, classes)` evidence: log probabilities, up to a constant a row."""
        raise NotImplementedError

    def compared(self, traces: np.ndarray, response: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What `familiarity` goes by, given the first result of `respond`."""
        return traces, response

    def ignoring(self, traces: np.ndarray, rng: np.random.Generator) -> Self:
        """With more strangers. If there are too many, the new ones get half the room."""
        known = np.concatenate([self.strangers, traces]) if len(self.strangers) else traces
        room, fresh = min(_MOST_STRANGERS, _STRANGERS_BYTES // traces[0].nbytes), len(self.strangers)
        return replace(self, strangers=known[assemblies.choose(known, np.arange(len(known)) >= fresh, room, rng)])

    @property
    def live(self) -> "Network":
        """The network that a listener asks."""
        return self

    def judge(self, traces: np.ndarray, association: bool) -> list[Verdict]:
        response, evidence = self.respond(traces, association)
        traces, codes = self.compared(traces, response)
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
        old_targets = np.repeat(np.arange(len(pools)), [len(pool.codes) for pool in pools])
        whole = lesson._replace(
            traces=np.concatenate([*(pool.traces for pool in pools), lesson.traces]),
            targets=np.concatenate([old_targets, lesson.targets]),
            held=np.zeros(len(old_targets) + len(lesson.targets), bool),
        )
        old, classes = len(old_targets), int(whole.targets.max()) + 1
        counts = np.pad(self._class_counts(), (0, classes - len(pools)))
        rehearsed = min(max(_FEWEST_REHEARSED, 4 * len(lesson.traces)), int(counts.sum()))
        shares = np.maximum(counts, np.minimum(counts, _FEWEST_DRAWS) * counts.sum() / max(rehearsed, 1))
        standing = shares[old_targets] / np.bincount(old_targets)[old_targets]  # how many examples each stands for
        counts += np.bincount(lesson.targets, minlength=classes)
        network = replace(self, seen=self.seen + len(lesson.traces), counts=counts.tolist())
        if network._outgrown_by(whole, lesson):
            encoder = self.encoder.grown(whole.traces, whole.targets, lesson.rng)
            unwired = np.zeros((encoder.neurons, classes), np.float32)
            network = replace(network, encoder=encoder, weights=unwired, grown_from=len(whole.traces))
            codes, rehearsed, pools = network._encode(whole), max(rehearsed, old), []
            network = replace(network, sharpness=network._calibrated(whole, codes, standing))
        else:
            network = replace(network, weights=np.pad(self.weights, ((0, 0), (0, classes - len(pools)))))
            codes = np.concatenate([*(pool.codes for pool in pools), self._encode(lesson)])
            whole.held[:old] = True
            if len(lesson.traces) < _SLIGHT * self.seen:
                whole.held[old:] = self.respond(lesson.traces, lesson.association)[1].argmax(axis=1) == lesson.targets
        weights = network._drilled(whole, codes, standing, rehearsed)
        return replace(network, weights=weights, pools=list(self._imprinted(whole, codes, old, pools)))

    def _outgrown_by(self, whole: Lesson, lesson: Lesson) -> bool:
        """Whether to start again from the examples at hand, which loses what was learnt from any others."""
        if len(self.pools) < 2 and lesson.targets.max() >= len(self.pools):
            return True  # there is no decision to lose
        newcomers = lesson.traces[np.flatnonzero(lesson.targets >= len(self.pools))[:BLOCK]]
        if len(newcomers) and not self.encoder.covers(newcomers):
            return True
        examples = len(whole.traces)
        if examples <= _FEW_TO_REGROW and (len(newcomers) or self.encoder.varies):
            return True
        is_large = len(newcomers) > 0 and len(lesson.traces) >= _LARGE * examples
        return 2 * examples >= self.seen and (is_large or examples >= 2 * self.grown_from)

    def _class_counts(self) -> np.ndarray:
        """Format 1 did not keep them. A pool with room has all of its class, and the full ones share the rest."""
        if self.counts or not self.pools:
            return np.array(self.counts, np.int64)
        counts = np.array([len(pool.codes) for pool in self.pools])
        full = np.flatnonzero(counts >= assemblies.capacity(self.encoder, len(counts)))
        if len(full):
            # Calibrated probabilities average to the real shares, so those are the fixed point of this mixing.
            evidence = [self.respond(self.pools[target].traces, association=False)[1][:, full] for target in full]
            mixing = np.array([np.exp(some - np.logaddexp.reduce(some, 1, keepdims=True)).mean(0) for some in evidence])
            shares, total = np.linalg.matrix_power(mixing, 32).mean(axis=0), self.seen - np.delete(counts, full).sum()
            counts[full] = np.maximum(counts[full], shares * total)
        return counts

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

    def _drilled(self, whole: Lesson, codes: np.ndarray, standing: np.ndarray, rehearsed: int) -> np.ndarray:
        """The weights after the new examples, `rehearsed` of the old, and any variants that the encoder has."""
        shown = np.arange(len(standing), len(codes))
        if not self.encoder.varies:
            return self._trained(whole, codes, self._schedule(whole, shown, standing, rehearsed))
        shown = np.r_[_drawn(standing, rehearsed, whole.rng), shown]  # drawn once, since each costs a variant
        rounds = min(max(_VARIANTS // len(codes), _FEWEST_ROUNDS), _MOST_ROUNDS)
        held, learnt = shown[whole.held[shown]], shown[~whole.held[shown]]
        sources = np.r_[np.tile(held, rounds)[: max(len(held), _FEWEST_REHEARSED)], np.tile(learnt, rounds)]
        blocks = np.split(sources, range(BLOCK, len(sources), BLOCK))
        variants = np.concatenate([self.encoder.varied(whole.traces[block], whole.rng) for block in blocks])
        rows = np.r_[: len(codes), sources]
        shown = np.r_[shown, len(codes) : len(rows)]
        codes = np.concatenate([codes, self._encode(whole._replace(traces=variants))])
        drill = whole._replace(targets=whole.targets[rows], held=whole.held[rows])
        return self._trained(drill, codes, self._schedule(drill, shown))

    def _schedule(self, lesson: Lesson, new: np.ndarray, standing: ArrayLike = (), rehearsed: int = 0) -> np.ndarray:
        """An order of examples. Each pass shuffles the new ones with `rehearsed` draws of the old."""
        rng, passes = lesson.rng, lesson.passes or self._default_passes(len(new) + rehearsed)
        return np.concatenate([rng.permutation(np.r_[_drawn(standing, rehearsed, rng), new]) for _ in range(passes)])

    def _calibrated(self, lesson: Lesson, codes: np.ndarray, standing: np.ndarray) -> float:
        """The sharpness under which a trial readout best foresees examples that were kept from it."""
        sample = lesson.rng.permutation(len(codes))
        if len(standing):  # thin out the classes that are remembered more fully than others
            weights = np.pad(standing, (0, len(codes) - len(standing)), constant_values=1)
            sample = sample[lesson.rng.random(len(codes)) * weights.max() < weights[sample]]
        sample = sample[:_CALIBRATION_EXAMPLES]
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
        if not isinstance(self.encoder, RecordingEncoder):
            return Familiarity(self.pools)
        strangers = self._as_compared(self.strangers) if len(self.strangers) else None
        return Resemblance(self.encoder, self._compared_pools(), strangers)

    def _compared_pools(self) -> list[Pool]:
        return self.pools

    def _as_compared(self, traces: np.ndarray) -> Pool:
        return Pool(*self.compared(traces, self.respond(traces, association=False)[0]), np.empty(0))

    def check(self) -> None:
        self._check_memory()
        require_array("output weights", self.weights, np.float32, (self.encoder.neurons, len(self.pools)), 0, 1e12)

    def _check_memory(self) -> None:
        self.encoder.check()
        require(self.pools and 0 < self.grown_from <= self.seen < 2**62 and 0 < self.sharpness < 100, "learning state")
        require(len(self.counts) in (0, len(self.pools)) and all(0 < count < 2**62 for count in self.counts), "counts")
        for pool in self.pools:
            pool.check(self.encoder)
        if self.strangers.shape != (0,):
            dtype, shape = self.encoder.trace_form
            require_array("strangers", self.strangers, dtype, (*self.strangers.shape[:1], *shape))
