"""What every reader shares: the user's options, and complaints that name the input."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from rtsnn.errors import InputError

PathLike = str | os.PathLike[str]

TIME_UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86_400.0}
CONTROL_BYTES = bytes([*range(9), *range(14, 27), *range(28, 32)])  # those that text never holds
TABLE_OPTIONS = ("time", "time_unit", "separator")


@dataclass(frozen=True)
class ReadOptions:
    """What a user may say about an input; each field is a flag of the same name."""

    rate: float | None = None
    columns: Sequence[str] | None = None
    time: str | None = None
    time_unit: str | None = None
    separator: str | None = None
    format: str | None = None
    channels: int | None = None

    def refuse(self, kind: str, *names: str) -> None:
        """Refuse options that mean nothing for this kind of input, rather than ignore them."""
        for name in names:
            if getattr(self, name) is not None:
                raise InputError(f"is {kind}, so --{name.replace('_', '-')} does not apply; leave it out")


def is_binary(head: bytes | bytearray) -> bool:
    controls = len(head) - len(head.translate(None, CONTROL_BYTES))
    return controls > len(head) / 32


def input_name(path: PathLike) -> str:
    return "standard input" if os.fspath(path) == "-" else os.fspath(path)


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Put a file's name in front of any complaint about it."""
    name = input_name(path)
    try:
        yield
    except InputError as error:
        if not str(error).startswith(f"{name}: "):
            error.args = (f"{name}: {error}",)
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{error.filename or name}: {error.strerror}; check the path") from None
