"""Finding examples that share samples, as sliding windows do, so that a test is never of what was learnt.

An example that starts inside another is found by a hash of its first values (Rabin-Karp), and then compared.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

_ANCHOR = 8  # values that are hashed
_SPARE_BITS = 20  # so that about one set in a million has a match by chance
_MOST_BITS = 3.0  # a value is credited with no more, since pictures and cycles repeat themselves
_CONVINCING = 64  # a match this long need not reach the end, as when a row holds one channel after another
_TRIES = 16
_BATCH_VALUES = 2**20
_SIEVE_BITS = 24
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Spans:
    """Where each example lies on one line, on which those that share samples overlap and no others do."""

    recordings: np.ndarray
    """A number for each chain of overlapping examples."""
    starts: np.ndarray
    ends: np.ndarray

    @classmethod
    def of(cls, examples: Sequence[np.ndarray]) -> Self:
        if max(example.size for example in examples) < _ANCHOR:
            return cls(apart := np.arange(len(examples)), apart, apart + 1)
        sequences = [_changes(example) for example in examples]
        parents, offsets = _parents(sequences)
        recordings, starts = np.full(len(sequences), -1), np.zeros(len(sequences), np.int64)
        for example in range(len(sequences)):
            chain, link = [], example
            while link >= 0 and recordings[link] < 0:
                recordings[link] = example
                chain.append(link)
                link = parents[link]
            # The chain ends at an example already placed, at none, or (in a periodic signal) on itself.
            if link >= 0 and recordings[link] != example:
                recordings[chain], base = recordings[link], starts[link]
            else:
                base = -offsets[chain[-1]] if chain else 0
            starts[chain[::-1]] = base + np.cumsum(offsets[chain[::-1]])
        ends = starts + [len(sequence) for sequence in sequences]
        apart = recordings * (ends.max() + 1)
        return cls(recordings, starts + apart, ends + apart)

    def hold_out(self, labels: np.ndarray, share: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Mark examples to learn from, and a share of each class to test on. Those on the border are in neither.

        Whole recordings are held out, and then the end of one.
        """
        order = np.lexsort((-self.starts, np.random.default_rng(seed).permutation(len(labels))[self.recordings]))
        held = np.zeros(len(labels), bool)
        for label in np.unique(labels):
            members = order[labels[order] == label]
            held[members[: round(share * len(members))]] = True
        held &= np.isin(labels, labels[~self.touching(held)])  # a class must keep something to learn from
        return ~self.touching(held), held

    @property
    def overlapping(self) -> int:
        """How many examples share samples with another."""
        return int(np.count_nonzero(np.bincount(self.recordings)[self.recordings] > 1))

    def touching(self, chosen: np.ndarray) -> np.ndarray:
        """Which examples share samples with any of those marked, themselves included."""
        begun = np.sort(self.starts[chosen]).searchsorted(self.ends)
        return begun > np.sort(self.ends[chosen]).searchsorted(self.starts, side="right")


def _changes(example: np.ndarray) -> np.ndarray:
    """The values without their repeats, since silence matches silence anywhere."""
    values = np.nan_to_num(example.ravel()) if example.dtype.kind == "f" else example.ravel()
    return values[np.append(True, values[1:] != values[:-1])]


def _parents(sequences: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """For each example, the one in which it starts soonest (or -1), and how far in. A copy starts in its original."""
    parents, offsets, tries = np.full(len(sequences), -1), np.zeros(len(sequences), int), np.zeros(len(sequences), int)
    least, originals = _least_variety(sequences), dict[int, int]()
    for index, sequence in enumerate(sequences):
        original = originals.setdefault(hash(sequence.tobytes()), index)
        if original != index and _continues(sequences[original], sequence, least):
            parents[index] = original
    seekers = [index for index in np.flatnonzero(parents < 0) if len(sequences[index]) >= max(least, _ANCHOR)]
    for offset, host, guest in _sightings(sequences, np.array(seekers, int)):
        if (parents[guest] < 0 or offset < offsets[guest]) and tries[guest] < _TRIES:
            if _continues(sequences[host][offset:], sequences[guest], least):
                parents[guest], offsets[guest] = host, offset
            else:
                tries[guest] += 1
    return parents, offsets


def _sightings(sequences: list[np.ndarray], seekers: np.ndarray) -> Iterator[list[int]]:
    """The offset, the host and the guest, wherever a seeker's first values seem to lie within another example."""
    if not len(seekers):
        return
    anchors = _hashes(np.concatenate([sequences[index][:_ANCHOR] for index in seekers]))[::_ANCHOR]
    by_hash = np.argsort(anchors)
    anchors, seekers = anchors[by_hash], seekers[by_hash]
    sieve, shift = np.zeros(2**_SIEVE_BITS, bool), np.uint64(64 - _SIEVE_BITS)
    sieve[anchors >> shift] = True
    bounds = np.cumsum([0, *map(len, sequences)])
    cuts = np.flatnonzero(np.diff(bounds[:-1] // _BATCH_VALUES, prepend=-1))
    for first, last in pairwise([*cuts, len(sequences)]):
        hashes = _hashes(np.concatenate(sequences[first:last]))
        places = np.flatnonzero(sieve[hashes >> shift])
        found = anchors.searchsorted(hashes[places]).clip(max=len(anchors) - 1)
        hosts = bounds.searchsorted(places + bounds[first], side="right") - 1
        sightings = np.column_stack([places + bounds[first] - bounds[hosts], hosts, seekers[found]])
        sightings = sightings[(anchors[found] == hashes[places]) & (sightings[:, 0] > 0) & (hosts != seekers[found])]
        sightings = sightings[np.lexsort((sightings[:, 0], sightings[:, 2]))]
        ranks = np.arange(len(sightings)) - sightings[:, 2].searchsorted(sightings[:, 2])
        yield from sightings[ranks < _TRIES].tolist()


def _hashes(values: np.ndarray) -> np.ndarray:
    """One for each run of `_ANCHOR` values, made by doubling the runs' length."""
    hashes, run = (values.astype(np.float64) + 0.0).view(np.uint64), 1
    while run < _ANCHOR:
        hashes = (hashes ^ (hashes >> np.uint64(32))) * _MIXER
        hashes, run = hashes[:-run] * np.uint64(2 * run + 1) + hashes[run:], 2 * run
    return hashes * _MIXER


def _least_variety(sequences: list[np.ndarray]) -> float:
    """How many distinct runs of three values make an overlap: the birthday bound, over the entropy of one value."""
    values = np.concatenate([sequence[:_CONVINCING] for sequence in sequences[:1000]]).astype(float)
    shares = [np.unique(part, return_counts=True)[1] / len(values) for part in (values, np.diff(values))]
    bits = min(_MOST_BITS, *(-share @ np.log2(share) for share in shares))
    return (2 * np.log2(len(sequences)) + _SPARE_BITS) / max(bits, 1)


def _continues(tail: np.ndarray, sequence: np.ndarray, least_variety: float) -> bool:
    shared = min(len(tail), len(sequence), _CONVINCING)
    start = sequence[:shared].tolist()
    return start == tail[:shared].tolist() and len(set(zip(start, start[1:], start[2:], strict=False))) >= least_variety
