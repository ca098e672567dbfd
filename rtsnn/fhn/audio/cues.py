"""What the gate reads: each band's windowed statistics, against its noise floor and the stream's level.

Powers are kept as base-2 logarithms in the input's own units, so any scale fits a float32 and every cue is a ratio.
"""

import math
from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import Lanes, clip, lanes, load, minimum, rough_exp2, rough_log2, splat, store, total
from rtsnn.compiler.records import FLOATS, WIDTH, record
from rtsnn.fhn.audio.bank import MAX_BLOCKS, SPEECH_BANDS
from rtsnn.fhn.graph import neighbour_sum

NAMES = {
    "power": "the band's covariance with the input over the window, against the stream's level",
    "fresh": "its power in the newest hop, against the window's",
    "over_floor": "the window's power against its minimum over the last SPANS spans",
    "over_lull": "the same against its minimum over the last two",
    "usual": "the band's mean logarithm, against the stream's level",
    "periodic": "its correlation with the input of one pitch period ago",
    "evidence": "its power in the newest hop against its floor",
    "neighbours": "`evidence`, averaged over its neighbours on the graph",
    "below": "the next lower band's newest power against its own",
    "above": "the next higher band's",
    "voicing": "the input's autocorrelation at the pitch period",
    "youth": "1 at first, while the floor may be speech; then it fades",
}
SPANS, SPAN_HOPS = 4, 58  # a ring of minima; speech is taken to pause in each band within its length, 1.4 s
MEAN_HOPS, YOUTH_HOPS = 167, 60
SETTLING_HOPS = 4  # until the window and the nodes have filled
NOTHING = 1e-12  # of the channel's level, squared
REACH = 20.0  # how far a mean may lie from what it follows, 60 dB, so that a bang is soon forgotten
_EVIDENCE_AN_OCTAVE = 0.3

STATISTICS = record("power fresh periodic")
TRACK = record("usual", minima=(FLOATS, SPANS))
TRACKS = record("", bands=(TRACK, MAX_BLOCKS), level=np.float32, heard=np.int64, unsettled=np.int64)
SCRATCH = record(
    "",
    statistics=(STATISTICS, MAX_BLOCKS),
    cues=(record(" ".join(NAMES)), MAX_BLOCKS),
    fresh=(np.float32, (MAX_BLOCKS + 2) * WIDTH),
    evidence=(np.float32, MAX_BLOCKS * WIDTH),
)
SPEECH_BLOCKS = SPEECH_BANDS // WIDTH


@helper
def describe(tracks: Any, design: Any, scratch: Any, scale: float, voicing: float, sounding: bool) -> None:
    """Fill `scratch.cues` from `scratch.statistics`, whose powers are in units of 2 ** `scale`.

    Floors and means learn only from a window without a mute in it.
    """
    tracks.unsettled = max(tracks.unsettled - 1, 0) if sounding else design.slots * (tracks.heard > 0)
    learning, blocks = sounding and tracks.unsettled == 0, max(design.blocks, SPEECH_BLOCKS)
    heard = tracks.heard
    rate = learning / min(max(heard - SETTLING_HOPS + 1, 1), MEAN_HOPS)
    summed = splat(0)
    for block in range(SPEECH_BLOCKS):
        summed += lanes(scratch.statistics[block]).power
    now = rough_log2(splat(total(summed) / SPEECH_BANDS + NOTHING)) + scale
    level = _follow(splat(tracks.level), now, rate) if learning else splat(tracks.level)
    tracks.level = total(level) / WIDTH
    youth = math.exp(-min(heard / YOUTH_HOPS, 20))
    for block in range(blocks):
        found, track, cue = lanes(scratch.statistics[block]), tracks.bands[block], lanes(scratch.cues[block])
        power, fresh = rough_log2(found.power + NOTHING), rough_log2(found.fresh + NOTHING)
        cue.fresh, cue.periodic = _ratio(fresh - power), clip(found.periodic / (found.power + NOTHING), -1.5, 1.5)
        store(scratch.fresh, (block + 1) * WIDTH, fresh)
        power, fresh = power + scale, fresh + scale
        if learning:
            _note_minimum(track.minima, power, heard)
            lanes(track).usual = _follow(lanes(track).usual, power, rate)
        floor, lull = _floors(track.minima, heard)
        cue.power, cue.usual = _height(power - level + 4), _height(lanes(track).usual - level + 4)
        cue.over_floor, cue.over_lull = _evidence(power - floor), _evidence(power - lull)
        cue.evidence, cue.voicing, cue.youth = _evidence(fresh - floor), splat(voicing), splat(youth)
        store(scratch.evidence, block * WIDTH, cue.evidence)
    scratch.fresh[WIDTH - 1] = scratch.fresh[WIDTH]
    scratch.fresh[WIDTH + SPEECH_BANDS] = scratch.fresh[WIDTH + SPEECH_BANDS - 1]
    for block in range(SPEECH_BLOCKS):
        cue, start = lanes(scratch.cues[block]), (block + 1) * WIDTH
        fresh, links = load(scratch.fresh, start), design.links[block, : design.link_count]
        cue.below = _ratio(load(scratch.fresh, start - 1) - fresh)
        cue.above = _ratio(load(scratch.fresh, start + 1) - fresh)
        cue.neighbours = neighbour_sum(links, scratch.evidence) if design.coupled else cue.evidence
    tracks.heard += learning


@helper
def floor_share(cues: Any) -> Lanes:
    """A block's floor as a share of its power: the inverse of `over_floor`."""
    return rough_exp2((lanes(cues).over_floor + 1) * (-1 / _EVIDENCE_AN_OCTAVE))


@helper
def _follow(mean: Lanes, value: Lanes, rate: float) -> Lanes:
    mean = clip(mean, value - REACH, value + REACH)
    return mean + rate * (value - mean)


@helper
def _note_minimum(minima: np.ndarray, power: Lanes, heard: int) -> None:
    """Minimum statistics. At first, for want of anything earlier, every span takes the present power."""
    spans, into_span = divmod(heard, SPAN_HOPS)
    for span in range(SPANS):
        if heard <= SETTLING_HOPS or span == spans % SPANS:
            fresh = heard <= SETTLING_HOPS or into_span == 0
            store(minima, span * WIDTH, power if fresh else minimum(power, load(minima, span * WIDTH)))


@helper
def _floors(minima: np.ndarray, heard: int) -> tuple[Lanes, Lanes]:
    """The minimum of all spans, and of the last two."""
    newest = heard // SPAN_HOPS
    lull = minimum(load(minima, newest % SPANS * WIDTH), load(minima, (newest + SPANS - 1) % SPANS * WIDTH))
    floor = lull
    for span in range(SPANS):
        floor = minimum(floor, load(minima, span * WIDTH))
    return floor, lull


# Each of these brings a difference of logarithms to a spread of about one, within bounds.


@helper
def _ratio(octaves: Lanes) -> Lanes:
    return clip(0.7 * octaves, -4, 4)


@helper
def _height(octaves: Lanes) -> Lanes:
    return clip(0.25 * octaves, -5, 5)


@helper
def _evidence(octaves: Lanes) -> Lanes:
    return clip(_EVIDENCE_AN_OCTAVE * octaves - 1, -2, 5)
