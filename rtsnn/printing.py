"""Users' text, counts and rates in messages."""

import sys
from collections.abc import Sequence

_NAMES_LISTED = 6


def printable(text: object) -> str:
    """A label or file name that stays on its line and cannot steer a terminal."""
    return str(text) if str(text).isprintable() else repr(str(text))


def say(message: object) -> None:
    """Print a line on standard error. It may hold a file's name or text, so terminal codes are spelt out."""
    print("".join(each if each.isprintable() else ascii(each)[1:-1] for each in str(message)), file=sys.stderr)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[object]) -> str:
    """A few names in full, or the ends of a long list."""
    return ", ".join(map(str, names)) if len(names) <= _NAMES_LISTED else f"{names[0]}, {names[1]} ... {names[-1]}"


def format_rate(rate: float | None) -> str:
    if rate is None:
        return "no rate"
    if rate < 1:
        return f"one sample every {1 / rate:.5g} s"
    return f"{rate / 1e6:.5g} MHz" if rate >= 1e6 else f"{rate:.6g} Hz"
