"""The classifier daemon's own messages (docs/protocol-classifier.md)."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from rtsnn.protocol.arrays import Array
from rtsnn.protocol.codec import Codec
from rtsnn.protocol.messages import Reply, Request
from rtsnn.results import Label, Match
from rtsnn.settings import Positive

MAX_EXAMPLES = 4096
"""In one request."""

_Text = Annotated[str, Meta(max_length=1000)]


class WithExamples(Request, kw_only=True):
    examples: Array
    columns: Annotated[tuple[_Text, ...], Meta(max_length=100_000)] | None = None
    lengths: Annotated[list[Annotated[int, Meta(ge=1, lt=2**31)]], Meta(max_length=MAX_EXAMPLES)] | None = None
    """For recordings: the frames in each. `examples` then holds them end to end, as `(frames, channels)`."""
    sample_rate: Positive | None = None
    """Of the recordings, if it is not the model's."""


class Predict(WithExamples, kw_only=True):
    pass


class Predicted(Reply, kw_only=True):
    labels: list[Label]
    boolean: bool = False


class Weigh(WithExamples, kw_only=True):
    pass


class Weighed(Reply, kw_only=True):
    probabilities: Array


class Classify(WithExamples, kw_only=True):
    pass


class Classified(Reply, kw_only=True):
    matches: list[Match]


class Recall(WithExamples, kw_only=True):
    """`examples` holds one cue. The answer is an example that the model was taught, so it needs a grant."""

    grant = "recall"
    binary: bool = False
    """The values stand for booleans, as those of a spike pattern do."""


class Recalled(Reply, kw_only=True):
    label: Label
    similarity: float
    spikes: Array
    cue_spikes: Array
    example: Array
    cue: Array | None


class Teach(WithExamples, kw_only=True):
    """Answered once the lesson is on disk."""

    grant = "teach"
    labels: Annotated[list[bool | int | _Text], Meta(max_length=MAX_EXAMPLES)] | None
    """None for recordings that hold none of the classes."""
    classes: Annotated[list[bool | int | _Text], Meta(max_length=MAX_EXAMPLES)] | None = None
    lesson: Annotated[str, Meta(min_length=1, max_length=64)] | None = None
    """Random. A lesson that is sent again with the same id is learnt once."""
    kind: Literal["events", "states"] | None = None


class Reload(Request, kw_only=True):
    grant = "reload"


class Describe(Request, kw_only=True):
    pass


class Description(Reply, kw_only=True):
    """All empty while the daemon has learnt nothing."""

    model: str | None
    classes: list[Label]
    shape: tuple[int, ...]
    columns: list[str]
    sample_rate: float | None = None
    kind: str | None = None
    boolean: bool = False
    """The labels are false and true, which every reply gives as 0 and 1."""


class ListenerSettings(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """What opens a stream on a classifier daemon."""

    sample_rate: Positive
    channels: Annotated[int, Meta(ge=1)] = 1
    denoise: bool = False
    sensitivity: Annotated[float, Meta(ge=0, le=1)] = 0.5


class MonitorSettings(Struct, kw_only=True, forbid_unknown_fields=True):
    """What opens a stream that comes with a model."""

    sample_rate: Positive
    channels: Annotated[int, Meta(ge=1)] = 1
    sensitivity: Annotated[float, Meta(ge=0, le=1)] = 0.5


CODEC = Codec(
    requests=[Predict, Weigh, Classify, Recall, Teach, Reload, Describe],
    replies=[Predicted, Weighed, Classified, Recalled, Description],
)
