"""Recall nodes: each predicts the present from the cleaned past at one lag, and is gated by how well that has matched.

It is non-local means, run causally. Every fourth sample a coarse search scores all lags at a quarter of the rate. The
lags are split into zones, and in each a group of eight nodes sits on the neighbouring lags that matched best lately,
as for a heartbeat that comes when it will. Another group sits on those that have matched for long, as for a machine.
"""

from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import Lanes, gather, lanes, largest, load, maximum, minimum, splat, store, total, where
from rtsnn.compiler.records import FLOATS, WIDTH, record
from rtsnn.fhn.nodes import bounded

MEMORY, COARSE = 4096, 4  # samples; and samples to a step of the search
ZONES, ZONE = 8, 120  # the second is in steps of the search
NEAREST = 8  # steps; the least lag
WINDOWS = 3
SHORT, MIDDLE, LONG = range(3)
RECENT, LASTING = 48, 192  # samples over which a group that has moved is scored anew
SMOOTHING = 4  # samples on each side, in the local mean of what was removed
_STEPS, _HEARD = MEMORY // COARSE, 256
_FARTHEST = NEAREST + ZONES * ZONE - 1
_LASTING_EVERY = 8  # steps

GROUP = record(
    "",
    offset=FLOATS,  # how far the present runs above each lag's past
    squares=FLOATS,  # the mean squared error over the group's window
    latest=FLOATS,  # and over the short one, for a recent group
    weight=FLOATS,  # for a lasting group; it changes slowly, so it is kept
    lag=np.int64,  # of the first lane; each next lane is one sample nearer
)
RECALL = record(
    "",
    # Each ring repeats its first values at its end, so that a vector can be read from any place.
    past=(np.float32, (MEMORY + 2 * WIDTH,)),
    coarse=(np.float32, (_STEPS + WIDTH,)),
    heard=(np.float32, (_HEARD,)),
    removed=(np.float32, (_HEARD,)),
    scores=(np.float32, (2, ZONES * ZONE + 2 * WIDTH)),  # recent and lasting, from the farthest lag to the nearest
    groups=(GROUP, (2, ZONES)),
    prediction=(np.float32, (WINDOWS,)),  # for each window, less the baseline
    output=(np.float32, (WINDOWS,)),
    doubt=(np.float32, (WINDOWS,)),  # the variance of the nodes' predictions
    noise=(np.float32, (WINDOWS,)),  # the mean square of what was removed
    # Averaging lags that differ a little shrinks what is recalled, so the long window has a least-squares gain.
    recalled=np.float64,  # its prediction before that gain
    agreement=np.float64,  # the running mean of that times its error
    power=np.float64,  # and of its square
    baseline=np.float64,
    age=np.int64,
)


@helper
def hear(recall: Any, fitted: Any, x: float, heard: bool) -> None:
    """Score every node on `x`; then set each window's output for this sample, and its prediction of the next."""
    now, x = recall.age, bounded(x - recall.baseline, 1e9)
    recall.heard[now % _HEARD] = x
    short, middle, long = heard * fitted.short_rate, heard * fitted.middle_rate, heard * fitted.long_rate
    follow = splat(heard * fitted.offset_rate)
    best_short = best_middle = splat(np.inf)
    for zone in range(ZONES):
        recent, lasting = recall.groups[0, zone], recall.groups[1, zone]
        node, error = lanes(recent), x - _past(recall, now - recent.lag) - lanes(recent).offset
        node.offset += follow * error
        node.latest += short * (error * error - node.latest)
        node.squares += middle * (error * error - node.squares)
        best_short, best_middle = minimum(best_short, node.latest), minimum(best_middle, node.squares)
        node, error = lanes(lasting), x - _past(recall, now - lasting.lag)
        node.squares += long * (error * error - node.squares)
    _fuse(recall, SHORT, _least(best_short), fitted.short_sharpness)
    _fuse(recall, MIDDLE, _least(best_middle), fitted.middle_sharpness)
    _fuse(recall, LONG, 1.0, 0.0)
    recall.agreement += long * (recall.recalled * (x - recall.recalled) + 1e-20 - recall.agreement)
    recall.power += long * (recall.recalled**2 + 1e-20 - recall.power)
    gain = 1 + min(max(recall.agreement / (recall.power + fitted.gain_ridge * recall.noise[LONG] + 1e-20), -0.5), 1)
    recall.recalled = recall.prediction[LONG]
    recall.output[LONG], recall.prediction[LONG] = gain * recall.output[LONG], gain * recall.recalled


@helper
def remember(recall: Any, fitted: Any, removal: float) -> None:
    """File the sample that was just heard, given what the whole network removed from it, and search a little."""
    now = recall.age
    recall.removed[now % _HEARD] = removal = bounded(removal, 1e9)
    for window, rate in enumerate((fitted.short_rate, fitted.middle_rate, fitted.long_rate)):
        recall.noise[window] += (removal * removal + 1e-12 - recall.noise[window]) * rate
    then, nearby = now - SMOOTHING, np.float32(0)
    for step in range(1 - SMOOTHING, SMOOTHING):
        nearby += np.float32((SMOOTHING - abs(step)) / SMOOTHING**2) * recall.removed[(then + step) % _HEARD]
    kept = recall.heard[then % _HEARD] - (1 - fitted.raw_share) * recall.removed[then % _HEARD]
    _put(recall.past, MEMORY, then, kept + fitted.twicing * nearby)
    recall.baseline += recall.heard[now % _HEARD] * max(fitted.baseline_rate, 1 / (now + 8))
    recall.age += 1
    if recall.age % COARSE == 0:
        _search(recall, fitted, now // COARSE)


@helper
def _fuse(recall: Any, window: int, best: float, sharpness: float) -> None:
    """Mix one window's nodes. `best` is the least error among them."""
    slope = splat(sharpness / (best + 1e-20))
    weights = outputs = predictions = squares = splat(0)
    for zone in range(ZONES):
        group = recall.groups[int(window == LONG), zone]
        node = lanes(group)
        errors = node.latest if window == SHORT else node.squares
        weight = node.weight if window == LONG else _likelihood(slope * (errors - best))
        place = (recall.age - group.lag) % MEMORY
        upcoming = load(recall.past, place + 1) + node.offset
        weights, outputs = weights + weight, outputs + weight * (load(recall.past, place) + node.offset)
        predictions, squares = predictions + weight * upcoming, squares + weight * upcoming * upcoming
    share = np.float32(1) / (total(weights) + np.float32(1e-30))
    recall.output[window], recall.prediction[window] = share * total(outputs), share * total(predictions)
    recall.doubt[window] = max(share * total(squares) - recall.prediction[window] ** 2, 0)


@helper
def _likelihood(excess: Lanes) -> Lanes:
    """(1 - z / 8)^8, which is close to exp(-z)."""
    weight = maximum(1 - 0.125 * excess, 0.01)
    weight *= weight
    weight *= weight
    return weight * weight


@helper
def _weigh_lasting(recall: Any, fitted: Any) -> None:
    """Sharply within a group, which lines it up; gently between groups, so that their noise averages out."""
    best = splat(np.inf)
    for zone in range(ZONES):
        best = minimum(best, lanes(recall.groups[1, zone]).squares)
    best = splat(_least(best))
    for zone in range(ZONES):
        node, scale = lanes(recall.groups[1, zone]), 1 / (best + 1e-20)
        least = _least(node.squares)
        within = _likelihood(fitted.lining_up * scale * (node.squares - least))
        node.weight = within * _likelihood(fitted.long_sharpness * scale * (least - best)) * (1 / total(within))


@helper
def _least(values: Lanes) -> float:
    return -largest(0 - values)


@helper
def _search(recall: Any, fitted: Any, step: int) -> None:
    """Score every lag on the sum of the last few samples, and move one group."""
    present = earlier = 0.0
    for index in range(COARSE):
        present += recall.heard[(COARSE * step + index) % _HEARD]
        earlier += recall.past[(COARSE * (step - 1) + index) % MEMORY]
    _put(recall.coarse, _STEPS, step - 1, earlier)
    rate, recent, lasting = splat(min(COARSE * fitted.coarse_rate, 1)), recall.scores[0], recall.scores[1]
    for first in range(WIDTH, WIDTH + ZONES * ZONE, WIDTH):
        error, score = present - load(recall.coarse, (step - _FARTHEST - WIDTH + first) % _STEPS), load(recent, first)
        store(recent, first, score + rate * (error * error - score))
    _move(recall, fitted, 0, step % ZONES)
    if step % _LASTING_EVERY == 0:
        rate = splat(min(_LASTING_EVERY * COARSE * fitted.long_rate, 1))
        for first in range(WIDTH, WIDTH + ZONES * ZONE, WIDTH):
            store(lasting, first, load(lasting, first) + rate * (load(recent, first) - load(lasting, first)))
        _move(recall, fitted, 1, step // _LASTING_EVERY % ZONES)
        _weigh_lasting(recall, fitted)


@helper
def _move(recall: Any, fitted: Any, kind: int, zone: int) -> None:
    """Put a group on its zone's best lag unless it is there already, and score its nodes on the latest samples."""
    group, lag = recall.groups[kind, zone], _best_lag(recall.scores[kind], zone) + WIDTH // 2
    if abs(lag - group.lag) <= 1 or (abs(lag - group.lag) < WIDTH // 2 and _is_centred(lanes(group).squares)):
        return
    length, short = LASTING if kind else RECENT, int(min(1 / fitted.short_rate, RECENT))
    sums = squares = latest_sums = latest = splat(0)
    for back in range(1, length + 1):
        then = recall.age - back
        error, noise = recall.heard[then % _HEARD] - _past(recall, then - lag), recall.removed[then % _HEARD]
        # Each stretch has its own luck with the noise. Taking that out lets scores over unlike stretches be compared.
        sums, squares = sums + error, squares + (error * error - noise * noise)
        if back == short:
            latest_sums, latest = sums, squares
    node, group.lag = lanes(group), lag
    node.offset = offset = sums * (0 if kind else 1 / (length + 1 / fitted.offset_rate))
    node.squares = maximum(
        (squares - 2 * offset * sums) * (1 / length) + offset * offset + recall.noise[MIDDLE + kind], 0
    )
    node.latest = maximum((latest - 2 * offset * latest_sums) * (1 / short) + offset * offset + recall.noise[SHORT], 0)


@helper
def _best_lag(scores: np.ndarray, zone: int) -> int:
    """In samples. A parabola through each dip finds its depth and place between the steps of the search."""
    least, places = splat(np.inf), splat(0)
    for first in range(zone * ZONE, (zone + 1) * ZONE, WIDTH):
        at = WIDTH + first
        before, score, after = load(scores, at - 1), load(scores, at), load(scores, at + 1)
        is_dip = minimum(before, after) > score
        shift = where(is_dip, 0.5 * (before - after) / (before + after - 2 * score + 1e-30), 0)
        score -= 0.25 * (before - after) * shift
        places, least = where(score < least, first + shift, places), minimum(score, least)
    place = largest(where(least > _least(least), 0, places + gather(0, 1, 2, 3, 4, 5, 6, 7)))
    return int(COARSE * (_FARTHEST - min(max(place, 0), _FARTHEST - NEAREST)) + 0.5)


@helper
def _is_centred(squares: Lanes) -> bool:
    """Whether the best of a group's lags is not at its edge."""
    return largest(where(squares > _least(squares), 0, gather(0, 1, 1, 1, 1, 1, 1, 0))) > 0


@helper
def _past(recall: Any, time: int) -> Lanes:
    return load(recall.past, time % MEMORY)


@helper
def _put(ring: np.ndarray, size: int, time: int, value: float) -> None:
    place = time % size
    ring[place] = ring[place + size if place + size < len(ring) else place] = value
