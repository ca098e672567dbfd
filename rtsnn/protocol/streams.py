"""The messages of a stream: numbered steps, checkpoints that the client holds, and subscriptions."""

from heapq import merge
from typing import Annotated

from msgspec import Meta, Raw, Struct

from rtsnn.protocol.arrays import Array
from rtsnn.protocol.messages import Count, Reply, Request
from rtsnn.report import ChannelReport
from rtsnn.results import Alarm, Event
from rtsnn.settings import Share

StreamId = Annotated[str, Meta(min_length=16, max_length=64)]
"""Random and secret: whoever knows it can replace the stream."""
Name = Annotated[str, Meta(pattern=r"\A[\w.:/-]{1,64}\Z")]
Timestamp = int | float | Array
"""Seconds on the sender's clock: one for a chunk's first frame, or one for each frame."""


class Position(Struct, kw_only=True, forbid_unknown_fields=True):
    """How far a stream has come."""

    seq: Count = 0
    frame: Count = 0
    published: Count = 0
    stamped_s: float | None = None
    due_s: float = 0.0
    span_s: float = 0.0


class Checkpoint(Struct, forbid_unknown_fields=True):
    position: Position
    state: bytes


class Open(Request, kw_only=True):
    stream: StreamId
    settings: Raw
    name: Name | None = None
    checkpoint: Checkpoint | None = None
    model: bytes | None = None
    """A monitor's file. Its sender holds it, so the stream opens again on any daemon."""


class Opened(Reply, kw_only=True):
    seq: int
    latency: int
    max_frames: int
    state_bytes: int
    afresh: bool = False
    """The checkpoint was made by other code, so only its position was taken up."""


class Step(Request, kw_only=True):
    """One link in a stream's history. The same steps from the same checkpoint give the same results."""

    stream: StreamId = ""
    seq: Count = 0
    checkpoint: bool = False
    strength: Share | None = None


class Chunk(Step, kw_only=True):
    samples: Array
    timestamp: Timestamp | None = None
    dropped: Count = 0
    """Frames that the sender left out just before this chunk."""
    lead_in: bool = False
    """It came before the checkpoint of a stream that started afresh. It is heard, but is not counted or put out."""


class Flush(Step, kw_only=True):
    pass


class Reset(Step, kw_only=True):
    pass


class Inspect(Step, kw_only=True):
    nodes: bool = False
    report: bool = False


class Inspection(Struct, kw_only=True):
    strength: float
    missing: int
    nodes: dict[str, Array] | None
    report: list[ChannelReport] | None = None


class Result(Reply, kw_only=True):
    seq: int = -1
    frame: int = -1
    samples: Array | None = None
    timestamp: Timestamp | None = None
    gap: int = 0
    events: list[Event] | None = None
    """From a listener, in place of samples."""
    unknown: list[Event] | None = None
    """Those with no label. They are apart, so that a client that expects a label never meets one."""
    model: str | None = None
    """The hash of the model that it heard them with."""
    alarms: list[Alarm] | None = None
    """From a monitor, in place of samples."""
    scores: list[float] | None = None
    """Its channels' scores, for an `Inspect`."""
    inspection: Inspection | None = None
    checkpoint: Checkpoint | None = None

    @property
    def all_events(self) -> list[Event]:
        return list(merge(self.events or (), self.unknown or (), key=lambda event: event.end))


class Resync(Reply, kw_only=True):
    """The stream is not open on this connection, or the step was out of sequence."""


class Close(Request, kw_only=True):
    stream: StreamId


class Subscribe(Request, kw_only=True):
    grant = "subscribe"
    name: Name
    inside: bool = False
    """Also send the input, and the gates from time to time; of a listener, the events with no label."""


class Publication(Reply, kw_only=True):
    """What the subscribers to a name are sent."""

    name: str
    run: str
    """Changes when another sender takes the name, and `seq` starts again."""
    seq: int
    sample_rate: float
    missed: int = 0
    """Frames or events, of this run or earlier ones, that this subscriber had no room for since its last message."""

    @property
    def length(self) -> int:
        """In the units of `missed`."""
        return 1


class Published(Publication, kw_only=True):
    frame: int
    samples: Array
    timestamp: Timestamp | None = None
    gap: int = 0
    input: Array | None = None
    gates: Array | None = None

    @property
    def length(self) -> int:
        return self.samples.shape[0]


class Announced(Publication, kw_only=True):
    event: Event
    heard: int = 0
    """How many frames the listener had taken in by the end of the step that reported it."""

    @property
    def length(self) -> int:
        """An event with no label is not counted, since not every subscriber gets it."""
        return int(self.event.label is not None)


class Alarmed(Publication, kw_only=True):
    event: Alarm
    heard: int
