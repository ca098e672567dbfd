"""One stream's way from samples to a spotter's looks, and its state as arrays."""

from dataclasses import astuple

import numpy as np

from rtsnn.errors import InputError
from rtsnn.fhn.checkpoint import UNREACHABLE
from rtsnn.listener.history import History, batch_of
from rtsnn.listener.spotters import Memory, Spotted, Spotter
from rtsnn.memory.hearing.analyser import PEAK, Analyser
from rtsnn.memory.recordings import LARGEST_SAMPLE


class Watch:
    """Samples wait until a look is due, so the work falls at the same frames however they arrive."""

    def __init__(self, analyser: Analyser, spotter: Spotter, origin: int) -> None:
        self.spotter = spotter  # replaced after a lesson
        self._analyser, self._history, self._memory = analyser, History(analyser, spotter.span), Memory()
        self._origin = origin  # the frame at which slice 0 starts
        self._batch = batch_of(analyser)
        self._look_in(spotter.first_look)

    @property
    def frames(self) -> int:
        return self._origin + self._history.count * self._analyser.hop + self._history.waiting

    def frame_at(self, boundary: int) -> int:
        """A slice stands for the hop in the middle of its window."""
        hop, window = self._analyser.hop, self._analyser.window
        return self._origin + boundary * hop + (window - hop) // 2

    def hear(self, samples: np.ndarray) -> list[Spotted]:
        spotted, history, values = [], self._history, samples.ravel()
        while (room := self._wanted - history.filled) <= len(values):
            history.keep(values[:room])
            values = values[room:]
            self._look_in(self._due - history.measure())
            if self._due == 0:
                spotted += self._look(final=False)
        history.keep(values)
        return spotted

    def finish(self) -> list[Spotted]:
        self._history.measure()
        return self._look(final=True) if self._history.count else []

    def state(self) -> list[np.ndarray]:
        history = self._history
        counts = np.array([self._origin, history.waiting, history.count, self._due, *astuple(self._memory)], np.int64)
        samples = np.nan_to_num(history.samples, nan=2 * LARGEST_SAMPLE)  # missing either way, but finite
        return [counts, samples, history.slices[:, :PEAK]]

    def resume(self, counts: np.ndarray, samples: np.ndarray, slices: np.ndarray) -> None:
        """Go on from another's `state`, which must have got to this one's frame."""
        origin, waiting, count, due, *memory = counts.tolist()
        counts_agree = origin + count * self._analyser.hop + waiting == self.frames
        on_schedule = 1 <= due <= len(slices) and waiting < self._analyser.frames(min(due, self._batch))
        powers, others = np.split(slices, [self._analyser.powers], axis=1)
        powers_fit = powers.min() >= 0 and powers.max() < 1e3 * LARGEST_SAMPLE**2
        if not (counts_agree and on_schedule and powers_fit and abs(others).max() < 2 * LARGEST_SAMPLE):
            raise InputError(UNREACHABLE)
        self._origin, self._memory = origin, Memory(*memory)
        self._look_in(due)
        self._history.resume(samples, waiting, slices, count)

    def _look_in(self, slices: int) -> None:
        self._due, self._wanted = slices, self._analyser.channels * self._analyser.frames(min(slices, self._batch))

    def _look(self, final: bool) -> list[Spotted]:
        spotted, due = self.spotter.look(self._memory, self._history.recent, self._history.count, final)
        self._look_in(due)
        return spotted
