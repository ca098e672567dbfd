"""The roots of every error that rtsnn raises on purpose."""


class RtsnnError(Exception):
    """Something went wrong; the message is one line that names the cause and the remedy."""


class InputError(RtsnnError, ValueError):
    """An argument, chunk, file or message was refused, and nothing was changed."""
