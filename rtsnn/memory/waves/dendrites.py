"""Neurons that read a waveform through delayed synapses, and how often they spike.

Each is a random dilated convolution. It spikes when it passes its threshold, as in MiniRocket (Dempster et al., 2021),
and when it is the highest of its group of eight, as in Hydra (2023). A bank is eight groups, one in each lane.
"""

from typing import Self

import numpy as np

from rtsnn.compiler.kernel import helper, kernel
from rtsnn.compiler.lanes import absolute, load, maximum, splat, store, where
from rtsnn.compiler.records import WIDTH
from rtsnn.memory.encoder import Part, require_array
from rtsnn.memory.scratch import floats

BANKS, _GROUP, _TAPS = 32, 8, 9
NEURONS = BANKS * _GROUP * WIDTH
END = np.float32(1e30)  # fills a trace after its last frame
COSINES, _ZONES = 3, 6  # when a neuron spikes is summed up by the first cosines of its rate over zones of time
_WEIGHTS = np.cos(np.pi * np.outer(np.arange(_ZONES) + 0.5, np.arange(COSINES)) / _ZONES) / _ZONES
_BANK = _GROUP * WIDTH
_SKIPPING = 6  # the delay from which potentials are worked out on every other frame only
_LANES = np.arange(WIDTH, dtype=np.float32)
_LEAKY, _RECTIFIED = 4, 2  # groups of a bank whose dendrites smooth what they hear, and those that hear its size
_MOST_MIXED = 6  # channels that a group hears
_LONGEST_DELAY = 4096


class Dendrites(Part, frozen=True):
    """Even banks hear the waveform, and odd ones its slope or the slope's envelope."""

    resting: np.ndarray  # (channels,): the level that stands before and after a clip
    mixes: np.ndarray  # (banks, channels, groups)
    delays: np.ndarray  # (banks,): frames between taps
    weights: np.ndarray  # (banks, neurons of a group, taps, groups)
    thresholds: np.ndarray  # (banks, neurons of a group, groups)

    @classmethod
    def grown(cls, traces: np.ndarray, rng: np.random.Generator) -> Self:
        """Delays reach across the usual trace, and each threshold is the neuron's potential at a moment of one."""
        lengths, channels = lengths_of(traces), traces.shape[2]
        frames = traces[traces[..., 0] < END]
        resting, spread = frames.mean(axis=0), frames.std(axis=0)
        delays = (max((np.median(lengths) - 1) / (_TAPS - 1), 1) + 1) ** ((np.arange(BANKS) // 2 + 0.5) / (BANKS // 2))
        delays = delays.astype(np.uint16)
        mixed = 2 ** rng.uniform(0, np.log2(min(channels, _MOST_MIXED) + 1), (BANKS, 1, WIDTH)) // 1
        chosen = rng.random((BANKS, channels, WIDTH)).argsort(axis=1) < mixed
        mixes = chosen * rng.choice([-1, 1], chosen.shape) / np.where(spread > 1e-6, spread, 1)[:, None]
        weights = rng.normal(size=(BANKS, _GROUP, _TAPS, WIDTH))
        weights = np.where(rng.random((BANKS, 1, 1, WIDTH)) < 0.5, weights.cumsum(axis=2), weights)  # smoother shapes
        weights -= weights.mean(axis=2, keepdims=True)
        weights /= np.linalg.norm(weights, axis=2, keepdims=True)

        grown = cls(resting, mixes.astype("f4"), delays, weights.astype("f4"), np.zeros((BANKS, _GROUP, WIDTH), "f4"))
        rows = rng.integers(len(traces), size=(BANKS, _GROUP))
        moments = rng.integers(lengths[rows, None], size=grown.thresholds.shape)
        _sample(traces, lengths, *grown._wiring(traces), rows, moments)
        return grown

    def rates(self, traces: np.ndarray) -> np.ndarray:
        """`(traces, COSINES, 2, NEURONS)`: the share of frames in which each passes its threshold, and wins."""
        rates = np.zeros((len(traces), COSINES, 2, NEURONS), np.float32)
        _count(traces, lengths_of(traces), *self._wiring(traces), rates)
        return rates

    def check(self, channels: int) -> None:
        require_array("resting levels", self.resting, np.float32, (channels,), -1e7, 1e7)
        require_array("mixes", self.mixes, np.float32, (BANKS, channels, WIDTH), -1e7, 1e7)
        require_array("delays", self.delays, np.uint16, (BANKS,), 1, _LONGEST_DELAY)
        require_array("synapses", self.weights, np.float32, (BANKS, _GROUP, _TAPS, WIDTH), -1, 1)
        require_array("thresholds", self.thresholds, np.float32, (BANKS, _GROUP, WIDTH))

    def _wiring(self, traces: np.ndarray) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
        scratch = floats(3 * _BANK + WIDTH * (traces.shape[1] + _TAPS * int(self.delays.max())))
        return (self.resting, self.mixes, self.delays.astype(np.int64), self.weights, self.thresholds), scratch


def lengths_of(traces: np.ndarray) -> np.ndarray:
    return (traces[..., 0] < END).sum(axis=-1)


@kernel
def _sample(
    traces: np.ndarray, lengths: np.ndarray, wiring: tuple, line: np.ndarray, rows: np.ndarray, moments: np.ndarray
) -> None:
    resting, mixes, delays, weights, thresholds = wiring
    for at, row in enumerate(rows.flat):
        bank, neuron, delay = at // _GROUP, at % _GROUP, delays[at // _GROUP]
        _mix(traces[row, : lengths[row]], resting, mixes[bank], bank % 2 == 1, delay, line)
        for group, moment in enumerate(moments[bank, neuron]):
            for tap, weight in enumerate(weights[bank, neuron, :, group]):
                thresholds[bank, neuron, group] += weight * line[(moment + tap * delay) * WIDTH + group]


@kernel
def _count(traces: np.ndarray, lengths: np.ndarray, wiring: tuple, scratch: np.ndarray, rates: np.ndarray) -> None:
    resting, mixes, delays, weights, thresholds = wiring
    counts, line = scratch[: 3 * _BANK], scratch[3 * _BANK :]
    for row, length in enumerate(lengths):
        for bank in range(BANKS if length else 0):
            delay = delays[bank]
            _mix(traces[row, :length], resting, mixes[bank], bank % 2 == 1, delay, line)
            for zone in range(_ZONES):
                start = zone * length // _ZONES
                frames = range(start, max((zone + 1) * length // _ZONES, start + 1), 1 + (delay >= _SKIPPING))
                counts[:] = 0
                for frame in frames:
                    _spike(line[frame * WIDTH :], delay, weights[bank], thresholds[bank], counts)
                for part in range(2 * COSINES):
                    own, share = rates[row, part // 2, part % 2], _WEIGHTS[zone, part // 2] / len(frames)
                    for at in range(0, _BANK, WIDTH):
                        added = share * load(counts, part % 2 * _BANK + at)
                        store(own, bank * _BANK + at, load(own, bank * _BANK + at) + added)


@helper
def _mix(trace: np.ndarray, resting: np.ndarray, mix: np.ndarray, slope: bool, delay: int, line: np.ndarray) -> None:
    """What each group hears, between margins of rest."""
    margin, held = _TAPS // 2 * delay, splat(0)
    rate, rectified = where(load(_LANES, 0) < _LEAKY, 2 / (delay + 1), 1), load(_LANES, 0) < slope * _RECTIFIED
    for frame in range(margin):
        store(line, frame * WIDTH, splat(0))
        store(line, (margin + len(trace) + frame) * WIDTH, splat(0))
    for frame in range(len(trace)):
        heard, origin = splat(0), trace[max(frame - 1, 0)] if slope else resting
        for channel in range(len(resting)):
            heard += load(mix, channel * WIDTH) * (trace[frame].flat[channel] - origin.flat[channel])
        held += rate * (where(rectified, absolute(heard), heard) - held)
        store(line, (margin + frame) * WIDTH, held)


@helper
def _spike(line: np.ndarray, delay: int, weights: np.ndarray, thresholds: np.ndarray, counts: np.ndarray) -> None:
    """Add one frame to a bank's counts of passes and of wins, after which there is room for its potentials."""
    step, highest = delay * WIDTH, splat(1e-30)  # at rest, none wins
    taps = (
        load(line, 0), load(line, step), load(line, 2 * step), load(line, 3 * step), load(line, 4 * step),
        load(line, 5 * step), load(line, 6 * step), load(line, 7 * step), load(line, 8 * step),
    )  # fmt: skip
    for at in range(0, _BANK, WIDTH):
        potential = splat(0)
        for tap in range(_TAPS):
            potential += taps[tap] * load(weights, at * _TAPS + tap * WIDTH)
        store(counts, at, load(counts, at) + where(potential > load(thresholds, at), 1, 0))
        store(counts, 2 * _BANK + at, potential)
        highest = maximum(highest, potential)
    for at in range(_BANK, 2 * _BANK, WIDTH):
        store(counts, at, load(counts, at) + where(load(counts, _BANK + at) < highest, 0, 1))
