"""The detector layer: integrators that share their weights over every window of a grid of input spikes.

A grid is `(rows, columns, DIRECTIONS)` leads. In each window the detectors that charge highest fire, and each
detector has one memory neuron in every zone of windows, which fires if the detector does anywhere in the zone.
"""

from functools import cache
from math import prod

import numpy as np

from rtsnn.jit import helper, kernel
from rtsnn.memory.bits import WORD
from rtsnn.memory.blocks import charge, higher_below, highest, load, reaching, resting, store
from rtsnn.memory.retina import DIRECTIONS

DETECTORS = 512
WINDOW = 4  # cells a side
INPUTS = WINDOW * WINDOW * DIRECTIONS
WEIGHT_SCALE = 127  # a detector's weights are a vector of this length, which keeps potentials within int16

_WINNERS = 4
_QUIET = 450  # a window whose squared leads sum to less is ignored
_GROWTH_STEPS = 30_000
_SLOWEST_RATE = 0.02
_WORDS = DETECTORS // WORD
_BANK = 2 * WORD  # detectors charged together: their potentials fit the registers, and their weights the L1 cache


def grow(grids: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Learn `(INPUTS, DETECTORS)` uint8 weights from windows of `grids`, without labels."""
    windows = np.lib.stride_tricks.sliding_window_view(grids, (WINDOW, WINDOW, DIRECTIONS), axis=(1, 2, 3))[:, :, :, 0]
    draws = min(2 * _GROWTH_STEPS, 4 * prod(windows.shape[:3]))
    patches = windows[tuple(rng.integers(size, size=draws) for size in windows.shape[:3])]
    patches = patches.reshape(-1, INPUTS).astype(np.float32)
    patches = patches[np.square(patches).sum(axis=1) >= _QUIET][:_GROWTH_STEPS]
    # Each detector starts as one patch, blurred by noise so that no two tie when there are few patches.
    weights = _unit(np.resize(patches, (DETECTORS, INPUTS)) + rng.random((DETECTORS, INPUTS), np.float32)).T.copy()
    _compete(_unit(patches), weights, np.ones(DETECTORS, np.float32), np.empty(DETECTORS, np.float32))
    return np.rint(weights * WEIGHT_SCALE).astype(np.uint8)


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@kernel
def _compete(patches: np.ndarray, weights: np.ndarray, wins: np.ndarray, potentials: np.ndarray) -> None:
    """Competitive Hebb rule: the winner's weights move towards the patch, and are scaled back to unit length."""
    for patch in patches:
        potentials[:] = 0
        for source, lead in enumerate(patch):
            if lead > 0:
                for detector in range(DETECTORS):
                    potentials[detector] += lead * weights[source, detector]
        winner = potentials.argmax()
        wins[winner] += 1
        rate, moved, energy = max(1 / wins[winner], _SLOWEST_RATE), potentials[:INPUTS], 0.0
        for source in range(INPUTS):
            moved[source] = (1 - rate) * weights[source, winner] + rate * patch[source]
            energy += moved[source] ** 2
        for source in range(INPUTS):
            weights[source, winner] = moved[source] / np.sqrt(energy)


def in_banks(weights: np.ndarray) -> np.ndarray:
    """Weights laid out for `fire`, starting on a cache line."""
    spare = np.empty(weights.size + 32, np.int16)
    banks = spare[-spare.ctypes.data % 64 // 2 :][: weights.size].reshape(-1, INPUTS, _BANK)
    banks[:] = weights.reshape(INPUTS, -1, _BANK).swapaxes(0, 1)
    return banks


def fire(grids: np.ndarray, banks: np.ndarray, zones: tuple[int, int]) -> np.ndarray:
    """The codes of `grids`, with `zones` overlapping zones down and across."""
    count, rows, columns, _ = grids.shape
    down, across = rows - WINDOW + 1, columns - WINDOW + 1
    codes = np.zeros((count, *zones, _WORDS), np.uint64)
    spikes = np.empty(grids[0].size + 1, np.uint32), np.empty(grids[0].size + 1, np.int16)
    cells = np.zeros((2, rows * columns + 1), np.int64)
    arrivals = np.empty(down * across * INPUTS, np.uint32), np.empty(down * across * INPUTS, np.int16)
    windows = np.zeros((down * across + 1, 3), np.uint32)
    potentials = np.empty(down * across * DETECTORS, np.int16)
    membership = _zones_of(down, zones[0]), _zones_of(across, zones[1])
    _fire(grids, banks, membership, spikes, cells, arrivals, windows, potentials, codes)
    return codes.reshape(count, -1)


@cache
def _zones_of(positions: int, zones: int) -> np.ndarray:
    """For each window position, the range of zones that hold it. Neighbouring zones overlap by half."""
    step = positions / (zones + 0.5)
    starts = np.floor(np.arange(zones) * step + 0.5)
    stops = np.maximum(np.floor((np.arange(zones) + 2) * step + 0.5), starts + 1)
    at = np.arange(positions)
    return np.column_stack([np.searchsorted(stops, at, "right"), np.searchsorted(starts, at, "right")])


Spikes = tuple[np.ndarray, np.ndarray]  # which input, and its lead


@kernel
def _fire(
    grids: np.ndarray,
    banks: np.ndarray,
    membership: tuple[np.ndarray, np.ndarray],
    spikes: Spikes,
    cells: np.ndarray,
    arrivals: Spikes,
    windows: np.ndarray,
    potentials: np.ndarray,
    codes: np.ndarray,
) -> None:
    for index, grid in enumerate(grids):
        _list_spikes(grid, spikes, cells)
        active = _route_to_windows(spikes, cells, grid.shape[0], grid.shape[1], arrivals, windows)
        for bank in range(len(banks)):
            for window in range(active):
                first, last = windows[window, 0], windows[window + 1, 0]
                _integrate(banks[bank], arrivals, first, last, potentials, window * DETECTORS + bank * _BANK)
        for window in range(active):
            threshold = _winning_potential(potentials, window * DETECTORS)
            down, across = membership[0][windows[window, 1]], membership[1][windows[window, 2]]
            for word in range(_WORDS):
                fired = reaching(load(potentials, window * DETECTORS + word * WORD), threshold)
                for zone_row in range(down[0], down[1]):
                    for zone_column in range(across[0], across[1]):
                        codes[index, np.uint64(zone_row), np.uint64(zone_column), word] |= fired


@helper
def _list_spikes(grid: np.ndarray, spikes: Spikes, cells: np.ndarray) -> None:
    """List the inputs that spike. `cells` gets running totals, cell by cell, of spikes and of squared leads."""
    sources, leads = spikes
    found, energy = 0, np.int64(0)
    for cell in range(grid.shape[0] * grid.shape[1]):
        for direction in range(DIRECTIONS):
            lead = grid.flat[cell * DIRECTIONS + direction]
            sources[np.uint64(found)], leads[np.uint64(found)] = cell * DIRECTIONS + direction, lead
            found += lead > 0
            energy += np.int64(lead) ** 2
        cells[0, cell + 1], cells[1, cell + 1] = found, energy


@helper
def _route_to_windows(
    spikes: Spikes, cells: np.ndarray, rows: int, columns: int, arrivals: Spikes, windows: np.ndarray
) -> int:
    """List the spikes that reach each active window, which gets a row of `windows`: first arrival, row, column."""
    active = found = 0
    for row in range(rows - WINDOW + 1):
        for column in range(columns - WINDOW + 1):
            energy = 0
            for line in range(WINDOW):
                cell = (row + line) * columns + column
                energy += cells[1, cell + WINDOW] - cells[1, cell]
            if energy < _QUIET:
                continue
            for line in range(WINDOW):
                cell = (row + line) * columns + column
                first, last = cells[0, cell], cells[0, cell + WINDOW]
                shift = (line * WINDOW - cell) * DIRECTIONS
                for spike in range(last - first):
                    here, there = np.uint64(first + spike), np.uint64(found + spike)
                    arrivals[0][there], arrivals[1][there] = (spikes[0][here] + shift) * _BANK, spikes[1][here]
                found += last - first
            windows[active, 1], windows[active, 2] = row, column
            active += 1
            windows[active, 0] = found
    return active


@helper
def _integrate(bank: np.ndarray, arrivals: Spikes, first: int, last: int, potentials: np.ndarray, at: int) -> None:
    """potential = sum(weight * lead): a spike charges its targets from its step until the last."""
    offsets, leads = arrivals
    low, high = resting(), resting()
    for spike in range(first, last):
        low = charge(low, load(bank, offsets[spike]), leads[spike])
        high = charge(high, load(bank, np.int64(offsets[spike]) + WORD), leads[spike])
    store(potentials, at, low)
    store(potentials, at + WORD, high)


@helper
def _winning_potential(potentials: np.ndarray, at: int) -> np.int16:
    threshold = np.int16(2**15 - 1)
    for _ in range(_WINNERS):
        best = resting()
        for word in range(_WORDS):
            best = higher_below(best, load(potentials, at + word * WORD), threshold)
        threshold = highest(best)
    return max(threshold, np.int16(1))
