"""The patent's memory layer (claims 2 to 4): leaky integrate-and-fire neurons, stepped each millisecond."""

from functools import cached_property
from typing import NamedTuple, Self

import msgspec
import numpy as np
from msgspec.structs import replace

from rtsnn.compiler import bits
from rtsnn.compiler.kernel import helper, kernel
from rtsnn.memory import retina
from rtsnn.memory.encoder import Encoder, require, require_array

REST_MV, THRESHOLD_MV = -70.0, -56.0
DURATION_MS = 250
SILENT = -1  # the time of an input that does not spike

_MAPS, _SIDE, _IMAGE_SIDE = 4, 12, 28
NEURONS = _MAPS * _SIDE * _SIDE

_WEAKEST_FEATURE, _LATENCY_SPAN_MS = 0.35, 20
_HEBB_RADIUS, _HEBB_WINDOW_MS = 1, 2
_REFRACTORY_MS, _LINK_DELAY_MS = 2, 2
_QUIET_MS = 30  # an input has done all that it can after this long

# Potentials are millivolts above rest, and currents the potential at which they would hold a neuron.
_GAP = np.float32(THRESHOLD_MV - REST_MV)
_ACTIVE_CURRENT, _PASSIVE_CURRENT = 60.0, 18.0  # the second peaks just under the threshold
_LINK = np.float32(12)  # what links can add, however many spike: too little without input
_LEAK, _FADE = np.float32(np.exp(-1 / 10)), np.float32(np.exp(-1 / 80))


class Spikes(NamedTuple):
    """Spikes in the order of their times."""

    times_ms: np.ndarray
    neurons: np.ndarray


class LifEncoder(Encoder, frozen=True, tag="lif"):
    """Bar filters and latency coding, then one LIF neuron an input, with links between neighbours."""

    links: np.ndarray = msgspec.field(default_factory=lambda: np.empty((0, 2), np.uint16))  # rows of (from, to)

    @property
    def neurons(self) -> int:
        return NEURONS

    @property
    def trace_form(self) -> tuple[type, tuple[int, ...]]:
        return np.uint8, (_IMAGE_SIDE, _IMAGE_SIDE)

    @cached_property
    def passive(self) -> np.ndarray:
        """Claim 3: a neuron that any link reaches is passive."""
        return np.isin(np.arange(NEURONS), self.links[:, 1])

    def trace(self, examples: np.ndarray) -> np.ndarray:
        return retina.project(examples, self.trace_form[1])

    def grown(self, traces: np.ndarray, targets: np.ndarray, rng: np.random.Generator) -> Self:
        """Claim 2: link each neuron to the neighbours that fire just after it, on one typical image a class."""
        feature, row, column = (axis[:, None] for axis in np.unravel_index(np.arange(NEURONS), (_MAPS, _SIDE, _SIDE)))
        near = (feature == feature.T) & (np.maximum(abs(row - row.T), abs(column - column.T)) <= _HEBB_RADIUS)
        linked, unlinked = np.zeros_like(near), LifEncoder(self.shape)
        typical = np.stack([_typical(traces[targets == target]) for target in np.unique(targets)])
        for times_ms, neurons in unlinked.spikes(typical):
            lag = times_ms - times_ms[:, None]
            earlier, later = np.nonzero((lag > 0) & (lag <= _HEBB_WINDOW_MS))
            linked[neurons[earlier], neurons[later]] = True
        return replace(self, links=np.argwhere(linked & near).astype(np.uint16))

    def encode(self, traces: np.ndarray) -> np.ndarray:
        return as_codes(self.spikes(traces))

    def spikes(self, traces: np.ndarray) -> list[Spikes]:
        return [self.simulate(times_ms) for times_ms in input_times(traces)]

    def simulate(self, input_ms: np.ndarray, voltages: np.ndarray | None = None) -> Spikes:
        """Run one input pattern. `voltages`, float32 `(DURATION_MS, NEURONS)`, receives the membrane potentials."""
        room = NEURONS * (DURATION_MS // (_REFRACTORY_MS + 1) + 1)
        spikes = Spikes(np.empty(room, np.int16), np.empty(room, np.uint16))
        record = np.empty((0, NEURONS), np.float32) if voltages is None else voltages
        count = _simulate(input_ms, *self._wiring, np.zeros((4, NEURONS), np.float32), *spikes, record)
        return Spikes(spikes.times_ms[:count].copy(), spikes.neurons[:count].copy())

    def check(self) -> None:
        require(len(self.shape) == 2 and self.links.ndim == 2, "links")
        require_array("links", self.links, np.uint16, (len(self.links), 2), high=NEURONS - 1)

    @cached_property
    def _wiring(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each neuron's input current, lower if passive (claim 4); where its links start; their targets."""
        sources, targets = self.links[np.argsort(self.links[:, 0])].T
        currents = np.where(self.passive, _PASSIVE_CURRENT, _ACTIVE_CURRENT).astype(np.float32)
        return currents, np.searchsorted(sources, np.arange(NEURONS + 1)), targets.copy()


def as_codes(trains: list[Spikes]) -> np.ndarray:
    fired = np.zeros((len(trains), NEURONS), bool)
    for row, train in zip(fired, trains, strict=True):
        row[train.neurons] = True
    return bits.pack(fired)


def input_times(images: np.ndarray) -> np.ndarray:
    """Claim 7: four bar filters, 2x2 max pooling, and the stronger the response the earlier its spike."""
    level = np.repeat([[0.0], [1], [1], [0]], 4, axis=1)
    slanted = np.eye(4) + (np.eye(4, k=1) + np.eye(4, k=-1)) / 2
    bars = np.stack([level, level.T, slanted, slanted[::-1]]).reshape(_MAPS, -1)
    bars -= bars.mean(axis=1, keepdims=True)
    bars /= np.linalg.norm(bars, axis=1, keepdims=True)
    patches = np.lib.stride_tricks.sliding_window_view(images, (4, 4), axis=(1, 2))[:, : 2 * _SIDE, : 2 * _SIDE]
    responses = (bars @ patches.reshape(-1, 16).T).reshape(_MAPS, len(images), 2 * _SIDE, 2 * _SIDE)
    responses = np.maximum(responses[:, :, ::2], responses[:, :, 1::2])
    responses = np.maximum(responses[..., ::2], responses[..., 1::2]).swapaxes(0, 1).reshape(len(images), NEURONS)
    shares = responses / np.maximum(responses.max(axis=1, keepdims=True), 1e-3)
    times_ms = np.rint(_LATENCY_SPAN_MS * (1 - shares) / (1 - _WEAKEST_FEATURE))
    return np.where(shares >= _WEAKEST_FEATURE, times_ms, SILENT).astype(np.int16, order="C")


def _typical(images: np.ndarray) -> np.ndarray:
    return images[np.square(images - images.mean(axis=0, dtype=np.float32)).sum(axis=(1, 2)).argmin()]


@kernel
def _simulate(
    input_ms: np.ndarray,
    input_currents: np.ndarray,
    first_link: np.ndarray,
    link_targets: np.ndarray,
    state: np.ndarray,
    times_ms: np.ndarray,
    neurons: np.ndarray,
    voltages: np.ndarray,
) -> int:
    """A potential is the part charged by the input current plus the part from links; both leak."""
    current, charged, linked, resting_until = state[0], state[1], state[2], state[3]
    resting_until[:] = -1
    count = delivered = 0
    for now in range(DURATION_MS):
        if not len(voltages) and now > max(times_ms[count - 1] if count else 0, _LATENCY_SPAN_MS) + _QUIET_MS:
            break
        while delivered < count and times_ms[delivered] + _LINK_DELAY_MS <= now:
            source = neurons[delivered]
            for target in link_targets[first_link[source] : first_link[source + 1]]:
                linked[target] = _LINK / _LEAK  # this step's leak is still to come
            delivered += 1
        waiting = _charge(now, input_ms, input_currents, current, charged, linked, resting_until)
        if len(voltages):
            for neuron in range(NEURONS):
                voltages[now, neuron] = REST_MV + charged[neuron] + linked[neuron]
        for neuron in range(NEURONS if waiting else 0):
            if charged[neuron] + linked[neuron] >= _GAP:
                times_ms[count], neurons[count] = now, neuron
                count += 1
                resting_until[neuron] = now + _REFRACTORY_MS
                if input_currents[neuron] == _ACTIVE_CURRENT:  # its input is spent on one spike
                    current[neuron] = 0
    return count


@helper
def _charge(
    now: int,
    input_ms: np.ndarray,
    input_currents: np.ndarray,
    current: np.ndarray,
    charged: np.ndarray,
    linked: np.ndarray,
    resting_until: np.ndarray,
) -> bool:
    """Advance every neuron by a step; true if any has reached the threshold."""
    reached = False
    for neuron in range(NEURONS):
        arriving = input_currents[neuron] * np.float32(input_ms[neuron] == np.int16(now))
        awake = np.float32(np.float32(now) > resting_until[neuron])
        current[neuron] = current[neuron] * _FADE + arriving
        charged[neuron] = awake * (charged[neuron] * _LEAK + current[neuron] * (np.float32(1) - _LEAK))
        linked[neuron] = awake * linked[neuron] * _LEAK
        reached |= charged[neuron] + linked[neuron] >= _GAP
    return reached
