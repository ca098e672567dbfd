"""The `sensor` preset's constants, and what it shows of its nodes."""

import numpy as np

from rtsnn.fhn import window
from rtsnn.fhn.nodes import noise_seeds
from rtsnn.fhn.population import WHOLE, Parts
from rtsnn.fhn.sensor import bank, channel, dither, followers, hum, least_squares, lookahead, readout, trackers
from rtsnn.lanes import record
from rtsnn.readout import NodeReadout
from rtsnn.settings import SensorSettings

WINDOW_FRAMES = 4096.0

SCRATCH = record(
    "",
    shared=(np.float32, (3, trackers.NODES)),
    factor=least_squares.FACTOR,
    echoes=(lookahead.ECHO, (2 * bank.BLOCKS,)),
    trackers=trackers.TRACKERS,
    sorting=(np.float64, (channel.OPENING,)),
)


class Sensor:
    nodes = trackers.NODES + bank.NODES + followers.NODES

    def __init__(self, settings: SensorSettings, parts: Parts = WHOLE) -> None:
        self.latency = settings.lookahead_frames
        history = self.latency + 1 if self.latency else 0
        self.channel = np.dtype([("now", channel.CHANNEL), ("history", lookahead.FRAME, (history,))])
        self._seed = settings.seed
        top_turn = float(np.clip(2 * np.pi * (settings.bandwidth_hz or np.inf) / settings.sample_rate, 1e-4, np.pi))
        tracker_constants, links = trackers.design(top_turn, settings.seed, parts.coupling, parts.cubic)
        self._design = _as_record(
            trackers=tracker_constants,
            links=links,
            pairs=lookahead.design(tracker_constants),
            bank=bank.design(top_turn, parts.cubic),
            hum=hum.design(settings.mains_hz, settings.sample_rate)[0],
            dither=dither.design(top_turn)[0],
            hop=np.int64(window.hop_frames(settings, WINDOW_FRAMES)),
            sharpness=np.float64(parts.weighing),
            cubic=np.float64(parts.cubic),
            windowed=np.bool_(parts.window),
            has_hum=np.bool_(settings.mains_hz),
            has_band=np.bool_(top_turn < np.pi),
        )

    def start(self, state: np.ndarray) -> None:
        generators = state["now"]["dither"]["random"]
        generators[:] = noise_seeds(self._seed, generators.shape[1:])

    def run(self, state: np.ndarray, samples: np.ndarray) -> None:
        rows = np.ndarray((len(state), state.itemsize), np.uint8, state)  # type: ignore[arg-type]
        channel.run(samples, rows, self._design, np.empty(1, SCRATCH))

    def readout(self, state: np.ndarray) -> NodeReadout:
        return readout.read(state["now"], self._design[0])


def _as_record(**fields: np.ndarray | np.generic) -> np.ndarray:
    """One array that holds every constant, since each argument of a kernel costs time on every call."""
    layout = record("", **{name: (value.dtype, value.shape) for name, value in fields.items()})
    return np.array([tuple(fields.values())], layout)
