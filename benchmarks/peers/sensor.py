"""The filters that people tune by hand, each over a grid of settings."""

from collections.abc import Callable, Iterator
from itertools import product

import numba
import numpy as np
import pywt
from scipy import linalg, ndimage, signal

Peer = Callable[[np.ndarray], Iterator[np.ndarray]]
CUTOFFS = np.geomspace(4e-4, 0.95, 32)  # as shares of half the sample rate


def butterworth(x: np.ndarray) -> Iterator[np.ndarray]:
    return (signal.sosfilt(signal.butter(order, cutoff, output="sos"), x) for order in (1, 2) for cutoff in CUTOFFS)


def median_then_butterworth(x: np.ndarray) -> Iterator[np.ndarray]:
    return butterworth(ndimage.median_filter(x, size=5, origin=2))


def kalman(x: np.ndarray) -> Iterator[np.ndarray]:
    """The steady state of a constant-velocity model."""
    motion, reading = np.array([[1.0, 1], [0, 1]]), np.array([[1.0, 0]])
    for jerk in np.geomspace(1e-12, 10, 40):
        prior = linalg.solve_discrete_are(motion.T, reading.T, jerk * np.array([[0.25, 0.5], [0.5, 1]]), 1)
        level_gain, slope_gain = prior[0] / (prior[0, 0] + 1)
        yield signal.lfilter([level_gain, slope_gain - level_gain], [1, level_gain + slope_gain - 2, 1 - level_gain], x)


def one_euro(x: np.ndarray) -> Iterator[np.ndarray]:
    grid = product(np.geomspace(1e-3, 1, 10), (0, *np.geomspace(0.02, 6, 6)), (0.006, 0.06, 0.6))
    return (_one_euro(x, float(floor), float(boost), speed_cutoff) for floor, boost, speed_cutoff in grid)


@numba.njit
def _one_euro(x: np.ndarray, floor: float, boost: float, speed_cutoff: float) -> np.ndarray:
    y, speed = x.copy(), 0.0
    for n in range(1, len(x)):
        error = x[n] - y[n - 1]
        speed += speed_cutoff / (1 + speed_cutoff) * (error - speed)
        cutoff = floor + boost * abs(speed)
        y[n] = y[n - 1] + cutoff / (1 + cutoff) * error
    return y


def nlms(x: np.ndarray) -> Iterator[np.ndarray]:
    """An adaptive line enhancer."""
    return (_nlms(x, order, rate) for order in (16, 64, 256) for rate in (0.003, 0.01, 0.03, 0.1))


@numba.njit(fastmath=True)
def _nlms(x: np.ndarray, order: int, rate: float) -> np.ndarray:
    y, taps = np.zeros(len(x)), np.zeros(order)
    for n in range(order, len(x)):
        recent = x[n - order : n]
        y[n] = np.dot(taps, recent)
        taps += rate * (x[n] - y[n]) / (np.dot(recent, recent) + 1e-12) * recent
    return y


def filtfilt(x: np.ndarray) -> Iterator[np.ndarray]:
    return (
        signal.sosfiltfilt(signal.butter(order, cutoff, output="sos"), x) for order in (1, 2, 4) for cutoff in CUTOFFS
    )


def savitzky_golay(x: np.ndarray) -> Iterator[np.ndarray]:
    """With the same 100 samples of lookahead at most."""
    return (
        signal.savgol_filter(x, 2 * half + 1, order)
        for half in (3, 5, 8, 13, 20, 30, 45, 70, 100)
        for order in (0, 2, 4)
    )


def wavelets(x: np.ndarray) -> Iterator[np.ndarray]:
    for name in "haar", "sym8":
        coarse, *details = pywt.wavedec(x, name, level=9)
        noise = np.median(np.abs(details[-1])) / 0.6745
        for mode, size in product(("soft", "hard"), (0.5, 1, 1.5, 2, 3, 4, 6, 10)):
            shrunk = [pywt.threshold(detail, size * noise + 1e-12, mode) for detail in details]
            yield pywt.waverec([coarse, *shrunk], name)[: len(x)]


CAUSAL: dict[str, Peer] = {
    "Butterworth": butterworth,
    "median + Butterworth": median_then_butterworth,
    "Kalman": kalman,
    "1-euro": one_euro,
    "NLMS": nlms,
}
LOOKING_AHEAD: dict[str, Peer] = {"`filtfilt`": filtfilt, "Savitzky-Golay": savitzky_golay, "Wavelets": wavelets}
