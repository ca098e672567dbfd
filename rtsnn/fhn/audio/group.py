"""The kernel: the channels of one recording go through each hop together, and share their gates.

Each channel decides alone, and a band is then as open as the channel that wants it most. So a talker stays in place,
and loud noise in one channel cannot shut out speech in another, as it would if their statistics were pooled.
"""

import math
from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper, kernel
from rtsnn.compiler.lanes import lanes, load, maximum, splat, store
from rtsnn.compiler.records import FLOATS, WIDTH, record
from rtsnn.fhn.audio import cues, gate
from rtsnn.fhn.audio.bank import MAX_BLOCKS
from rtsnn.fhn.audio.channel import MAX_HOP, carry, finish_hop, head, measure, start_hop
from rtsnn.fhn.audio.cues import describe
from rtsnn.fhn.audio.gate import decide
from rtsnn.fhn.audio.pitch import period

GATE = record("", network=gate.STATE, tracks=cues.TRACKS)
SCRATCH = record(
    "", gate=gate.SCRATCH, fused=(np.float32, MAX_HOP * WIDTH), shared=(FLOATS, MAX_BLOCKS), cues=cues.SCRATCH
)


@kernel
def run(samples: np.ndarray, states: np.ndarray, designs: np.ndarray, weights: Any, scratches: np.ndarray) -> None:
    """Each row of `states` is a channel's `layout` as bytes, so that one kernel serves every sample rate."""
    design, scratch = designs[0], scratches[0]
    for first in range(0, len(states), design.together):
        group, start = states[first : first + design.together], 0
        while start < len(samples):
            frames = head(group[0]).frames
            end = start + design.hop - frames % design.hop
            for block in range(design.blocks):
                store(scratch.shared, block * WIDTH, splat(0))
            for index in range(len(group)):
                head(group[index]).frames = frames  # in case a checkpoint says otherwise
                carry(group[index], design, samples[start:end, first + index], scratch.fused, 0)
                if end <= len(samples):
                    _open(group[index], design, weights[0], scratch)
            for index in range(len(group) if end <= len(samples) else 0):
                _glide(head(group[index]), design, scratch.shared)
            start = end


@helper
def listen(raw: np.ndarray, design: Any, scratch: Any) -> bool:
    """End a hop: fill `scratch.cues` from the channel's window, and say whether the hop held any sound."""
    channel, tracks = head(raw), _gate(raw, design).tracks
    sounding = finish_hop(raw, design) and channel.intake.level > 0
    measure(raw, design, scratch.statistics)
    points, voicing = period(channel.pitch, design.lag_weights)
    scale = 2 * math.log2(channel.intake.level) if channel.intake.level > 0 else tracks.level
    describe(tracks, design, scratch, scale, 4 * voicing - 2, sounding)
    start_hop(raw, design, points, scratch.evidence)
    return sounding


@helper
def _gate(raw: np.ndarray, design: Any) -> Any:
    return raw[design.at_gate : design.at_line].view(GATE)[0]


@helper
def _open(raw: np.ndarray, design: Any, weights: Any, scratch: Any) -> None:
    """Set the channel's own gates. A silent channel has no say in the shared ones."""
    sounding = listen(raw, design, scratch.cues)
    decide(_gate(raw, design).network, weights, scratch.cues.cues, design.blocks, scratch.gate)
    for block in range(design.blocks):
        gains, start = lanes(head(raw).gains[block]), block * WIDTH
        gains.gain, gains.gate = gains.gate, load(scratch.gate.gates, start) if design.gated else splat(1)
        if sounding:
            store(scratch.shared, start, maximum(load(scratch.shared, start), gains.gate))


@helper
def _glide(channel: Any, design: Any, shared: np.ndarray) -> None:
    """Each gain moves in a straight line from its last gate to its new one, over the next hop."""
    for block in range(design.blocks):
        gains = lanes(channel.gains[block])
        gains.gate = maximum(gains.gate, load(shared, block * WIDTH))
        gains.glide = (gains.gate - gains.gain) * (1 / design.hop)
