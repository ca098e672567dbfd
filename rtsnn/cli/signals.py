"""How a command ends when it is told to."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event
from typing import Any

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def unwind_on_signal() -> None:
    """End as on Ctrl-C, so that no partial output is left."""
    _handle((signal.SIGTERM, signal.SIGHUP), lambda number, _: sys.exit(128 + number))


@contextmanager
def stop_on_signal(live: bool = True, second_abandons: bool = True, stop: Event | None = None) -> Iterator[Event]:
    """A signal is how a `live` recording ends, so it sets an event, and the output is finished, not discarded."""
    stop = stop or Event()

    def finish(*_: object) -> None:
        stop.set()
        if second_abandons:  # but a closing terminal may hang up twice
            _restore({number: handler for number, handler in usual.items() if number != signal.SIGHUP})

    usual = _handle(_ENDINGS if live else (), finish)
    try:
        yield stop
    finally:
        _restore(usual)


def _handle(numbers: tuple[int, ...], handler: Any) -> dict[int, Any]:
    """Return the old handlers."""
    nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return {number: signal.signal(number, handler) for number in numbers if not (nohup and number == signal.SIGHUP)}


def _restore(handlers: dict[int, Any]) -> None:
    for number, handler in handlers.items():
        signal.signal(number, handler)
