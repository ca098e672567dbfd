"""The kernel that watches a stream: windows are recalled as they end, and novelty raises and clears alarms."""

from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper, kernel
from rtsnn.compiler.lanes import load, splat, store, total
from rtsnn.compiler.records import WIDTH, aligned, bundle, record
from rtsnn.monitor.memory import BANK, banks_of, nearest
from rtsnn.monitor.model import Normal, gain_of, size_of
from rtsnn.monitor.pyramid import CELLS, LEVELS, LINKS, TICK, VIEW_COUNT, is_due, look, push
from rtsnn.monitor.windows import memories_of, surprise

QUIET, PENDING, RAISED = range(3)
CLEARS_AT = 0.6  # of the limit, which is about the most that normal data scores
LONGEST_RUN = 3, 16  # a flat run or a gap is an alarm at this many times normal's longest, and this many frames more
_WAIT_S, _LEAST_WAIT = 0.25, 8  # for the evidence that words an alarm; the second is in frames
_LEAST_HOLD, _FLAP_HOLDS, _MOST_DOUBLINGS = 32, 32, 6
_PLACES = 2 * WIDTH  # for a view's levels

_SLOT = np.dtype({"names": ["first", "end", "cells", "usual", "spread", "weight"], "formats": 3 * ["i8"] + 3 * ["f8"]})
_CHANNEL = np.dtype(
    [("slots", _SLOT, (VIEW_COUNT, LEVELS)), ("limit", np.float64), ("lasting", np.float64), ("longest", np.float64, 2)]
)
_COUNTS = "stage", "calm", "start", "told", "end", "clears", "doublings", "news"
WATCH = record(
    "",
    window=(np.float32, CELLS),
    evidence=(np.float32, (VIEW_COUNT, LEVELS, CELLS)),
    worst=(np.float32, (VIEW_COUNT, _PLACES)),
    surprises=(np.float32, (VIEW_COUNT, _PLACES)),
    **dict.fromkeys(_COUNTS, np.int64),
    own=np.float64,
    linked=np.float64,
    lasting=np.float64,
    score=np.float64,
    peak=np.float64,
)
"""A channel's latest surprises, and its alarm.

An alarm is `PENDING` until it is `told`, while its cause fills the windows: `evidence` keeps each memory's `worst`. It
`clears` once the score has stayed low for a while after `end`. `news` says that it has just been raised or cleared.
"""


def design(normal: Normal, sensitivity: float) -> tuple[np.ndarray, ...]:
    """The constants that `run` takes. A channel has a slot for each memory, which points into the banks of units."""
    channels, banks, end = np.zeros(len(normal.channels), _CHANNEL), [], 0
    for (index, view, level), memory in memories_of(normal).items():
        banks.append(banks_of(memory.windows, memory.reaches))
        first, end = end, end + len(banks[-1])
        calibration = memory.usual, memory.spread, memory.weight
        channels["slots"][index, view, level] = first, end, size_of(view, level), *calibration
    channels["limit"] = [channel.limit / gain_of(sensitivity) for channel in normal.channels]
    channels["lasting"] = [channel.lasting_limit / channel.limit for channel in normal.channels]
    runs = np.array([(channel.longest_flat, channel.longest_gap) for channel in normal.channels], float)
    channels["longest"] = LONGEST_RUN[0] * runs + LONGEST_RUN[1]
    channels["longest"][[channel.lowest == channel.highest for channel in normal.channels], 0] = np.inf
    pace = bundle(
        levels=normal.levels, span=normal.widest // 2, wait=wait_of(normal), hold=max(normal.widest // 4, _LEAST_HOLD)
    )
    units = np.concatenate(banks, out=aligned((end, CELLS + 1, BANK), np.float32))
    return normal.scales, normal.links, channels, units, pace


def wait_of(normal: Normal) -> int:
    return max(round(min(_WAIT_S * normal.sample_rate, normal.widest / 2)), _LEAST_WAIT)


@kernel
def run(
    samples: Any,
    count: int,
    pyramids: Any,
    watches: Any,
    scales: Any,
    links: Any,
    channels: Any,
    banks: Any,
    paces: Any,
) -> int:
    """Take in frames that follow `count` others. Stop at one that brings news and return its index, else how many."""
    pace = paces[0]
    for frame in range(len(samples)):
        now = count + frame + 1
        filled = push(pyramids, scales, links, samples[frame], now, pace.levels)
        if now % TICK == 0:
            for channel in range(len(watches)):
                _recall(pyramids, channel, watches[channel], channels[channel], banks, filled, now)
            if _judge(pyramids, watches, channels, now, pace):
                return frame
    return len(samples)


@helper
def _recall(pyramids: Any, channel: int, watch: Any, constants: Any, banks: Any, filled: int, now: int) -> None:
    """A memory whose window has a gap keeps its last surprise."""
    for level in range(filled):
        for view in range(VIEW_COUNT if is_due(level, now) else 0):
            slot = constants.slots[view, level]
            if slot.end > slot.first and look(pyramids, channel, view, level, watch.window):
                distance = nearest(banks[slot.first : slot.end], slot.cells, watch.window)
                found = min(surprise(distance, slot.usual, slot.spread, slot.weight), 1e30)
                watch.surprises[view, level] = found
                if watch.stage == QUIET or found > watch.worst[view, level]:
                    watch.worst[view, level] = found
                    for start in range(0, CELLS, WIDTH):
                        store(watch.evidence[view, level], start, load(watch.window, start))
    own = splat(0)
    for start in range(0, LINKS * _PLACES, WIDTH):
        own += load(watch.surprises, start)
    linked = load(watch.surprises[LINKS], 0) + load(watch.surprises[LINKS], WIDTH)
    watch.own, watch.linked = total(own) / constants.limit**2, total(linked) / constants.limit**2


@helper
def _judge(pyramids: Any, watches: Any, channels: Any, now: int, pace: Any) -> bool:
    """One broken channel upsets the links of all that it helps to predict. So those count against one channel only:
    one that is already in trouble, or else the most novel."""
    blamed, most, news = 0, -np.inf, False
    for channel in range(len(watches)):
        watch = watches[channel]
        case = np.log1p(watch.own + watch.linked) + 1000 * (watch.stage != QUIET) if len(watches) > 1 else 0
        if case > most:
            blamed, most = channel, case
    for channel in range(len(watches)):
        watch, pyramid, longest = watches[channel], pyramids[channel], channels[channel].longest
        squared = max(watch.own + watch.linked * (channel == blamed), 0)
        # The mean is bounded, and quicker during an alarm, so that it does not outlast the trouble for long.
        rate = min(TICK / pace.span * (4 if watch.stage == RAISED else 1), 1)
        watch.lasting += rate * (min(squared, 1) - watch.lasting)
        novelty = max(np.sqrt(squared), np.sqrt(max(watch.lasting, 0)) / channels[channel].lasting)
        stuck = max(pyramid.flat / longest[0], pyramid.missing / longest[1])
        watch.score = max(novelty, stuck)
        if watch.stage == QUIET and watch.score >= 1:
            stuck_for = max(pyramid.flat + 1, pyramid.missing)
            width = _width(watch, channels[channel].limit) if squared >= 1 else pace.span
            width = min(width, now - watch.calm + width // 4)  # novelty rises soon after a trouble enters a window
            _begin(watch, now, width if novelty > stuck else stuck_for, pace)
        if squared < (CLEARS_AT * channels[channel].lasting) ** 2:
            watch.calm = now
        news |= _advance(watch, now, pace)
    return news


@helper
def _width(watch: Any, limit: float) -> int:
    """Of the narrowest windows that, with those below them, are surprising enough."""
    level, summed = -1, 0.0
    while summed < limit**2 and level < LEVELS - 1:
        level += 1
        for view in range(VIEW_COUNT):
            summed += watch.surprises[view, level]
    return CELLS << level


@helper
def _begin(watch: Any, now: int, width: int, pace: Any) -> None:
    """A trouble that keeps coming back is held for twice as long each time, as a router damps a flapping route."""
    is_back = watch.end > 0 and now - watch.clears < _FLAP_HOLDS * _hold(watch, pace)
    watch.doublings = min(watch.doublings + 1, _MOST_DOUBLINGS) * is_back
    watch.stage, watch.start, watch.told, watch.peak = PENDING, max(now - width, watch.end), now + pace.wait, 0


@helper
def _advance(watch: Any, now: int, pace: Any) -> bool:
    watch.news = False
    if watch.stage != QUIET:
        watch.peak = max(watch.peak, watch.score)
        if watch.score >= CLEARS_AT:
            watch.end, watch.clears = now, now + _hold(watch, pace)
        if watch.stage == PENDING and now >= watch.told:
            watch.stage, watch.news = RAISED, True
        elif watch.stage == RAISED and now >= watch.clears:
            watch.stage, watch.news = QUIET, True
    return watch.news > 0


@helper
def _hold(watch: Any, pace: Any) -> int:
    return pace.hold << min(watch.doublings, _MOST_DOUBLINGS)
