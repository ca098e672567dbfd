"""Which speech sound each 24 ms holds, whoever says it: a small time-delay network, trained by `training/phones`.

It is an ordinary network of rectifiers. Its output is a unit vector for the sound, then the log odds of speech.
"""

from functools import cache
from pathlib import Path

import numpy as np

from rtsnn.compiler.kernel import helper, kernel
from rtsnn.compiler.lanes import largest, load, load_scaled, log, maximum, splat, store, total
from rtsnn.compiler.records import WIDTH, aligned
from rtsnn.compiler.rows import ROW, product
from rtsnn.listener.matching import in_strips
from rtsnn.memory.hearing.analyser import FAINTEST, PEAK
from rtsnn.memory.hearing.bands import Bands
from rtsnn.memory.hearing.series import highest

STEP_S, BANDS, UNITS, OUTPUTS = 0.024, 32, 128, 32
SEEN, DELAYS = 4, (1, 2, 4, 2)  # the steps that the first layer hears, and how far back each later one also reaches
LAG = 3  # steps from a sound to its output
PEAK_STEPS, DEPTH = 32, 11.5  # levels are taken from the peak of so many steps, down to so many nepers of power
_CENTRES_HZ = np.geomspace(800, 7700, BANDS) - 700
_BATCH, _PAST = 32, max(DELAYS)


class Phones:
    """The network's state in one stream. An output depends on the last `memory` steps alone."""

    lag, memory = LAG, PEAK_STEPS + sum(DELAYS)

    def __init__(self, bands: Bands) -> None:
        self.stride = max(round(STEP_S / bands.hop_s), 1)  # slices to a step
        self._powers = bands.powers
        self._between = in_strips(np.tile(between(bands.corners), (bands.channels, 1)), WIDTH)[0]
        self._levels = np.full((PEAK_STEPS + _BATCH, BANDS), -1e3, np.float32)
        self._peaks = self._levels[:, 0].copy()
        self._states = aligned((len(DELAYS) + 2, _PAST + _BATCH, UNITS), np.float32)
        self._scratch = tuple(aligned((_BATCH, size), np.float32) for size in (len(self._between), ROW, ROW))

    def hear(self, slices: np.ndarray, since: int) -> np.ndarray:
        """The outputs of each whole step from slice `since` on."""
        outputs = np.empty(((len(slices) - since) // self.stride, OUTPUTS), np.float32)
        powers, zeros, sums = self._scratch
        state = self._levels, self._peaks, self._states, powers, zeros, sums
        _hear(slices[since:], self._powers, self._between, *_layers(), *state, self.stride, outputs)
        return outputs


def between(corners: np.ndarray) -> np.ndarray:
    """The weights that turn powers in bands with these corners, in Hz, into powers in the network's own."""
    peaks = np.eye(len(corners))[1:-1]
    peaks[0, 0] = 1
    shares = np.array([np.interp(_CENTRES_HZ, corners, peak) for peak in peaks])
    return shares / (corners[2:] - corners[:-2])[:, None] * (_CENTRES_HZ + 700) ** 1.5 / 1000


@cache
def _layers() -> tuple[np.ndarray, np.ndarray]:
    """Each square of weights in strips, with the last layer's narrower one at the end; and each layer's biases."""
    sizes = [SEEN * BANDS * UNITS, UNITS, *[2 * UNITS**2, UNITS] * len(DELAYS), UNITS * OUTPUTS]
    parts = np.split(np.load(Path(__file__).with_suffix(".npy")).astype(np.float32), np.cumsum(sizes))
    squares = np.concatenate(parts[:-2:2]).reshape(-1, UNITS, UNITS)
    return in_strips(np.hstack([*squares, parts[-2].reshape(UNITS, OUTPUTS)])), np.hstack(parts[1::2])


@kernel
def _hear(
    slices: np.ndarray,
    bands: int,
    between: np.ndarray,
    strips: np.ndarray,
    biases: np.ndarray,
    levels: np.ndarray,
    peaks: np.ndarray,
    states: np.ndarray,
    powers: np.ndarray,
    zeros: np.ndarray,
    sums: np.ndarray,
    stride: int,
    outputs: np.ndarray,
) -> None:
    for first in range(0, len(outputs), _BATCH):
        count = min(len(outputs) - first, _BATCH)
        even = count + count % 2
        for step in range(count):
            some = slices[(first + step) * stride :][:stride]
            unit = highest(some[:, PEAK]) + FAINTEST
            peaks[PEAK_STEPS + step] = np.log(unit)
            for band in range(0, bands, WIDTH):
                power = splat(0)
                for at in range(stride):
                    power += load_scaled(some[at, :bands], band, 1 / unit)
                store(powers[step], band, power)
        product(sums, zeros, powers[:even], between)
        for step in range(count):
            _take_levels(sums[step], levels[step + 1 :], peaks[step + 1 :], states[0, _PAST + step])

        for layer in range(len(states) - 1):
            below, above = states[layer], states[layer + 1, _PAST:]
            for half in range(UNITS // ROW):
                product(sums, zeros, below[_PAST : _PAST + even], strips[4 * layer + half])
                if layer:
                    product(sums, sums, below[_PAST - DELAYS[layer - 1] :][:even], strips[4 * layer - 2 + half])
                for step in range(count):
                    for at in range(half * ROW, (half + 1) * ROW, WIDTH):
                        fired = maximum(load(sums[step], at - half * ROW) + load(biases, layer * UNITS + at), 0)
                        store(above[step], at, fired + load(below[_PAST + step], at) * min(layer, 1))
        product(sums, zeros, states[-1, _PAST : _PAST + even], strips[-1])
        for step in range(count):
            _put_out(sums[step], biases[-OUTPUTS:], outputs[first + step])

        _shift(levels, count * BANDS, PEAK_STEPS * BANDS)
        _shift(peaks, count, PEAK_STEPS)
        for layer in range(1, len(states) - 1):
            _shift(states[layer], count * UNITS, _PAST * UNITS)


@helper
def _take_levels(powers: np.ndarray, levels: np.ndarray, peaks: np.ndarray, seen: np.ndarray) -> None:
    """Fill in the newest of `PEAK_STEPS` levels, whose peak holds its unit so far, and scale the latest few."""
    now, tops = PEAK_STEPS - 1, splat(-np.inf)
    for band in range(0, BANDS, WIDTH):
        store(levels[now], band, log(load(powers, band) + 1e-20) + peaks[now])
        tops = maximum(tops, load(levels[now], band))
    peaks[now] = largest(tops)
    for at in range(0, PEAK_STEPS, WIDTH):
        tops = maximum(tops, load(peaks, at))
    for at in range(0, UNITS, WIDTH):
        store(seen, at, maximum(load(levels[PEAK_STEPS - SEEN :], at) - largest(tops), -DEPTH) * (1 / 3) + 2)


@helper
def _put_out(sums: np.ndarray, biases: np.ndarray, outputs: np.ndarray) -> None:
    speech, squares = sums[OUTPUTS - 1] + biases[-1], splat(1e-12)
    sums[OUTPUTS - 1] = -biases[-1]
    for at in range(0, OUTPUTS, WIDTH):
        store(outputs, at, load(sums, at) + load(biases, at))
        squares += load(outputs, at) * load(outputs, at)
    for at in range(0, OUTPUTS, WIDTH):
        store(outputs, at, load(outputs, at) * (1 / np.sqrt(total(squares))))
    outputs[-1] = speech


@helper
def _shift(values: np.ndarray, by: int, kept: int) -> None:
    for at in range(0, kept, WIDTH):
        store(values, at, load(values, at + by))
