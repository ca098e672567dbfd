"""How well a listener does on labelled clips, and on a long recording. No Numba here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from rtsnn.results import Event, Label

_CHUNK_S = 0.02  # as a sound card gives them; delays are no finer than this


class Span(NamedTuple):
    """What a recording holds, from one frame up to another."""

    label: Label
    start: int
    end: int


@dataclass
class Tally:
    """Of one label's examples: how many a listener reported, took for another label, or passed over."""

    heard: int = 0
    wrong: int = 0
    rejected: int = 0
    false_events: int = 0
    """Reports of this label where a long recording does not hold it."""
    delays_s: list[float] = field(default_factory=list)

    @classmethod
    def of_all(cls, tallies: Iterable[Self]) -> Self:
        whole = cls()
        for tally in tallies:
            for name, value in vars(tally).items():
                setattr(whole, name, getattr(whole, name) + value)
        return whole

    @property
    def examples(self) -> int:
        return self.heard + self.wrong + self.rejected

    def count(self, label: Label, reported: Sequence[Label | None]) -> None:
        self.heard += label in reported
        self.wrong += label not in reported and any(other is not None for other in reported)
        self.rejected += all(other is None for other in reported)

    def counts(self) -> dict[str, int]:
        return {"heard": self.heard, "wrong": self.wrong, "rejected": self.rejected}

    def __str__(self) -> str:
        share = f"{self.heard / self.examples:.2%} " if self.examples else ""
        return f"{share}heard ({self.heard:,} of {self.examples:,}), {self.wrong:,} wrong, {self.rejected:,} rejected"


def score_clips(listener: Any, kind: str, clips: Sequence[np.ndarray], labels: np.ndarray) -> dict[Label, Tally]:
    """Play each clip by itself. Its answer is its best event, or the state that stood longest."""
    tallies = {label: Tally() for label in labels.tolist()}
    for clip, label in zip(clips, labels.tolist(), strict=True):
        events = listener.process(clip) + listener.flush()
        weights: dict[Label | None, float] = {}
        for event, until in zip(events, _superseded(events, len(clip)), strict=True):
            before = weights.get(event.label, 0)
            weights[event.label] = before + until - event.start if kind == "states" else max(before, event.score)
        tallies[label].count(label, sorted(weights, key=weights.__getitem__)[-1:])
    return tallies


def score_stream(listener: Any, kind: str, samples: np.ndarray, spans: Sequence[Span]) -> dict[Label, Tally]:
    """A span is heard if an event of its label overlaps it, or its state stands at any time within it.

    The delay runs from an event's end, or a state's start, to the report.
    """
    step, events, arrivals = max(round(_CHUNK_S * listener.sample_rate), 1), list[Event](), list[int]()
    for at in range(0, len(samples) + step, step):
        events += listener.process(samples[at : at + step]) if at < len(samples) else listener.flush()
        arrivals += [min(at + step, len(samples))] * (len(events) - len(arrivals))
    reports = np.array([(event.start, event.end) for event in events], int).reshape(-1, 2).T
    stands = np.array([reports[1], np.r_[reports[1, 1:], len(samples) + 1][: len(events)]])
    tallies, excused = {span.label: Tally() for span in spans}, set()
    for label, start, end in spans:
        within, standing = (np.flatnonzero((a < end) & (b > start)).tolist() for a, b in (reports, stands))
        met = sorted({*within, *standing}) if kind == "states" else within
        tallies[label].count(label, [events[at].label for at in met])
        if right := [at for at in met if events[at].label == label]:
            late = max(arrivals[right[0]] - start, 0) if kind == "states" else arrivals[right[0]] - end
            tallies[label].delays_s.append(late / listener.sample_rate)
        excused.update(right)
    for at, event in enumerate(events):
        if event.label is not None and at not in excused:
            tallies.setdefault(event.label, Tally()).false_events += 1
    return tallies


def _superseded(events: list[Event], frames: int) -> list[int]:
    return [*(event.start for event in events[1:]), frames][: len(events)]
