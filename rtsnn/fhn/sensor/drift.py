"""Remove baseline drift with a second-order Butterworth filter.

With enough lookahead the baseline is filtered forward and then backward, as `filtfilt` does, so nothing is shifted in
time. With less, it is the usual causal high-pass.
"""

import math
from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper, kernel
from rtsnn.compiler.records import record

DAMPING = math.sqrt(2)
STATE = record("", integrators=(np.float64, (2,)), last=np.float64, heard=np.int64, frames=np.int64)
WAITING = np.dtype([("x", np.float64), ("forward", np.float64)])
"""A frame, and its baseline from the forward pass. Once that is revised, `x` has it taken off."""
_MISSING, _HUGE = 1e308, 1e140


def layout(channels: int, latency: int) -> dict[str, Any]:
    return {"drift": (STATE, (channels,)), "drifting": (WAITING, (channels, latency + 1))}


@kernel
def remove(
    samples: np.ndarray, states: np.ndarray, waiting: np.ndarray, passing: np.ndarray, gain: float, lead_in: int
) -> None:
    """`gain` is tan(pi cutoff / rate). The first `lead_in` frames of a stream are no samples."""
    latency = waiting.shape[1] - 1
    for channel in range(len(states)):
        state, ring = states[channel], waiting[channel]
        for frame in range(len(samples)):
            x, place = samples[frame, channel], state.frames % len(ring)
            is_heard = abs(x) < _HUGE and state.frames >= lead_in and not passing[channel]
            if is_heard:
                state.heard, state.last = state.heard + 1, x
                if state.heard * gain < 0.25:  # start from the mean so far, or the first sample would set it swinging
                    state.integrators[1] += (x - state.integrators[1]) / state.heard
            drive = x if is_heard else state.integrators[1]
            high, low, state.integrators[0], state.integrators[1] = _step(
                drive, state.integrators[0], state.integrators[1], gain
            )
            state.frames += 1
            ring[place].x, ring[place].forward = x if math.isfinite(x) else _MISSING, low
            if latency == 0:
                samples[frame, channel] = high if is_heard else x
                continue
            if state.frames % (latency // 2) == 0 and not passing[channel]:
                _revise(ring, place, state.frames - lead_in, gain)
            x = ring[state.frames % len(ring)].x
            samples[frame, channel] = x if x != _MISSING else math.nan


@helper
def _revise(ring: np.ndarray, newest: int, heard: int, gain: float) -> None:
    """Run back over the whole ring. Its newer half only lets the filter settle."""
    band, low = 0.0, ring[newest].forward
    for back in range(min(len(ring), heard)):
        frame = ring[newest - back]
        _, baseline, band, low = _step(frame.forward, band, low, gain)
        if back > len(ring) // 2 and abs(frame.x) < _HUGE:
            frame.x -= baseline


@helper
def _step(x: float, band: float, low: float, gain: float) -> tuple[float, float, float, float]:
    """The high-pass and low-pass outputs and the next state, in state-variable form, which is exact at any cutoff."""
    high = (x - (DAMPING + gain) * band - low) * (1 / (1 + gain * (DAMPING + gain)))
    middle = band + gain * high
    output = low + gain * middle
    return high, output, middle + gain * high, output + gain * middle
