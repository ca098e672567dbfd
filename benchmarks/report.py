"""Timing, and Markdown tables."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np


def heading(*names: str) -> None:
    print("\n| " + " | ".join(names) + " |\n" + "| --- " * len(names) + "|")


def row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def seconds(*works: Callable[[], object], budget_s: float = 0.3, rounds: int = 3, percentile: Any = 50) -> np.ndarray:
    """The median time of each piece of work. They take turns, so that a change in the machine hits all alike."""
    taken: list[list[float]] = [[] for _ in works]
    for _ in range(rounds):
        for work, record in zip(works, taken, strict=True):
            deadline = time.perf_counter() + budget_s / rounds
            while (began := time.perf_counter()) < deadline:
                work()
                record.append(time.perf_counter() - began)
    return np.array([np.percentile(record, percentile) for record in taken])


def duration(time_s: float) -> str:
    size, unit = (1e-6, "µs") if time_s < 1e-3 else (1e-3, "ms") if time_s < 1 else (1, "s")
    return f"{time_s / size:.3g} {unit}"


def times(ratio: float) -> str:
    return f"{ratio:,.{0 if ratio >= 10 else 1 if ratio >= 2 else 2}f}x"


@contextmanager
def one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
