"""Speech denoisers behind one interface: each is fed chunks in the form that it takes natively."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pyrnnoise import RNNoise
from pywebrtc_audio import NoiseSuppressor
from speexdsp_ns import NoiseSuppression

import rtsnn
from benchmarks.peers import gtcrn

FULL_SCALE = 2**15


class Stream(NamedTuple):
    process: Callable[[Any], Any]
    encode: Callable[[np.ndarray], Any] = np.float32
    decode: Callable[[Any], np.ndarray] = np.asarray


def _counts(chunk: np.ndarray) -> np.ndarray:
    return np.rint(chunk * FULL_SCALE).astype(np.int16)


def ours(rate: int, chunk: int) -> Stream:
    return Stream(rtsnn.Denoiser(rate, "audio").process)


def speex(rate: int, chunk: int) -> Stream:
    return Stream(
        NoiseSuppression.create(chunk, rate).process,
        lambda samples: _counts(samples).tobytes(),
        lambda raw: np.frombuffer(raw, np.int16) / FULL_SCALE,
    )


def webrtc(rate: int, chunk: int) -> Stream:
    return Stream(NoiseSuppressor(sample_rate=rate, level=1).process)


def rnnoise(rate: int, chunk: int) -> Stream:
    state = RNNoise(sample_rate=rate)
    return Stream(
        lambda counts: [frame[0] for _, frame in state.denoise_chunk(counts)],
        lambda samples: _counts(samples)[None],
        lambda frames: np.concatenate([[], *frames]) / FULL_SCALE,
    )


def denoisers(data: Path) -> dict[str, Callable[[int, int], Stream]]:
    """GTCRN's model is read from `data`, and is for 16 kHz only."""
    session = gtcrn.load(data)
    classic = {"rtsnn": ours, "Speex": speex, "WebRTC": webrtc}
    return classic | {"RNNoise": rnnoise, "GTCRN": lambda rate, chunk: Stream(gtcrn.Gtcrn(session).process)}
