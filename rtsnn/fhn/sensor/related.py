"""Channels that share signal correct each other, after each has been cleaned alone.

Each channel's noise is its own. So whatever the other channels' estimates and removals predict of what was removed
from this one was signal, and is put back. That is the linear least-squares estimate of the noise; Stein's lemma gives
the one term that cannot be observed, how much of a channel's noise stayed in its own estimate.
"""

from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper, kernel
from rtsnn.compiler.records import WIDTH, blocks_for, record
from rtsnn.fhn.nodes import bounded
from rtsnn.fhn.sensor import least_squares

MEMORY, REFIT = 8192, 256  # frames
BASELINE = 1 / 64  # the rate of the running mean that is taken off each estimate
TRUST_RATE, ALARM_RATE = 1 / 1024, 1 / 16
RIDGE = 2.0  # samples of plain noise for each term
MOST_REMOVED = 5.0  # standard deviations of the noise, as far as the guard allows one channel

MEMBER = record(
    "",
    unit=np.float64,  # its noise when it joined, or 0 while it is left out
    baseline=np.float64,
    stayed=np.float64,  # the covariance of its estimate with its noise, summed as the products are
    gained=np.float64,  # running means of what the correction has gained, by Stein's unbiased estimate,
    power=np.float64,  # and of its square
    lately=np.float64,  # the same over a few samples
    cleaned=np.int64,  # frames since the last fit
)


def layout(channels: int) -> dict[str, Any]:
    terms = WIDTH * blocks_for(2 * channels)
    fit = least_squares.layout(terms)
    shapes = {name: fit[name] for name in ("products", "batch", "ridge")}
    return {
        **shapes,
        "weights": (np.float32, (channels, terms)),
        "members": (MEMBER, (channels,)),
        "counts": (np.int64, (2,)),
    }


@kernel
def correct(
    samples: np.ndarray,
    left: np.ndarray,
    products: np.ndarray,
    batch: np.ndarray,
    ridge: np.ndarray,
    weights: np.ndarray,
    members: np.ndarray,
    counts: np.ndarray,
    factor: np.ndarray,
) -> None:
    """`counts` holds the frames so far, and those that the fit has learnt from."""
    for frame in range(len(samples)):
        terms, is_whole = batch[counts[1] % least_squares.BATCH], True
        for index in range(len(members)):
            member, out, estimate = members[index], left[frame, index], samples[frame, index]
            member.cleaned += out.noise > 0
            is_whole &= abs(estimate) < 1e140 or member.unit == 0
            terms[2 * index] = terms[2 * index + 1] = 0
            if abs(estimate) < 1e140:
                member.baseline += (BASELINE if member.unit > 0 else 1) * (estimate - member.baseline)
            if abs(estimate) < 1e140 and member.unit > 0:
                terms[2 * index] = bounded((out.value - estimate) / member.unit, 1e6)
                terms[2 * index + 1] = bounded((estimate - member.baseline) / member.unit, 1e6)
        if is_whole:
            forgetting = max(1 / MEMORY, 1 / (counts[1] + 1024))
            for index in range(len(members)):
                if members[index].unit > 0 and left[frame, index].noise > 0:
                    samples[frame, index] = _corrected(
                        members[index],
                        left[frame, index],
                        samples[frame, index],
                        weights[index],
                        terms,
                        index,
                        forgetting,
                    )
            least_squares.add(products, batch, counts[1], forgetting)
            counts[1] += 1
        counts[0] += 1
        if counts[0] % REFIT == 0:
            _refit(left[frame], products, ridge, weights, members, counts, factor)


@helper
def _corrected(
    member: Any, out: Any, estimate: float, weights: np.ndarray, terms: np.ndarray, index: int, forgetting: float
) -> float:
    """The gate: the correction counts only as far as it has helped on samples that it was not fitted to."""
    removal, change = terms[2 * index], least_squares.dot(weights, terms)
    stayed = bounded(out.stayed / member.unit / member.unit, 1e3)
    member.stayed += stayed - forgetting * member.stayed
    own = weights[2 * index] * removal * removal + weights[2 * index + 1] * stayed
    member.lately += ALARM_RATE * (min(change * change, 1e3) + 1e-12 - member.lately)
    if member.lately < 2:  # a larger correction than the noise could need means that some channel has gone wrong
        member.gained += TRUST_RATE * (bounded(own - change * removal, 1e3) - member.gained)
        member.power += TRUST_RATE * (change * change + 1e-12 - member.power)
    share = min(max(member.gained / (member.power + 1e-12), 0), 1) * min(max(2 - 2 * member.lately, 0), 1)
    noise = max(out.noise * MOST_REMOVED, abs(out.value - estimate))
    corrected = out.value - bounded(member.unit * (removal + share * change), noise)
    return min(max(corrected, min(out.lowest, out.value)), max(out.highest, out.value))


@helper
def _refit(
    left: np.ndarray,
    products: np.ndarray,
    ridge: np.ndarray,
    weights: np.ndarray,
    members: np.ndarray,
    counts: np.ndarray,
    factor: np.ndarray,
) -> None:
    """Leave out the channels that were mostly not cleaned. If one comes back, the fit starts afresh."""
    terms, is_fresh = len(ridge), False
    ridge[:] = RIDGE * terms
    for index in range(len(members)):
        member = members[index]
        if member.cleaned < REFIT * 3 // 4:
            member.unit = 0
        elif member.unit == 0 and member.cleaned > REFIT * 7 // 8 and left[index].noise > 0:
            member.unit, is_fresh = left[index].noise, True
        if member.unit == 0:
            ridge[2 * index] = ridge[2 * index + 1] = 1e20
        member.cleaned = 0
    if is_fresh:
        products[:], counts[1] = 0, 0
        for member in members:
            member.stayed = 0
    least_squares.factorise(products, ridge, factor)
    for index in range(len(members)):
        targets, own = products[terms], 2 * index
        for term in range(terms):
            targets[term] = -products[min(term, own), max(term, own)]
        targets[own] = 0
        targets[own + 1] += max(members[index].stayed, 0)
        least_squares.substitute(factor, targets, weights[index])
