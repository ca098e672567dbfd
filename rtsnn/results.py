"""What a classifier or a monitor answers, local or remote. No Numba here."""

from dataclasses import dataclass

Label = bool | int | str


@dataclass(frozen=True)
class Match:
    """The label of one example."""

    label: Label
    confidence: float
    """From 0 to 1: the label's probability among the classes, times how familiar the example is."""
    runners_up: tuple[tuple[Label, float], ...]
    """The next likeliest labels with their confidences, best first."""
    known: bool
    """False if the example is unlike what was learnt for the label, which is then only the nearest."""


@dataclass(frozen=True)
class Event:
    """Something that a listener recognised in a stream."""

    label: Label | None
    """None where a state has ended, and what follows is like nothing that was learnt."""
    score: float
    """From 0 to 1, as a match's confidence."""
    start: int
    """Its first frame, counted from the start of the stream."""
    end: int
    """The frame after its last. A state goes on, and this is where it was confirmed."""


@dataclass(frozen=True)
class Alarm:
    """A channel that has stopped being normal. It is told once when it is raised, and once more when it clears."""

    start: int
    """About where the trouble began, in frames from the start of the stream."""
    end: int | None
    """None when it is raised; then the frame from which the channel was normal again."""
    score: float
    """The highest novelty so far, where 1 raises an alarm."""
    channel: int
    """Counted from 0."""
    reason: str
