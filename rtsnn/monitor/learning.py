"""Fill the memories from normal data, and set the limits from how well its parts recall each other."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.lib.stride_tricks import sliding_window_view

from rtsnn.errors import InputError
from rtsnn.monitor.memory import banks_of, coreset, distances
from rtsnn.monitor.model import MAX_UNITS, Channel, Memory, Normal, size_of, width_of
from rtsnn.monitor.pyramid import FIRST_LEVELS, LEVELS, LINKS, SCALE, SPECTRUM, TICK, VIEWS
from rtsnn.monitor.windows import Key, add_surprises, memories_of, windows_of

WIDTHS_A_LESSON = 4  # a memory needs this many of its windows, end to end, to hold some out
LEAST_FRAMES = WIDTHS_A_LESSON * width_of(0)
MARGIN = 1.5  # of the limit over the novelty of held-out normal data
LONE = 2.5  # a stretch that is this many times as novel as most is a lone event, and does not set the limit

_FOLDS = 20
_TRUSTED = 250  # windows end to end; a memory that was tested on fewer has less say
_RARE = 0.98
_SPREAD_SHARE, _LEAST_SPREAD = 0.1, 0.02  # added to a spread: a share of the usual distance, and of the channel's unit
_OCTAVE_SPREAD = 0.15  # or, for a spectrum, nepers; more for one of few octaves, which chance moves further
_LEAST_NOVELTY, _LEAST_LASTING = 1.0, 0.55  # in spreads; a short lesson of noise hides how far that can stray
_ALIKE = 1e-3  # windows this close are one
_GROWTH = 4  # of a memory, through later lessons
_RIDGE, _LINKED = 0.003, 0.7  # a channel is linked if the others leave less than this share of its variance
_SEAM = 32  # frames that are matched in a splice


def capacity(view: int, level: int) -> int:
    """Narrow windows come most often, so their memories are the smallest."""
    return min(128 << level, {SPECTRUM: 128, LINKS: 64}.get(view, MAX_UNITS // _GROWTH))


class _Selection:
    """The coreset of any number of windows, in bounded memory: only those that it fails to recall are kept for it."""

    def __init__(self, key: Key, known: Memory | None) -> None:
        self.windows, self.ends = np.empty((0, size_of(*key[1:])), np.float32), np.empty(0, np.int64)
        self._count, self._radius = capacity(*key[1:]), known.usual if known else _ALIKE
        self.known = banks_of(known.windows, known.reaches) if known else banks_of(self.windows)
        self._banks = self.known

    def add(self, ends: np.ndarray, windows: np.ndarray) -> None:
        new = distances(self._banks, windows) > self._radius
        self.windows, self.ends = np.r_[self.windows, windows[new]], np.r_[self.ends, ends[new]]
        if len(self.ends) > 2 * self._count:
            self.thin()

    def thin(self) -> None:
        kept, radius = coreset(self.windows, distances(self.known, self.windows), self._count, _ALIKE)
        self.windows, self.ends, self._radius = self.windows[kept], self.ends[kept], max(radius, self._radius)
        self._banks = np.r_[self.known, banks_of(self.windows)]

    def held_out(self, ends: np.ndarray, windows: np.ndarray, fold: int, width: int) -> Iterator[np.ndarray]:
        """Ends and distances, with each `fold` of frames recalled only by windows that lie well away from it."""
        for number in np.unique(ends // fold):
            away = np.abs(self.ends - (number + 0.5) * fold) > fold / 2 + max(width, fold)
            if len(banks := np.r_[self.known, banks_of(self.windows[away])]):
                inside = ends // fold == number
                yield np.stack([ends[inside], distances(banks, windows[inside])])


def first_lesson(samples: np.ndarray, sample_rate: float, names: tuple[str, ...] | None) -> Normal:
    """It settles the units, the widths and the limits."""
    if len(samples) < LEAST_FRAMES:
        raise InputError(f"{len(samples)} frames are too little normal data; give at least {LEAST_FRAMES}")
    scales = np.array([_scale(column, index) for index, column in enumerate(samples.T)], SCALE)
    links = _links(samples, scales)
    keys = [
        (channel, view, level)
        for channel, view, level in product(range(len(scales)), VIEWS, range(LEVELS))
        if FIRST_LEVELS[view] <= level and WIDTHS_A_LESSON * width_of(level) <= len(samples)
        if view != LINKS or (len(links) and links[channel].any())
    ]
    selections, tests = _study(samples, scales, links, dict.fromkeys(keys))
    channels = []
    for index, column in enumerate(samples.T):
        memories, sums = [], np.zeros(len(samples) // TICK)
        for key in (key for key in tests if key[0] == index):
            memories.append(_memory(key, selections[key].windows, tests[key][1], len(samples)))
            add_surprises(sums, memories[-1], tests[key][0].astype(np.int64), tests[key][1].astype(np.float32))
        if not memories:
            raise InputError(f"channel {index} has too many missing samples to learn from")
        scale: dict[str, Any] = {name: float(scales[name][index]) for name in ("centre", "unit")}
        channels.append(Channel(**scale, **_extremes(column), **_limits(sums, memories), memories=memories))
    normal = Normal(sample_rate=sample_rate, channels=channels, names=names, links=links, context=samples)
    return replace(normal, context=np.array(samples[-3 * normal.widest :], np.float64))


def later_lesson(normal: Normal, samples: np.ndarray) -> Normal:
    """It adds windows and leaves the limits, so that learning one false alarm does not dull the monitor to others."""
    if not len(samples):
        raise InputError("there are no frames to learn")
    known = memories_of(normal)
    selections, tests = _study(_spliced(normal, samples), normal.scales, normal.links, dict(known))
    channels = []
    for index, channel in enumerate(normal.channels):
        memories, reaches = [], dict.fromkeys(VIEWS, 1.0)
        for memory in sorted(channel.memories, key=lambda memory: memory.level):
            key, width = (index, memory.view, memory.level), width_of(memory.level)
            ends, found = tests.get(key, np.empty((2, 0)))
            found = found[(ends >= normal.widest + width) & (ends <= normal.widest + len(samples))]
            if len(found) and len(samples) >= WIDTHS_A_LESSON * width:  # else it goes by the narrower windows
                rare = np.quantile(found, np.clip(1 - 8 * width / len(samples), 0.5, _RARE))  # no one event moves it
                reaches[memory.view] = max(float(rare) / (memory.usual + memory.spread), 1)
            memories.append(_grown(memory, selections[key].windows, reaches[memory.view]))
        extremes = {
            name: (min if name == "lowest" else max)(getattr(channel, name), value)
            for name, value in _extremes(samples[:, index]).items()
        }
        channels.append(replace(channel, **extremes, memories=memories))
    return replace(normal, channels=channels)


def _study(
    samples: np.ndarray, scales: np.ndarray, links: np.ndarray, known: dict[Key, Memory | None]
) -> tuple[dict[Key, _Selection], dict[Key, np.ndarray]]:
    """Each memory's new windows; and the ends and held-out distances of those that could be tested."""
    selections = {key: _Selection(key, memory) for key, memory in known.items()}
    tests: dict[Key, list[np.ndarray]] = defaultdict(list)
    for key, ends, windows in windows_of(samples, scales, links, known, judged_only=False):
        selections[key].add(ends, windows)
    for selection in selections.values():
        selection.thin()
    for key, ends, windows in windows_of(samples, scales, links, known, judged_only=True):
        tests[key] += selections[key].held_out(ends, windows, -(-len(samples) // _FOLDS), width_of(key[2]))
    return selections, {key: np.hstack(parts) for key, parts in tests.items() if parts}


def _memory(key: Key, windows: np.ndarray, held_out: np.ndarray, frames: int) -> Memory:
    _, view, level = key
    usual = float(np.median(held_out))
    rare = max(float(np.quantile(held_out, _RARE)), float(np.median(_peaks(held_out))))
    least = _OCTAVE_SPREAD * (1 + 3 / level) if view == SPECTRUM else _LEAST_SPREAD
    return Memory(
        view=view,
        level=level,
        windows=windows,
        reaches=np.ones(len(windows), np.float32),
        usual=max(usual, _ALIKE),
        spread=rare - usual + _SPREAD_SHARE * usual + least,
        weight=min(frames / width_of(level) / _TRUSTED, 1) ** 0.5,
    )


def _peaks(values: np.ndarray) -> np.ndarray:
    """The highest in each fold. Their median is what recurs, such as a heartbeat's edge, however brief it is."""
    return np.array([fold.max() for fold in np.array_split(values, min(_FOLDS, len(values)))])


def _grown(memory: Memory, new: np.ndarray, reach: float) -> Memory:
    windows, reaches = np.r_[new, memory.windows], np.r_[np.full(len(new), reach, np.float32), memory.reaches]
    if len(windows) > (most := _GROWTH * capacity(memory.view, memory.level)):
        kept, _ = coreset(windows, np.full(len(windows), 1e15), most, 0)
        windows, reaches = windows[kept], reaches[kept]
    return replace(memory, windows=windows, reaches=reaches)


def _limits(sums: np.ndarray, memories: list[Memory]) -> dict[str, Any]:
    """From the squared novelty of held-out data at each tick."""
    unit = np.sqrt(sum(memory.weight for memory in memories))
    limit, span = _limit(sums, _LEAST_NOVELTY * unit), width_of(max(memory.level for memory in memories)) // 2 // TICK
    running = np.cumsum(np.minimum(sums, limit**2))
    return {"limit": limit, "lasting_limit": _limit((running[span:] - running[:-span]) / span, _LEAST_LASTING * unit)}


def _limit(sums: np.ndarray, least: float) -> float:
    peaks = np.sqrt(_peaks(sums))
    return MARGIN * float(max(peaks[peaks <= LONE * max(np.median(peaks), least)].max(), least))


def _scale(column: np.ndarray, index: int) -> tuple[float, float]:
    if len(values := column[np.isfinite(column)]) < LEAST_FRAMES // 2:
        raise InputError(f"channel {index} has too many missing samples to learn from")
    if (size := float(np.abs(values, dtype=np.float64).max())) > 1e290:
        raise InputError(f"channel {index} has values beyond 1e290; check how the data was read")
    values = values / np.float64(size or 1)  # so that no square overflows
    return size * values.mean(), max(size * values.std() or 1e-3 * size or 1e-3, 1e-300)


def _links(samples: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Least-squares residuals of each channel on the others, at unit variance: the rows of the precision matrix."""
    some = samples[:: len(samples) // 2**16 | 1]
    rows = (some[np.isfinite(some).all(axis=1)] - scales["centre"]) / scales["unit"]
    if len(rows) < 8 * len(scales):
        return np.empty((0, len(scales)), np.float32)
    precision = np.linalg.inv(rows.T @ rows / len(rows) + _RIDGE * np.eye(len(scales)))
    left = 1 / np.diag(precision)
    linked = left < _LINKED * rows.var(axis=0)
    return np.ascontiguousarray((precision * (linked * np.sqrt(left))[:, None])[: len(left) * linked.any()], np.float32)


def _extremes(column: np.ndarray) -> dict[str, Any]:
    def longest(marks: np.ndarray) -> int:
        return int(np.diff(np.flatnonzero(np.r_[True, ~marks, True])).max()) - 1

    values = column[is_there := np.isfinite(column)].astype(np.float64).clip(-1e300, 1e300)
    return {
        "lowest": float(values.min(initial=1e300)),
        "highest": float(values.max(initial=-1e300)),
        "longest_flat": longest(values[1:] == values[:-1]),
        "longest_gap": longest(~is_there),
    }


def _spliced(normal: Normal, samples: np.ndarray) -> np.ndarray:
    """A lesson between two stretches of the first, joined where they fit best.

    So windows wider than the lesson learn it too, and so does the change to it and back.
    """
    widest, context, seam = normal.widest, normal.context, min(_SEAM, len(samples), normal.widest // 2)
    middle = sliding_window_view(context[widest : 2 * widest], seam, axis=0)

    def best(edge: np.ndarray) -> int:
        errors = np.abs((middle - edge.T) / normal.scales["unit"][:, None])
        return widest + int(np.where(np.isfinite(errors), errors, 1).sum(axis=(1, 2)).argmin())

    before, after = best(samples[:seam]), best(samples[-seam:]) + seam
    return np.concatenate([context[before - widest : before], samples, context[after : after + widest]])
