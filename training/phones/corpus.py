"""The recordings to learn from, and their spectra."""

from pathlib import Path

import numpy as np
import soundfile

RATE, WINDOW, HOP = 16_000, 512, 128
TEACHER_HOP = 320
PIECE = 8 * RATE


def speech_pieces(folder: Path) -> np.ndarray:
    samples = np.concatenate([without_pauses(file) for file in sorted(folder.iterdir())])
    return samples[: len(samples) // PIECE * PIECE].reshape(-1, PIECE).astype(np.float16)


def without_pauses(file: Path) -> np.ndarray:
    """A recording at a set level, with every pause cut to 0.4 s."""
    samples = soundfile.read(file, dtype="float32")[0]
    blocks = samples[: len(samples) // 800 * 800].reshape(-1, 800)
    power = blocks.var(axis=1)
    kept = blocks[np.convolve(power > 1e-3 * power.max(), np.ones(9))[4:-4] > 0].ravel()
    return kept / kept.std()


def spectra(samples: np.ndarray) -> np.ndarray:
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(samples, WINDOW // 2), WINDOW)[::HOP]
    return np.square(np.abs(np.fft.rfft(windows * np.hanning(WINDOW).astype(np.float32))))
