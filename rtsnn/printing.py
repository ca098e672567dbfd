"""Users' text on a terminal."""


def printable(text: object) -> str:
    """A label or file name that stays on its line and cannot steer a terminal."""
    return str(text) if str(text).isprintable() else repr(str(text))
