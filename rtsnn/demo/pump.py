"""A pump whose bearing starts to ring, watched by the classifier daemon."""

import numpy as np

from rtsnn.client.monitor import RemoteMonitor
from rtsnn.plots.monitor import Traced
from rtsnn.stream.block import Block

RATE = 12_000
LEARNT_S, FAULT_S, END_S = 4, 8, 11


def vibration(frames: int, random: np.random.Generator) -> np.ndarray:
    """A shaft at 29.5 Hz, its vanes, and the rumble of the flow."""
    turns = 2 * np.pi * 29.5 * np.arange(frames) / RATE
    flow = np.convolve(random.normal(size=frames), np.hanning(14) / 3, "same") + random.normal(0, 0.05, frames)
    return np.sin(turns) + 0.6 * np.sin(6 * turns) + flow


def ringing(frames: int) -> np.ndarray:
    """A pitted race: 107 knocks a second, each of which rings at 2.2 kHz."""
    since = np.arange(frames) / RATE % (1 / 107)
    return 0.7 * np.exp(-since / 0.002) * np.sin(2 * np.pi * 2200 * since)


def watch(endpoint: str) -> Traced:
    samples = vibration(END_S * RATE, np.random.default_rng(0))
    samples[FAULT_S * RATE :] += ringing((END_S - FAULT_S) * RATE)
    with RemoteMonitor(endpoint, RATE) as monitor:
        trace = Traced(monitor, np.asarray, LEARNT_S * RATE, lambda: None)
        trace.push(Block(samples[:, None]))
        trace.finish()
    return trace
