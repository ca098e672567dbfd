"""The loop over channels and frames: find each channel's units, run its network, and delay it for the lookahead."""

import math
from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper, kernel
from rtsnn.compiler.records import record
from rtsnn.fhn.sensor import dither, hum, lookahead, network, repeats

OPENING = 8  # samples that pass through untouched while the level and the noise are sized up
LONGEST_COAST = 1024  # missing samples through which the nodes run on their own predictions; then they wait
HUGE = 1e140  # beyond this, differences and ratios could overflow

CHANNEL = record(
    "",
    network=network.NETWORK,
    hum=hum.HUM,
    dither=dither.DITHER,
    repeats=repeats.REPEATS,
    opening=(np.float64, (OPENING,)),
    origin=np.float64,
    unit=np.float64,  # 0 until the opening is over
    opened=np.int64,
    age=np.int64,
    frames=np.int64,
)
_LEARNT_BYTES = CHANNEL.fields["frames"][1]  # type: ignore[index]
_CHANNEL_BYTES = CHANNEL.itemsize


@kernel
def run(samples: np.ndarray, states: np.ndarray, designs: np.ndarray, scratches: np.ndarray) -> None:
    """Each row of `states` is a `CHANNEL` and then the lookahead's frames, as bytes: one kernel serves any delay."""
    design, scratch = designs[0], scratches[0]
    for index in range(len(states)):
        raw = states[index]
        channel, history = raw[:_CHANNEL_BYTES].view(CHANNEL)[0], raw[_CHANNEL_BYTES:].view(lookahead.FRAME)
        for frame in range(len(samples)):
            x = samples[frame, index]
            result = x if math.isfinite(x) else 0.0
            if not abs(x) < HUGE:
                x = math.nan
            if channel.unit > 0:
                if math.isfinite(x) and repeats.is_stuck(channel.repeats, x, channel.network.last.heard > 0):
                    x = math.nan
                cleaned = _clean(channel, design, scratch, x)
                if not (math.isfinite(cleaned) and network.is_in_range(channel.network)):
                    raw[:_LEARNT_BYTES] = 0
                elif math.isfinite(x):
                    result = cleaned
            elif math.isfinite(x):
                _size_up(channel, design, x, scratch.sorting)
            if len(history):
                result = _look_back(channel, history, design, scratch, result)
            samples[frame, index] = result


@helper
def _clean(channel: Any, design: Any, scratch: Any, x: float) -> float:
    channel.age += 1
    x = (x - channel.origin) / channel.unit
    if design.has_hum:
        x = hum.cancel(channel.hum, design.hum, x)
    if math.isnan(x) and channel.network.unheard >= LONGEST_COAST:
        return 0.0
    extra = dither.draw(channel.dither) if design.has_band else 0.0
    cleaned = network.clean(channel.network, design, scratch, x + extra)
    if design.has_band and channel.network.last.heard:
        dither.listen(channel.dither, design.dither, channel.network.last.error - extra)
    return channel.origin + channel.unit * cleaned


@helper
def _size_up(channel: Any, design: Any, x: float, values: np.ndarray) -> None:
    """Start the network once the last few samples show some movement; medians keep a wild one from counting."""
    opening, moves = channel.opening, 0
    for index in range(OPENING):
        opening[index] = opening[index + 1] if index + 1 < OPENING else x
    channel.opened += 1
    for index in range(1, OPENING):
        values[moves] = abs(opening[index] - opening[index - 1])
        moves += values[moves] > 1 / HUGE
    if channel.opened >= OPENING and moves >= 2:
        channel.unit, channel.origin = _lower_median(values[:moves]), _lower_median(opening[OPENING - 5 :])
        network.start(channel.network, design)
        dither.start(channel.dither, design.seeds)


@helper
def _lower_median(values: np.ndarray) -> float:
    median = math.inf
    for value in values:
        rank = 0
        for other in values:
            rank += other <= value
        if 2 * rank >= len(values):
            median = min(median, value)
    return median


@helper
def _look_back(channel: Any, history: np.ndarray, design: Any, scratch: Any, result: float) -> float:
    """File this frame's result, and return that of the frame `latency` ago."""
    latency, newest = len(history) - 1, channel.frames % len(history)
    history[newest].result = result
    stride = max(latency // lookahead.PASSES, 1)
    if channel.age > 0:
        lookahead.remember(history[newest], channel.network, design.trackers)
        depth = min(channel.age, len(history))
        due = depth - (len(history) - stride)
        if channel.frames % stride == 0 and due > 0:
            lookahead.revise(history, newest, depth, due, channel, design, scratch)
    channel.frames += 1
    return history[channel.frames % len(history)].result
