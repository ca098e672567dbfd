"""How rtsnn compiles its loops."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime a loop cannot allocate, and slicing an array counts no references.
_OPTIONS = {"error_model": "numpy", "_nrt": False}


def kernel(function: Function) -> Function:
    """Compile an entry point: cached on disk, free of the GIL, and unable to allocate."""
    # Numba notices edits to a kernel's own file only, so the cache's name carries a digest of its callees' files.
    function.__qualname__ += "_" + _digest(function.__module__)
    return numba.njit(cache=True, nogil=True, **_OPTIONS)(function)


def helper(function: Function) -> Function:
    """Compile a piece of a kernel, to be inlined wherever it is called."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


@cache
def _digest(module: str) -> str:
    reached, waiting = set(), {module}
    while waiting:
        reached.add(name := waiting.pop())
        homes = {getattr(value, "__module__", "") for value in vars(sys.modules[name]).values()}
        waiting |= {home for home in homes if str(home).startswith("rtsnn.")} - reached
    sources = (Path(str(sys.modules[name].__file__)).read_bytes() for name in sorted(reached))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:8]
