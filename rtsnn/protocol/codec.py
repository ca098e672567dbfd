"""Messages to bytes and back. Decoding is typed, so it builds nothing that a message does not declare."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Any

import msgspec

from rtsnn.errors import InputError
from rtsnn.protocol import messages, streams
from rtsnn.protocol.messages import Count, Message, Reply, Request

_REQUESTS = (
    *(messages.Hello, messages.Ping, messages.Status),
    *(streams.Open, streams.Chunk, streams.Flush, streams.Reset, streams.Inspect, streams.Close, streams.Subscribe),
)
_REPLIES = (
    *(messages.Welcome, messages.Pong, messages.Report, messages.Done, messages.Refused),
    *(streams.Opened, streams.Result, streams.Resync, streams.Published, streams.Announced, streams.Alarmed),
)
_MAX_SETTINGS_BYTES = 2**18

MALFORMED = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
encode = msgspec.msgpack.Encoder().encode


class Codec:
    """Decoders for the common messages and one service's own. They raise one of `MALFORMED`."""

    def __init__(self, requests: Sequence[type[Request]] = (), replies: Sequence[type[Reply]] = ()) -> None:
        self.decode_request = _decoder(*_REQUESTS, *requests).decode
        self.decode_reply = _decoder(*_REPLIES, *replies).decode


class _Header(msgspec.Struct):
    id: Count = 0


def salvage_id(payload: bytes | memoryview) -> int:
    """The id of a message that failed to decode, or 0."""
    try:
        return msgspec.msgpack.decode(payload, type=_Header).id
    except MALFORMED:
        return 0


def decode_settings(raw: msgspec.Raw) -> dict[str, Any]:
    """Settings are the one untyped part of a request, so their size is capped before they are unpacked."""
    if len(raw) > _MAX_SETTINGS_BYTES:
        raise InputError(f"settings take {len(raw)} bytes; the limit is {_MAX_SETTINGS_BYTES}")
    try:
        return msgspec.msgpack.decode(raw, type=dict[str, Any])
    except MALFORMED as error:
        raise InputError(f"settings must be a map of names to values: {error}") from None


def _decoder(*kinds: type[Message]) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(reduce(or_, kinds))
