"""The `paper` preset: identical noisy nodes on a small-world graph, gated by correlation and averaged."""

import math

import numpy as np

from rtsnn.fhn import window
from rtsnn.fhn.graph import by_block, link_weights, neighbour_sum
from rtsnn.fhn.nodes import discretise, draw_noise, noise_seeds, step
from rtsnn.fhn.population import per_node
from rtsnn.jit import helper, kernel
from rtsnn.lanes import BITS, WIDTH, blocks_for, lanes, largest, maximum, pack, record, splat, store, total, where
from rtsnn.readout import NodeReadout
from rtsnn.settings import PaperSettings

WINDOW_S = 2.0
MAX_INPUT = 1e6  # far past where the nodes saturate, and small enough that no square overflows float32
CHANCE_SIGMAS = 4.0

BLOCK = record("v w output correlation gate", random=BITS, ring=(window.SUMS, window.SLOTS), frames=np.int64)


class Paper:
    latency = 0

    def __init__(self, settings: PaperSettings) -> None:
        self.nodes = settings.nodes
        self.channel = np.dtype((BLOCK, (blocks_for(self.nodes),)))
        self._settings = settings
        self._hop = window.hop_frames(settings, WINDOW_S * settings.sample_rate)
        weights = settings.coupling * link_weights(self.nodes, settings.rewiring, settings.seed)
        self._links = by_block(weights)
        every_node = np.arange(self.nodes)
        self._constants = pack(
            **discretise(
                1 / settings.sample_rate,
                *(getattr(settings, name) for name in ("a", "b", "beta", "gamma", "eps_v", "eps_w")),
                leak=weights.sum(axis=1),
            ),
            hears=np.isin(every_node, every_node if settings.stimulated is None else settings.stimulated),
            bias=settings.bias,
            noise=settings.noise,
            read_v=settings.read == "v",
            read_w=settings.read == "w",
            exists=1,
        )

    def start(self, state: np.ndarray) -> None:
        state["random"] = noise_seeds(self._settings.seed, state["random"].shape)
        state["gate"] = self._constants["exists"] / self.nodes

    def run(self, state: np.ndarray, samples: np.ndarray) -> None:
        potentials = np.empty((2, len(self._constants) * WIDTH), np.float32)
        _run(samples, state, self._constants, self._links, potentials, self._hop, self._settings.gate_ratio)

    def readout(self, state: np.ndarray) -> NodeReadout:
        return NodeReadout(*(per_node(state[name], self.nodes) for name in NodeReadout._fields))


build = Paper


@kernel
def _run(
    samples: np.ndarray,
    state: np.ndarray,
    constants: np.ndarray,
    links: np.ndarray,
    potentials: np.ndarray,
    hop: int,
    gate_ratio: float,
) -> None:
    """drive_i = x + bias + noise_i + sum_j weight_ij (v_j - v_i); the output is the mean of the open nodes."""
    for channel in range(len(state)):
        blocks, now, later = state[channel], potentials[0], potentials[1]
        for block in range(len(blocks)):
            store(now, block * WIDTH, lanes(blocks[block]).v)
        hops, phase = divmod(blocks[0].frames, hop)
        for frame in range(len(samples)):
            sample = samples[frame, channel]
            if not math.isfinite(sample):
                continue  # the network's time stands still
            x, fused = splat(min(max(sample, -MAX_INPUT), MAX_INPUT)), splat(0)
            for block in range(len(blocks)):
                node, fixed = lanes(blocks[block]), lanes(constants[block])
                drive = fixed.hears * x + fixed.bias + fixed.noise * draw_noise(blocks[block])
                v, w = step(node.v, node.w, drive + neighbour_sum(links[block], now), fixed)
                output = fixed.read_v * v + fixed.read_w * w
                node.v, node.w, node.output = v, w, output
                store(later, block * WIDTH, v)
                window.observe(blocks[block].ring[hops % window.SLOTS], x, output)
                fused += node.gate * output
            samples[frame, channel] = total(fused)
            now, later = later, now
            phase += 1
            if phase == hop:
                hops, phase = hops + 1, 0
                _regate(blocks, constants, hops, min(hops, window.SLOTS) * hop, gate_ratio)
        blocks[0].frames = hops * hop + phase


@helper
def _regate(blocks: np.ndarray, constants: np.ndarray, hops: int, count: int, gate_ratio: float) -> None:
    """Shut each node with C < gate_ratio * best C. A window in which no node beats chance changes nothing."""
    best = splat(0)
    for block in range(len(blocks)):
        node, ring = lanes(blocks[block]), blocks[block].ring
        var_x, var_y, covariance = window.moments(ring, count)
        node.correlation = window.correlation(var_x, var_y, covariance)
        best = maximum(best, node.correlation)
        window.clear(ring[hops % window.SLOTS])
    if gate_ratio == 0 or largest(best) * math.sqrt(count) < CHANCE_SIGMAS:
        return
    threshold, opened = gate_ratio * np.float64(largest(best)), splat(0)
    for block in range(len(blocks)):
        node = lanes(blocks[block])
        node.gate = where(node.correlation < threshold, 0, lanes(constants[block]).exists)
        opened += node.gate
    for block in range(len(blocks)):
        lanes(blocks[block]).gate /= total(opened)
