"""How rtsnn compiles its loops."""

import hashlib
import logging
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime a loop cannot allocate, and slicing an array counts no references.
_OPTIONS = {"error_model": "numpy", "_nrt": False}


def kernel(function: Function) -> Function:
    """Compile an entry point: cached on disk, free of the GIL, and unable to allocate."""
    # Numba notices edits to a kernel's own file only, so the cache's name carries a digest of its callees' files.
    function.__qualname__ += "_" + _digest(function.__module__)
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder can be written to, so each process compiles for itself
        compiled._cache = _Cache(function)
    return compiled


def helper(function: Function) -> Function:
    """Compile a piece of a kernel, to be inlined wherever it is called."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


class Unchecked:
    """Calls a kernel without Numba's look at the arguments, which takes longer than a short chunk does.

    Every call's arguments must have the types, axes and layout of the first's.
    """

    call: Callable[..., Any]

    def __init__(self, compiled: Any) -> None:
        def first_call(*arguments: Any) -> Any:
            self.call = compiled.compile(tuple(map(numba.typeof, arguments)))
            return self.call(*arguments)

        self.call = first_call


class _Cache(FunctionCache):
    """Numba's cache, but a file cut short by a power loss, or a full disk, costs only another compile."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            found = super().load_overload(signature, context)
        except (pickle.UnpicklingError, EOFError, OSError):
            found = None
            self._drop_index()
        if found is None:
            _announce()
        return found

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except OSError as error:
            self._drop_index()  # it is written first, and may now point at an older kernel's file
            _warn_unsaved(error.strerror)

    def _drop_index(self) -> None:
        with suppress(OSError):
            Path(self._cache_file._index_path).unlink()


@cache
def _warn_unsaved(cause: str) -> None:
    logging.getLogger(__name__).warning(
        "cannot keep the compiled kernels (%s), so the next run compiles them again; free some space in %s, "
        "or set NUMBA_CACHE_DIR to another folder",
        cause,
        numba.config.CACHE_DIR or Path(__file__).parents[1],
    )


@cache
def _announce() -> None:
    logging.getLogger(__name__).info("compiling for this machine, which takes up to a minute on the first run only")


@cache
def _digest(module: str) -> str:
    reached, waiting = set(), {module}
    while waiting:
        reached.add(name := waiting.pop())
        homes = {_home(value) for value in vars(sys.modules[name]).values()}
        waiting |= {home for home in homes if home.startswith("rtsnn.")} - reached
    sources = (Path(str(sys.modules[name].__file__)).read_bytes() for name in sorted(reached))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:8]


def _home(value: object) -> str:
    return value.__name__ if isinstance(value, ModuleType) else str(getattr(value, "__module__", ""))
