"""Between the input and the network: find the channel's units, cancel hum, and whiten the noise.

The offset and the scale are taken out in float64, so that the nodes can run in float32.
"""

import math
from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import total
from rtsnn.compiler.records import BITS, WIDTH, record
from rtsnn.fhn.nodes import bounded, draw_noise
from rtsnn.fhn.sensor import hum, network, spectrum, whitening

OPENING = 8  # samples from which the level and the noise are sized up
LONGEST_COAST = 1024  # missing samples through which the nodes run on their own predictions; then they wait
STAYING = 1.6  # how much more lenient the test for filtered noise is, once it has been passed
_TINY = 1e-140

GIVEN = record(
    "",
    notches=(hum.CONSTANTS, (hum.BLOCKS,)),
    model=whitening.MODEL,  # with its dither in the input's units
    level=np.float64,  # of the whitened noise, or 0 if no sample of it was given
    notched=np.int64,  # how many blocks of notches are in use
    passes=np.int64,  # 1 for a reference channel, which is not cleaned
)
"""What the settings say of one channel."""

UNITS = record(
    "",
    network=network.NETWORK,  # first, so that zeroing its bytes starts it afresh
    hum=(hum.HUM, (hum.BLOCKS,)),
    spectrum=spectrum.SPECTRUM,
    random=BITS,
    model=whitening.MODEL,
    past=whitening.PAST,
    opening=(np.float64, (OPENING,)),
    origin=np.float64,
    unit=np.float64,  # 0 until the opening is over
    expected=np.float64,  # the prediction of the sample in hand, before whitening
    white=np.float64,  # that sample as the network heard it, in the input's units
    error=np.float64,  # of the network's prediction of that
    dither=np.float64,  # what was added to it
    opened=np.int64,
    age=np.int64,  # frames since the network started
)


@helper
def predict(units: Any, given: Any, design: Any, scratch: Any, x: float) -> tuple[float, float, float]:
    """`x` less any hum; the prediction of that; and the prediction's standard deviation."""
    if units.unit == 0:
        return x, 0.0, math.inf
    if given.notched:
        x = (x - units.origin) / units.unit
        for block in range(min(given.notched, hum.BLOCKS)):
            x = hum.cancel(units.hum[block], given.notches[block], x)
        x = units.origin + units.unit * x
    if math.isnan(x) and units.network.unheard >= LONGEST_COAST:
        return x, 0.0, math.inf
    expected, spread = network.predict(units.network, design, scratch)
    if whitening.is_on(units.model):
        expected = (expected - whitening.from_past(units.model, units.past)) / units.model.taps[0]
        spread /= units.model.taps[0]
    units.expected = expected if abs(expected) < 1e15 else 0.0
    return x, units.origin + units.unit * units.expected, units.unit * spread


@helper
def update(units: Any, given: Any, design: Any, scratch: Any, x: float, floor: float) -> float:
    """Let the network hear `x`, or NaN, and return what it would remove, whitened and in its own units."""
    units.white, units.error, units.dither = x if math.isfinite(x) else 0.0, 0, 0
    if units.unit == 0:
        if math.isfinite(x):
            _size_up(units, given, design, x, scratch.sorting)
        return 0.0
    units.age += 1
    if math.isnan(x) and units.network.unheard >= LONGEST_COAST:
        return 0.0
    scale, weight = 1 / units.unit, 1.0
    white = x = bounded((x - units.origin) * scale, 1e15) if math.isfinite(x) else x
    if math.isfinite(x) and whitening.is_on(units.model):
        dither, weight = units.model.dither * total(draw_noise(units)) / math.sqrt(WIDTH), units.model.taps[0]
        x += dither
        white = weight * x + whitening.from_past(units.model, units.past)
        units.white, units.dither = units.origin + units.unit * white, units.unit * dither
    if math.isfinite(x):
        units.error = units.unit * weight * (x - units.expected)
    whitening.push(units.past, x if math.isfinite(x) else units.expected)
    variance = min(floor * scale, 1e9) ** 2
    if units.spectrum.windows > 0 and not whitening.is_on(units.model):
        variance = min(variance, units.spectrum.least)
    return network.update(units.network, design, scratch, white, variance)


@helper
def follow_colour(units: Any, design: Any, scratch: Any, x: float) -> bool:
    """Learn the noise's colour from a sample. Return whether whitening has just begun or ended."""
    if units.unit == 0 or not spectrum.listen(
        units.spectrum, design.spectrum, scratch.spectrum, (x - units.origin) / units.unit
    ):
        return False
    was_on = whitening.is_on(units.model)
    if design.edge > 0 or spectrum.is_filtered(units.spectrum, STAYING if was_on else 1.0):
        whitening.fit(units.model, units.spectrum.power, design.edge, design.spectrum.turns, scratch.whitening)
    else:
        units.model.taps[0] = 0
    return whitening.is_on(units.model) != was_on


@helper
def is_in_range(units: Any, removal: float) -> bool:
    return units.unit == 0 or (abs(removal) < 1e12 and network.is_in_range(units.network))


@helper
def restart(units: Any, design: Any) -> None:
    """Start the zeroed network where the signal now is."""
    network.start(units.network, design)
    units.network.shift, units.age = units.expected, 0


@helper
def _size_up(units: Any, given: Any, design: Any, x: float, values: np.ndarray) -> None:
    """Start the network once the last few samples show some movement; medians keep a wild one from counting."""
    opening, moves = units.opening, 0
    for index in range(OPENING):
        opening[index] = opening[index + 1] if index + 1 < OPENING else x
    units.opened += 1
    for index in range(1, OPENING):
        values[moves] = abs(opening[index] - opening[index - 1])
        moves += values[moves] > _TINY
    if units.opened >= OPENING and moves >= 2:
        units.unit, units.origin = _lower_median(values[:moves]), _lower_median(opening[OPENING - 5 :])
        for lag in range(len(given.model.taps)):
            units.model.taps[lag] = given.model.taps[lag]
        units.model.dither, units.model.gain = min(given.model.dither / units.unit, 1e3), given.model.gain
        for lane in range(WIDTH):
            units.random[lane] = design.seeds[lane]
        restart(units, design)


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
