"""What a listener keeps of its stream: the latest slices, and the samples that do not yet make one."""

import numpy as np

from rtsnn.memory.hearing.analyser import PEAK, Analyser, summarise

SPARE = 256  # rows after the span, so that old slices are seldom moved


def batch_of(analyser: Analyser) -> int:
    """The most slices that are measured at a time: whole groups of the analyser's."""
    return 8 * min(max(512 // analyser.hop, 4), SPARE // 8)


class History:
    def __init__(self, analyser: Analyser, span: int) -> None:
        self._analyser, self._span = analyser, span
        self.samples = np.zeros((analyser.frames(batch_of(analyser)), analyser.channels))
        self._values = self.samples.reshape(-1)
        self._rows, self._end = np.zeros((span + SPARE, analyser.width)), span
        self.filled = 0  # values in `samples`, over all channels
        self.count = 0  # slices since the start

    @property
    def waiting(self) -> int:
        """Frames in `samples`."""
        return self.filled // self._analyser.channels

    @property
    def slices(self) -> np.ndarray:
        """A whole span, with zeros before the start of the stream."""
        return self._rows[self._end - self._span : self._end]

    @property
    def recent(self) -> np.ndarray:
        return self._rows[self._end - min(self.count, self._span) : self._end]

    def keep(self, values: np.ndarray) -> None:
        """Append interleaved samples, which must fit."""
        start = self.filled
        self.filled = stop = start + len(values)
        self._values[start:stop] = values

    def measure(self) -> int:
        """Turn the waiting samples into slices, and return how many."""
        count = self._analyser.count(self.waiting)
        if self._end + count > len(self._rows):
            self._rows[: self._span], self._end = self.slices, self._span
        self._analyser.measure(self.samples, self._rows[self._end : self._end + count])
        left = self._values[count * self._analyser.hop * self._analyser.channels : self.filled]
        self.filled, self.count, self._end = 0, self.count + count, self._end + count
        self.keep(left)
        return count

    def resume(self, samples: np.ndarray, waiting: int, slices: np.ndarray, count: int) -> None:
        """Take up what another history held. Its slices come without their peaks."""
        self.samples[:], self.slices[:, :PEAK] = samples, slices
        self.filled, self.count = waiting * self._analyser.channels, count
        summarise(self.recent, self._analyser.powers)
