"""One channel's network, a sample at a time: four predictors, and the gate that weighs them."""

import math
from typing import Any

import numpy as np

from rtsnn.fhn import window
from rtsnn.fhn.sensor import bank, evidence, followers, spikes, trackers
from rtsnn.jit import helper
from rtsnn.lanes import lanes, largest, minimum, record, splat, total, where

# Lanes of the gate's vectors. The last two only have a scale: the fused prediction's error, and the noise itself.
TRACKED, STEADY, NIMBLE, FOLLOWED, FUSED, NOISE = range(6)
PREDICTORS = 4
REFIT_FRAMES = 64

JUMP = 15.0
CLIP = 4.5
G_SHARP = 1.0
DIVERSITY = 0.5
LEAK = 1e-4
TRACKED_LEAK = 3.0
ADMIT = 1.5
DOUBT = 0.01

GATE = record("weight prediction output square exists leak inflow correlation", ring=(window.SUMS, (window.SLOTS,)))
NETWORK = record(
    "",
    gate=GATE,
    scales=evidence.SCALES,
    trackers=trackers.TRACKERS,
    tracker_rings=(window.SUMS, (trackers.BLOCKS, window.SLOTS)),
    follower_ring=(window.SUMS, (window.SLOTS,)),
    bank=bank.BANK,
    followers=followers.FOLLOWERS,
    spikes=spikes.SPIKES,
    last=np.dtype(
        [(name, np.float64) for name in ("x", "heard", "error", "steady_error", "nimble_error", "nimble_share")]
    ),
    shift=np.float64,
    power=np.float64,
    heard=np.int64,
    unheard=np.int64,
)


@helper
def start(network: Any) -> None:
    """Prepare a zeroed network for a signal near 0 with noise near 1."""
    trackers.start(network.trackers, 0.0)
    evidence.start_scales(network.scales)
    network.spikes.share, network.power = spikes.FIRST_GUESS, 1
    for lane in range(PREDICTORS):
        network.gate.exists[lane] = 1
        network.gate.leak[lane] = network.gate.inflow[lane] = LEAK * (TRACKED_LEAK if lane == TRACKED else 1)
    network.gate.weight[TRACKED] = 1


@helper
def clean(network: Any, design: Any, scratch: Any, x: float) -> float:
    """Take one sample, or NaN for a missing one, and return the estimate of the signal."""
    gate, variance = network.gate, network.scales.variance
    tracked = trackers.predict(network.trackers, design.trackers, design.links, scratch.shared)
    steady, nimble = bank.predict(network.bank, design.bank)
    followed = followers.predict(network.followers)
    # Relative to the trackers, so that float32 keeps its digits however far the signal has wandered.
    gate.prediction[STEADY], gate.prediction[NIMBLE] = steady - tracked, nimble - tracked
    gate.prediction[FOLLOWED] = followed - tracked
    fused = tracked + total(lanes(gate).weight * lanes(gate).prediction)

    x, spread = x - network.shift, math.sqrt(variance[FUSED])
    heard = math.isfinite(x) and not (network.unheard == 0 and spikes.is_spike(network.spikes, x, fused, spread))
    network.unheard = 0 if math.isfinite(x) else network.unheard + 1
    if heard:
        # The nodes see no step higher than JUMP; the rest moves their frame of reference, and sets nothing ringing.
        within = fused + _bounded(x - fused, JUMP * spread)
        network.shift += x - within
        x = within
    else:
        x = fused

    steady_error = _bounded(x - steady, CLIP * math.sqrt(variance[STEADY]))
    nimble_error = _bounded(x - nimble, CLIP * math.sqrt(variance[NIMBLE]))
    followed_error = _bounded(x - followed, CLIP * math.sqrt(variance[FOLLOWED]))
    slot = network.heard // design.hop % window.SLOTS
    if heard:
        _observe(network, design, x, tracked, slot)
        bank.learn(network.bank, design.bank, steady + steady_error, network.heard, slot, variance[STEADY])
        followers.search(network.followers, network.bank, design.bank, followed_error)

    sharpness = heard * design.sharpness
    noise = trackers.update(network.trackers, design.trackers, x, variance[NOISE], sharpness)
    nimble_share = bank.nudge(network.bank, design.bank, heard * nimble_error, variance[NIMBLE])
    network.power += max(1 / (network.heard + 1), 1e-3) * ((x - network.bank.baseline) ** 2 - network.power)
    power = network.power + variance[FUSED]
    bank.advance(network.bank, design.bank, x, network.heard, power)
    followed_share = followers.advance(
        network.followers,
        heard * followed_error,
        variance[FOLLOWED],
        network.heard,
        design.bank[0].turn[0],
        design.cubic / power,
    )
    gate.output[TRACKED] = network.trackers.level - tracked
    gate.output[STEADY] = steady + network.bank.steady_share * steady_error - tracked
    gate.output[NIMBLE] = nimble + nimble_share * nimble_error - tracked
    gate.output[FOLLOWED] = followed + followed_share * followed_error - tracked
    last = network.last
    last.x, last.heard, last.error, last.nimble_share = x, heard, x - fused, nimble_share
    last.steady_error, last.nimble_error = heard * steady_error, heard * nimble_error
    if heard:
        _reweigh(network, x - tracked, fused - tracked, noise, sharpness)
        network.heard += 1
        if network.heard % REFIT_FRAMES == 0:
            _regate(network, design, scratch)
        if network.heard % design.hop == 0:
            _slide(network, (slot + 1) % window.SLOTS)
    return network.shift + tracked + total(lanes(gate).weight * lanes(gate).output)


@helper
def is_sound(network: Any, reach: float, longest_gap: int) -> bool:
    """Whether the noise is still within `reach` of its first size, and the last sample is not too long ago."""
    variance = network.scales.variance
    return variance[FUSED] > reach**-2 and variance[TRACKED] < reach**2 and network.unheard < longest_gap


@helper
def _bounded(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@helper
def _reweigh(network: Any, x: float, fused: float, noise: float, sharpness: float) -> None:
    """Multiply each predictor's weight by the likelihood of its error, less some credit for differing from the rest."""
    gate, precision = lanes(network.gate), 1 / network.scales.variance[FUSED]
    error, difference = x - gate.prediction, fused - gate.prediction
    loss = (error * error - DIVERSITY * minimum(difference * difference, 1 / precision)) * precision
    weight = gate.weight * evidence.likelihood(sharpness * G_SHARP * loss)
    weight = weight / total(weight) + gate.inflow
    gate.weight = weight / total(weight)
    gate.square = gate.exists * error * error
    network.gate.square[FUSED], network.gate.square[NOISE] = (x - fused) ** 2, noise
    evidence.follow_scales(network.scales, gate.square)


@helper
def _observe(network: Any, design: Any, x: float, tracked: float, slot: int) -> None:
    """Enter the input and each prediction's error in the windows, in units of the fused error."""
    weight = 1 / math.sqrt(network.scales.variance[FUSED])
    centred = splat((x - network.bank.baseline) * weight)
    window.observe(network.gate.ring[slot], centred, (x - tracked - lanes(network.gate).prediction) * weight)
    window.observe(network.follower_ring[slot], centred, lanes(network.followers).v * weight)
    for block in range(trackers.BLOCKS):
        error = x - network.trackers.level - lanes(network.trackers.blocks[block]).prediction
        window.observe(network.tracker_rings[block, slot], centred, error * weight)


@helper
def window_count(network: Any, hop: int) -> int:
    return max(min(network.heard, (window.SLOTS - 1) * hop + (network.heard - 1) % hop + 1), 1)


@helper
def _regate(network: Any, design: Any, scratch: Any) -> None:
    count = window_count(network, design.hop)
    bank.refit(network.bank, design.bank, count, design.windowed, scratch.factor)
    followers.place(network.followers, network.bank, design.bank, network.scales.variance[FOLLOWED])
    gate = lanes(network.gate)
    _, var_error, _ = window.moments(network.gate.ring, count)
    closeness = gate.exists / (var_error + 1e-20)
    if design.windowed:
        gate.inflow = gate.leak * where(closeness * ADMIT < largest(closeness), DOUBT, 1)
        network.gate.inflow[TRACKED] = network.gate.leak[TRACKED]


@helper
def _slide(network: Any, slot: int) -> None:
    window.clear(network.gate.ring[slot])
    window.clear(network.follower_ring[slot])
    for block in range(trackers.BLOCKS):
        window.clear(network.tracker_rings[block, slot])
    for block in range(bank.BLOCKS):
        window.clear(network.bank.blocks[block].ring[slot])
