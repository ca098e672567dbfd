"""False alarms of the monitor over ten hours of generated healthy signals."""

import numpy as np
from scipy.signal import lfilter

import rtsnn
from benchmarks.report import heading, row
from rtsnn.demo import pump, sensors

HOURS, PIECE_S = 10, 600  # the pump's shaft turns a whole number of times in a piece


def swing(frames: int, random: np.random.Generator) -> np.ndarray:
    """Three channels of one slow swing, each in its own red noise."""
    cycle = np.sin(2 * np.pi * 0.7 * np.arange(frames) / 100)[:, None] * [1, 2, -1]
    return cycle + lfilter([0.1], [1, -0.9], random.normal(size=(frames, 3)), axis=0)


def ecg(frames: int, random: np.random.Generator) -> np.ndarray:
    return sensors.heartbeats(frames, random)[0] + random.normal(0, 0.03, frames)


SIGNALS = {
    "White noise": (100, 60, lambda frames, random: random.normal(size=frames)),
    "Three swinging channels": (100, 120, swing),
    "Heartbeats": (sensors.RATE, 120, ecg),
    "A pump": (pump.RATE, 10, pump.vibration),
}


def main() -> None:
    heading("Signal", "Rate, Hz", "Normal data", f"Alarms in {HOURS} hours")
    for name, (rate, normal_s, make) in SIGNALS.items():
        random = np.random.default_rng(0)
        normal = make(normal_s * rate, random)
        monitor = rtsnn.Monitor(rate, normal.reshape(len(normal), -1).shape[1]).learn(normal)
        piece_s = PIECE_S if rate > 1000 else 3600 * HOURS  # a seam in the others would itself be an anomaly
        pieces = (make(piece_s * rate, random) for _ in range(3600 * HOURS // piece_s))
        row(name, f"{rate:,}", f"{normal_s} s", sum(a.end is None for piece in pieces for a in monitor.process(piece)))


if __name__ == "__main__":
    main()
