"""One channel's state, and the loop that carries samples through it."""

import math
from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import clip, lanes, load, splat, store, total
from rtsnn.compiler.records import FLOATS, WIDTH, blocks_for, record
from rtsnn.fhn.audio import pitch
from rtsnn.fhn.audio.bank import BANDS, MAX_BLOCKS, couple, resonate, retune
from rtsnn.fhn.audio.intake import INTAKE, admit, change_unit, end_hop
from rtsnn.fhn.audio.pitch import PITCH, correlate
from rtsnn.fhn.window import SLOTS, SUMS, clear, correlation, moments

MAX_HOP = 1152  # at 192 kHz
CUBIC = 0.05  # extra damping, as a share of a node's own, when it swings as far as the input's level

WINDOW = record("correlation", ring=(SUMS, SLOTS), periodic=(FLOATS, SLOTS))
"""A block's sums for each hop. `periodic` is its cross-correlation with the input of one pitch period earlier."""
GAINS = record("gate gain glide")
CHANNEL = record(
    "",
    bands=(BANDS, MAX_BLOCKS),
    windows=(WINDOW, MAX_BLOCKS),
    pitch=PITCH,
    gains=(GAINS, MAX_BLOCKS),
    intake=INTAKE,
    frames=np.int64,
    period=np.int64,
)
_HEAD_BYTES, _MEASURED_BYTES = CHANNEL.itemsize, CHANNEL.fields["gains"][1]  # type: ignore[index]


def history(latency: int, hop: int) -> int:
    """How many frames before the present hop are kept of the drive: the latency, and the longest pitch period."""
    return WIDTH * blocks_for(latency + hop * pitch.LONGEST // pitch.POINTS + 1)


def layout(gate: np.dtype, latency: int, hop: int, line_length: int) -> tuple[np.dtype, dict[str, int]]:
    """A channel's whole record, and the bytes at which its parts start.

    `offsets` and `drives` hold the input from `latency` and `history` frames before the present hop to its end.
    `line` holds a ring for each block, in which its outputs wait out the rest of the latency.
    """
    offsets, drives = (np.float64, WIDTH * blocks_for(latency) + hop), (np.float32, history(latency, hop) + hop)
    whole = record("", now=CHANNEL, gate=gate, line=(FLOATS, line_length), offsets=offsets, drives=drives)
    return whole, {f"at_{name}": place[1] for name, place in whole.fields.items()}  # type: ignore[union-attr]


@helper
def head(raw: np.ndarray) -> Any:
    """The `CHANNEL` of a `layout` that is given as bytes."""
    return raw[:_HEAD_BYTES].view(CHANNEL)[0]


@helper
def carry(raw: np.ndarray, design: Any, samples: np.ndarray, fused: np.ndarray, apart: int) -> None:
    """samples = offset + unit sum_i gate_i band_i, in place, for samples within one hop.

    Each block adds its lanes into `fused`, `apart` values after the last block. Only training keeps them apart.
    """
    channel, line = head(raw), raw[design.at_line : design.at_offsets].view(np.float32)
    offsets, drives = (
        raw[design.at_offsets : design.at_drives].view(np.float64),
        raw[design.at_drives :].view(np.float32),
    )
    phase = channel.frames % design.hop
    admit(channel.intake, design.intake[0], samples, offsets, design.latency + phase, drives[design.history + phase :])
    for frame in range(len(samples)):
        store(fused, frame * WIDTH, splat(0))
    for block in range(design.blocks):
        _pass_through(channel, design, block, drives, line, fused[block * apart :], len(samples))
    unit, offsets = channel.intake.unit, offsets[phase:]
    for frame in range(len(samples)):
        samples[frame] = offsets[frame] + unit * total(load(fused, frame * WIDTH))
    channel.frames += len(samples)


@helper
def _pass_through(channel: Any, design: Any, block: int, drives: Any, line: Any, fused: Any, count: int) -> None:
    """The window sees a band's output at once. Its gate acts as it leaves the line, and so looks ahead."""
    hops, phase = divmod(channel.frames, design.hop)
    band, fixed, gains = lanes(channel.bands[block]), lanes(design.bank[block]), lanes(channel.gains[block])
    window, slot, lag = channel.windows[block], hops % design.slots, design.lags[block]
    sums, now = lanes(window.ring[slot]), design.history + phase
    inputs, aligned = drives[now:], drives[now - lag :]
    earlier = drives[now - lag - channel.period % (design.history - design.latency + 1) :]
    first, end = design.line_edges[block], design.line_edges[block + 1]
    place = first + channel.frames % (design.latency - lag) * WIDTH
    v1, w1, kept1, v2, w2, kept2 = band.v1, band.w1, band.kept1, band.v2, band.w2, band.kept2
    xy, yy, periodic, gain = sums.xy, sums.yy, load(window.periodic, slot * WIDTH), gains.gain
    for frame in range(count):
        y = fixed.read_v * v2 + fixed.read_w * w2
        v2, w2, kept2 = resonate(v2, w2, kept2, v1, fixed, band)
        v1, w1, kept1 = resonate(v1, w1, kept1, splat(inputs[frame]), fixed, band)
        xy, yy, periodic = xy + aligned[frame] * y, yy + y * y, periodic + earlier[frame] * y
        gain += gains.glide
        store(fused, frame * WIDTH, load(fused, frame * WIDTH) + gain * load(line, place))
        store(line, place, y)
        place = place + WIDTH if place + WIDTH < end else first
    band.v1, band.w1, band.kept1, band.v2, band.w2, band.kept2 = v1, w1, kept1, v2, w2, kept2
    sums.xy, sums.yy, gains.gain = xy, yy, gain
    store(window.periodic, slot * WIDTH, periodic)


@helper
def finish_hop(raw: np.ndarray, design: Any) -> bool:
    """Say whether the hop held any sound. A new unit voids whatever was measured in the old one."""
    sounding = end_hop(head(raw).intake, design.intake[0])
    if change_unit(head(raw).intake):
        raw[:_MEASURED_BYTES] = raw[design.at_line : design.at_offsets] = raw[design.at_drives :] = 0
    return sounding


@helper
def measure(raw: np.ndarray, design: Any, statistics: np.ndarray) -> None:
    """Fill each block's `statistics`, in units of the channel's level, and add the hop to the pitch's sums."""
    channel, drives = head(raw), raw[design.at_drives :].view(np.float32)
    weight = np.float32((channel.intake.unit / channel.intake.level) ** 2 if channel.intake.level > 0 else 0)
    slot, frames = (channel.frames // design.hop + design.slots - 1) % design.slots, design.slots * design.hop
    for block in range(design.blocks):
        window, found = channel.windows[block], lanes(statistics[block])
        to_power, newest = lanes(design.bank[block]).to_power, lanes(window.ring[slot])
        newest.xx = splat(_energy(drives, design.history - design.lags[block], design.hop))
        var_x, var_y, covariance = moments(window.ring[: design.slots], frames)
        lanes(window).correlation = correlation(var_x, var_y, covariance)
        # A loud sound in another band leaks into a short window's covariance; the variance bounds the error.
        found.power = weight * clip(covariance * to_power, 0.4 * var_y, 2 * var_y)
        found.fresh = weight / design.hop * newest.yy
        periodic = splat(0)
        for other in range(design.slots):
            periodic += load(window.periodic, other * WIDTH)
        found.periodic = weight / frames * to_power * periodic
    correlate(channel.pitch, design.point_edges, drives[design.history :])
    for block in range(design.blocks, len(statistics)):  # a low rate lacks some of the bands that the gate reads
        found = lanes(statistics[block])
        found.power = found.fresh = found.periodic = splat(0)


@helper
def start_hop(raw: np.ndarray, design: Any, period: float, potentials: np.ndarray) -> None:
    """Open the window's next slot, for a pitch `period` that is given in points."""
    channel = head(raw)
    hops = channel.frames // design.hop
    channel.period = math.floor(period * design.hop / pitch.POINTS + 0.5) if period > 0 else 0
    if design.coupled and hops % 4 == 1:
        couple(channel.bands[: design.blocks], design.links[:, : design.link_count], potentials)
    level = channel.intake.level / channel.intake.unit if channel.intake.level > 0 else np.inf
    for block in range(design.blocks):
        clear(channel.windows[block].ring[hops % design.slots])
        store(channel.windows[block].periodic, hops % design.slots * WIDTH, splat(0))
        retune(channel.bands[block], design.bank[block], level, design.cubic)
    _move_up(raw[design.at_offsets :].view(np.float32), 2 * design.hop, 2 * design.latency)
    _move_up(raw[design.at_drives :].view(np.float32), design.hop, design.history)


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
