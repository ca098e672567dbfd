"""Spreading work over the cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

Result = TypeVar("Result")


def usable_cores() -> int:
    """The cores that this process may run on, which `taskset` and `CPUAffinity=` limit."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def share_out(work: Callable[[slice], Result], count: int, together: int) -> list[Result]:
    """Run `work` on one slice of `range(count)` for each core. Slices start at multiples of `together`."""
    share = together * -(-count // (together * usable_cores()))
    others = [_pool().submit(work, slice(first, first + share)) for first in range(share, count, share)]
    try:
        own = work(slice(0, share))
    finally:
        wait(others)
    return [own, *(other.result() for other in others)]


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), "rtsnn")


os.register_at_fork(after_in_child=_pool.cache_clear)  # the threads stay behind in the parent
