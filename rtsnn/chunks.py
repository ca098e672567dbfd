"""What a chunk of samples may be, for local and remote processors alike."""

import numpy as np
from numpy.typing import ArrayLike

from rtsnn.errors import InputError

SAMPLE_TYPES = frozenset(map(np.dtype, ("float32", "float64", "int16", "int32")))


def as_samples(chunk: ArrayLike) -> np.ndarray:
    """Return `chunk` as a `(frames,)` or `(frames, channels)` array of a sample type, in native byte order."""
    try:
        samples = np.asarray(chunk)
    except ValueError as error:
        raise InputError(f"samples must form a regular array: {error}") from None
    if samples.dtype not in SAMPLE_TYPES:
        untyped_integers = samples.dtype.kind == "i" and not hasattr(chunk, "dtype")
        wanted = np.dtype(np.float64) if untyped_integers else samples.dtype.newbyteorder("=")
        if wanted not in SAMPLE_TYPES:
            raise InputError(f"samples must be float32, float64, int16 or int32, not {samples.dtype}; use .astype()")
        samples = samples.astype(wanted)
    if samples.ndim not in (1, 2):
        raise InputError(f"samples must have the shape (frames,) or (frames, channels), not {samples.shape}")
    return samples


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
