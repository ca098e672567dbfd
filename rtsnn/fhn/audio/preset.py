"""The `audio` preset's constants, and what it shows of its bands."""

import numpy as np

from rtsnn.compiler.kernel import Unchecked
from rtsnn.compiler.records import WIDTH, bundle
from rtsnn.fhn import window
from rtsnn.fhn.audio import bank, channel, gate, group, intake, pitch
from rtsnn.fhn.graph import REWIRING, by_block, link_weights
from rtsnn.fhn.population import WHOLE, Parts, Population, Scratch, per_node
from rtsnn.readout import NodeReadout
from rtsnn.settings import AudioSettings

HOP_S = 0.006  # the gate was trained at this pace
WINDOW_S, FEWEST_SLOTS = 0.024, 3
_GATE_S = 5e-6  # roughly how long the gate takes over a hop
_SCRATCH = Scratch(group.SCRATCH)


class Audio(Population):
    def __init__(self, settings: AudioSettings, parts: Parts = WHOLE) -> None:
        rate = settings.sample_rate
        bands, hop = bank.design(rate), WIDTH * round(HOP_S * rate / WIDTH)
        self.nodes, self.latency = len(bands.centres_hz), bands.latency
        self.together = settings.channels if settings.related else 1
        self.sample_s = self.nodes * 0.7e-9 + _GATE_S / hop
        weights = link_weights(self.nodes, REWIRING, settings.seed)
        links = by_block(weights / weights.sum(axis=1, keepdims=True))
        line_edges = np.r_[0, np.cumsum(self.latency - bands.lags)]
        self.channel, starts = channel.layout(group.GATE, self.latency, hop, line_edges[-1])
        self._kernel, self._weights = Unchecked(group.run), gate.trained()
        self.design = bundle(
            bank=_padded(bands.constants),
            links=_padded(links, bank.MAX_BLOCKS * WIDTH),
            **pitch.design(hop),
            intake=intake.design(rate, hop),
            lags=_padded(bands.lags),
            line_edges=np.resize(line_edges * WIDTH, bank.MAX_BLOCKS + 1),
            blocks=len(links),
            link_count=links.shape[1],
            **starts,
            latency=self.latency,
            history=channel.history(self.latency, hop),
            hop=hop,
            slots=np.clip(round((settings.window_s or WINDOW_S) / HOP_S), FEWEST_SLOTS, window.SLOTS),
            together=self.together,
            cubic=channel.CUBIC * parts.cubic,
            coupled=parts.coupling,
            gated=parts.window,
        )

    def start(self, state: np.ndarray) -> None:
        """Zeros are a fresh state."""

    def run(self, state: np.ndarray, samples: np.ndarray) -> None:
        self._kernel.call(samples, state, self.design, self._weights, _SCRATCH.records)

    def readout(self, state: np.ndarray) -> NodeReadout:
        now, constants = state["now"], self.design["bank"]
        outputs = constants["read_v"] * now["bands"]["v2"] + constants["read_w"] * now["bands"]["w2"]
        outputs = outputs * now["intake"]["unit"][:, None, None]
        outputs = np.clip(outputs, -np.finfo(np.float32).max, np.finfo(np.float32).max).astype(np.float32)
        fields = outputs, now["windows"]["correlation"], now["gains"]["gate"]
        return NodeReadout(*(per_node(field, self.nodes) for field in fields))


def _padded(blocks: np.ndarray, *row: int) -> np.ndarray:
    """Give a table the same shape at every sample rate."""
    table = np.zeros((bank.MAX_BLOCKS, *row), blocks.dtype)
    table[tuple(map(slice, blocks.shape))] = blocks
    return table
