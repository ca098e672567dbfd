"""An associative memory of windows. Each unit holds one, and the nearest unit wins: its distance is the novelty."""

import numpy as np

from rtsnn.compiler.kernel import helper, kernel
from rtsnn.compiler.lanes import Lanes, largest, load, minimum, splat, store
from rtsnn.compiler.records import WIDTH, aligned
from rtsnn.monitor.pyramid import CELLS

BANK = 4 * WIDTH  # units that are compared at once, in sums that need not wait for each other
_FAR = 1e30


def banks_of(windows: np.ndarray, reaches: np.ndarray | float = 1.0) -> np.ndarray:
    """Lay units out as (banks, cells and then 1 / reach², units). The last bank is filled up with repeats."""
    count = -(-len(windows) // BANK)
    units = np.zeros((len(windows), CELLS + 1), np.float32)
    units[:, : windows.shape[1]], units[:, CELLS] = windows, np.power(reaches, -2.0)
    banks = aligned((count, CELLS + 1, BANK), np.float32)
    banks[:] = units[np.arange(count * BANK) % max(len(units), 1)].reshape(count, BANK, CELLS + 1).transpose(0, 2, 1)
    return banks


@helper
def _squares(bank: np.ndarray, size: int, window: np.ndarray) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The squared distances of a bank's units from the first `size` values of a window, in their own reaches."""
    a = b = c = d = splat(0)
    for cell in range(size):
        value, row = splat(window[cell]), cell * BANK
        p, q = load(bank, row) - value, load(bank, row + WIDTH) - value
        r, s = load(bank, row + 2 * WIDTH) - value, load(bank, row + 3 * WIDTH) - value
        a, b, c, d = a + p * p, b + q * q, c + r * r, d + s * s
    row = CELLS * BANK
    a, b = a * load(bank, row), b * load(bank, row + WIDTH)
    return a, b, c * load(bank, row + 2 * WIDTH), d * load(bank, row + 3 * WIDTH)


@helper
def nearest(banks: np.ndarray, size: int, window: np.ndarray) -> float:
    least = splat(_FAR)
    for bank in range(len(banks)):
        a, b, c, d = _squares(banks[bank], size, window)
        least = minimum(least, minimum(minimum(a, b), minimum(c, d)))
    return np.sqrt(-largest(0 - least))


def distances(banks: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """From each window to the nearest unit."""
    found = np.empty(len(windows), np.float32)
    _distances(banks, np.ascontiguousarray(windows), found)
    return found


@kernel
def _distances(banks: np.ndarray, windows: np.ndarray, found: np.ndarray) -> None:
    for index in range(len(windows)):
        found[index] = nearest(banks, windows.shape[1], windows[index])


def coreset(windows: np.ndarray, apart: np.ndarray, count: int, radius: float) -> tuple[np.ndarray, float]:
    """Greedy k-centres (Gonzalez, 1985): keep the window that is worst recalled, until none is beyond `radius`.

    `apart` is how far each lies from what is known already. Returns up to `count` indices, and the distance of the
    farthest window that is left.
    """
    banks, chosen = banks_of(windows), np.empty(count, np.int64)
    squares = np.zeros(len(banks) * BANK, np.float32)
    squares[: len(windows)] = apart**2
    kept = _choose(banks, np.ascontiguousarray(windows), squares, radius**2, chosen)
    return chosen[:kept], max(float(np.sqrt(squares.max(initial=0))), radius)


@kernel
def _choose(banks: np.ndarray, windows: np.ndarray, squares: np.ndarray, enough: float, chosen: np.ndarray) -> int:
    for kept in range(len(chosen)):
        worst, place = np.float32(0), 0
        for start in range(0, len(squares), WIDTH):
            if largest(load(squares, start)) > worst:
                worst, place = largest(load(squares, start)), start
        if worst <= enough:
            return kept
        while squares[place] < worst:
            place += 1
        chosen[kept] = place
        for bank in range(len(banks)):
            for part, found in enumerate(_squares(banks[bank], windows.shape[1], windows[place])):
                start = bank * BANK + part * WIDTH
                store(squares, start, minimum(load(squares, start), found))
    return len(chosen)
