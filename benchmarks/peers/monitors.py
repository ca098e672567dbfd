"""Streaming anomaly detectors behind one interface: learn the normal frames, then return what scores the rest."""

from collections.abc import Callable

import numpy as np
import stumpy
from river import anomaly
from scipy import signal

import rtsnn

Scorer = Callable[[np.ndarray], np.ndarray]


def ours(normal: np.ndarray) -> Scorer:
    return rtsnn.Monitor(1, normal.shape[1]).learn(normal).score


def matrix_profile(normal: np.ndarray) -> Scorer:
    """STUMPY's `stumpi` on each channel, one period wide, with as much history as there is normal data."""
    width = period(normal[:, 0])
    profiles = [stumpy.stumpi(column.copy(), width) for column in normal.T]

    def score(frames: np.ndarray) -> np.ndarray:
        found = np.zeros(len(frames))
        for profile, column in zip(profiles, frames.T, strict=True):
            for index, value in enumerate(column):
                profile.update(value)
                found[index] += profile._left_P[-1]  # the public property copies the whole profile
        return np.pad(np.nan_to_num(found, posinf=0)[width // 2 :], (0, width // 2), "edge")

    return score


def half_space_trees(normal: np.ndarray) -> Scorer:
    """River's, with its defaults, on values scaled to the normal range. They go on learning, as they are meant to."""
    trees, low, span = anomaly.HalfSpaceTrees(seed=0), normal.min(axis=0), np.ptp(normal, axis=0) + 1e-9

    def score(frames: np.ndarray) -> np.ndarray:
        found = []
        for frame in ((frames - low) / span).tolist():
            found.append(trees.score_one(features := dict(enumerate(frame))))
            trees.learn_one(features)
        return np.array(found)

    score(normal[-500:])  # they remember 250 frames
    return score


def period(values: np.ndarray) -> int:
    """The lag of the autocorrelation's highest peak from 16 to 400 frames, if a third of the data holds one."""
    centred = values - values.mean()
    lags = signal.correlate(centred, centred)[len(values) - 1 :][: min(400, len(values) // 3)]
    return int(max((lag for lag in signal.find_peaks(lags)[0] if lag >= 16), key=lambda lag: lags[lag], default=16))


MONITORS = {"rtsnn": ours, "STUMPY": matrix_profile, "River": half_space_trees}
