"""A queue of frames between an audio callback and another thread."""

import numpy as np


class FrameRing:
    """A fixed-size ring for one writer and one reader. Each moves its own count, so neither ever waits for a lock."""

    def __init__(self, frames: int, channels: int) -> None:
        self._frames = np.zeros((frames, channels), np.float32)
        self.written = self.taken = 0

    def __len__(self) -> int:
        return self.written - self.taken

    def write(self, samples: np.ndarray) -> int:
        """Append as many frames as fit, and return how many."""
        count = min(len(samples), len(self._frames) - len(self))
        first, second = self._stretch(self.written, count)
        first[:], second[:] = samples[: len(first)], samples[len(first) : count]
        self.written += count
        return count

    def read_into(self, samples: np.ndarray) -> int:
        """Move the oldest frames to the start of `samples`, and return how many there were."""
        count = min(len(samples), len(self))
        first, second = self._stretch(self.taken, count)
        samples[: len(first)], samples[len(first) : count] = first, second
        self.taken += count
        return count

    def skip(self, frames: int) -> int:
        """Discard the oldest frames, and return how many there were."""
        count = min(frames, len(self))
        self.taken += count
        return count

    def read(self) -> np.ndarray:
        """Take everything."""
        samples = np.empty_like(self._frames[: len(self)])
        self.read_into(samples)
        return samples

    def _stretch(self, position: int, count: int) -> tuple[np.ndarray, np.ndarray]:
        first = self._frames[position % len(self._frames) :][:count]
        return first, self._frames[: count - len(first)]
