"""Reading the next block and writing the last on other cores, while one is being cleaned."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np

from rtsnn.io.recording import Block, Write


@contextmanager
def reading_ahead(blocks: Iterator[Block]) -> Iterator[Iterator[Block]]:
    """Not for a pipe: leaving waits for the read under way."""

    def ahead() -> Iterator[Block]:
        reading = worker.submit(next, blocks, None)
        while (block := reading.result()) is not None:
            reading = worker.submit(next, blocks, None)
            yield block

    with ThreadPoolExecutor(1) as worker:
        yield ahead()


@contextmanager
def writing_behind(write: Write) -> Iterator[Write]:
    writing: Future[None] | None = None

    def hand_over(block: Block, cleaned: np.ndarray) -> None:
        nonlocal writing
        if writing:
            writing.result()
        writing = worker.submit(write, block, cleaned)

    with ThreadPoolExecutor(1) as worker:
        yield hand_over
        if writing:
            writing.result()
