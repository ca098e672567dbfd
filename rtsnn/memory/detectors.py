"""The detector layer: integrators that share their weights over every window of a grid of input spikes.

A grid is `(rows, columns, DIRECTIONS)` leads. In each window the detectors that charge highest fire, and each
detector has one memory neuron in every zone of windows, which fires if the detector does anywhere in the zone.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from rtsnn.compiler.bits import WORD
from rtsnn.compiler.blocks import add_to_even, charge, higher, highest_below, load, reaching, resting, store
from rtsnn.compiler.kernel import helper, kernel
from rtsnn.compiler.records import aligned
from rtsnn.memory.encoder import require, require_array
from rtsnn.memory.retina import DIRECTIONS
from rtsnn.memory.scratch import reused

DETECTORS = 512
WINDOW = 4  # cells a side
INPUTS = WINDOW * WINDOW * DIRECTIONS
WEIGHT_SCALE = 127  # a detector's weights are a vector of this length, which keeps potentials within int16
QUIET = 450  # a window whose squared leads sum to less is ignored

_WINNERS = 4
_WORDS = DETECTORS // WORD
_BANK = 2 * WORD  # detectors charged together: their potentials fit the registers, and their weights the L1 cache
_PAIRS = DIRECTIONS // 2  # neighbouring directions often spike together, so the kernel handles them in pairs


def check(weights: np.ndarray) -> None:
    require_array("detectors", weights, np.uint8, (INPUTS, DETECTORS), high=127)
    require(np.linalg.norm(weights, axis=0).max() < 1.1 * WEIGHT_SCALE, "values in detectors")


def in_banks(weights: np.ndarray) -> np.ndarray:
    """Weights laid out for `fire`."""
    pairs = weights[::2] | weights[1::2].astype(np.int16) << 8
    banks = aligned((DETECTORS // _BANK, len(pairs), _BANK), np.int16)
    banks[:] = pairs.reshape(len(pairs), -1, _BANK).swapaxes(0, 1)
    return banks


class _Scratch(NamedTuple):
    """What the kernel works in, one image at a time."""

    spikes: np.ndarray  # for each pair of inputs that spikes: the offset of its weights in a bank, and its leads
    cells: np.ndarray  # running totals over the cells: of spikes, and of squared leads
    arrivals: np.ndarray  # the spikes again, window by window
    windows: np.ndarray  # for each window that is not quiet: its first arrival, and its position
    potentials: np.ndarray  # of every detector in those windows
    fired: np.ndarray  # which detectors fired in every window


@reused
def _scratch(rows: int, columns: int) -> _Scratch:
    windows = (rows - WINDOW + 1) * (columns - WINDOW + 1)
    return _Scratch(
        np.empty((rows * columns * _PAIRS + WORD, 2), np.int16),
        np.zeros((2, rows * columns + 1), np.int64),
        np.empty((windows * WINDOW**2 * _PAIRS + WORD, 2), np.int16),
        np.zeros((windows + 1, 2), np.uint32),
        aligned(windows * DETECTORS, np.int16),
        np.empty((windows, _WORDS), np.uint64),
    )


def fire(grids: np.ndarray, banks: np.ndarray, zones: tuple[int, int]) -> np.ndarray:
    """The codes of `grids`, with `zones` overlapping zones down and across."""
    count, rows, columns, _ = grids.shape
    down, across = _spans(rows - WINDOW + 1, zones[0]), _spans(columns - WINDOW + 1, zones[1])
    codes = np.empty((count, *zones, _WORDS), np.uint64)
    _fire(grids.view("<i8"), banks, down, across, _scratch(rows, columns), codes)
    return codes.reshape(count, -1)


@cache
def _spans(positions: int, zones: int) -> np.ndarray:
    """The first and the past-last window position of each zone. Neighbouring zones overlap by half."""
    edges = np.floor(np.arange(zones + 2) * positions / (zones + 0.5) + 0.5)
    return np.minimum(np.column_stack([edges[:-2], edges[2:]]), positions).astype(np.uint32)


@kernel
def _fire(
    grids: np.ndarray, banks: np.ndarray, down: np.ndarray, across: np.ndarray, scratch: _Scratch, codes: np.ndarray
) -> None:
    spikes, cells, arrivals, windows, potentials, fired = scratch
    _, rows, columns, _ = grids.shape
    for index in range(len(grids)):
        _list_spikes(grids[index], spikes, cells)
        active = _route_to_windows(spikes, cells, rows, columns, arrivals, windows)
        for bank in range(len(banks)):
            for window in range(active):
                first, last = windows[window, 0], windows[window + 1, 0]
                _integrate(banks[bank], arrivals, first, last, potentials, window * DETECTORS + bank * _BANK)
        for word in range(fired.size):
            fired.flat[word] = 0
        for window in range(active):
            _pick_winners(potentials, window * DETECTORS, fired[windows[window, 1]])
        for row, (top, bottom) in enumerate(down):
            for column, (left, right) in enumerate(across):
                _pool(fired, columns - WINDOW + 1, top, bottom, left, right, codes[index, row, column])


@helper
def _list_spikes(grid: np.ndarray, spikes: np.ndarray, cells: np.ndarray) -> None:
    """Each cell of `grid` is one word, with a byte for the lead of each direction."""
    found = energy = 0
    for cell in range(grid.size):
        leads = grid.flat[cell]
        if leads != 0:
            for pair in range(_PAIRS):
                both = (leads >> 16 * pair) & 0xFFFF
                spikes[np.uint64(found), 0], spikes[np.uint64(found), 1] = (cell * _PAIRS + pair) * _BANK, both
                found += both > 0
                energy += (both & 0xFF) ** 2 + (both >> 8) ** 2
        cells[0, cell + 1], cells[1, cell + 1] = found, energy


@helper
def _route_to_windows(
    spikes: np.ndarray, cells: np.ndarray, rows: int, columns: int, arrivals: np.ndarray, windows: np.ndarray
) -> int:
    """List the spikes that reach each window that is not quiet. Offsets may wrap around until they are shifted."""
    active = found = 0
    for row in range(rows - WINDOW + 1):
        for column in range(columns - WINDOW + 1):
            energy, end = 0, found
            for line in range(WINDOW):
                cell = (row + line) * columns + column
                left, right = np.uint64(cell), np.uint64(cell + WINDOW)
                shift = np.int16((line * WINDOW - cell) * _PAIRS * _BANK)
                # One block holds every spike that a line can have; the next line overwrites the surplus.
                store(arrivals, 2 * end, add_to_even(load(spikes, 2 * cells[0, left]), shift))
                end += cells[0, right] - cells[0, left]
                energy += cells[1, right] - cells[1, left]
            if energy >= QUIET:
                windows[active, 1], windows[active + 1, 0] = row * (columns - WINDOW + 1) + column, end
                active, found = active + 1, end
    return active


@helper
def _integrate(bank: np.ndarray, arrivals: np.ndarray, first: int, last: int, potentials: np.ndarray, at: int) -> None:
    """potential = sum(weight * lead): a spike charges its targets from its step until the last."""
    low, high = resting(), resting()
    for spike in range(first, last):
        offset, leads = arrivals[spike, 0], arrivals[spike, 1]
        low = charge(low, load(bank, offset), leads)
        high = charge(high, load(bank, offset + WORD), leads)
    store(potentials, at, low)
    store(potentials, at + WORD, high)


@helper
def _pick_winners(potentials: np.ndarray, at: int, fired: np.ndarray) -> None:
    """Fire the highest detectors of a window. Those that share a lane count as one winner, which saves a search."""
    peaks = load(potentials, at)
    for word in range(1, _WORDS):
        peaks = higher(peaks, load(potentials, at + word * WORD))
    threshold = np.int16(2**15 - 1)
    for _ in range(_WINNERS):
        threshold = highest_below(peaks, threshold)
    for word in range(_WORDS):
        fired[word] = reaching(load(potentials, at + word * WORD), max(threshold, np.int16(1)))


@helper
def _pool(fired: np.ndarray, width: int, top: int, bottom: int, left: int, right: int, zone: np.ndarray) -> None:
    for half in range(0, _WORDS, 4):
        a = b = c = d = np.uint64(0)
        for row in range(top, bottom):
            for column in range(left, right):
                at = (row * width + column) * _WORDS + half
                a, b, c, d = a | fired.flat[at], b | fired.flat[at + 1], c | fired.flat[at + 2], d | fired.flat[at + 3]
        zone[half], zone[half + 1], zone[half + 2], zone[half + 3] = a, b, c, d
