"""Columns of a piped table whose role is still in doubt."""

import numpy as np


class Doubts:
    """On a pipe a column shows what it is only in time, so it is left alone while it could be a flag or a clock."""

    def __init__(self, signals: int, first_may_be_time: bool) -> None:
        self._flags = np.full(signals, signals > 1)
        self._last_time = -np.inf if first_may_be_time and signals > 1 else np.nan

    def spare(self, samples: np.ndarray) -> np.ndarray:
        """Which of these samples to leave as they are."""
        on_or_off = (samples == 0) | (samples == 1) | np.isnan(samples)
        flags = np.logical_and.accumulate(np.vstack([self._flags, on_or_off]))
        times = np.concatenate([[self._last_time], samples[:, 0]])
        rising = np.logical_and.accumulate((np.diff(times) > 0) & (times[1:] >= 0))
        self._flags, self._last_time = flags[-1].copy(), times[-1] if rising.all() else np.nan
        flags[1:, 0] |= rising
        return flags[1:]
