"""One channel's state, and the loop that carries samples through it."""

from typing import Any

import numpy as np

from rtsnn.fhn.audio.bank import BANDS, MAX_BLOCKS, come_to_rest, ring
from rtsnn.fhn.audio.gate import GATE, measure, vote
from rtsnn.fhn.audio.intake import INTAKE, OPENING, admit, change_unit, end_hop
from rtsnn.fhn.graph import neighbour_sum
from rtsnn.fhn.window import SLOTS, clear
from rtsnn.jit import helper, kernel
from rtsnn.lanes import FLOATS, WIDTH, lanes, load, record, splat, store, total

COUPLING = 0.01
CUBIC = 0.05  # extra damping, as a share of a node's own, when it swings as far as the input's level

CHANNEL = record("", bands=(BANDS, MAX_BLOCKS), gate=GATE, intake=INTAKE, frames=np.int64)
PAST = np.dtype([("offset", np.float64), ("drive", np.float32), ("padding", np.float32)])
_CHANNEL_BYTES, _PAST_BYTES = CHANNEL.itemsize, PAST.itemsize
_MEASURED_BYTES = BANDS.itemsize * MAX_BLOCKS + GATE.itemsize


def layout(past_frames: int, line_length: int) -> np.dtype:
    """`past` is a ring of inputs. `line` is one ring in which each block's outputs wait out the rest of the latency."""
    return record("", now=CHANNEL, past=(PAST, past_frames), line=(FLOATS, line_length))


@kernel
def run(samples: np.ndarray, states: np.ndarray, designs: np.ndarray, scratches: np.ndarray) -> None:
    """Each row of `states` is a `layout` as bytes, so that one kernel serves every sample rate."""
    design = designs[0]
    line_start = _CHANNEL_BYTES + design.past_frames * _PAST_BYTES
    for index in range(len(states)):
        raw = states[index]
        channel = raw[:_CHANNEL_BYTES].view(CHANNEL)[0]
        past, line = raw[_CHANNEL_BYTES:line_start].view(PAST), raw[line_start:].view(np.float32)
        start = 0
        while start < len(samples):
            end = min(start + design.hop - channel.frames % design.hop, len(samples))
            _carry(samples[start:end, index], channel, past, line, design)
            start = end
            if channel.frames % design.hop == 0:
                sounding = end_hop(channel.intake, design.intake[0])
                if change_unit(channel.intake):
                    raw[:_MEASURED_BYTES], line[:] = 0, 0
                    for frame in range(len(past)):
                        past[frame].drive = 0
                _regate(channel, design, scratches[0], sounding)


@helper
def _carry(samples: np.ndarray, channel: Any, past: np.ndarray, line: np.ndarray, design: Any) -> None:
    """output = sum_i gate_i band_i, for samples within one hop, over which each gate glides to its last vote."""
    intake, wrap = channel.intake, np.uint64(len(past) - 1)
    hops, phase = divmod(channel.frames, design.hop)
    slot, head = np.uint64(hops % SLOTS), channel.frames * WIDTH % len(line)
    for frame in range(len(samples)):
        now, opening = channel.frames + frame, intake.age < OPENING
        x = np.float32(admit(intake, design.intake[0], samples[frame]))
        past[np.uint64(now) & wrap].drive = x
        for back in range(OPENING if opening else 1):
            past[np.uint64(now - back) & wrap].offset = intake.offset
        remaining, fused, waited = splat((design.hop - 1 - phase - frame) / design.hop), splat(0), load(line, head)
        for block in range(design.blocks):
            y = ring(channel.bands[block], design.bank[block], splat(x))
            aligned = splat(past[np.uint64(now - design.lags[block]) & wrap].drive)
            band, sums = lanes(channel.gate.bands[block]), lanes(channel.gate.bands[block].ring[slot])
            sums.xx += aligned * aligned
            sums.xy += aligned * y
            sums.yy += y * y
            fused += (band.gate - remaining * band.change) * waited
            place = _wrapped(head + design.line_ends[block], len(line))
            waited = load(line, place)  # each block's stretch of the ring ends where the next one's starts
            store(line, place, y)
        head = _wrapped(head + WIDTH, len(line))
        samples[frame] = past[np.uint64(now - design.latency) & wrap].offset + intake.unit * total(fused)
    channel.frames += len(samples)


@helper
def _wrapped(position: int, length: int) -> int:
    return position - length if position >= length else position


@helper
def _regate(channel: Any, design: Any, scratch: Any, sounding: bool) -> None:
    hops = channel.frames // design.hop
    measure(channel.gate, design, (hops - 1) % SLOTS, sounding)
    vote(channel.gate, design, scratch)
    if design.coupled:
        _couple(channel.bands, design, scratch.evidence)
    level = channel.intake.level / channel.intake.unit if channel.intake.level > 0 else np.inf
    for block in range(design.blocks):
        clear(channel.gate.bands[block].ring[hops % SLOTS])
        come_to_rest(channel.bands[block])
        lanes(channel.bands[block]).cubic = lanes(design.bank[block]).gain * (2 * design.cubic / level**2)


@helper
def _couple(bands: np.ndarray, design: Any, potentials: np.ndarray) -> None:
    """v_i += COUPLING sum_j weight_ij (v_j - v_i), among the first nodes; each row of weights sums to one."""
    for block in range(design.blocks):
        store(potentials, block * WIDTH, lanes(bands[block]).v1)
    for block in range(design.blocks):
        band = lanes(bands[block])
        band.v1 += COUPLING * (neighbour_sum(design.links[block, : design.link_count], potentials) - band.v1)
