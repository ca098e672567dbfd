"""One channel's network, a sample at a time: every population predicts, hears the sample, and is weighed."""

import math
from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import lanes, splat, total
from rtsnn.compiler.records import record
from rtsnn.fhn import window
from rtsnn.fhn.sensor import bank, evidence, followers, gate, spikes, trackers, wells
from rtsnn.fhn.sensor.gate import BANKED, BISTABLE, FOLLOWED, FUSED, NOISE, TRACKED

REFIT_FRAMES = 64

# In standard deviations of a prediction's error:
CLIP = 5.0  # the most that the resonators learn from
MOST_REMOVED = 7.0
JUMP = 50.0
AFTER_GAP = 3.0  # a larger step during a gap is taken as it is

RANGE = 1e5  # how far the noise may move from its first size
LASTING_RISE = 1.3  # the most that the noise is believed to grow in one sample
UPSET, UPSET_SHARE = 2.0, 0.3  # while recent errors have this many times the usual variance, the trackers gain weight
SWING_RATE = 1e-3

_LAST = ("x", "heard", "error", "bank_error")
NETWORK = record(
    "squares",
    gate=gate.GATE,
    scales=evidence.SCALES,
    trackers=trackers.TRACKERS,
    bank=bank.BANK,
    followers=followers.FOLLOWERS,
    wells=wells.WELLS,
    spikes=spikes.SPIKES,
    last=np.dtype([(name, np.float64) for name in _LAST]),  # the latest sample, for the lookahead and the dither
    lasting_spread=np.float64,
    shift=np.float64,
    swing=np.float64,  # the signal's mean square, which is the scale of the resonators' cubic term
    heard=np.int64,
    hops=np.int64,
    in_slot=np.int64,
    unheard=np.int64,
)


@helper
def start(network: Any, design: Any) -> None:
    """Prepare a zeroed network for a signal near 0 with noise near 1."""
    trackers.start(network.trackers)
    wells.start(network.wells)
    gate.start(network.gate, design.resonant)
    evidence.start_scales(network.scales)
    network.spikes.share, network.lasting_spread = spikes.FIRST_GUESS, 1


@helper
def clean(network: Any, design: Any, scratch: Any, x: float) -> float:
    """Take one sample, or NaN for a missing one, and return the estimate of the signal."""
    outer, variance, last = network.gate, network.scales.variance, network.last
    # The gate's lanes are relative to the trackers, so that float32 keeps its digits however far the signal wanders.
    tracked = trackers.predict(network.trackers, design.trackers, design.links, scratch.shared)
    outer.prediction[BISTABLE] = _from_wells(network, wells.predict(network.wells), tracked)
    if design.resonant:
        banked = network.bank.baseline + bank.fuse(network.bank, design.bank, network.bank.blocks)
        outer.prediction[BANKED] = banked - tracked
        outer.prediction[FOLLOWED] = followers.predict(network.followers) - tracked
    fused = total(lanes(outer).weight * lanes(outer).prediction)

    spread = math.sqrt(variance[FUSED])
    error, heard = _screen(network, x - network.shift, tracked + fused, spread)
    x, sharpness = tracked + fused + error, heard * design.sharpness
    last.x, last.heard, last.error = x, heard, error
    if heard:
        _observe(network, design, x, tracked)
    noise = trackers.update(network.trackers, design.trackers, x, variance[NOISE], sharpness)
    outer.output[TRACKED] = network.trackers.level - tracked
    side = wells.advance(network.wells, design, scratch.shared, x + network.shift, heard)
    outer.output[BISTABLE] = _from_wells(network, wells.value(network.wells, side), tracked)
    if design.resonant:
        _resonate(network, design, x, heard, tracked)

    if heard:
        level = network.trackers.level + network.shift
        wells.learn_levels(network.wells, x + network.shift, side, level, outer.weight[BISTABLE], network.heard)
        if network.scales.recent[FUSED] > UPSET * network.lasting_spread**2:
            outer.weight[TRACKED] += UPSET_SHARE
        gate.reweigh(outer, x - tracked, fused, variance[FUSED], sharpness)
        errors = lanes(outer).exists * (x - tracked - lanes(outer).prediction)
        lanes(network).squares = errors * errors
        network.squares[FUSED], network.squares[NOISE] = error * error, noise
        evidence.follow_scales(network.scales, lanes(network).squares)
        _tick(network, design, scratch)
    # Noise explains only so much of a sample, and must last before it explains more: a jolt is not a rise in noise.
    network.lasting_spread = min(network.lasting_spread * LASTING_RISE, spread)
    removed = x - tracked - total(lanes(outer).weight * lanes(outer).output)
    return network.shift + x - _bounded(removed, MOST_REMOVED * network.lasting_spread)


@helper
def is_in_range(network: Any) -> bool:
    """Whether the signal is still of a size that the network's units can hold."""
    variance = network.scales.variance
    return variance[FUSED] > RANGE**-2 and variance[TRACKED] < RANGE**2 and abs(network.shift) < RANGE**2


@helper
def _screen(network: Any, x: float, prediction: float, spread: float) -> tuple[float, bool]:
    """The prediction error that the nodes get, and whether they hear the sample at all."""
    if not math.isfinite(x):
        network.unheard += 1
        return 0.0, False
    after_gap, network.unheard = network.unheard > 0, 0
    if not after_gap and spikes.is_spike(network.spikes, x, prediction, spread, spread + math.sqrt(network.swing)):
        return 0.0, False
    # The nodes see no step higher than JUMP. The rest moves their frame of reference, and sets nothing ringing.
    error = _bounded(x - prediction, JUMP * spread)
    if after_gap and abs(error) > AFTER_GAP * spread:
        error = 0.0
    network.shift += x - prediction - error
    network.spikes.anchor -= x - prediction - error
    return error, True


@helper
def _resonate(network: Any, design: Any, x: float, heard: bool, tracked: float) -> None:
    """Step the bank and the followers, and set their lanes of the gate's output."""
    outer, variance, last = network.gate, network.scales.variance, network.last
    banked = heard * _bounded(x - tracked - outer.prediction[BANKED], CLIP * math.sqrt(variance[BANKED]))
    followed = heard * _bounded(x - tracked - outer.prediction[FOLLOWED], CLIP * math.sqrt(variance[FOLLOWED]))
    if heard:
        target = tracked + outer.prediction[BANKED] + banked
        bank.learn(network.bank, design.bank, target, network.heard, network.hops % window.SLOTS, variance[BANKED])
        followers.search(network.followers, network.bank, design.bank, followed)
    saturation = design.cubic / (network.swing + variance[FUSED])
    last.bank_error = banked
    bank.advance(network.bank, design.bank, x, network.heard, saturation)
    share = followers.advance(network.followers, design.bank, followed, variance[FOLLOWED], network.heard, saturation)
    outer.output[BANKED] = outer.prediction[BANKED] + network.bank.signal_share * banked
    outer.output[FOLLOWED] = outer.prediction[FOLLOWED] + share * followed


@helper
def _bounded(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@helper
def _from_wells(network: Any, value: float, tracked: float) -> float:
    """The wells' levels are fixed ones, so they stand outside the shifting frame of reference."""
    return _bounded(value - network.shift - tracked, RANGE**2)


@helper
def _observe(network: Any, design: Any, x: float, tracked: float) -> None:
    """Enter the input and the predictions of it in the windows, in units of the fused error."""
    slot, weight = network.hops % window.SLOTS, 1 / math.sqrt(network.scales.variance[FUSED])
    centre = network.bank.baseline if design.resonant else network.wells.centre - network.shift
    network.swing += max(1 / (network.heard + 1), SWING_RATE) * ((x - centre) ** 2 - network.swing)
    centred = splat((x - centre) * weight)
    window.observe(network.gate.ring[slot], centred, (x - tracked - lanes(network.gate).prediction) * weight)
    for block in range(trackers.BLOCKS):
        node = network.trackers.blocks[block]
        window.observe(node.ring[slot], centred, (x - network.trackers.level - lanes(node).prediction) * weight)
    window.observe(network.wells.ring[slot], centred, lanes(network.wells).prediction)
    if design.resonant:
        window.observe(network.followers.ring[slot], centred, lanes(network.followers).v * weight)


@helper
def _tick(network: Any, design: Any, scratch: Any) -> None:
    """Count a sample, and do the work that comes round every so many."""
    network.heard += 1
    network.in_slot += 1
    if network.heard % REFIT_FRAMES == 0:
        count = min(network.hops, window.SLOTS - 1) * design.hop + network.in_slot
        if design.resonant:
            noise = network.scales.variance[NOISE]
            bank.refit(network.bank, design.bank, count, network.heard, noise, design.windowed, scratch.factor)
            followers.place(network.followers, network.bank, design.bank, network.scales.variance[FOLLOWED])
        if design.windowed:
            gate.admit(network.gate, count)
            wells.admit(network.wells, count)
    if network.in_slot >= design.hop:
        network.hops, network.in_slot = network.hops + 1, 0
        slot = network.hops % window.SLOTS
        window.clear(network.gate.ring[slot])
        window.clear(network.followers.ring[slot])
        window.clear(network.wells.ring[slot])
        for block in range(trackers.BLOCKS):
            window.clear(network.trackers.blocks[block].ring[slot])
        for block in range(bank.BLOCKS):
            window.clear(network.bank.blocks[block].ring[slot])
