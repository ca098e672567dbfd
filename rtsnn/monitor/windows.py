"""The windows of a whole recording, a block at a time, and how novel they are."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper, kernel
from rtsnn.compiler.records import aligned
from rtsnn.monitor.memory import distances
from rtsnn.monitor.model import Memory, Normal, size_of, width_of
from rtsnn.monitor.pyramid import CELLS, PYRAMID, TICK, VIEW_COUNT, collect

Key = tuple[int, int, int]
"""A memory's channel, view and level."""

_BLOCK_SAMPLES = 2**15
_LASTING = 1, 17, 65  # ticks over which a recording's score is averaged, since lasting novelty means more


def windows_of(
    samples: np.ndarray, scales: np.ndarray, links: np.ndarray, keys: Iterable[Key], judged_only: bool
) -> Iterator[tuple[Key, np.ndarray, np.ndarray]]:
    """For each block and key: the frames at which its windows end, and those windows. None has a gap."""
    keys, channels = list(keys), len(scales)
    wanted = np.zeros((channels, VIEW_COUNT, 1 + max(level for _, _, level in keys)), bool)
    wanted[tuple(np.transpose(keys))] = True
    block = min(_BLOCK_SAMPLES >> (channels - 1).bit_length(), 1 << len(samples).bit_length())
    block = max(block, 1 << wanted.shape[2] - 1)  # a whole number of the widest cells
    pyramids, windows = aligned(channels, PYRAMID), np.empty((channels, VIEW_COUNT, 2 * block, CELLS), np.float32)
    for start in range(0, len(samples), block):
        part, whole = np.array(samples[start : start + block], np.float64, order="C"), np.zeros(windows.shape[:3], bool)
        collect(part, start, pyramids, scales, links, wanted, windows, whole)
        for channel, view, level in keys:
            first = 2 * block - (2 * block >> level)
            (cells,) = np.nonzero(whole[channel, view, first : first + (len(part) >> level)])
            ends = start + (cells + 1 << level)
            kept = ends % (hop_of(level) if judged_only else 1) == 0
            if kept.any():
                found = windows[channel, view, first + cells[kept], : size_of(view, level)]
                yield (channel, view, level), ends[kept], found


def hop_of(level: int) -> int:
    return max(2 << level, TICK)


def memories_of(normal: Normal) -> dict[Key, Memory]:
    return {
        (index, memory.view, memory.level): memory
        for index, channel in enumerate(normal.channels)
        for memory in channel.memories
    }


@helper
def surprise(distance: float, usual: float, spread: float, weight: float) -> float:
    """A memory's share of the squared novelty of its channel."""
    return weight * (max(distance - usual, 0) / spread) ** 2


@kernel
def _add_surprises(found: Any, starts: Any, hop: int, usual: float, spread: float, weight: float, sums: Any) -> None:
    for index in range(len(found)):
        share = surprise(found[index], usual, spread, weight)
        for tick in range(max(starts[index], 0), min(starts[index] + hop, len(sums))):
            sums[tick] += share


def add_surprises(sums: np.ndarray, memory: Memory, starts: np.ndarray, found: np.ndarray) -> None:
    """Add to `sums`, which has a value for each tick, the surprise of windows that each count from a frame on."""
    hop = hop_of(memory.level) // TICK
    _add_surprises(found, starts // TICK, hop, memory.usual, memory.spread, memory.weight, sums)


def scores(normal: Normal, banks: dict[Key, np.ndarray], samples: np.ndarray) -> np.ndarray:
    """Each frame's novelty, from the windows that are centred on it: the geometric mean over channels and spans."""
    memories = memories_of(normal)
    sums = np.zeros((len(normal.channels), len(samples) // TICK + 1))
    for key, ends, windows in windows_of(samples, normal.scales, normal.links, memories, judged_only=True):
        starts = ends - (width_of(key[2]) + hop_of(key[2])) // 2
        add_surprises(sums[key[0]], memories[key], starts, distances(banks[key], windows))
    limits = np.array([channel.limit for channel in normal.channels])
    ticks = np.log1p(np.sqrt(sums) / limits[:, None]).mean(axis=0)
    lasting = [np.convolve(np.pad(ticks, span // 2, "edge"), np.full(span, 1 / span), "valid") for span in _LASTING]
    middles = TICK * np.arange(len(ticks)) + (TICK - 1) / 2
    return np.interp(np.arange(len(samples)), middles, np.expm1(np.mean(lasting, axis=0)))
