"""The paper's network: drive_i = x + bias + noise_i + sum_j weight_ij (v_j - v_i), and the mean of the open nodes."""

import math
from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper, kernel
from rtsnn.compiler.lanes import lanes, largest, maximum, splat, store, total, where
from rtsnn.compiler.records import BITS, WIDTH, record
from rtsnn.fhn import window
from rtsnn.fhn.graph import neighbour_sum
from rtsnn.fhn.nodes import draw_noise, step
from rtsnn.fhn.paper import eights

MAX_INPUT = 1e6  # far past where the nodes saturate, and small enough that no square overflows float32
CHANCE_SIGMAS = 4.0

# Eight nodes of one channel. Only a channel's first block uses the last two fields.
BLOCK = record("v w correlation gate", random=BITS, ring=window.RING, frames=np.int64, sample=np.float64)


@kernel
def run(
    samples: np.ndarray,
    state_bytes: np.ndarray,
    constants: np.ndarray,
    block_links: np.ndarray,
    node_links: np.ndarray,
    scratches: np.ndarray,
    nodes: int,
    hop: int,
    gate_ratio: float,
    read_v: bool,
) -> None:
    first, state, scratch = 0, state_bytes.view(BLOCK), scratches[0]
    _fill_gaps(samples, state)
    while first < len(state):
        group = state[first : first + (WIDTH if first + WIDTH <= len(state) else 1)]
        frames, start = group[0, 0].frames, 0
        while start < len(samples):
            part, slot = samples[start : start + hop - frames % hop], frames // hop % window.SLOTS
            if len(group) == WIDTH:
                eights.advance(part, first, group, slot, nodes, constants, node_links, scratch, read_v)
            else:
                _advance(part, first, group[0], slot, constants, block_links, scratch, read_v)
            frames, start = frames + len(part), start + len(part)
            for channel in range(len(group)):
                group[channel, 0].frames = frames
                if frames % hop == 0:
                    count = min(frames, window.SLOTS * hop)
                    _regate(group[channel], constants, (slot + 1) % window.SLOTS, count, gate_ratio)
        first += len(group)


@helper
def _fill_gaps(samples: np.ndarray, state: np.ndarray) -> None:
    """Bound the samples; a missing one repeats the last."""
    flat, odd = samples.flat, 0
    for index in range(samples.size):  # this loop vectorises, and usually spares the next
        odd += not abs(flat[index]) <= MAX_INPUT
    for frame in range(len(samples) if odd else 0):
        for channel in range(len(state)):
            sample = samples[frame, channel]
            if not abs(sample) <= MAX_INPUT:
                previous = samples[frame - 1, channel] if frame else state[channel, 0].sample
                samples[frame, channel] = math.copysign(MAX_INPUT, sample) if math.isfinite(sample) else previous
    for channel in range(len(state) if len(samples) else 0):
        state[channel, 0].sample = samples[-1, channel]


@helper
def _advance(
    samples: np.ndarray,
    channel: int,
    blocks: np.ndarray,
    slot: int,
    constants: np.ndarray,
    links: np.ndarray,
    scratch: Any,
    read_v: bool,
) -> None:
    """Step one channel, with its nodes in the vector lanes."""
    now, later = scratch.potentials[0], scratch.potentials[1]
    for block in range(len(blocks)):
        store(now, block * WIDTH, lanes(blocks[block]).v)
    for frame in range(len(samples)):
        x, fused = splat(samples[frame, channel]), splat(0)
        for block in range(len(blocks)):
            node, fixed = lanes(blocks[block]), lanes(constants[block])
            drive = fixed.hears * x + fixed.bias + fixed.noise * draw_noise(blocks[block])
            v, w = step(node.v, node.w, drive + neighbour_sum(links[block], now), fixed)
            node.v, node.w, output = v, w, v if read_v else w
            store(later, block * WIDTH, v)
            window.observe(blocks[block].ring[slot], x, output)
            fused += node.gate * output
        samples[frame, channel] = total(fused)
        now, later = later, now


@helper
def _regate(blocks: np.ndarray, constants: np.ndarray, oldest: int, count: int, gate_ratio: float) -> None:
    """Shut each node with C < gate_ratio * best C. A window in which no node beats chance changes nothing."""
    best = splat(0)
    for block in range(len(blocks)):
        node, ring = lanes(blocks[block]), blocks[block].ring
        var_x, var_y, covariance = window.moments(ring, count)
        node.correlation = window.correlation(var_x, var_y, covariance)
        best = maximum(best, node.correlation)
        window.clear(ring[oldest])
    if gate_ratio == 0 or largest(best) * math.sqrt(count) < CHANCE_SIGMAS:
        return
    threshold, opened = gate_ratio * np.float64(largest(best)), splat(0)
    for block in range(len(blocks)):
        node = lanes(blocks[block])
        node.gate = where(node.correlation < threshold, 0, lanes(constants[block]).exists)
        opened += node.gate
    for block in range(len(blocks)):
        lanes(blocks[block]).gate /= max(total(opened), 1)
