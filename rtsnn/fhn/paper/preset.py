"""The `paper` preset's constants, and what it shows of its nodes."""

import numpy as np

from rtsnn.compiler.kernel import Unchecked
from rtsnn.compiler.records import WIDTH, blocks_for, pack
from rtsnn.fhn import window
from rtsnn.fhn.graph import by_block, link_weights
from rtsnn.fhn.nodes import discretise, noise_seeds
from rtsnn.fhn.paper import eights, network
from rtsnn.fhn.population import Population, Scratch, per_node
from rtsnn.readout import NodeReadout
from rtsnn.settings import PaperSettings

WINDOW_S = 2.0
_SCRATCH = Scratch(eights.SCRATCH)


class Paper(Population):
    latency, together = 0, WIDTH

    def __init__(self, settings: PaperSettings) -> None:
        self.nodes, self.sample_s = settings.nodes, settings.nodes * 1.2e-9
        self.channel = np.dtype((network.BLOCK, (blocks_for(self.nodes),)))
        self._settings = settings
        self._hop = window.hop_frames(settings, WINDOW_S * settings.sample_rate)
        weights = settings.coupling * link_weights(self.nodes, settings.rewiring, settings.seed)
        self._block_links = by_block(weights)
        every_node = np.arange(self.nodes)
        dt = min(1 / settings.sample_rate, settings.eps_v)
        self._constants = pack(
            **discretise(
                dt,
                settings.a,
                settings.b,
                settings.beta,
                settings.gamma,
                settings.eps_v,
                settings.eps_w,
                weights.sum(1),
            ),
            hears=np.isin(every_node, every_node if settings.stimulated is None else settings.stimulated),
            bias=settings.bias,
            noise=settings.noise,
            exists=1,
        )
        self._node_links = eights.by_node(weights, self._constants)
        self._kernel = Unchecked(network.run)

    def start(self, state: np.ndarray) -> None:
        state["random"] = noise_seeds(self._settings.seed, state["random"].shape)
        state["gate"] = self._constants["exists"] / self.nodes

    def run(self, state: np.ndarray, samples: np.ndarray) -> None:
        self._kernel.call(
            samples,
            state,
            self._constants,
            self._block_links,
            self._node_links,
            _SCRATCH.records,
            self.nodes,
            self._hop,
            self._settings.gate_ratio,
            self._settings.read == "v",
        )

    def readout(self, state: np.ndarray) -> NodeReadout:
        return NodeReadout(
            *(per_node(state[name], self.nodes) for name in (self._settings.read, "correlation", "gate"))
        )
