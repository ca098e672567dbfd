"""Threads for slow jobs. Kernels release the GIL, so these use every core."""

import socket
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Generic, TypeVar

Tag = TypeVar("Tag")


class Workers(Generic[Tag]):
    def __init__(self, count: int) -> None:
        self.count = count
        self._pool = ThreadPoolExecutor(count, "worker")
        self._finished: deque[tuple[Tag, Future[Any]]] = deque()
        self._bell, self._clapper = socket.socketpair()
        self._bell.setblocking(False)
        self._clapper.setblocking(False)

    def fileno(self) -> int:
        """Readable when a job has finished."""
        return self._bell.fileno()

    def start(self, run: Callable[[], Any], tag: Tag) -> None:
        self._pool.submit(run).add_done_callback(lambda future: self._announce(tag, future))

    def finished(self) -> Iterator[tuple[Tag, Future[Any]]]:
        with suppress(BlockingIOError):
            self._bell.recv(2**16)
        for _ in range(len(self._finished)):
            yield self._finished.popleft()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        self._bell.close()
        self._clapper.close()

    def _announce(self, tag: Tag, future: Future[Any]) -> None:
        self._finished.append((tag, future))
        with suppress(BlockingIOError):  # a full buffer is ringing already
            self._clapper.send(b"!")
