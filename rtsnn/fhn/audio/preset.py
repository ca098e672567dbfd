"""The `audio` preset's constants, and what it shows of its bands."""

import numpy as np

from rtsnn.compiler.kernel import Unchecked
from rtsnn.compiler.records import WIDTH, bundle
from rtsnn.fhn.audio import bank, channel, gate, intake
from rtsnn.fhn.graph import REWIRING, by_block, link_weights
from rtsnn.fhn.population import WHOLE, Parts, Population, Scratch, per_node
from rtsnn.readout import NodeReadout
from rtsnn.settings import AudioSettings

WINDOW_S = 0.024
_WINDOW_RANGE_S = 0.016, 0.048  # the gate's weights suit no others
_SCRATCH = Scratch(channel.SCRATCH)


class Audio(Population):
    together = 1

    def __init__(self, settings: AudioSettings, parts: Parts = WHOLE) -> None:
        rate = settings.sample_rate
        bands = bank.design(rate)
        window_s = np.clip(settings.window_s or WINDOW_S, *_WINDOW_RANGE_S)
        hop = WIDTH * round(window_s * rate / (gate.SLOTS * WIDTH))
        self.nodes, self.latency = len(bands.centres_hz), bands.latency
        self.sample_s = self.nodes * 0.7e-9
        weights = link_weights(self.nodes, REWIRING, settings.seed)
        links = by_block(weights / weights.sum(axis=1, keepdims=True))
        line_edges = np.r_[0, np.cumsum(self.latency - bands.lags)]
        self.channel, starts = channel.layout(self.latency, hop, line_edges[-1])
        voting = gate.design(bands.centres_hz, hop / rate)
        self._kernel = Unchecked(channel.run)
        self._design = bundle(
            bank=_padded(bands.constants),
            weights=_padded(voting.pop("weights")),
            shares=_padded(voting.pop("shares")),
            links=_padded(links, bank.MAX_BLOCKS * WIDTH),
            **voting,
            intake=intake.design(rate, hop),
            lags=_padded(bands.lags),
            line_edges=np.resize(line_edges * WIDTH, bank.MAX_BLOCKS + 1),
            blocks=len(links),
            link_count=links.shape[1],
            starts=starts,
            latency=self.latency,
            hop=hop,
            hop_s=hop / rate,
            cubic=channel.CUBIC * parts.cubic,
            coupled=parts.coupling,
            gated=parts.window,
        )

    def start(self, state: np.ndarray) -> None:
        """Zeros are a fresh state."""

    def run(self, state: np.ndarray, samples: np.ndarray) -> None:
        self._kernel.call(samples, state, self._design, _SCRATCH.records)

    def readout(self, state: np.ndarray) -> NodeReadout:
        nodes, gates, constants = state["now"]["bands"], state["now"]["gate"]["bands"], self._design["bank"]
        outputs = constants["read_v"] * nodes["v2"] + constants["read_w"] * nodes["w2"]
        outputs = outputs * state["now"]["intake"]["unit"][:, None, None]
        outputs = np.clip(outputs, -np.finfo(np.float32).max, np.finfo(np.float32).max).astype(np.float32)
        return NodeReadout(*(per_node(field, self.nodes) for field in (outputs, gates["correlation"], gates["gate"])))


def _padded(blocks: np.ndarray, *row: int) -> np.ndarray:
    """Give a table the same shape at every sample rate."""
    table = np.zeros((bank.MAX_BLOCKS, *row), blocks.dtype)
    table[tuple(map(slice, blocks.shape))] = blocks
    return table
