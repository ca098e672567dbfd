"""Adaptive noise cancelling: take from each channel whatever the reference channels explain of it.

Each channel is regressed on the references and on slower and slower changes in them, so the path from the interference
may have a short delay or a filter. The fit hears both sides through the same band-pass and weighs down large errors,
which keeps the channel's own drift and peaks from steering it.
"""

import math
from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper, kernel
from rtsnn.compiler.records import record
from rtsnn.fhn.nodes import bounded
from rtsnn.fhn.sensor import least_squares

TERMS = 24
RECENT = 64  # samples of each reference that are kept
LAGS = np.array([0, 1, 2, 4, 8, 16, 32, 3, 6, 12, 24, 48, 5, 7, 10, 14, 20, 28, 40, 9, 11, 13, 15, 56])
BASELINE = 2**14  # samples over which a reference's own offset is averaged
SLOWEST = 4096  # samples that one swing of the interference may last
FAST, SLOW = 1 / 2, 1 / 8  # the band-pass, as rates of two running means
MEMORY, REFIT = 8192, 64
RIDGE, LAG_RIDGE = 5.0, 100.0
_HUGE = 1e140

SOURCE = record(
    "",
    recent=(np.float64, (2, RECENT)),  # less the offset; as they are, and through the band-pass
    means=(np.float64, (2,)),
    offset=np.float64,
    swing=np.float64,  # the variance about it
    size=np.float64,  # the mean absolute value through the band-pass, which is the terms' unit
    heard=np.int64,
)
TARGET = record(
    "",
    fit=least_squares.layout(TERMS),
    means=(np.float64, (2,)),
    unit=np.float64,
    size=np.float64,  # the mean absolute error of the fit, in that unit
    heard=np.int64,
    fitted=np.int64,
)
SCRATCH = record("", terms=(np.float32, (2, TERMS)), factor=least_squares.factor_layout(TERMS))


def layout(channels: int, references: int) -> dict[str, Any]:
    return {"sources": (SOURCE, (references,)), "targets": (TARGET, (channels,))}


@kernel
def cancel(
    samples: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    references: np.ndarray,
    passing: np.ndarray,
    scratches: np.ndarray,
) -> None:
    scratch, each = scratches[0], TERMS // len(sources)
    for frame in range(len(samples)):
        is_whole = True
        for index in range(TERMS):
            scratch.terms[0, index] = scratch.terms[1, index] = 0
        for index in range(len(sources)):
            source, x = sources[index], samples[frame, references[index]]
            is_whole &= abs(x) < _HUGE
            if abs(x) < _HUGE:
                _listen(source, x)
            _describe(source, scratch.terms, index * each, each)
        for channel in range(len(targets)):
            x = samples[frame, channel]
            if abs(x) < _HUGE and not passing[channel]:
                target = targets[channel]
                samples[frame, channel] = x - target.unit * least_squares.dot(target.fit.weights, scratch.terms[0])
                if is_whole:
                    _learn(target, x, scratch, each)


@helper
def _band_pass(means: np.ndarray, x: float, is_first: bool) -> float:
    means[0] += (1 if is_first else FAST) * (x - means[0])
    means[1] += (1 if is_first else SLOW) * (means[0] - means[1])
    return means[0] - means[1]


@helper
def _listen(source: Any, x: float) -> None:
    source.heard += 1
    source.offset += (x - source.offset) / min(source.heard, BASELINE)
    source.swing += ((x - source.offset) ** 2 - source.swing) / min(source.heard, BASELINE)
    # A mean that slow interference could give by chance is not taken for an offset.
    chance = source.swing * SLOWEST / min(source.heard, BASELINE)
    offset = (
        source.offset * source.offset**2 / (source.offset**2 + chance + 1e-300)
        if source.offset**2 < _HUGE
        else source.offset
    )
    passed = _band_pass(source.means, x, source.heard == 1)
    source.recent[0, source.heard % RECENT], source.recent[1, source.heard % RECENT] = x - offset, passed
    if source.heard <= RECENT or source.size == 0:
        source.size += (abs(passed) - source.size) / min(source.heard, RECENT)


@helper
def _describe(source: Any, terms: np.ndarray, first: int, count: int) -> None:
    """The newest value, then its change since each lag."""
    scale = 1 / source.size if source.size > 1 / _HUGE else 0.0
    for form in range(2):
        newest = source.recent[form, source.heard % RECENT]
        for index in range(count):
            term = newest - source.recent[form, (source.heard - LAGS[index]) % RECENT] * (index > 0)
            terms[form, first + index] = bounded(term * scale, 1e8)


@helper
def _learn(target: Any, x: float, scratch: Any, each: int) -> None:
    target.heard += 1
    passed, fit = _band_pass(target.means, x, target.heard == 1), target.fit
    if target.heard <= RECENT or target.unit == 0:
        target.unit, target.size = target.unit + (abs(passed) - target.unit) / min(target.heard, RECENT), 1
        return
    wanted = bounded(passed / target.unit, 1e8)
    error = abs(wanted - least_squares.dot(fit.weights, scratch.terms[1]))
    target.size += (min(error, 4 * target.size) + 1e-6 - target.size) / min(target.fitted + 16, 512)
    weight, row = 1 / math.hypot(target.size, error), fit.batch[target.fitted % least_squares.BATCH]
    for index in range(TERMS):
        row[index] = weight * scratch.terms[1, index]
    row[TERMS] = weight * wanted
    least_squares.add(fit.products, fit.batch, target.fitted, max(1 / MEMORY, 1 / (target.fitted + 256)))
    target.fitted += 1
    if target.fitted % REFIT == 0:
        for index in range(TERMS):
            first = index // each * each
            scale = fit.products[first, first] / min(target.fitted, MEMORY)
            fit.ridge[index] = 1e-6 + scale * (RIDGE if index == first else LAG_RIDGE) * min(target.size**2, 1)
        least_squares.solve(fit, scratch.factor)
