"""Work space for kernels, which cannot allocate their own."""

from collections.abc import Callable
from functools import lru_cache
from threading import get_ident
from typing import TypeVar

import numpy as np

from rtsnn.compiler.records import aligned

Space = TypeVar("Space")


def reused(make: Callable[..., Space]) -> Callable[..., Space]:
    """Keep what `make` returns, one for each thread. For a single query, allocating takes as long as the work."""
    kept = lru_cache(16)(lambda thread, *sizes: make(*sizes))
    return lambda *sizes: kept(get_ident(), *sizes)


@reused
def floats(size: int) -> np.ndarray:
    return aligned(size, np.float32)
