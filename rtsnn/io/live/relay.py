"""Carry samples from a sound card through a denoiser, to the speaker and a file."""

import time
from collections.abc import Callable
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from rtsnn.io.live.soundcard import SoundCard

_SPARE_BLOCKS = 1  # kept queued for the speaker, against jitter
_TOLERATED_BLOCKS = 3  # a queue that never falls to this is only adding delay
_REVIEW_S = 1.0
_POLL_S = 0.002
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
            f"in {_meter(self.input_db)} out {_meter(self.output_db)} "
            f"delay {self.delay_ms:.0f} ms, dropped {self.dropped_frames}, gaps {self.gaps}"
        )


def _meter(level_db: float) -> str:
    filled = min(max(round(_METER_CELLS * (1 + level_db / _METER_RANGE_DB)), 0), _METER_CELLS)
    return f"{'#' * filled:.<{_METER_CELLS}}{level_db:4.0f} dB"


class Relay:
    """A speaker cannot wait, so whatever is late for it is dropped and counted. A recording alone waits instead.

    A denoiser in a daemon, which may have `window` chunks under way, is never waited for while the card runs.
    """

    def __init__(
        self, card: SoundCard, denoiser: Any, record: Callable[[np.ndarray], None] | None, window: int | None = None
    ) -> None:
        denoiser.process(np.zeros((1, card.channels), np.float32))  # load the kernel before any sound is waiting
        denoiser.reset()
        self._card, self._denoiser, self._record, self._window = card, denoiser, record, window
        self._preroll = denoiser.latency  # left out of the recording, which then lines up with the input
        self._refused = self._reviewed = self._recorded = 0
        self._input_peak = self._output_peak = 0.0
        self._cushion = card.playback.write(self._silence((1 + _SPARE_BLOCKS) * card.block)) if card.speaker else 0

    def run(self, seconds: float, stop: Event, show: Callable[[Reading], None], interval_s: float) -> None:
        """Relay the running card's sound, and `show` a reading now and then."""
        card, shown = self._card, time.monotonic()
        while not stop.is_set() and card.captured.written + card.overflowed < seconds * card.sample_rate:
            card.check()
            self._step()
            if time.monotonic() - shown >= interval_s:
                shown = time.monotonic()
                show(self.reading())
            time.sleep(_POLL_S)

    def _step(self) -> None:
        card = self._card
        if self._window is None:
            if len(card.captured):
                self._deliver(self._denoiser.process(self._listen()))
        else:
            for cleaned in self._denoiser.ready():
                self._deliver(cleaned.samples, cleaned.gap)
            if len(card.captured) and (card.speaker or self._denoiser.pending < self._window):
                heard = self._listen()
                self._refused += 0 if self._denoiser.offer(heard) else len(heard)
        if card.speaker and card.captured.written - self._reviewed >= _REVIEW_S * card.sample_rate:
            self._review_queue()

    def finish(self) -> None:
        """Complete the recording, once the card has stopped."""
        if self._record is None:
            return
        while self._window and self._denoiser.pending:
            cleaned = self._denoiser.collect()
            self._save(cleaned.samples, cleaned.gap)
        gap = self._card.captured.taken - self._recorded
        self._save(self._denoiser.process(self._listen()), gap)
        if self._recorded:
            self._save(self._denoiser.flush())

    def reading(self) -> Reading:
        """Totals, the present delay, and the peak levels since the last reading."""
        card = self._card
        left = card.playback.taken - self._cushion if card.speaker else self._recorded
        under_way = card.captured.written - left - self._refused
        peaks = self._input_peak, self._output_peak
        self._input_peak = self._output_peak = 0.0
        input_db, output_db = (round(20 * np.log10(max(peak, 10 ** (_SILENCE_DB / 20))).item(), 1) for peak in peaks)
        return Reading(
            seconds=round((card.captured.written + card.overflowed) / card.sample_rate, 2),
            input_db=input_db,
            output_db=output_db,
            delay_ms=round(1000 * (card.device_delay_s + (under_way + self._denoiser.latency) / card.sample_rate), 1),
            dropped_frames=card.overflowed + self._refused + card.skipped,
            gaps=card.gaps,
        )

    def _listen(self) -> np.ndarray:
        heard = self._card.captured.read()
        self._input_peak = max(self._input_peak, float(np.abs(heard).max(initial=0)))
        return heard

    def _deliver(self, cleaned: np.ndarray, gap: int = 0) -> None:
        self._save(cleaned, gap)
        cleaned = np.clip(np.nan_to_num(cleaned), -1, 1)
        self._output_peak = max(self._output_peak, float(np.abs(cleaned).max(initial=0)))
        if self._card.speaker:
            self._refused += len(cleaned) - self._card.playback.write(cleaned)

    def _save(self, cleaned: np.ndarray, gap: int = 0) -> None:
        """Dropped frames are recorded as silence, so that the file keeps time."""
        self._recorded += gap + len(cleaned)
        if self._record:
            samples = np.concatenate([self._silence(gap), cleaned])
            self._record(samples[self._preroll :])
            self._preroll = max(self._preroll - len(samples), 0)

    def _review_queue(self) -> None:
        """After a hold-up, the queue stays long for ever unless frames are skipped."""
        card = self._card
        if card.fewest_queued > _TOLERATED_BLOCKS * card.block:
            card.stale = card.fewest_queued - _SPARE_BLOCKS * card.block
        self._reviewed, card.fewest_queued = card.captured.written, len(card.playback)

    def _silence(self, frames: int) -> np.ndarray:
        return np.zeros((frames, self._card.channels), np.float32)
