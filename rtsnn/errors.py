"""The roots of every error that rtsnn raises on purpose."""

START_AFRESH = "start the stream afresh"
"""Ends the refusal of a checkpoint, in every version, so a client can tell it from other refusals."""


class RtsnnError(Exception):
    """Something went wrong; the message is one line that names the cause and the remedy."""


class InputError(RtsnnError, ValueError):
    """An argument, chunk, file or message was refused, and nothing was changed."""
