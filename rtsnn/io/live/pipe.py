"""Bytes from a pipe or a serial port, handed on as soon as they arrive."""

import errno
import os
import select
import termios
import time
from collections.abc import Iterator
from threading import Event

_READ_BYTES = 2**20
_STOP_POLL_S = 0.1
_SETTLE_S = 0.05


class Pipe:
    def __init__(self, descriptor: int, stop: Event) -> None:
        """Setting `stop` ends the input after what has already come, as if the writer had closed it."""
        self._descriptor = descriptor
        self._stop = stop
        self._ahead = b""
        self._ended = False
        self._settled_at: float | None = None
        if _is_port(descriptor):
            _only_listen(descriptor)

    def peek(self, size: int) -> bytes:
        """What has arrived, once that is at least `size` bytes or the input has ended."""
        while len(self._ahead) < size and (chunk := self._receive()):
            self._ahead += chunk
        return self._ahead

    def read(self, size: int) -> bytes:
        taken, self._ahead = self.peek(size)[:size], self._ahead[size:]
        return taken

    def chunks(self) -> Iterator[bytes]:
        while chunk := self.peek(1):
            self._ahead = b""
            yield chunk

    def expects_more(self) -> bool:
        """Whether another line follows within a moment of the first call: a logger may be joined in mid-line."""
        self._settled_at = self._settled_at or time.monotonic() + _SETTLE_S
        left = self._settled_at - time.monotonic()
        while left > 0 and b"\n" not in self._ahead and not self._ended and self._ready(left):
            self.peek(len(self._ahead) + 1)
            left = self._settled_at - time.monotonic()
        return b"\n" in self._ahead

    def is_flowing(self) -> bool:
        """Whether more bytes come within a moment."""
        return bool(self._ahead) or (not self._ended and self._ready(_SETTLE_S))

    def _ready(self, timeout_s: float) -> bool:
        return bool(select.select([self._descriptor], [], [], timeout_s)[0])

    def _receive(self) -> bytes:
        while not self._ended:
            self._ended = self._stop.is_set()
            if self._ready(0 if self._ended else _STOP_POLL_S):
                try:
                    chunk = os.read(self._descriptor, _READ_BYTES)
                except OSError as error:
                    if error.errno != errno.EIO:  # how a serial port says that it was unplugged
                        raise
                    chunk = b""
                self._ended = self._ended or not chunk
                return chunk
        return b""


def _is_port(descriptor: int) -> bool:
    """Whether it is a terminal device, and not the one at which the user sits."""
    if not os.isatty(descriptor) or os.path.sameopenfile(descriptor, 2):
        return False
    try:
        os.tcgetpgrp(descriptor)
    except OSError:
        return True
    return False


def _only_listen(port: int) -> None:
    """Echo nothing to the instrument, and take its bytes as they are. Speed and parity stay as they were set."""
    inputs, outputs, controls, local, *speeds, characters = termios.tcgetattr(port)
    inputs &= ~(termios.ICRNL | termios.INLCR | termios.IGNCR | termios.IXON | termios.BRKINT)
    local &= ~(termios.ECHO | termios.ECHONL | termios.ICANON | termios.ISIG | termios.IEXTEN)
    characters[termios.VMIN], characters[termios.VTIME] = 1, 0
    termios.tcsetattr(port, termios.TCSANOW, [inputs, outputs, controls, local, *speeds, characters])
