"""Growing the detectors' weights, without labels."""

from math import prod

import numpy as np

from rtsnn.compiler.kernel import helper, kernel
from rtsnn.compiler.lanes import largest, load, maximum, splat, store, total
from rtsnn.compiler.records import WIDTH, aligned
from rtsnn.memory.detectors import DETECTORS, INPUTS, QUIET, WEIGHT_SCALE, WINDOW
from rtsnn.memory.retina import DIRECTIONS

_STEPS = 30_000
_SLOWEST_RATE = 0.02


def grow_detectors(grids: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Learn `(INPUTS, DETECTORS)` uint8 weights from windows of `grids`."""
    windows = np.lib.stride_tricks.sliding_window_view(grids, (WINDOW, WINDOW, DIRECTIONS), axis=(1, 2, 3))[:, :, :, 0]
    draws = min(2 * _STEPS, 4 * prod(windows.shape[:3]))
    patches = windows[tuple(rng.integers(size, size=draws) for size in windows.shape[:3])]
    patches = patches.reshape(-1, INPUTS)
    patches = patches[np.einsum("ij,ij->i", patches, patches, dtype=np.uint16) >= QUIET][:_STEPS]
    # Each detector starts as one patch, blurred by noise so that no two tie when there are few patches.
    starts = np.resize(patches[:DETECTORS], (DETECTORS, INPUTS)) + rng.random((DETECTORS, INPUTS), np.float32)
    weights = aligned((INPUTS, DETECTORS + 2 * WIDTH), np.float32)  # the padding spreads a column over the cache
    weights[:, :DETECTORS] = (starts / np.linalg.norm(starts, axis=1, keepdims=True)).T
    _compete(patches, weights, np.ones(DETECTORS, np.float32), np.empty(INPUTS, np.uint32), aligned(DETECTORS, "f4"))
    return np.rint(weights[:, :DETECTORS] * WEIGHT_SCALE).astype(np.uint8)


@kernel
def _compete(
    patches: np.ndarray, weights: np.ndarray, wins: np.ndarray, sources: np.ndarray, scratch: np.ndarray
) -> None:
    """Competitive Hebb rule: the winner's weights move towards the patch, and are scaled back to unit length."""
    for step in range(len(patches)):
        patch, spikes, energy = patches[step], 0, 0
        for source in range(INPUTS):
            sources[np.uint64(spikes)] = source
            spikes += patch[source] > 0
            energy += patch[source] * patch[source]
        winner = _winner(patch, sources[:spikes], weights, scratch)
        wins[winner] += 1
        rate = max(1 / wins[winner], _SLOWEST_RATE)
        kept, pull = np.float32(1 - rate), np.float32(rate / np.sqrt(energy))
        for source in range(INPUTS):
            scratch[source] = kept * weights[source, winner] + pull * np.float32(patch[source])
        squares = splat(0)
        for source in range(0, INPUTS, WIDTH):
            squares += load(scratch, source) * load(scratch, source)
        gain = np.float32(1) / np.sqrt(total(squares))
        for source in range(INPUTS):
            weights[source, winner] = scratch[source] * gain


@helper
def _winner(patch: np.ndarray, sources: np.ndarray, weights: np.ndarray, potentials: np.ndarray) -> int:
    """argmax(patch @ weights), where only `sources` spike."""
    peaks = splat(0)
    for first in range(0, DETECTORS, 4 * WIDTH):
        a = b = c = d = splat(0)
        for source in sources:
            at, lead = source * weights.shape[1] + first, np.float32(patch[source])
            a += load(weights, at) * lead
            b += load(weights, at + WIDTH) * lead
            c += load(weights, at + 2 * WIDTH) * lead
            d += load(weights, at + 3 * WIDTH) * lead
        for part, sums in enumerate((a, b, c, d)):
            store(potentials, first + part * WIDTH, sums)
            peaks = maximum(peaks, sums)
    peak, winner = largest(peaks), 0
    while potentials[winner] < peak:
        winner += 1
    return winner
