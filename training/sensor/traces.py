"""Running the real network over an example, and keeping what each perceptron would be shown."""

from typing import Any, NamedTuple

import numba
import numpy as np

from rtsnn.compiler.records import aligned
from rtsnn.fhn.sensor import channel, floor, lookahead, perceptron, spectrum, units
from rtsnn.fhn.sensor.design import SCRATCH
from rtsnn.fhn.sensor.gate import FUSED
from rtsnn.fhn.sensor.preset import Sensor
from training.sensor.signals import Example

_ROW = perceptron.INPUTS + perceptron.BASIS + 2  # then the basis's unit, and the estimate that it would correct


class Lessons(NamedTuple):
    inputs: np.ndarray
    basis: np.ndarray
    """Scaled so that the example's error is 1 with no correction. Then each example counts alike, as in decibels."""
    wanted: np.ndarray


def lessons(population: Sensor, example: Example, count: int, random: np.random.Generator) -> Lessons:
    """For the lookahead's perceptron if the population has a latency, else the live one's."""
    clean, rows = example.clean, np.zeros((len(example.noisy), _ROW))
    channels, traces = aligned(1, channel.CHANNEL), aligned(len(clean), lookahead.TRACE)
    _run(channels, population.design, aligned(1, SCRATCH), traces, example.noisy, rows)
    inputs, basis, unit, estimate = np.split(rows, np.cumsum([perceptron.INPUTS, perceptron.BASIS, 1]), axis=1)
    wanted, used = estimate[:, 0] - clean, np.flatnonzero(unit[:, 0])[32:]
    size = np.sqrt(np.mean(wanted[used] ** 2))
    chosen = random.choice(used, count, replace=False)
    return Lessons(
        inputs[chosen].astype(np.float16),
        np.float32((basis * unit)[chosen] / size),
        np.float32(wanted[chosen] / size),
    )


@numba.njit(error_model="numpy")
def _run(channels: Any, designs: Any, scratches: Any, traces: Any, x: np.ndarray, rows: np.ndarray) -> None:
    """The kernel's loop, without the screen for outliers, the whitening or the guard."""
    state, design, scratch, estimates = channels[0], designs[0], scratches[0], x.copy()
    inner, stride = state.units, max(design.latency // lookahead.PASSES, 1)
    network = inner.network
    for now in range(len(x)):
        units.predict(inner, state.given, design, scratch, x[now])
        noise = np.sqrt(network.noise.variance[0])
        removal = units.update(inner, state.given, design, scratch, x[now], state.floor.noise)
        floor.listen(state.floor, x[now], np.inf, 0.0, scratch.floor)
        if inner.age == 0:
            continue
        spectrum.listen(inner.spectrum, design.spectrum, scratch.spectrum, (x[now] - inner.origin) / inner.unit)
        estimates[now] -= inner.unit * removal
        if design.latency == 0:
            shown = network.x - network.tracked
            unit = inner.unit * (noise if shown >= network.gate.prediction[FUSED] else -noise)
            _keep(rows[now], scratch.live, unit, x[now] - inner.unit * (shown - network.gate.output[FUSED]))
            continue
        lookahead.remember(traces[now], network, removal)
        if now % stride == 0 and inner.age > design.latency:
            lookahead.turn_back(network, design, scratch.backward)
            for back in range(1, design.latency + 1):
                tracked = lookahead.step_back(traces[now - back + 1], network, design, scratch.backward, scratch.shared)
                if back > design.latency - stride:
                    unit = lookahead.describe(traces[now - back], tracked, back, network, design, scratch.backward)
                    _keep(rows[now - back], scratch.backward.perceptron, inner.unit * unit, estimates[now - back])


@numba.njit
def _keep(row: np.ndarray, shown: Any, unit: float, estimate: float) -> None:
    for index in range(perceptron.INPUTS):
        row[index] = shown.inputs[index]
    for index in range(perceptron.BASIS):
        row[perceptron.INPUTS + index] = shown.basis[index]
    row[-2], row[-1] = unit, estimate
