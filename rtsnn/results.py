"""What a classifier answers, local or remote. No Numba here."""

import os
from dataclasses import dataclass

import numpy as np

Label = int | str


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

    label: Label
    score: float
    """From 0 to 1, as a match's confidence."""
    start: int
    """Its first frame, counted from the start of the stream."""
    end: int
    """The frame after its last. A state goes on, and this is where it was confirmed."""


@dataclass(frozen=True, eq=False)
class Recollection:
    """The memory that a cue brought back."""

    label: Label
    similarity: float
    """From 0 to 1: how many spikes the cue and the memory share."""
    spikes: np.ndarray
    """The completed pattern: one bool a memory neuron."""
    cue_spikes: np.ndarray
    """The neurons that the cue fired by itself."""
    example: np.ndarray
    """The remembered example, as the model stored it; for a recording, a grey picture of it."""
    cue: np.ndarray | None
    """The cue in the same form, unless it was a spike pattern."""

    def draw(self, path: str | os.PathLike[str]) -> None:
        """Save a picture of the cue, its spikes and the memory."""
        from rtsnn.plots.classifier import draw_recollections

        draw_recollections(path, [("Cue", None, self)])
