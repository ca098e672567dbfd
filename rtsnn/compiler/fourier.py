"""The Fourier transform of eight real windows at once, one in each lane.

NumPy's takes one window at a time, and cannot be called from a kernel. A window of 2^k or 3 * 2^k samples is
transformed as half as many complex points, in place. A point is a vector of real parts, then one of imaginary parts.
"""

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import Lanes, load, store
from rtsnn.compiler.records import WIDTH

Point = tuple[Lanes, Lanes]


def size_for(window: int) -> int:
    """The least size that holds a window."""
    octave = max(1 << (window - 1).bit_length(), 4)
    return octave * 3 // 4 if 4 < window <= octave * 3 // 4 else octave


def places(size: int) -> np.ndarray:
    """Where in the points each sample's vector must be stored before `transform`."""
    order = np.arange(1 if size % 3 else 3)
    while 2 * len(order) < size:
        order = np.concatenate([2 * order, 2 * order + 1])
    return (WIDTH * (2 * np.argsort(order)[:, None] + [0, 1])).astype(np.uint32).ravel()


def turns(size: int) -> np.ndarray:
    """The real and imaginary part of exp(-2 pi i bin / size), for each bin."""
    return np.exp(-2j * np.pi * np.arange(size // 2 + 1) / size).astype(np.complex64).view(np.float32).reshape(-1, 2)


@helper
def transform(points: np.ndarray, turns: np.ndarray) -> None:
    """Cooley and Tukey's: join transforms of `span` points in fours, and in pairs if that is all that is left."""
    count, span = len(turns) - 1, 1
    if count % 3 == 0:
        _join_threes(points, count)
        span = 3
    while 4 * span <= count:
        stride = count // (2 * span)
        for first in range(0, count, 4 * span):
            for step in range(span):
                at = first + step
                a, b = _butterfly(_get(points, at), _get(points, at + span), turns, 2 * step * stride)
                c, d = _butterfly(_get(points, at + 2 * span), _get(points, at + 3 * span), turns, 2 * step * stride)
                _put(points, at, at + 2 * span, _butterfly(a, c, turns, step * stride))
                _put(points, at + span, at + 3 * span, _butterfly(b, d, turns, (step + span) * stride))
        span *= 4
    if span < count:
        for at in range(span):
            _put(points, at, at + span, _butterfly(_get(points, at), _get(points, at + span), turns, 2 * at))


@helper
def power(points: np.ndarray, turns: np.ndarray, bin_: int) -> Lanes:
    """A bin's squared magnitude, from the spectra of the even and the odd samples, which the points hold mixed."""
    count = len(turns) - 1
    real, imaginary = _get(points, bin_ if bin_ < count else 0)
    mirror_real, mirror_imaginary = _get(points, count - bin_ if bin_ else 0)
    even, odd = (real + mirror_real, imaginary - mirror_imaginary), (imaginary + mirror_imaginary, mirror_real - real)
    real, imaginary = _butterfly(even, odd, turns, bin_)[0]
    return 0.25 * (real * real + imaginary * imaginary)


@helper
def _join_threes(points: np.ndarray, count: int) -> None:
    for at in range(0, count, 3):
        a, b, c = _get(points, at), _get(points, at + 1), _get(points, at + 2)
        both = b[0] + c[0], b[1] + c[1]
        middle = a[0] - 0.5 * both[0], a[1] - 0.5 * both[1]
        _set(points, at, (a[0] + both[0], a[1] + both[1]))
        _put(points, at + 1, at + 2, _both_ways(middle, (0.75**0.5 * (b[1] - c[1]), 0.75**0.5 * (c[0] - b[0]))))


@helper
def _butterfly(a: Point, b: Point, turns: np.ndarray, turn: int) -> tuple[Point, Point]:
    cosine, sine = turns.flat[2 * turn], turns.flat[2 * turn + 1]
    return _both_ways(a, (b[0] * cosine - b[1] * sine, b[0] * sine + b[1] * cosine))


@helper
def _both_ways(a: Point, b: Point) -> tuple[Point, Point]:
    return (a[0] + b[0], a[1] + b[1]), (a[0] - b[0], a[1] - b[1])


@helper
def _get(points: np.ndarray, at: int) -> Point:
    return load(points, 2 * WIDTH * at), load(points, 2 * WIDTH * at + WIDTH)


@helper
def _set(points: np.ndarray, at: int, point: Point) -> None:
    store(points, 2 * WIDTH * at, point[0])
    store(points, 2 * WIDTH * at + WIDTH, point[1])


@helper
def _put(points: np.ndarray, first: int, second: int, pair: tuple[Point, Point]) -> None:
    _set(points, first, pair[0])
    _set(points, second, pair[1])
