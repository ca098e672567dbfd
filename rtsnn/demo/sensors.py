"""Noisy sensor signals, cleaned by the denoiser daemon and scored against the truth."""

from typing import NamedTuple

import numpy as np

from rtsnn.client.denoiser import RemoteDenoiser

RATE = 360
FRAMES = 60 * RATE
CHUNK_FRAMES = 256


class Trial(NamedTuple):
    name: str
    preset: str
    shown_s: float
    truth: np.ndarray
    noisy: np.ndarray
    cleaned: np.ndarray

    def snr(self, samples: np.ndarray) -> float:
        """In dB at zero lag, once the first tenth has gone by."""
        scored = slice(FRAMES // 10, None)
        return float(10 * np.log10(self.truth[scored].var() / np.mean((samples - self.truth)[scored] ** 2)))

    def best_low_pass_snr(self) -> float:
        """The best of 60 first- and second-order low-pass filters, picked by looking at the truth."""
        delay = np.exp(-2j * np.pi * np.fft.rfftfreq(2 * FRAMES))
        centre = self.noisy.mean()
        spectrum = np.fft.rfft(self.noisy - centre, 2 * FRAMES)
        s = (1 - delay) / (1 + delay + 1e-12) / np.geomspace(1e-3, 5, 30)[:, None]
        responses = np.concatenate([1 / (1 + s), 1 / (1 + np.sqrt(2) * s + s * s)])
        return max(self.snr(centre + np.fft.irfft(spectrum * response)[:FRAMES]) for response in responses)


def heartbeats(frames: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """An ECG at 360 Hz, each beat a P wave, a QRS complex and a T wave; and the frame of each R peak."""
    peaks = np.cumsum(random.integers(265, 315, frames // 265))
    peaks = peaks[peaks < frames - 20]
    apart = np.arange(-150, 151)
    waves = (0.12, -60, 9), (-0.15, -9, 3), (1.2, 0, 4), (-0.25, 10, 3), (0.3, 90, 18)
    beat = np.sum([size * np.exp(-0.5 * ((apart - at) / width) ** 2) for size, at, width in waves], axis=0)
    return np.convolve(np.bincount(peaks, minlength=frames), beat, "same"), peaks


def run_trials(endpoint: str) -> list[Trial]:
    random, time = np.random.default_rng(0), np.arange(FRAMES) / RATE

    def noise(size: float) -> np.ndarray:
        return random.normal(0, size, FRAMES)

    def trial(name: str, preset: str, shown_s: float, truth: np.ndarray, disturbance: np.ndarray) -> Trial:
        noisy = truth + disturbance
        with RemoteDenoiser(endpoint, RATE, preset) as remote:
            chunks = [remote.process(noisy[start : start + CHUNK_FRAMES]) for start in range(0, FRAMES, CHUNK_FRAMES)]
        return Trial(name, preset, shown_s, truth, noisy, np.concatenate(chunks))

    sway = np.sin(2 * np.pi * 0.2 * time) + 0.5 * np.sin(2 * np.pi * 0.55 * time)
    return [
        trial("heartbeat", "sensor", 4, heartbeats(FRAMES, random)[0], noise(0.1)),
        trial("slow sway, with spikes", "sensor", 15, sway, noise(0.3) + noise(3) * (random.random(FRAMES) < 0.01)),
        trial("load cell steps", "sensor", 15, 500 + random.normal(0, 20, 40).repeat(FRAMES // 40), noise(6)),
        trial("buried vibration", "sensor", 0.5, np.sin(2 * np.pi * 17 * time), noise(1.5)),
        trial("weak logic signal", "levels", 8, 3.3 * random.integers(0, 2, 180).repeat(FRAMES // 180), noise(1.3)),
    ]
