"""One channel's network, a sample at a time: every population predicts, hears the sample, and is weighed."""

import math
from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import Lanes, gather, lanes, splat, sqrt, total
from rtsnn.compiler.records import FLOATS, record
from rtsnn.fhn import window
from rtsnn.fhn.nodes import bounded
from rtsnn.fhn.sensor import bank, evidence, gate, loops, perceptron, recall, trackers, wells
from rtsnn.fhn.sensor.gate import BANKED, BISTABLE, FOLLOWED, FUSED, TRACKED

REFIT_FRAMES = 64
SHOWN_EVERY = 5  # frames; windows that only `nodes()` reads are fed this sparsely
LONGEST_TRUSTED = 3  # missing samples, after which a large error is no surprise
JUMP = 50.0  # standard deviations; the largest step that the nodes are shown
AFTER_GAP = 3.0  # a larger one during a gap is taken as it is
RANGE = 1e5  # how far the noise may move from its first size
SWING_RATE = 1e-3

NETWORK = record(
    "",
    removed=FLOATS,  # lately, averaged over each of the lookahead's spans
    gate=gate.GATE,
    scales=evidence.SCALES,  # of each lane's errors
    noise=evidence.SCALES,  # of the noise itself, as the trackers see it; every lane is the same
    trackers=trackers.TRACKERS,
    bank=bank.BANK,
    loops=loops.LOOPS,
    wells=wells.WELLS,
    recall=recall.RECALL,
    x=np.float64,  # the latest sample as the nodes were shown it
    bank_error=np.float64,
    tracked=np.float64,  # the trackers' prediction. The gate's lanes are relative to it, so float32 keeps its digits
    shift=np.float64,  # the steps that the nodes were not shown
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
    gate.start(network.gate, lanes(design).exists, design.fitted.leak)
    evidence.start_scales(network.scales)
    evidence.start_scales(network.noise)


@helper
def predict(network: Any, design: Any, scratch: Any) -> tuple[float, float]:
    """The next sample, and that prediction's standard deviation, which is not known after a gap."""
    network.tracked = tracked = trackers.predict(network.trackers, design.trackers, design.links, scratch.shared)
    bistable = bounded(wells.predict(network.wells) - network.shift - tracked, RANGE**2)
    banked = followed = 0.0
    if design.resonant:
        banked = network.bank.baseline + bank.fuse(network.bank, design.bank, network.bank.blocks) - tracked
        followed = loops.predict(network.loops) - tracked
    outer = lanes(network.gate)
    each = _by_population(network, 0.0, banked, followed, bistable, network.recall.prediction) * lanes(design).exists
    fused = total(outer.weight * each)
    outer.prediction = gate.with_mixture(each, fused)
    spread = math.sqrt(network.scales.variance[FUSED]) if network.unheard <= LONGEST_TRUSTED else math.inf
    return network.shift + tracked + fused, spread


@helper
def update(network: Any, design: Any, scratch: Any, x: float, floor: float) -> float:
    """Take the sample that was predicted, or NaN for a missing one, and return what to remove from it.

    `floor` is the most variance that the noise can have.
    """
    outer, variance, noise, tracked = network.gate, network.scales.variance, network.noise.variance[0], network.tracked
    heard, fitted = math.isfinite(x), design.fitted
    network.x = x = _show(network, x, tracked + outer.prediction[FUSED])
    doubt = network.recall.doubt[0], network.recall.doubt[1], network.recall.doubt[2]
    sharpness = heard * design.sharpness
    if heard:
        _observe(network, design, x)
    square = trackers.update(network.trackers, design.trackers, x, noise, sharpness)
    side = wells.advance(network.wells, design, x + network.shift, heard)
    bistable = bounded(wells.value(network.wells, side) - network.shift - tracked, RANGE**2)
    banked = followed = loop_share = 0.0
    if design.resonant:
        banked, followed, loop_share = _resonate(network, design, x, heard)
        recall.hear(network.recall, fitted, x, heard)

    removal = 0.0
    if heard:
        errors = lanes(design).counted * (x - tracked - lanes(outer).prediction)
        gate.reweigh(outer, errors, variance[FUSED], sharpness * fitted.sharpness)
        each = _by_population(
            network, network.trackers.level - tracked, banked, followed, bistable, network.recall.output
        )
        each *= lanes(design).exists
        lanes(outer).output = gate.with_mixture(each, total(lanes(outer).weight * each))
        lanes(outer).context = _context(network, loop_share, floor, doubt, noise)
        unit = gate.describe(
            outer, lanes(design).counted, x - tracked, lanes(network.scales).variance, noise, scratch.live
        )
        removal = x - tracked - outer.output[FUSED]
        if design.corrects:
            removal += unit * perceptron.correction(design.live, scratch.live)
        level = network.trackers.level + network.shift
        wells.learn_levels(network.wells, fitted, x + network.shift, side, level, outer.weight[BISTABLE], network.heard)
        evidence.follow_scales(network.scales, fitted, errors * errors)
        evidence.follow_scales(network.noise, fitted, splat(square))
        _tick(network, design, scratch)
    if design.resonant:
        recall.remember(network.recall, fitted, removal)
    return removal


@helper
def is_in_range(network: Any) -> bool:
    """Whether the signal is still of a size that the network's units can hold."""
    variance = network.scales.variance
    return variance[FUSED] > RANGE**-2 and variance[TRACKED] < RANGE**2 and abs(network.shift) < RANGE**2


@helper
def _show(network: Any, x: float, prediction: float) -> float:
    """The sample as the nodes get it. The rest of a large step moves their frame of reference instead."""
    if not math.isfinite(x):
        network.unheard += 1
        return prediction
    spread, error = math.sqrt(network.scales.variance[FUSED]), x - network.shift - prediction
    shown = (
        0.0 if network.unheard > LONGEST_TRUSTED and abs(error) > AFTER_GAP * spread else bounded(error, JUMP * spread)
    )
    network.shift, network.unheard = network.shift + (error - shown), 0
    return prediction + shown


@helper
def _resonate(network: Any, design: Any, x: float, heard: bool) -> tuple[float, float, float]:
    """Step the bank and the loops. Return their estimates, and the share of the sample that the loops took up."""
    outer, variance, fitted, tracked = network.gate, network.scales.variance, design.fitted, network.tracked
    banked = heard * bounded(x - tracked - outer.prediction[BANKED], fitted.clip * math.sqrt(variance[BANKED]))
    followed = heard * bounded(x - tracked - outer.prediction[FOLLOWED], fitted.clip * math.sqrt(variance[FOLLOWED]))
    if heard:
        target = tracked + outer.prediction[BANKED] + banked
        bank.learn(network.bank, design, target, network.heard, network.hops % window.SLOTS, variance[BANKED])
        loops.search(network.loops, network.bank, design, followed)
    saturation = design.cubic / (network.swing + variance[FUSED])
    network.bank_error = banked
    bank.advance(network.bank, design.bank, x, network.heard, saturation)
    share = loops.advance(network.loops, design, followed, variance[FOLLOWED], network.heard, saturation)
    return (
        outer.prediction[BANKED] + network.bank.signal_share * banked,
        outer.prediction[FOLLOWED] + share * followed,
        share,
    )


@helper
def _by_population(
    network: Any, tracked: float, banked: float, followed: float, bistable: float, recalled: np.ndarray
) -> Lanes:
    base = network.recall.baseline - network.tracked
    return gather(tracked, banked, followed, bistable, base + recalled[0], base + recalled[1], base + recalled[2], 0)


@helper
def _context(network: Any, loop_share: float, floor: float, doubt: tuple[float, float, float], noise: float) -> Lanes:
    """For the perceptron: how much of the error noise can explain, the recall nodes' doubts, how much of a new
    sample each population takes up, and how young the network is. Each lies between 0 and 4 or so."""
    variances = gather(0, 4 * doubt[0], 4 * doubt[1], 4 * doubt[2], 0, 0, 0, 0)
    shares = gather(0, 0, 0, 0, network.trackers.rate, network.bank.signal_share, loop_share, 64 / (network.heard + 64))
    explained = gather(min(floor / network.scales.variance[FUSED], 1.5), 0, 0, 0, 0, 0, 0, 0)
    return 3 * (variances / (variances + noise) + explained) + 2 * sqrt(shares)


@helper
def _observe(network: Any, design: Any, x: float) -> None:
    """Enter the input and the predictions of it in the windows, in units of the fused error."""
    slot, weight = network.hops % window.SLOTS, 1 / math.sqrt(network.scales.variance[FUSED])
    centre = network.bank.baseline if design.resonant else network.wells.centre - network.shift
    network.swing += max(1 / (network.heard + 1), SWING_RATE) * ((x - centre) ** 2 - network.swing)
    centred = splat((x - centre) * weight)
    window.observe(network.gate.ring[slot], centred, (x - network.tracked - lanes(network.gate).prediction) * weight)
    if network.in_slot % SHOWN_EVERY:
        return
    for block in range(trackers.BLOCKS):
        node = network.trackers.blocks[block]
        window.observe(node.ring[slot], centred, (x - network.trackers.level - lanes(node).prediction) * weight)
    window.observe(network.wells.ring[slot], centred, lanes(network.wells).prediction)
    if design.resonant:
        window.observe(network.loops.ring[slot], centred, lanes(network.loops).v * weight)


@helper
def _refit_frames(heard: int) -> int:
    """The bank's fit changes more slowly as its memory fills."""
    return REFIT_FRAMES * (1 if heard < 1024 else 2 if heard < 4096 else 4)


@helper
def _tick(network: Any, design: Any, scratch: Any) -> None:
    """Count a sample, and do the work that comes round every so many."""
    network.heard += 1
    network.in_slot += 1
    if network.heard % REFIT_FRAMES == 0:
        count = min(network.hops, window.SLOTS - 1) * design.hop + network.in_slot
        if design.resonant:
            if network.heard % _refit_frames(network.heard) == 0:
                bank.refit(network.bank, design, count, scratch.factor)
            loops.place(network.loops, network.bank, design, network.scales.variance[FOLLOWED])
        if design.windowed:
            gate.admit(network.gate, lanes(design).exists, design.fitted, count)
    if network.in_slot >= design.hop:
        network.hops, network.in_slot = network.hops + 1, 0
        slot = network.hops % window.SLOTS
        window.clear(network.gate.ring[slot])
        window.clear(network.loops.ring[slot])
        window.clear(network.wells.ring[slot])
        for block in range(trackers.BLOCKS):
            window.clear(network.trackers.blocks[block].ring[slot])
        for block in range(bank.BLOCKS):
            window.clear(network.bank.blocks[block].ring[slot])
