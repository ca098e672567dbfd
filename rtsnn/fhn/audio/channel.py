"""One channel's state, and the loop that carries samples through it."""

from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper, kernel
from rtsnn.compiler.lanes import lanes, load, splat, store, total
from rtsnn.compiler.records import FLOATS, WIDTH, blocks_for, record
from rtsnn.fhn.audio import gate
from rtsnn.fhn.audio.bank import BANDS, MAX_BLOCKS, couple, resonate, retune
from rtsnn.fhn.audio.gate import SLOTS, measure, vote
from rtsnn.fhn.audio.intake import INTAKE, admit, change_unit, end_hop
from rtsnn.fhn.window import clear

MAX_HOP = 2304  # the longest window, at 192 kHz
CUBIC = 0.05  # extra damping, as a share of a node's own, when it swings as far as the input's level

CHANNEL = record("", bands=(BANDS, MAX_BLOCKS), gate=gate.GATE, intake=INTAKE, frames=np.int64)
SCRATCH = record("", fused=(FLOATS, MAX_HOP), gate=gate.SCRATCH)
_MEASURED_BYTES = BANDS.itemsize * MAX_BLOCKS + gate.GATE.itemsize


def layout(latency: int, hop: int, line_length: int) -> tuple[np.dtype, list[int]]:
    """A channel's whole record, and the bytes at which its parts of varying size start.

    `offsets` and `drives` hold the input from `latency` frames before the present hop to its end.
    `line` holds a ring for each block, in which its outputs wait out the rest of the latency.
    """
    kept = WIDTH * blocks_for(latency) + hop
    whole = record("", now=CHANNEL, line=(FLOATS, line_length), offsets=(np.float64, kept), drives=(np.float32, kept))
    return whole, [whole.fields[name][1] for name in ("line", "offsets", "drives")]  # type: ignore[index]


@kernel
def run(samples: np.ndarray, states: np.ndarray, designs: np.ndarray, scratches: np.ndarray) -> None:
    """Each row of `states` is a `layout` as bytes, so that one kernel serves every sample rate."""
    design, scratch = designs[0], scratches[0]
    at_line, at_offsets, at_drives = design.starts[0], design.starts[1], design.starts[2]
    for index in range(len(states)):
        raw = states[index]
        channel, line = raw[:at_line].view(CHANNEL)[0], raw[at_line:at_offsets].view(np.float32)
        offsets, drives = raw[at_offsets:at_drives].view(np.float64), raw[at_drives:].view(np.float32)
        start = 0
        while start < len(samples):
            phase = channel.frames % design.hop
            part = samples[start : start + design.hop - phase, index]
            admit(channel.intake, design.intake[0], part, offsets, drives, design.latency + phase)
            _fuse(channel, design, drives, line, scratch.fused, part, offsets[phase:])
            start, channel.frames = start + len(part), channel.frames + len(part)
            if phase + len(part) == design.hop:
                sounding = end_hop(channel.intake, design.intake[0])
                if change_unit(channel.intake):
                    raw[:_MEASURED_BYTES], line[:], drives[:] = 0, 0, 0
                _regate(channel, design, drives, scratch.gate, sounding)
                _move_up(offsets.view(np.float32), 2 * design.hop, 2 * design.latency)
                _move_up(drives, design.hop, design.latency)


@helper
def _fuse(
    channel: Any, design: Any, drives: Any, line: Any, fused: np.ndarray, outputs: np.ndarray, offsets: np.ndarray
) -> None:
    """output = offset + unit sum_i gate_i band_i, for samples within one hop."""
    for frame in range(len(outputs)):
        store(fused, frame * WIDTH, splat(0))
    for block in range(design.blocks):
        _pass_through(channel, design, block, drives, line, fused, len(outputs))
    unit = channel.intake.unit
    for frame in range(len(outputs)):
        outputs[frame] = offsets[frame] + unit * total(load(fused, frame * WIDTH))


@helper
def _pass_through(channel: Any, design: Any, block: int, drives: Any, line: Any, fused: Any, count: int) -> None:
    """The window sees a band's output at once. Its gate acts as it leaves the line, and so looks ahead."""
    hops, phase = divmod(channel.frames, design.hop)
    band, fixed, gating = lanes(channel.bands[block]), lanes(design.bank[block]), channel.gate.bands[block]
    sums, now, lag = lanes(gating.ring[hops % SLOTS]), design.latency + phase, design.lags[block]
    inputs, aligned = drives[now:], drives[now - lag :]
    first, end = design.line_edges[block], design.line_edges[block + 1]
    place = first + channel.frames % (design.latency - lag) * WIDTH
    v1, w1, kept1, v2, w2, kept2 = band.v1, band.w1, band.kept1, band.v2, band.w2, band.kept2
    xy, yy, gain = sums.xy, sums.yy, lanes(gating).gain
    for frame in range(count):
        y = fixed.read_v * v2 + fixed.read_w * w2
        v2, w2, kept2 = resonate(v2, w2, kept2, v1, fixed, band)
        v1, w1, kept1 = resonate(v1, w1, kept1, splat(inputs[frame]), fixed, band)
        xy, yy, gain = xy + aligned[frame] * y, yy + y * y, gain + lanes(gating).glide
        store(fused, frame * WIDTH, load(fused, frame * WIDTH) + gain * load(line, place))
        store(line, place, y)
        place = place + WIDTH if place + WIDTH < end else first
    band.v1, band.w1, band.kept1, band.v2, band.w2, band.kept2 = v1, w1, kept1, v2, w2, kept2
    sums.xy, sums.yy, lanes(gating).gain = xy, yy, gain


@helper
def _regate(channel: Any, design: Any, drives: np.ndarray, scratch: Any, sounding: bool) -> None:
    hops = channel.frames // design.hop
    slot = (hops - 1) % SLOTS
    for block in range(design.blocks):
        energy = _energy(drives, design.latency - design.lags[block], design.hop)
        lanes(channel.gate.bands[block].ring[slot]).xx = splat(energy)
    measure(channel.gate, design, slot, sounding)
    vote(channel.gate, design, scratch)
    if design.coupled and slot == 0:
        couple(channel.bands[: design.blocks], design.links[:, : design.link_count], scratch.evidence)
    level = channel.intake.level / channel.intake.unit if channel.intake.level > 0 else np.inf
    for block in range(design.blocks):
        clear(channel.gate.bands[block].ring[hops % SLOTS])
        retune(channel.bands[block], design.bank[block], level, design.cubic)


@helper
def _energy(drives: np.ndarray, start: int, count: int) -> float:
    squares = splat(0)
    for step in range(count // WIDTH):
        values = load(drives, start + step * WIDTH)
        squares += values * values
    return total(squares)


@helper
def _move_up(kept: np.ndarray, distance: int, count: int) -> None:
    for step in range(-(-count // WIDTH)):
        store(kept, step * WIDTH, load(kept, step * WIDTH + distance))
