"""The `sensor` preset's constants, and what it shows of its nodes."""

import numpy as np

from rtsnn.compiler.kernel import Unchecked
from rtsnn.compiler.records import WIDTH, bundle, record
from rtsnn.fhn import window
from rtsnn.fhn.nodes import noise_seeds
from rtsnn.fhn.population import WHOLE, Parts, Scratch
from rtsnn.fhn.sensor import bank, channel, dither, followers, hum, least_squares, lookahead, readout, trackers, wells
from rtsnn.readout import NodeReadout
from rtsnn.settings import LevelsSettings, SensorSettings

WINDOW_FRAMES = 4096

SCRATCH = record(
    "",
    shared=(np.float32, (3, trackers.NODES)),
    factor=least_squares.FACTOR,
    echoes=(lookahead.ECHO, (bank.BLOCKS,)),
    trackers=trackers.TRACKERS,
    wells=wells.WELLS,
    sorting=(np.float64, (channel.OPENING,)),
)
_SCRATCH = Scratch(SCRATCH)


class Sensor:
    """Trackers and bistable nodes, and for `sensor` but not `levels`, resonators too."""

    together = 1

    def __init__(self, settings: SensorSettings | LevelsSettings, parts: Parts = WHOLE) -> None:
        if isinstance(settings, SensorSettings):
            resonant, self.latency, bandwidth_hz = True, settings.lookahead_frames, settings.bandwidth_hz
        else:
            resonant, self.latency, bandwidth_hz = False, 0, None
        self.nodes = trackers.NODES + wells.NODES + resonant * (bank.NODES + followers.NODES)
        self.sample_s = self.nodes * (15e-9 if self.latency else 6e-9)
        history = self.latency + 1 if self.latency else 0
        self.channel = np.dtype([("now", channel.CHANNEL), ("history", lookahead.FRAME, (history,))])
        top_turn = float(np.clip(2 * np.pi * (bandwidth_hz or np.inf) / settings.sample_rate, 1e-4, np.pi))
        tracker_constants, links = trackers.design(top_turn, settings.seed, parts)
        well_constants, well_links = wells.design(settings.seed, parts)
        self._kernel = Unchecked(channel.run)
        self._design = bundle(
            trackers=tracker_constants,
            links=links,
            pairs=lookahead.design(tracker_constants),
            bank=bank.design(top_turn),
            wells=well_constants,
            well_links=well_links,
            hum=hum.design(settings.mains_hz, settings.sample_rate)[0],
            dither=dither.design(top_turn)[0],
            seeds=noise_seeds(settings.seed, (WIDTH,)),
            hop=window.hop_frames(settings, WINDOW_FRAMES),
            sharpness=float(parts.weighing),
            cubic=float(parts.cubic),
            windowed=parts.window,
            resonant=resonant,
            has_hum=settings.mains_hz is not None,
            has_band=top_turn < np.pi,
        )

    def start(self, state: np.ndarray) -> None:
        """Zeros are a new channel: it starts its own network once it has seen a few samples."""

    def run(self, state: np.ndarray, samples: np.ndarray) -> None:
        self._kernel.call(samples, state, self._design, _SCRATCH.records)

    def readout(self, state: np.ndarray) -> NodeReadout:
        return readout.read(state["now"], self._design[0])
