"""Refusals as exceptions: raised in a daemon, sent as `Refused`, and raised again in its client."""

from typing import ClassVar

from rtsnn.errors import InputError, RtsnnError
from rtsnn.protocol.messages import Code, Refused

_MAX_TEXT = 500  # a message may quote its request


class DaemonError(RtsnnError):
    """A daemon could not be reached, or could not do what was asked."""

    code: ClassVar[Code] = "internal"


class DaemonTimeoutError(DaemonError, TimeoutError):
    """No answer came in time."""


class BusyError(DaemonError):
    """The daemon is full for now; the same request may succeed later."""

    code = "busy"


class DeniedError(DaemonError):
    """The caller may not connect, or lacks a grant."""

    code = "denied"


class LimitError(DaemonError, InputError):
    """The request is past one of the daemon's stated limits."""

    code = "limit"


class RestartWarning(RuntimeWarning):
    """A stream has started afresh, since its daemon now runs other code. Every sample is still answered."""


_BY_CODE: dict[Code, type[RtsnnError]] = {
    "invalid": InputError,
    **{kind.code: kind for kind in (DaemonError, BusyError, DeniedError, LimitError)},
}


def as_refusal(error: RtsnnError) -> Refused:
    code: Code = "invalid" if isinstance(error, InputError) else "internal"
    return Refused(code=getattr(error, "code", code), message=" ".join(str(error)[:_MAX_TEXT].splitlines()))


def as_error(refusal: Refused) -> RtsnnError:
    return _BY_CODE[refusal.code](refusal.message)
