"""Step eight channels at once, one to a vector lane.

The graph then moves nothing between lanes, which makes a channel several times cheaper. Frames go through in runs:
each node's window sums are worked out for a whole run while they sit in registers.
"""

from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import lanes, load, splat, store
from rtsnn.compiler.records import BITS, WIDTH, record
from rtsnn.fhn.nodes import Constants, draw_noise, step
from rtsnn.settings import MAX_NODES

RUN = 16
_OWN = "retain", "gain", "cubic", "hears", "noise"
NEAR = 4  # links that every node is given; the few beyond them are listed apart

ROW = record("w drive gate y yy xy", random=BITS, outputs=(np.float32, (RUN * WIDTH,)))
LINKS = np.dtype(
    [("at", np.uint32, (NEAR,)), ("weight", np.float32, (NEAR,)), ("node", np.uint32)]
    + [(name, np.float32) for name in _OWN]
)
SCRATCH = record(
    "x xx",
    inputs=(np.float32, (RUN, WIDTH)),
    potentials=(np.float32, (2, (MAX_NODES + 1) * WIDTH)),
    rows=(ROW, (MAX_NODES,)),
)


def by_node(weights: np.ndarray, constants: np.ndarray) -> np.ndarray:
    """A record for each node, with its constants and first links; then records for the links left over."""
    own, spare = [], []
    for node, incoming in enumerate(weights):
        sources = np.flatnonzero(incoming)
        padding = (0, -len(sources) % NEAR if len(sources) else NEAR)
        at, weight = (np.pad(values, padding).reshape(-1, NEAR) for values in (sources * WIDTH, incoming[sources]))
        tuning = [constants[name].flat[node] for name in _OWN]
        records = [(*links, node, *tuning) for links in zip(at, weight, strict=True)]
        own.append(records[0])
        spare += records[1:]
    return np.array(own + spare, LINKS)


@helper
def advance(
    samples: np.ndarray,
    first: int,
    group: np.ndarray,
    slot: int,
    nodes: int,
    constants: np.ndarray,
    links: np.ndarray,
    scratch: Any,
    read_v: bool,
) -> None:
    now, later, rows = scratch.potentials[0], scratch.potentials[1], scratch.rows[:nodes]
    keep, recovery, bias = splat(constants[0].keep[0]), splat(constants[0].recovery[0]), splat(constants[0].bias[0])
    _exchange(group, slot, scratch, rows, now, True)
    for start in range(0, len(samples), RUN):
        run = samples[start : start + RUN]
        for frame in range(len(run)):
            x, fused = load(run[frame], first), splat(0)
            store(scratch.inputs, frame * WIDTH, x)
            # Three short loops, since the processor overlaps more nodes the fewer steps each must wait on.
            for index in range(len(rows)):
                own = links[index]
                lanes(rows[index]).drive = own.hears * x + bias + own.noise * draw_noise(rows[index])
            for index in range(len(links)):
                node = lanes(rows[links[index].node])
                node.drive = _add_links(node.drive, links[index], now)
            for index in range(len(rows)):
                node, own = lanes(rows[index]), links[index]
                tuning = Constants(splat(own.retain), splat(own.gain), splat(own.cubic), keep, recovery)
                v, w = step(load(now, index * WIDTH), node.w, node.drive, tuning)
                node.w, output = w, v if read_v else w
                store(later, index * WIDTH, v)
                store(rows[index].outputs, frame * WIDTH, output)
                fused += node.gate * output
            store(run[frame], first, fused)
            now, later = later, now
        _observe(rows, scratch, len(run))
    _exchange(group, slot, scratch, rows, now, False)


@helper
def _add_links(drive: Any, links: Any, potentials: np.ndarray) -> Any:
    for link in range(NEAR):
        drive += links.weight[link] * load(potentials, links.at[link])
    return drive


@helper
def _observe(rows: np.ndarray, scratch: Any, frames: int) -> None:
    sums = lanes(scratch)
    for frame in range(frames):
        x = load(scratch.inputs, frame * WIDTH)
        sums.x, sums.xx = sums.x + x, sums.xx + x * x
    for index in range(len(rows)):
        node = lanes(rows[index])
        y, yy, xy = node.y, node.yy, node.xy
        for frame in range(frames):
            at = frame * WIDTH
            output = load(rows[index].outputs, at)
            y, yy, xy = y + output, yy + output * output, xy + load(scratch.inputs, at) * output
        node.y, node.yy, node.xy = y, yy, xy


@helper
def _exchange(
    group: np.ndarray, slot: int, scratch: Any, rows: np.ndarray, potentials: np.ndarray, inward: bool
) -> None:
    """Copy the eight channels' state into the rows, or back."""
    for channel in range(WIDTH):
        for index in range(len(rows)):
            block, lane, row = group[channel, index >> 3], index & 7, rows[index]
            sums = block.ring[slot]
            _move(block.v, lane, potentials, index * WIDTH + channel, inward)
            _move(block.w, lane, row.w, channel, inward)
            _move(block.gate, lane, row.gate, channel, inward)
            _move(block.random, lane, row.random, channel, inward)
            _move(sums.y, lane, row.y, channel, inward)
            _move(sums.yy, lane, row.yy, channel, inward)
            _move(sums.xy, lane, row.xy, channel, inward)
            _move(sums.x, lane, scratch.x, channel, inward)
            _move(sums.xx, lane, scratch.xx, channel, inward)


@helper
def _move(outer: np.ndarray, there: int, inner: np.ndarray, here: int, inward: bool) -> None:
    if inward:
        inner[here] = outer[there]
    else:
        outer[there] = inner[here]
