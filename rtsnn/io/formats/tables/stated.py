"""Sample rates that a table states in words, for itself or for a column."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import count, pairwise

from rtsnn.columns import TIME_UNITS

_NUMBER = r"(?P<number>\d+(?::\d\d)*(?:[.,]\d+)?(?:e[-+]?\d+)?)"
_HERTZ, _SECONDS = r"[kmg]?(?:hz|sa?/s|sps)", r"(?:[nuμm]?s|min|h|d)(?=\b|ec|ute|our|ay)"
_RATE = re.compile(
    rf"(?:\bsampl\w*[ _]?(?:rate|freq\w*)|^\W*(?:rate|fs|srate))[\W_]*(?P<before>{_HERTZ})?\W*{_NUMBER}"
    rf"\s*(?P<after>{_HERTZ})?"
)
_STEP = re.compile(
    r"(?:\b(?:sampl\w*|time|log\w*|epoch)[ _]?(?:interval|period|step|increment)|"
    r"^\W*(?:x?increment|interval|delta[ _]?[xt]|dt))(?:\W*h+:mm:ss)?"
    rf"[\W_]*(?:(?P<before>{_SECONDS})[a-z]*)?\W*{_NUMBER}\s*(?P<after>{_SECONDS})?"
)
_RATE_OF_ANYTHING = re.compile(rf"(?:rate|^(?:(?!notch|filter|pass|cut).)* at)\W+{_NUMBER}\s*(?P<after>{_HERTZ})")
_BARE_RATE = re.compile(rf"^(?:\d[^:]*)?: {_NUMBER}\s*(?P<after>{_HERTZ})$")


def table_rate(lines: list[list[str]]) -> float | None:
    """A label for a rate or an interval, with its number beside or below it."""
    phrases = [" ".join(line[index : index + 4]) for line in lines for index in range(len(line)) if line[index]]
    phrases += [" ".join(pair) for line, below in pairwise(lines) for pair in zip(line, below, strict=False)]
    return _first_rate(phrases, (_RATE, _STEP, _RATE_OF_ANYTHING))


def column_rates(lines: list[list[str]]) -> Iterator[float | None]:
    """For each column, from a line of the header that has a rate for several."""
    lines = [line for line in lines if sum(cell[:1].isdigit() for cell in line) > 1]
    for index in count():
        above = [f"{line[0]}: {line[index]}" for line in lines if index < len(line)]
        yield _first_rate(above, (_RATE, _STEP, _BARE_RATE)) if above else None


def _first_rate(phrases: Iterable[str], patterns: Iterable[re.Pattern[str]]) -> float | None:
    folded = [unicodedata.normalize("NFKC", phrase).lower() for phrase in phrases]
    for found in (found for pattern in patterns for found in map(pattern.search, folded) if found):
        sixties = reversed(found["number"].replace(",", ".").split(":"))
        number = sum(float(part) * 60**place for place, part in enumerate(sixties))
        unit = found["after"] or found.groupdict().get("before") or "s"
        if not 0 < number < float("inf"):
            continue
        if found.re is _STEP:
            return 1 / (number * TIME_UNITS[unit.replace("μ", "u")])
        return number * {"k": 1e3, "m": 1e6, "g": 1e9}.get(unit[0], 1)
    return None
