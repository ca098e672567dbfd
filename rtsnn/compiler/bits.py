"""Codes: which memory neurons fired, packed one bit a neuron into `(..., words)` uint64 arrays."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from rtsnn.compiler.kernel import helper

WORD = 64


def pack(fired: np.ndarray) -> np.ndarray:
    return np.packbits(fired, axis=-1, bitorder="little").view(np.uint64)


def unpack(codes: np.ndarray) -> np.ndarray:
    return np.unpackbits(codes.view(np.uint8), axis=-1, bitorder="little").view(bool)


def count(codes: np.ndarray) -> np.ndarray:
    """How many neurons fire in each code."""
    return np.bitwise_count(codes).sum(axis=-1, dtype=np.int32)


@intrinsic
def _popcount(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


@helper
def shared(code: np.ndarray, other: np.ndarray) -> int:
    """How many neurons fire in both."""
    total = 0
    for word in range(len(code)):
        total += _popcount(code[word] & other[word])
    return total


@helper
def list_firing(code: np.ndarray, scratch: np.ndarray) -> int:
    """Write the neurons that fire in `code` to `scratch`, which has room for all and a word more; count them."""
    found, one = 0, np.uint64(1)
    for index, word in enumerate(code):
        end = found + _popcount(word)
        while found < end:
            # Eight at a time, to spare the branch predictor; the surplus is overwritten or left unread.
            for ahead in range(8):
                scratch[np.uint64(found + ahead)] = WORD * index + _popcount(~word & (word - one))
                word &= word - one
            found += 8
        found = end
    return found
