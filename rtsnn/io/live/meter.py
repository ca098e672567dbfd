"""Levels, delay and losses of live sound."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rtsnn.io.live.soundcard import Microphone, Speaker
from rtsnn.stream.block import Block

_SILENCE_DB = -99.0
_METER_CELLS, _METER_RANGE_DB = 10, 60


class Reading(NamedTuple):
    seconds: float
    input_db: float
    output_db: float
    delay_ms: float
    dropped_frames: int
    gaps: int

    def __str__(self) -> str:
        return (
            f"in {_bar(self.input_db)} out {_bar(self.output_db)} "
            f"delay {self.delay_ms:.0f} ms, dropped {self.dropped_frames}, gaps {self.gaps}"
        )


class Meter:
    """Give `heard` each block from the microphone, and `cleaned` each answer; a reading is shown now and then."""

    def __init__(
        self, microphone: Microphone, speaker: Speaker | None, show: Callable[[Reading], None], interval_s: float
    ) -> None:
        self._microphone, self._speaker, self._show, self._interval_s = microphone, speaker, show, interval_s
        self._input_peak = self._output_peak = 0.0
        self._answered, self._shown_at = 0, time.monotonic()

    def heard(self, block: Block) -> None:
        if self._speaker:
            self._speaker.check()
        self._input_peak = np.abs(block.samples).max(initial=self._input_peak)
        if time.monotonic() - self._shown_at >= self._interval_s:
            self.show()

    def cleaned(self, block: Block) -> None:
        self._output_peak = np.abs(np.nan_to_num(block.samples)).max(initial=self._output_peak)
        self._answered += len(block.samples)

    def show(self) -> None:
        """Totals, the present delay, and the peak levels since the last reading."""
        microphone, speaker, rate = self._microphone, self._speaker, self._microphone.sample_rate
        cards = [microphone, speaker] if speaker else [microphone]
        under_way = microphone.ring.written - self._answered + (len(speaker.ring) if speaker else 0)
        reading = Reading(
            seconds=round(microphone.elapsed / rate, 2),
            input_db=_decibels(self._input_peak),
            output_db=_decibels(min(self._output_peak, 1)),
            delay_ms=round(1000 * (sum(card.delay_s for card in cards) + under_way / rate), 1),
            dropped_frames=sum(card.dropped for card in cards),
            gaps=sum(card.gaps for card in cards),
        )
        self._input_peak, self._output_peak, self._shown_at = 0.0, 0.0, time.monotonic()
        self._show(reading)


def _decibels(peak: float) -> float:
    return round(20 * float(np.log10(max(peak, 10 ** (_SILENCE_DB / 20)))), 1)


def _bar(level_db: float) -> str:
    filled = min(max(round(_METER_CELLS * (1 + level_db / _METER_RANGE_DB)), 0), _METER_CELLS)
    return f"{'#' * filled:.<{_METER_CELLS}}{level_db:4.0f} dB"
