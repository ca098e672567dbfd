"""The voice's period, as the peak of the input's autocorrelation, taken at 4 kHz."""

from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import largest, load, maximum, splat, store
from rtsnn.compiler.records import WIDTH, record

POINTS = 24  # in a hop
LONGEST, LAGS = 64, 56  # in points: 62 to 440 Hz
KEEP = 0.7  # of the sums from one hop to the next
SPAN = 3  # points; a sum of this many, less the sum before it, passes about 200 to 900 Hz
TILT = 0.2  # the handicap of the longest lag, since every multiple of a period fits as well as the period

PITCH = record(
    "",
    points=(np.float32, LONGEST + POINTS),
    sums=(np.float32, LAGS),
    coarse=(np.float32, WIDTH + POINTS),
    energy=np.float32,
)
"""One channel's band-passed input, its sums at each lag from the longest down, and at lag zero."""


def design(hop: int) -> dict[str, np.ndarray]:
    return {
        "point_edges": np.rint(np.linspace(0, hop, POINTS + 1)).astype(np.int64),
        "lag_weights": (1 - TILT * (LONGEST - np.arange(LAGS)) / LONGEST).astype(np.float32),
    }


@helper
def correlate(pitch: Any, edges: np.ndarray, drives: np.ndarray) -> None:
    """Add the hop that `drives` starts with."""
    coarse, points = pitch.coarse, pitch.points
    store(coarse, 0, load(coarse, POINTS))
    for point in range(POINTS):
        summed = np.float32(0)
        for frame in range(edges[point], edges[point + 1]):
            summed += drives[np.uint64(frame)]
        coarse[WIDTH + point] = summed / np.float32(edges[point + 1] - edges[point])
    for start in range(0, LONGEST, WIDTH):
        store(points, start, load(points, start + POINTS))
    for start in range(0, POINTS, WIDTH):
        passed = splat(0)
        for back in range(SPAN):
            passed += load(coarse, WIDTH + start - back) - load(coarse, WIDTH + start - back - SPAN)
        store(points, LONGEST + start, passed)
    energy = np.float32(KEEP) * pitch.energy
    for point in range(POINTS):
        energy += points[LONGEST + point] ** 2
    pitch.energy = energy if energy > 1e-30 else 0  # before it turns denormal
    for start in range(0, LAGS, WIDTH):
        sums = KEEP * load(pitch.sums, start) if pitch.energy else splat(0)
        for point in range(POINTS):
            sums += points[LONGEST + point] * load(points, start + point)
        store(pitch.sums, start, sums)


@helper
def period(pitch: Any, weights: np.ndarray) -> tuple[float, float]:
    """The best lag in points, refined by a parabola through its neighbours, and the autocorrelation there."""
    sums, best = pitch.sums, splat(0)
    for start in range(0, LAGS, WIDTH):
        best = maximum(load(sums, start) * load(weights, start), best)
    top, place = largest(best), 0
    while place < LAGS - 1 and sums[place] * weights[place] < top:
        place += 1
    place = min(max(place, 1), LAGS - 2)
    before, at, after = sums[place - 1], sums[place], sums[place + 1]
    shift = (after - before) / (2 * (2 * at - before - after)) if at > max(before, after) else 0.0
    return LONGEST - place - shift, min(max(at / pitch.energy, 0), 1) if pitch.energy > 0 else 0
