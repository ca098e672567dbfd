"""Users' text, counts and rates in messages."""


def printable(text: object) -> str:
    """A label or file name that stays on its line and cannot steer a terminal."""
    return str(text) if str(text).isprintable() else repr(str(text))


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_rate(rate: float | None) -> str:
    if rate is None:
        return "no rate"
    if rate < 1:
        return f"one sample every {1 / rate:.5g} s"
    return f"{rate / 1e6:.5g} MHz" if rate >= 1e6 else f"{rate:.6g} Hz"
