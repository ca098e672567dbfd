"""What every reader shares: the user's options, and complaints that name the input."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from rtsnn.columns import without_unit
from rtsnn.errors import InputError
from rtsnn.printing import format_rate
from rtsnn.stream.block import Source

PathLike = str | os.PathLike[str]

CONTROL_BYTES = bytes([*range(9), *range(14, 27), *range(28, 32)])  # those that text never holds
TABLE_OPTIONS = ("time", "time_unit", "separator", "encoding", "sheet")


@dataclass(frozen=True)
class ReadOptions:
    """What a user may say about an input; each field is a flag of the same name."""

    rate: float | None = None
    columns: Sequence[str] | None = None
    time: str | None = None
    time_unit: str | None = None
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    format: str | None = None
    channels: int | None = None

    def refuse(self, kind: str, *names: str) -> None:
        """Refuse options that mean nothing for this kind of input, rather than ignore them."""
        for name in names:
            if getattr(self, name) is not None:
                raise InputError(f"is {kind}, so --{name.replace('_', '-')} does not apply; leave it out")


def column_finder(names: Sequence[str]) -> Callable[[str], list[int]]:
    """Finds the columns that a user means: by name in any letter case, with or without the unit, or by number."""
    exact, folded = defaultdict(list), defaultdict(list)
    for index, name in enumerate(names):
        exact[name].append(index)
        for spelling in {_folded(name), _folded(without_unit(name))}:
            folded[spelling].append(index)
    numbered = {str(index + 1): [index] for index in range(len(names))}

    def find(wanted: str) -> list[int]:
        if found := exact.get(wanted) or folded.get(_folded(wanted.strip())) or numbered.get(wanted.strip()):
            return found
        listed = ", ".join(map(repr, names[:20]))
        raise InputError(f"has no column {wanted.strip()!r}; give a number from 1 to {len(names)} or one of {listed}")

    return find


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Around the import of a library that is not installed with rtsnn itself."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"this format needs {error.name}; install it with: pip install 'rtsnn[{extra}]'") from None


def check_one_rate(source: Source, output: object) -> None:
    if source.others:
        rates = " and ".join(map(format_rate, (source.sample_rate, *(other.sample_rate for other in source.others))))
        raise InputError(f"has channels at {rates}, which {output} cannot mix; choose those of one rate with --columns")


def is_json(head: bytes) -> bool:
    return bool(re.match(rb'(?:\xef\xbb\xbf)?\s*{\s*"', head))


def is_binary(head: bytes | bytearray) -> bool:
    controls = len(head) - len(head.translate(None, CONTROL_BYTES))
    return controls > len(head) / 32


def is_laced(text: bytes) -> bool:
    """Whether it is binary after all, as behind a header of plain text: in many of its lines, or with no lines."""
    if len(text.translate(None, CONTROL_BYTES)) == len(text):
        return not (text.isascii() or b"\n" in text or b"\r" in text)
    controls = CONTROL_BYTES[1:]  # zeros also pad a logger's words
    laced = sum(len(line) for line in text.splitlines() if line.translate(None, controls) != line)
    return is_binary(text) or laced > len(text) / 8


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
