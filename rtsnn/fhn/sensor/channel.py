"""The loop over channels and frames. A sample enters, waits out the lookahead, and leaves through the guard."""

import math
from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper, kernel
from rtsnn.compiler.records import WIDTH, record
from rtsnn.fhn.sensor import (
    floor,
    guard,
    holds,
    lookahead,
    mains,
    outliers,
    perceptron,
    readings,
    reasons,
    spectrum,
    units,
    whitening,
)
from rtsnn.fhn.sensor.reasons import FLAT, MISSING, NOISY, OPENING, PASSING, REPEATED, UNEXPLAINED

HUGE = 1e140  # beyond this, differences and ratios could overflow
YOUNG = 64  # readings; until then a later verdict on the channel is better than the one of the moment
MOST_RECOLOURED = 8.0  # standard deviations of the noise

FRAME = record(
    "",
    trace=lookahead.TRACE,
    value=np.float64,  # the input, less any hum
    removal=np.float64,  # what the network would take from it, whitened
    error=np.float64,  # of the network's prediction
    live=np.float64,  # the removal before any lookahead
    dither=np.float64,
    prediction=np.float64,  # what replaces an outlier
    noise=np.float64,  # the floor when it entered
    reason=np.uint32,
    lone=np.uint32,  # its place in what may be an outlier, or 0
)
TALLY = record(
    "",
    mains=mains.MAINS,
    reasons=(np.int64, (reasons.COUNT,)),  # how many samples left for each reason
    noise=np.float64,
    sharp=np.float64,  # as in `OUTLIERS`
    outliers=np.int64,
    outliers_removed=np.int64,
    unproven=np.int64,  # 1 while the input is steady and Gaussian, but not clearly filtered noise
)
CHANNEL = record(
    "",
    units=units.UNITS,  # first, so that zeroing its bytes sizes the channel up afresh
    given=units.GIVEN,
    guard=guard.GUARD,
    floor=floor.FLOOR,
    readings=readings.READINGS,
    holds=holds.HOLDS,
    outliers=outliers.OUTLIERS,
    removed=whitening.PAST,
    tally=TALLY,
    output=np.float64,  # the last one
    frames=np.int64,
)
LEFT = np.dtype([(name, np.float64) for name in ("value", "stayed", "noise", "lowest", "highest")])
"""What related channels need to know of a sample that has left. `noise` is 0 unless it was cleaned.

`stayed` is, on average, how much of the noise's variance is still in the estimate.
"""

_NETWORK_BYTES, _UNITS_BYTES, _CHANNEL_BYTES = units.UNITS["network"].itemsize, units.UNITS.itemsize, CHANNEL.itemsize
_FRAME_BYTES = FRAME.itemsize
_GOES_ON, _NEW_COLOUR, _NEW_UNITS = range(3)


@kernel
def run(samples: np.ndarray, states: np.ndarray, designs: np.ndarray, scratches: np.ndarray, left: np.ndarray) -> None:
    """Each row of `states` is a `CHANNEL` and then its waiting frames, as bytes: one kernel serves any delay.

    `left` has the shape of `samples`, or no rows if it is not wanted.
    """
    design, scratch = designs[0], scratches[0]
    for index in range(len(states)):
        raw = states[index]
        channel = raw[:_CHANNEL_BYTES].view(CHANNEL)[0]
        history = raw[_CHANNEL_BYTES : _CHANNEL_BYTES + (design.latency + 1) * _FRAME_BYTES].view(FRAME)
        newest = channel.frames % len(history)
        for frame in range(len(samples)):
            outcome = _enter(channel, history, newest, design, scratch, samples[frame, index])
            if outcome != _GOES_ON:
                _start_afresh(raw, channel, history, design, outcome)
            if len(history) > 1 and channel.units.age > 0:
                _look_back(channel, history, newest, design, scratch)
            channel.frames += 1
            newest = newest + 1 if newest + 1 < len(history) else 0
            samples[frame, index], noise = _leave(channel, history[newest], design)
            if len(left):
                out, seen, oldest = left[frame, index], channel.readings, history[newest]
                out.value, out.noise = oldest.value, noise
                out.stayed = oldest.live * (oldest.error - oldest.live) - (oldest.removal - oldest.live) ** 2
                out.lowest, out.highest = seen.lowest, seen.highest


@helper
def _enter(channel: Any, history: np.ndarray, newest: int, design: Any, scratch: Any, x: float) -> int:
    """File a sample with what the network would remove from it, and return whether anything must start afresh."""
    frame, seen, screen, inner = history[newest], channel.readings, channel.outliers, channel.units
    frame.value, frame.reason = (x, PASSING) if math.isfinite(x) else (0.0, MISSING)
    frame.removal, frame.error, frame.live, frame.dither, frame.lone, frame.trace.heard = 0, 0, 0, 0, 0, 0
    x, was_held = x if abs(x) < HUGE else math.nan, channel.holds.length > 0
    if channel.given.passes:
        return _GOES_ON
    if design.may_hold and not math.isnan(x):
        if holds.is_repeat(channel.holds, x, seen.highest - seen.lowest, seen.step):
            frame.reason = REPEATED
            return _GOES_ON
        if was_held != (channel.holds.length > 0):
            floor.forget(channel.floor)
            readings.forget_runs(seen)
            return _NEW_UNITS

    was_flat, last, run = readings.is_flat(seen), seen.last, seen.run
    is_flat = not math.isnan(x) and readings.listen(seen, x)
    value, prediction, spread = units.predict(inner, channel.given, design, scratch, math.nan if is_flat else x)
    if screen.length > 0 and screen.spread == 0:
        prediction, spread = screen.anchor, 0.0
    elif was_flat or (run > 1 and spread == math.inf):  # then the last value is the prediction, and is exact
        prediction, spread = last, 0.0
    value = x if is_flat else value
    is_held_back = _screen(channel, history, newest, design, value, prediction, spread)
    is_heard = math.isfinite(value) and not (is_flat or is_held_back)
    removal = units.update(inner, channel.given, design, scratch, value if is_heard else math.nan, _noise(channel))
    is_sound = units.is_in_range(inner, removal)
    if len(history) > 1 and is_sound and inner.age > 0:
        lookahead.remember(frame.trace, inner.network, removal)

    if is_flat:
        for back in range(1 if was_flat else min((seen.run + 1) * max(channel.holds.length, 1), len(history))):
            history[newest - back].reason = FLAT if history[newest - back].reason != MISSING else MISSING
    elif math.isfinite(value):
        if is_heard:
            floor.listen(channel.floor, inner.white, seen.highest - seen.lowest, seen.step, scratch.floor)
            if channel.floor.heard % WIDTH == 0:
                _take_stock(channel)
            mains.listen(channel.tally.mains, design.mains, seen.change, channel.floor.noise)
        frame.value, frame.noise = value, _noise(channel) if channel.floor.heard > YOUNG else HUGE
        is_young = channel.floor.heard <= YOUNG and seen.heard <= 4 * YOUNG
        frame.reason = NOISY if is_young else readings.verdict(seen, screen.glitchy > 0)
        if is_sound and abs(inner.error) < HUGE and abs(inner.unit * removal) < HUGE:
            frame.removal, frame.error, frame.dither = inner.unit * removal, inner.error, inner.dither
            frame.live = frame.removal
    if not is_sound:
        return _NEW_UNITS
    if is_heard and channel.given.level == 0 and units.follow_colour(inner, design, scratch, value):
        floor.forget(channel.floor)
        return _NEW_COLOUR
    return _GOES_ON


@helper
def _screen(
    channel: Any, history: np.ndarray, newest: int, design: Any, x: float, prediction: float, spread: float
) -> bool:
    """Mark the frames that may be outliers, and return whether the newest is kept from the network."""
    screen, frame = channel.outliers, history[newest]
    removing = outliers.are_removed(screen, design.outliers)
    ended, was_lone = outliers.screen(screen, x, prediction, spread, removing)
    channel.tally.outliers += was_lone and (removing or screen.size > outliers.WILD * screen.spread)
    if ended and not was_lone:
        for back in range(1, min(1 + (ended + 1) * max(channel.holds.length, 1), len(history))):
            history[newest - back].lone = 0
    is_withheld = outliers.is_withheld(screen, removing)
    frame.lone, frame.prediction = screen.length, prediction if is_withheld else screen.anchor
    return is_withheld


@helper
def _take_stock(channel: Any) -> None:
    """Copy what the report needs to where a flush leaves it."""
    tally, model = channel.tally, channel.units.model
    tally.noise = (channel.given.level or math.sqrt(channel.floor.typical)) * (
        model.gain if whitening.is_on(model) else 1
    )
    tally.sharp = channel.outliers.sharp
    tally.unproven = not whitening.is_on(model) and spectrum.may_be_coloured_noise(channel.units.spectrum)


@helper
def _start_afresh(raw: np.ndarray, channel: Any, history: np.ndarray, design: Any, outcome: int) -> None:
    raw[: _UNITS_BYTES if outcome == _NEW_UNITS else _NETWORK_BYTES] = 0
    if outcome == _NEW_COLOUR:
        units.restart(channel.units, design)
    for frame in history:  # what waits there may have been whitened otherwise
        frame.removal = frame.live = frame.dither = 0
        frame.noise = HUGE


@helper
def _look_back(channel: Any, history: np.ndarray, newest: int, design: Any, scratch: Any) -> None:
    """Now and then, run back from the newest frame and revise those that are about to leave."""
    stride = max(design.latency // lookahead.PASSES, 1)
    if channel.frames % stride:
        return
    network, backward, ahead, tracked = channel.units.network, scratch.backward, 0, 0.0
    lookahead.turn_back(network, design, backward)
    for back in range(len(history)):
        frame = history[newest - back]
        if frame.reason == REPEATED:
            continue
        if ahead >= channel.units.age:
            return
        if back >= len(history) - stride and ahead > 0 and frame.trace.heard:
            unit = lookahead.describe(frame.trace, tracked, ahead, network, design, backward)
            change = channel.units.unit * unit * perceptron.correction(design.later, backward.perceptron)
            frame.removal += change if abs(change) < HUGE else 0.0
        tracked, ahead = lookahead.step_back(frame.trace, network, design, backward, scratch.shared), ahead + 1


@helper
def _noise(channel: Any) -> float:
    """The whitened noise's standard deviation."""
    return channel.given.level if channel.given.level > 0 else channel.floor.noise


@helper
def _leave(channel: Any, frame: Any, design: Any) -> tuple[float, float]:
    """The output for the oldest frame, judged by all that has come since; and its noise, if it was cleaned."""
    reason, seen, tally, model = frame.reason, channel.readings, channel.tally, channel.units.model
    if channel.frames <= design.latency:
        return 0.0, 0.0
    if reason >= reasons.COUNT:
        channel.output = frame.value if reason == PASSING else channel.output
        return math.nan if reason == MISSING else channel.output, 0.0
    noise, share = min(frame.noise, _noise(channel)), 0.0
    if design.edge > 0 and reason != FLAT:  # the user has said what is noise
        reason, share = NOISY, 1.0
    elif reason == NOISY:
        is_known = floor.is_known(channel.floor) or channel.given.level > 0
        reason = readings.verdict(seen, channel.outliers.glitchy > 0) if is_known else OPENING
        if reason == NOISY:
            share = guard.allow(channel.guard, design.guard, frame.removal, frame.error, noise)
            reason = NOISY if share > 0 else UNEXPLAINED
    removal = share * frame.removal
    if whitening.is_on(model):
        largest = MOST_RECOLOURED * noise * model.gain if design.edge == 0 else HUGE
        removal = (whitening.recolour(model, channel.removed, removal, largest) - share * frame.dither) * (share > 0)
    may_be_glitch = frame.lone > 0 and (reason in (NOISY, UNEXPLAINED) or design.outliers == outliers.REMOVE)
    if may_be_glitch and outliers.are_removed(channel.outliers, design.outliers):
        reason, share, removal = NOISY, 0.0, frame.value - frame.prediction
        tally.outliers_removed += frame.lone == 1
    tally.reasons[reason] += 1
    channel.output = min(max(frame.value - removal, min(seen.lowest, frame.value)), max(seen.highest, frame.value))
    return channel.output, noise if share > 0 and not whitening.is_on(model) else 0.0
