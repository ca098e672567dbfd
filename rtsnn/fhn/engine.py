"""Carrying samples through a population and the blend: short chunks with little fuss, long ones on every core."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from rtsnn.chunks import limits
from rtsnn.compiler.kernel import Unchecked
from rtsnn.compiler.records import aligned
from rtsnn.cores import share_out
from rtsnn.fhn.blend import BLEND, TALLY, blend
from rtsnn.fhn.population import SHARED_S, Population, as_bytes
from rtsnn.report import ChannelReport

_SHORT_SAMPLES = 1024
_SLICE_SAMPLES = 2**15  # long chunks go through in slices that stay in the cache
_MIN_SLICE_FRAMES = 1024
_FADE_S, _MIN_FADE_FRAMES, _MAX_FADE_FRAMES = 0.02, 32, 4096
_BLEND = Unchecked(blend)

Cleaner = Callable[[np.ndarray], np.ndarray]


class Engine:
    """One stream's state: the blend's, the input that waits out the latency, and a record for each channel."""

    def __init__(self, population: Population, channels: int, sample_rate: float) -> None:
        self.population = population
        self.blend = np.zeros(1, BLEND)
        self.line = np.zeros((population.latency, channels))
        self.tallies = np.zeros(channels, TALLY)
        self.channels = aligned(channels, population.channel)
        self._channel_bytes = as_bytes(self.channels)
        self.shared = aligned(1, population.shared)
        self._run = population.runner(self.shared)
        self._slew = 1 / min(max(_FADE_S * sample_rate, _MIN_FADE_FRAMES), _MAX_FADE_FRAMES)

    def start(self, strength: float) -> None:
        self.blend[0] = 0, 0, strength, strength
        self.line.fill(0)
        self.tallies.fill(0)
        as_bytes(self.shared).fill(0)
        self._channel_bytes.fill(0)
        self.population.start(self.channels)

    def start_next(self, strength: float) -> None:
        """Start a new stream, but go on counting for the report."""
        counts = [self.tallies, *self.population.tallies(self.channels)]
        saved = [count.copy() for count in counts]
        self.start(strength)
        for count, values in zip(counts, saved, strict=True):
            count[...] = values

    def report(self, channel: int) -> ChannelReport:
        samples, _, total, squares, removed = self.tallies[channel].item()
        mean, removed = total / max(samples, 1), abs(removed) / max(samples, 1)
        variance = max(squares / max(samples, 1) - mean * mean, 0)
        share = min(removed / variance, 1) if variance else 0.0
        findings = self.population.findings(self.channels[channel], variance)
        return ChannelReport(samples=samples, removed=math.sqrt(removed), removed_share=share, **findings)

    def cleaner(self, shape: tuple[int, ...], dtype: np.dtype) -> Cleaner:
        """What cleans chunks of one shape into `dtype`. A call into NumPy costs as much as a sample, so it has few."""
        if math.prod(shape) > _SHORT_SAMPLES:
            return partial(self._clean_long, dtype)
        both = np.empty((2, *shape))
        tables = both.reshape(2, -1, len(self.channels))
        raw, cleaned, result = tables[0], tables[1], both[1]
        run, channels, state, line = self._run, self._channel_bytes, self.blend, self.line
        tallies, slew, (lowest, highest), rounds = self.tallies, self._slew, limits(dtype), dtype.kind != "f"

        def clean(samples: np.ndarray) -> np.ndarray:
            both[...] = samples
            run(channels, cleaned)
            _BLEND.call(raw, cleaned, state, line, tallies, 0, slew, lowest, highest, rounds)
            return result.astype(dtype)

        return clean

    def _clean_long(self, dtype: np.dtype, samples: np.ndarray) -> np.ndarray:
        result, channels = np.empty(samples.shape, dtype), len(self.channels)
        given, wanted = samples.reshape(-1, channels), result.reshape(-1, channels)
        frames = max(_SLICE_SAMPLES // channels, _MIN_SLICE_FRAMES)
        for start in range(0, len(samples), frames):
            self._clean_slice(given[start : start + frames], wanted[start : start + frames])
        return result

    def _clean_slice(self, samples: np.ndarray, result: np.ndarray) -> None:
        fitting = *limits(result.dtype), result.dtype.kind != "f"

        def clean(channels: slice, state: np.ndarray) -> np.ndarray:
            raw, cleaned = np.empty((2, *samples[:, channels].shape))  # as two blocks, malloc would fault them in anew
            raw[...] = samples[:, channels]
            cleaned[...] = raw
            self._run(self._channel_bytes[channels], cleaned)
            _BLEND.call(raw, cleaned, state, self.line, self.tallies, channels.start, self._slew, *fitting)
            result[:, channels] = cleaned
            return state

        count, together = len(self.channels), self.population.together
        if count <= together or samples.size * self.population.sample_s < SHARED_S:
            clean(slice(0, count), self.blend)
            return
        ends = share_out(lambda channels: clean(channels, self.blend.copy()), count, together)
        for other in ends[1:]:
            ends[0]["missing"] += other["missing"] - self.blend["missing"]
        self.blend[...] = ends[0]
