"""GTCRN (Rong et al., 2024) as a stream at 16 kHz: its authors' ONNX model, between a windowed FFT and overlap-add."""

from pathlib import Path

import numpy as np
import onnxruntime

HOP = 256
_WINDOW = np.float32(np.sin(np.pi * np.arange(2 * HOP) / (2 * HOP)))


def load(data: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(data / "gtcrn_simple.onnx", options)


class Gtcrn:
    def __init__(self, session: onnxruntime.InferenceSession) -> None:
        self._session = session
        self._caches = {cache.name: np.zeros(cache.shape, np.float32) for cache in session.get_inputs()[1:]}
        self._waiting, self._overlap = np.zeros((2, HOP), np.float32)

    def process(self, chunk: np.ndarray) -> np.ndarray:
        """Return as many whole hops as have come."""
        waiting, outputs = np.concatenate([self._waiting, chunk]), [np.zeros(0, np.float32)]
        while len(waiting) >= 2 * HOP:
            spectrum = np.fft.rfft(waiting[: 2 * HOP] * _WINDOW).view(np.float32).reshape(1, -1, 1, 2)
            cleaned, *caches = self._session.run(None, {"mix": spectrum, **self._caches})
            frame = np.fft.irfft(cleaned.ravel().view(np.complex64)) * _WINDOW
            outputs.append(self._overlap + frame[:HOP])
            self._caches, self._overlap = dict(zip(self._caches, caches, strict=True)), frame[HOP:]
            waiting = waiting[HOP:]
        self._waiting = waiting
        return np.concatenate(outputs)
