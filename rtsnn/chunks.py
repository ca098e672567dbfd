"""What a chunk of samples may be, for local and remote processors alike."""

import numpy as np
from numpy.typing import ArrayLike

from rtsnn.errors import InputError

SAMPLE_TYPES = frozenset(map(np.dtype, ("f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8")))
_EXACT = 2**53  # the work is done in float64, which holds no larger integer exactly


def limits(dtype: np.dtype) -> tuple[float, float]:
    """Where results of a sample type saturate."""
    if dtype.kind == "f":
        return float(np.finfo(dtype).min), float(np.finfo(dtype).max)
    return float(max(np.iinfo(dtype).min, -_EXACT)), float(min(np.iinfo(dtype).max, _EXACT))


def as_samples(chunk: ArrayLike) -> np.ndarray:
    """Return `chunk` as a `(frames,)` or `(frames, channels)` array of a sample type. Masked samples become NaN."""
    try:
        samples = np.asarray(chunk)
    except ValueError as error:
        raise InputError(f"samples must form a regular array: {error}") from None
    if samples.dtype not in SAMPLE_TYPES:
        if samples.dtype.newbyteorder("=") not in SAMPLE_TYPES:
            raise InputError(f"samples must be float32, float64 or integers, not {samples.dtype}; use .astype()")
        samples = samples.astype(samples.dtype.newbyteorder("="))
    if isinstance(chunk, np.ma.MaskedArray):
        samples = np.where(np.ma.getmaskarray(chunk), np.nan, samples)
    elif is_wide_integer(samples.dtype):
        if not hasattr(chunk, "dtype"):  # a list of Python's integers asks for no type
            samples = samples.astype(np.float64)
        elif not -_EXACT <= samples.min(initial=0) <= samples.max(initial=0) <= _EXACT:
            raise InputError("integers beyond 2**53 would lose digits; subtract their offset, or use .astype(float)")
    if samples.ndim not in (1, 2):
        raise InputError(f"samples must have the shape (frames,) or (frames, channels), not {samples.shape}")
    return samples


def is_wide_integer(dtype: np.dtype) -> bool:
    return dtype.kind != "f" and dtype.itemsize == 8


def check_chunk(chunk: ArrayLike, channels: int) -> np.ndarray:
    """Return `chunk` as samples, refusing it unless it has `channels` channels."""
    samples = as_samples(chunk)
    found = 1 if samples.ndim == 1 else samples.shape[1]
    if found == channels or samples.shape == (0,):
        return samples
    if samples.ndim == 1:
        remedy = f"reshape interleaved samples with .reshape(-1, {channels})"
    elif len(samples) == channels or found > len(samples):
        remedy = "if this is (channels, frames), pass its transpose, chunk.T"
    else:
        remedy = f"open the stream with channels={found}"
    raise InputError(f"expected a chunk of shape (frames, {channels}), not {samples.shape}; {remedy}")
