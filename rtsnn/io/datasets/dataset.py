"""What the readers are asked for, and what they return."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from rtsnn.errors import InputError
from rtsnn.io.datasets.overlap import Spans
from rtsnn.io.reading import ReadOptions
from rtsnn.memory.examples import Examples
from rtsnn.memory.recordings import UNKNOWN_RATE, Recordings
from rtsnn.memory.scores import hold_out
from rtsnn.printing import format_rate, plural


class NoLabelsError(InputError):
    """The data holds examples, perhaps, but does not say of what."""


@dataclass(frozen=True)
class Wanted:
    """How to read examples: the user's choices, and the form that a model expects."""

    label: str | None = None
    """A table's label column."""
    reading: ReadOptions = field(default_factory=ReadOptions)
    shape: tuple[int, ...] = ()
    features: tuple[str, ...] = ()
    """A model's feature or channel names."""
    classes: tuple[int | str, ...] = ()
    sample_rate: float | None = None
    """A model's, if it is of recordings."""
    kind: str | None = None

    @property
    def recordings(self) -> bool:
        """Whether a table or an array is to be read as signals over time, and not as rows of features."""
        return bool(self.sample_rate or self.kind or self.reading.rate or self.reading.time)

    def check_takes_recordings(self) -> None:
        if self.shape and not self.sample_rate:
            raise InputError(f"the model takes {form_of(self.shape)}, not recordings; train a new one for those")


def form_of(shape: tuple[int, ...]) -> str:
    if len(shape) == 1:
        return f"rows of {plural(shape[0], 'feature')}"
    return f"images of {shape[0]}x{shape[1]}" if len(shape) == 2 else f"examples of shape {shape}"


@dataclass(frozen=True)
class Dataset:
    examples: Examples | Recordings
    labels: np.ndarray
    notes: tuple[str, ...] = ()
    """What the reader decided that the user should know."""
    is_one_recording: bool = False
    """The examples are the successive parts of one."""

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(self, examples=self.examples[rows], labels=self.labels[rows], is_one_recording=False)

    def __len__(self) -> int:
        return len(self.labels)

    def describe(self) -> str:
        if isinstance(examples := self.examples, Examples):
            return f"{len(examples):,} {form_of(examples.shape[1:])}"
        unknown = examples.sample_rate == UNKNOWN_RATE
        rate = "no known rate (to listen, give --rate)" if unknown else format_rate(examples.sample_rate)
        channels = ", ".join(map(repr, examples.columns)) if examples.columns else plural(examples.channels, "channel")
        return f"{plural(len(examples), 'recording')} of {channels} at {rate}"

    def as_test_of(self, learnt: Self) -> Self:
        """A test part that came with the data, with a note if its recordings share samples with those learnt."""
        if not (isinstance(self.examples, Recordings) and isinstance(learnt.examples, Recordings)):
            return replace(self, notes=())
        spans = Spans.of([*self.examples.clips, *learnt.examples.clips])
        shared = np.count_nonzero(spans.touching(np.arange(len(spans.starts)) >= len(self))[: len(self)])
        note = f"the training part overlaps {shared:,} of the test examples, which flatters them; pass --holdout 0.2"
        return replace(self, notes=(note,) if shared else ())

    def split(self, share: float, seed: int, kind: str | None) -> tuple[Self, Self] | None:
        """Examples to learn from, and a share to test on, whose notes say how it was chosen.

        Of a few long recordings of states, that share is their ends.
        """
        if not share:
            return None
        spans = Spans.of(self.examples.clips if isinstance(self.examples, Recordings) else list(self.examples.values))
        if spans.overlapping:
            learnt, held = spans.hold_out(self.labels, share, seed)
            note = (
                f"{spans.overlapping:,} examples overlap others, so those that share samples stay on one side of the "
                f"split; the trial leaves out {np.count_nonzero(~learnt & ~held):,} on the border"
            )
            return (self[learnt], replace(self[held], notes=(note,))) if held.any() else None
        if (held := hold_out(self.labels, share, seed)).any():
            return self[~held], replace(self[held], notes=())
        if kind != "states" or not isinstance(whole := self.examples, Recordings):
            return None
        cuts = [(clip, int(len(clip) * share)) for clip in whole.clips]
        if not all(cut for _, cut in cuts):
            return None
        starts, ends = [clip[:-cut] for clip, cut in cuts], [clip[-cut:] for clip, cut in cuts]
        return type(self)(replace(whole, clips=starts), self.labels), type(self)(
            replace(whole, clips=ends), self.labels
        )
