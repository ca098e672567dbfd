"""`--noise-sample`: a file of the noise alone, or a span of the input."""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from rtsnn.errors import InputError
from rtsnn.io.opening import is_live, is_pipe, open_source
from rtsnn.io.reading import ReadOptions
from rtsnn.noise_profile import LONGEST
from rtsnn.printing import format_rate
from rtsnn.stream.block import Source

_SPAN = re.compile(r"(\d*\.?\d*):(\d*\.?\d*)")
_RATE_TOLERANCE = 0.02


def read_noise_sample(given: str, origin: str | None, options: ReadOptions, sample_rate: float) -> np.ndarray:
    """`origin` is the input, which a span reads again; None for a sound card."""
    span = None if Path(given).exists() else _SPAN.fullmatch(given)
    if span is None:
        with open_source(given, options) as source:
            if not math.isclose(source.sample_rate or sample_rate, sample_rate, rel_tol=_RATE_TOLERANCE):
                raise InputError(
                    f"is at {format_rate(source.sample_rate)}, and the input at {format_rate(sample_rate)}"
                )
            return _frames(source, 0, math.inf)
    if origin is None or is_pipe(origin) or is_live(origin):
        raise InputError("a span of a live input cannot be read twice; record the noise to a file, and name that")
    start, stop = (
        float("0" + text) * sample_rate if text.strip(".") else end
        for text, end in zip(span.groups(), (0, math.inf), strict=True)
    )
    with open_source(origin, replace(options, rate=sample_rate)) as source:
        return _frames(source, start, stop)


def _frames(source: Source, start: float, stop: float) -> np.ndarray:
    """Those from `start` to `stop` by the input's clock, up to as many as a profile uses."""
    parts, last, count = [np.empty((0, len(source.names)))], -1.0, 0
    for block in source.blocks():
        gaps = np.zeros(len(block.samples)) if block.gaps is None else np.nan_to_num(block.gaps, posinf=0)
        places = last + np.cumsum(1 + gaps)
        parts.append(block.samples[(places >= start) & (places < stop)])
        last, count = places.max(initial=last), count + len(parts[-1])
        if last >= stop or count >= LONGEST:
            break
    return np.concatenate(parts)
