"""What a recording of the noise alone says of it: its level, its colour and its steady lines. No Numba here.

The profile is all that a stream keeps of the recording, and all that travels to a daemon.
"""

import numpy as np
from numpy.typing import ArrayLike

from rtsnn.chunks import as_samples
from rtsnn.containers import unwrap
from rtsnn.errors import InputError

ORDER, LINES = 16, 16  # of the autoregressive model; and the most lines that are notched
SHORTEST, LONGEST = 256, 2**16  # frames; any more would add nothing, and are not read
DEPTH = 1e-3  # of the strongest band; nothing lower is modelled
LEAST_CYCLES = 12  # in the sample; anything slower is drift
PROMINENCE = 18.0  # in power, over the bins around it; chance gives this once in a million bins

PROFILE = np.dtype(
    [("level", "<f4"), ("dither", "<f4"), ("gain", "<f4"), ("taps", "<f4", ORDER + 1), ("lines", "<f4", LINES)]
)
"""The fields of the whitening filter and the whitened noise's level; then each line in radians a sample, or 0."""


def profile_of(sample: ArrayLike, channels: int) -> bytes:
    samples = as_samples(unwrap(sample, channels)[0])
    table = samples[:LONGEST].reshape(min(len(samples), LONGEST), -1 if samples.size else channels).astype(float)
    if table.shape[1] != channels:
        raise InputError(
            f"noise_sample must have the shape (frames, {channels}), as the stream does, not {samples.shape}"
        )
    profiles = np.zeros(channels, PROFILE)
    for number, column in enumerate(table.T, 1):
        profiles[number - 1] = _profile(column[np.isfinite(column)], f" in channel {number}" if channels > 1 else "")
    return profiles.tobytes()


def check_profile(profile: bytes, channels: int) -> None:
    """It may come from a stranger, over a socket."""
    if len(profile) != channels * PROFILE.itemsize or not np.isfinite(np.frombuffer(profile, "<f4")).all():
        raise ValueError(f"noise_profile must be {PROFILE.itemsize} bytes of finite floats for each channel")


def _profile(x: np.ndarray, where: str) -> tuple:
    if len(x) < SHORTEST:
        raise InputError(f"noise_sample has {len(x)} readings{where}; record at least {SHORTEST}, or better 2,000")
    changes = np.flatnonzero(np.diff(x)) + 1
    if len(changes) < SHORTEST // 8 or not 1e-30 < np.ptp(x) < 1e30:
        raise InputError(
            f"noise_sample is flat{where}, so it shows no noise; record the sensor at rest, or leave it out"
        )
    if np.mean(np.diff(changes) == 1) < 0.1:  # logged faster than it updates, and the stream counts each reading once
        x = x[changes]
    time = np.linspace(-1, 1, len(x))
    x, lines = _without_lines(x - np.polyval(np.polyfit(time, x, 1), time))
    taps, error, dither = _autoregression(x)
    level = np.sqrt(error) / taps.sum()
    return (
        level,
        dither,
        x.std() / level,
        np.pad(taps / taps.sum(), (0, ORDER + 1 - len(taps))),
        np.pad(lines, (0, LINES - len(lines))),
    )


def _without_lines(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find the bins that stand far above their surroundings, and bring them down to that level."""
    taper = np.hanning(len(x) + 2)[1:-1]
    lines: list[float] = []
    power, reach = np.abs(np.fft.rfft(x * taper)) ** 2, max(len(x) // 100, 24)
    centres = np.arange(0, len(power), reach // 2)
    medians = [np.median(power[max(at - reach, 0) : at + reach]) for at in centres]
    around = np.interp(np.arange(len(power)), centres, medians) / np.log(2)
    peaks = np.where(power > PROMINENCE * around + 1e-7 * power.max(), power, 0)
    peaks[:LEAST_CYCLES] = 0
    clean, time = x.copy(), np.arange(len(x))
    while peaks.any() and len(lines) < LINES:
        at, width = int(peaks.argmax()), max(len(x) // 600, 4)
        near = np.arange(max(at - width, 0), min(at + width + 1, len(power)))
        lines.append(2 * np.pi / len(x) * np.average(near, weights=np.maximum(power[near] - around[near], 0)))
        peaks[max(at - 2 * width, 0) : at + 2 * width + 1] = 0
        # A real line wanders, so it is fitted with an envelope that may change as fast as its notch could follow.
        wave = np.exp(1j * lines[-1] * time)[:, None] * np.cos(
            np.pi * np.outer(time + 0.5, np.arange(min(width, 24))) / len(x)
        )
        terms = np.hstack([wave.real, wave.imag])
        clean -= terms @ np.linalg.lstsq(terms, clean, rcond=None)[0]
    return clean, np.array(lines)


def _autoregression(x: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The error filter of the order that Akaike's criterion picks, its error's variance, and the dither it assumes."""
    taper = np.minimum(1, np.hanning(len(x) + 2)[1:-1] * 20)  # abrupt ends would fill the stopband
    x = x * taper / np.sqrt(np.mean(taper**2))
    lags = np.array([x[lag:] @ x[: len(x) - lag] for lag in range(ORDER + 1)]) / len(x)
    smoothed = 2 * np.fft.rfft(lags * np.linspace(1, 0, ORDER + 1), 64).real - lags[0]  # the Blackman-Tukey spectrum
    dither = DEPTH * smoothed.max()
    lags[0] += dither
    fits = []
    for order in range(ORDER + 1):
        matrix = lags[np.abs(np.subtract.outer(np.arange(order), np.arange(order)))]
        taps = np.r_[1, -np.linalg.solve(matrix, lags[1 : order + 1])]
        fits.append((taps, float(taps @ lags[: order + 1])))
    taps, error = min(fits, key=lambda fit: len(x) * np.log(fit[1]) + 2 * len(fit[0]))
    return taps, error, float(np.sqrt(dither))
