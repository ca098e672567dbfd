"""The messages that every daemon understands, whatever its service."""

from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, Raw, Struct

VERSION = 1
WINDOW = 8
"""How many requests one connection may have unanswered."""

MIN_MESSAGE_BYTES = 2**16
"""What every daemon accepts, whatever its limits."""

MAX_COUNT = 2**53 - 1  # exact in JavaScript too
Count = Annotated[int, Meta(ge=0, le=MAX_COUNT)]
Grant = Literal["publish", "subscribe", "status", "teach", "reload", "recall"]
Code = Literal["invalid", "limit", "busy", "denied", "internal"]


class Message(Struct, kw_only=True, omit_defaults=True, tag_field="op", tag=str.lower):
    """One MessagePack map, whose `op` is the class's name in lower case."""

    id: Count = 0
    """Chosen by the client and echoed in the reply; 0 in what a daemon sends unasked."""


class Request(Message, kw_only=True, forbid_unknown_fields=True):
    grant: ClassVar[Grant | None] = None
    """What the caller must have been granted."""


class Reply(Message, kw_only=True):
    """Clients ignore fields that they do not know, so a later daemon may add some."""


class Limits(Struct, frozen=True, kw_only=True):
    """What a daemon takes on. Past these it refuses."""

    message_bytes: Annotated[int, Meta(ge=MIN_MESSAGE_BYTES, le=2**30)] = 64 * 2**20
    channels: Annotated[int, Meta(ge=1)] = 1024
    nodes: Annotated[int, Meta(ge=1)] = 1024
    node_steps: Annotated[int, Meta(ge=1)] = 2**24
    streams: Annotated[int, Meta(ge=1)] = 4096
    subscriptions: Annotated[int, Meta(ge=0)] = 256
    memory_bytes: Annotated[int, Meta(ge=1)] = 2**30
    idle_s: Annotated[float, Meta(gt=0)] = 300.0


class Hello(Request, kw_only=True):
    version: int


class Welcome(Reply, kw_only=True):
    version: int
    service: str
    window: int
    limits: Limits
    grants: list[str]
    model: str | None


class Ping(Request, kw_only=True):
    """Answered at once, ahead of requests that are waiting."""


class Pong(Reply, kw_only=True):
    waiting: int
    """How many of this connection's requests the daemon has yet to answer."""


class Status(Request, kw_only=True):
    grant = "status"


class StreamReport(Struct, kw_only=True):
    name: str
    frames: int
    subscribers: int
    idle_s: float


class Report(Reply, kw_only=True):
    service: str
    pid: int
    uptime_s: float
    workers: int
    load: float
    """Cores in use lately."""
    latency_s: dict[str, float]
    """Percentiles of the time from reading a request to answering it, over recent requests."""
    counts: dict[str, int]
    streams: int
    state_bytes: int
    named: list[StreamReport]
    model: str | None
    details: dict[str, Any]


class Done(Reply, kw_only=True):
    latest: Raw = Raw()
    """For a new subscription: the last message published under its name."""


class Refused(Reply, kw_only=True):
    """The request changed nothing."""

    code: Code
    message: str
