"""Revise past estimates with the samples that have come since: a two-filter smoother.

A few times per lookahead, copies of the trackers and the wells run backward from the newest sample. Later errors are
fed back through the bank's resonators and the loops, and what the network removed later on is averaged over eight
spans. Each of those proposes a correction, and a second trained perceptron weighs them.
"""

import math
from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import gather, lanes, largest, load, rough_log2, splat, store, total
from rtsnn.compiler.records import FLOATS, WIDTH, record
from rtsnn.fhn.nodes import bounded, resonate
from rtsnn.fhn.sensor import bank, gate, perceptron, trackers, wells
from rtsnn.fhn.sensor.gate import BISTABLE, FOLLOWED, FUSED
from rtsnn.fhn.sensor.perceptron import squash

PASSES = 2  # for each lookahead, so every frame is revised with at least half of it
MOST_REMOVAL = 8.0  # standard deviations; a larger one counts as this in the means
SPAN_RATES = (0.5 ** np.arange(WIDTH) * 0.8).astype(np.float32)
_SPREADS = np.sqrt((2 - SPAN_RATES) / SPAN_RATES).astype(np.float32)  # bring each mean of white noise to one size

TRACE = record(
    "",
    weight=FLOATS,  # the gate's
    context=FLOATS,
    earlier=FLOATS,  # what was removed before this sample, averaged over each span
    x=np.float64,  # as the nodes were shown it
    shift=np.float64,
    noise=np.float32,  # a standard deviation
    removal=np.float32,  # in units of it
    tracked=np.float32,  # what the trackers alone would have removed
    bank_error=np.float32,
    evidence=np.float32,  # of the wells
    bistable=np.float32,  # from 0 to 1, how nearly the wells predict as well as the mixture
    heard=np.uint32,
)
SCRATCH = record(
    "",
    later=FLOATS,  # what was removed after the frame in hand, averaged over each span
    later_squares=FLOATS,
    v=FLOATS,  # resonators at the loops' tunings
    quadrature=FLOATS,
    echoes=(record("v quadrature"), (bank.BLOCKS,)),
    trackers=trackers.TRACKERS,
    wells=wells.WELLS,
    perceptron=perceptron.SCRATCH,
)


def within(top_turn: float) -> dict[str, np.ndarray]:
    """1 for each proposal and span that may be used: with a bandwidth, those that let nothing above it back in."""
    has_band = top_turn < np.pi
    proposed, spans = np.array([1, 1, 1, 1, 1, not has_band, not has_band, 1]), top_turn > 2 * SPAN_RATES
    return {"proposed": proposed.astype(np.float32), "spans": spans.astype(np.float32)}


@helper
def remember(trace: Any, network: Any, removal: float) -> None:
    """Keep what a later pass needs of the sample that the network has just taken."""
    kept, outer, noise = lanes(trace), lanes(network.gate), math.sqrt(network.noise.variance[0])
    kept.weight, kept.context, kept.earlier = outer.weight, outer.context, lanes(network).removed
    lanes(network).removed += load(SPAN_RATES, 0) * (bounded(removal / noise, MOST_REMOVAL) + 1e-12 - kept.earlier)
    trace.x, trace.shift, trace.noise, trace.removal = network.x, network.shift, noise, removal / noise
    trace.tracked = (network.x - network.trackers.level) / noise
    trace.bank_error, trace.heard = network.bank_error, network.unheard == 0
    closeness = network.scales.variance[FUSED] / network.scales.variance[BISTABLE]
    trace.bistable = max(network.gate.weight[BISTABLE], min(closeness, 1) ** 6)
    trace.evidence = total(lanes(network.wells).gate * lanes(network.wells).evidence)


@helper
def turn_back(network: Any, design: Any, backward: Any) -> None:
    trackers.mirror(network.trackers, backward.trackers, design.trackers)
    wells.mirror(network.wells, backward.wells)
    lanes(backward).later, lanes(backward).later_squares = splat(0), splat(1)
    lanes(backward).v = lanes(backward).quadrature = splat(0)
    for block in range(bank.BLOCKS):
        lanes(backward.echoes[block]).v = lanes(backward.echoes[block]).quadrature = splat(0)


@helper
def step_back(later: Any, network: Any, design: Any, backward: Any, shared: np.ndarray) -> float:
    """Let the backward nodes hear a frame's trace, and return the trackers' prediction of the frame before it."""
    trackers.update(backward.trackers, design.trackers, later.x, later.noise**2, later.heard * design.sharpness)
    wells.advance(backward.wells, design, later.x + later.shift, later.heard > 0)
    wells.predict(backward.wells)
    node, rates, removal = lanes(backward), load(SPAN_RATES, 0), bounded(later.removal, MOST_REMOVAL)
    if design.resonant:
        bank.excite(backward.echoes, design.bank, later.bank_error, 0.0)
        loop = lanes(network.loops)
        kick = loop.gate * loop.rate * (removal - node.v)
        node.v, node.quadrature = resonate(node.v, node.quadrature, kick, loop.turn, splat(0))
    node.later += rates * (removal + 1e-12 - node.later)
    node.later_squares += rates * (removal * removal + 1e-6 - node.later_squares)
    return trackers.predict(backward.trackers, design.trackers, design.links, shared)


@helper
def describe(trace: Any, tracked: float, ahead: int, network: Any, design: Any, backward: Any) -> float:
    """Fill in the perceptron's inputs and basis for a frame `ahead` samples back. Return their unit, with its sign."""
    node, kept, scale = lanes(backward), lanes(trace), 1 / trace.noise
    both_sides = trace.evidence + total(lanes(backward.wells).gate * lanes(backward.wells).v)
    level = wells.value(network.wells, largest(wells.side_of(splat(both_sides)))) - trace.shift
    echo = bank.fuse(network.bank, design.bank, backward.echoes) * (1 - network.bank.signal_share) * design.resonant
    # Each proposal is a change to the removal: toward the backward trackers, from the estimate and from the forward
    # trackers; by the bank's echo, the wells and the loops' echo; by the removal and its mean before; and by the slope.
    own = (trace.x - tracked) * scale
    sides = bounded((trace.x - level) * scale - trace.removal, 1e6) * trace.bistable
    slope, before = backward.trackers.slope * scale, (trace.earlier[3] + trace.earlier[4]) / 2
    proposals = gather(
        own - trace.removal, own - trace.tracked, echo * scale, sides, 4 * total(node.v), trace.removal, before, slope
    )
    # Where the loops hold a tone, the estimate is far better than anything else that is proposed.
    others = 1 - 0.9 * trace.weight[FOLLOWED]
    sign = 1.0 if own >= trace.removal else -1.0
    spreads = load(_SPREADS, 0)
    inputs = (
        squash(2 * sign * proposals),
        squash(2 * sign * node.later * spreads),
        squash(2 * sign * kept.earlier * spreads),
        squash(2 * rough_log2(node.later_squares)),
        gate.with_mixture(2 * kept.weight, 4 / math.sqrt(ahead)),
        gate.with_mixture(kept.context, 2 * math.sqrt(backward.trackers.rate)),
    )
    scratch = backward.perceptron
    for block in range(len(inputs)):
        store(scratch.inputs, block * WIDTH, inputs[block])
    store(
        scratch.basis,
        0,
        sign * proposals * lanes(design).proposed * gather(others, others, others, 1, 1, others, others, others),
    )
    store(scratch.basis, WIDTH, sign * others * node.later * lanes(design).spans)
    return sign * trace.noise
