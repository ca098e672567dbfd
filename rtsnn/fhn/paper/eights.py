"""Step eight channels at once, one to a vector lane.

The graph then moves nothing between lanes, which makes a channel several times cheaper. Frames go through in runs:
each node's noise and window sums are worked out for a whole run while they sit in registers.
"""

from typing import Any

import numpy as np

from rtsnn.fhn.nodes import Constants, noise_from, step
from rtsnn.jit import helper
from rtsnn.lanes import lanes, load, splat, store
from rtsnn.records import BITS, WIDTH, record
from rtsnn.settings import MAX_NODES

RUN = 16
NEAR = 4  # links that every node is given; the few beyond them are listed apart

ROW = record("w gate y yy xy", random=BITS, drives=(np.float32, (RUN * WIDTH,)))
LINKS = np.dtype(
    [("at", np.uint32, (NEAR,)), ("weight", np.float32, (NEAR,)), ("node", np.uint32)]
    + [(name, np.float32) for name in ("retain", "gain", "cubic")]
)
SCRATCH = record(
    "x xx",
    inputs=(np.float32, (RUN, WIDTH)),
    outputs=(np.float32, (RUN, WIDTH)),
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
        tuning = [constants[name].flat[node] for name in ("retain", "gain", "cubic")]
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
    keep, recovery = splat(constants[0].keep[0]), splat(constants[0].recovery[0])
    _exchange(group, slot, scratch, rows, now, True)
    for start in range(0, len(samples), RUN):
        run = samples[start : start + RUN]
        for frame in range(len(run)):
            for lane in range(WIDTH):
                scratch.inputs[frame, lane] = run[frame, np.uint64(first + lane)]
        _draw_drives(rows, constants, scratch.inputs, len(run))
        for frame in range(len(run)):
            for extra in range(len(rows), len(links)):
                drives = rows[links[extra].node].drives
                store(drives, frame * WIDTH, _add_links(load(drives, frame * WIDTH), links[extra], now))
            for index in range(len(rows)):
                row, own = rows[index], links[index]
                drive = _add_links(load(row.drives, frame * WIDTH), own, now)
                tuning = Constants(splat(own.retain), splat(own.gain), splat(own.cubic), keep, recovery)
                v, w = step(load(now, index * WIDTH), lanes(row).w, drive, tuning)
                lanes(row).w = w
                store(later, index * WIDTH, v)
                store(row.drives, frame * WIDTH, v if read_v else w)  # the drive is spent; its place takes the output
            now, later = later, now
        _observe_and_fuse(rows, scratch, len(run))
        for frame in range(len(run)):
            for lane in range(WIDTH):
                run[frame, np.uint64(first + lane)] = scratch.outputs[frame, lane]
    _exchange(group, slot, scratch, rows, now, False)


@helper
def _draw_drives(rows: np.ndarray, constants: np.ndarray, inputs: np.ndarray, frames: int) -> None:
    for index in range(len(rows)):
        row, fixed, lane = rows[index], constants[index // WIDTH], index % WIDTH
        bits, hears, bias, noise = lanes(row).random, fixed.hears[lane], fixed.bias[lane], fixed.noise[lane]
        for frame in range(frames):
            bits, value = noise_from(bits)
            store(row.drives, frame * WIDTH, hears * load(inputs, frame * WIDTH) + bias + noise * value)
        lanes(row).random = bits


@helper
def _add_links(drive: Any, links: Any, potentials: np.ndarray) -> Any:
    for link in range(NEAR):
        drive += links.weight[link] * load(potentials, links.at[link])
    return drive


@helper
def _observe_and_fuse(rows: np.ndarray, scratch: Any, frames: int) -> None:
    sums = lanes(scratch)
    for frame in range(frames):
        x = load(scratch.inputs, frame * WIDTH)
        sums.x, sums.xx = sums.x + x, sums.xx + x * x
        store(scratch.outputs, frame * WIDTH, splat(0))
    for index in range(len(rows)):
        node = lanes(rows[index])
        gate, y, yy, xy = node.gate, node.y, node.yy, node.xy
        for frame in range(frames):
            at = frame * WIDTH
            output = load(rows[index].drives, at)
            y, yy, xy = y + output, yy + output * output, xy + load(scratch.inputs, at) * output
            store(scratch.outputs, at, load(scratch.outputs, at) + gate * output)
        node.y, node.yy, node.xy = y, yy, xy


@helper
def _exchange(
    group: np.ndarray, slot: int, scratch: Any, rows: np.ndarray, potentials: np.ndarray, inward: bool
) -> None:
    """Copy the eight channels' state into the rows, or back."""
    for channel in range(WIDTH):
        for index in range(len(rows)):
            block, lane, row = group[channel, index // WIDTH], index % WIDTH, rows[index]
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
