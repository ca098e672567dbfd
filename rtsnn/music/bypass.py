"""A stage that goes before a denoiser, and turns its strength to 0 while music passes."""

from collections import deque
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from rtsnn.music.features import to_mono
from rtsnn.music.finder import MusicFinder
from rtsnn.music.network import STEP_S
from rtsnn.printing import plural
from rtsnn.settings import Settings
from rtsnn.stream.block import Block
from rtsnn.stream.processor import Processor

_MOST_LISTED = 8


class MusicBypass(Processor):
    """For a sound file: it holds blocks back for seconds, and knows nothing of gaps or timestamps.

    Each block must have reached the denoiser before the next is asked for, as in `run_stream`.
    """

    longest_bridged = 0

    def __init__(self, denoiser: Any, settings: Settings) -> None:
        self._denoiser, self._strength, self._rate = denoiser, settings.strength, settings.sample_rate
        self._finder = MusicFinder(settings.sample_rate)
        self._held: deque[np.ndarray] = deque()
        self._verdicts: list[bool] = []
        self._steps = self._frames = 0
        self._in_music = False
        self._stretches: list[tuple[int, int]] = []

    @property
    def stretches_s(self) -> list[tuple[float, float]]:
        """When each stretch of music starts and ends."""
        return [(start / self._rate, end / self._rate) for start, end in self._stretches]

    def feed(self, samples: np.ndarray, real: np.ndarray) -> None:
        self._held.append(samples)
        self._verdicts += self._finder.push(to_mono(samples))

    def flush(self, skipped: float = 0) -> None:
        self._verdicts += self._finder.push(np.empty(0, np.float32), last=True)

    def answers(self, block: Block | None) -> Iterator[Block]:
        verdicts, self._verdicts = self._verdicts, []
        for is_music, steps in groupby(verdicts):
            self._in_music = is_music
            self._steps += len(list(steps))
            yield from self._release(round(self._steps * STEP_S * self._rate))
        if block is None:
            yield from self._release(self._frames + sum(map(len, self._held)))

    def remarks(self) -> list[str]:
        if not self._stretches:
            return []
        if self._stretches == [(0, self._frames)]:
            return ["all of it is music, and was left as it is (--preset audio overrides)"]
        spans = [f"{_clock(start)}-{_clock(end)}" for start, end in self.stretches_s[:_MOST_LISTED]]
        more = len(self._stretches) - len(spans)
        listed = ", ".join(spans) + (f" and {plural(more, 'later part')}" if more else "")
        return [f"music at {listed} was left as it is (--preset audio overrides)"]

    def _release(self, end: int) -> Iterator[Block]:
        while self._held and self._frames < end:
            samples, start = self._held.popleft(), self._frames
            if len(samples) > end - start:
                samples, rest = np.split(samples, [end - start])
                self._held.appendleft(rest)
            self._frames += len(samples)
            if self._in_music:
                goes_on = self._stretches and self._stretches[-1][1] == start
                self._stretches.append((self._stretches.pop()[0] if goes_on else start, self._frames))
            self._denoiser.strength = 0 if self._in_music else self._strength
            yield Block(samples)


def _clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))
