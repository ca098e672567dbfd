"""When to consult the model about a stream, and what to report.

Slices are numbered from the stream's start. `recent` holds the latest, up to slice `now`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rtsnn.memory.hearing.activity import Activity
from rtsnn.memory.hearing.analyser import LOUDNESS
from rtsnn.memory.hearing.events import EventEncoder
from rtsnn.memory.hearing.painting import paint
from rtsnn.memory.hearing.states import StateEncoder
from rtsnn.memory.network import Verdict

Judge = Callable[[np.ndarray], list[Verdict]]

_KNOWN, _KNOWN_IN_A_CROWD = 0.5, 0.93  # familiarities
_CONFIRMATIONS = 3  # looks in a row
_LOST = 0.1  # a familiarity under which the last state has clearly ended
_SURE = 0.7  # the probability that a change of state needs


@dataclass(slots=True)
class Memory:
    """What a spotter carries between looks. Classes are numbered from 1 here, and 0 is none."""

    settled: int = 0  # the slice up to which events are reported, or from which the candidate has held
    current: int = 0  # the class last reported
    candidate: int = 0
    streak: int = 0  # looks in a row that gave the candidate
    strange: int = 0  # looks in a row that were like nothing


class Spotted(NamedTuple):
    target: int
    score: float
    start: int
    stop: int


class EventSpotter:
    """Judges each burst of activity once a pause has followed it."""

    def __init__(self, encoder: EventEncoder, judge: Judge) -> None:
        self._encoder, self._judge, self.span = encoder, judge, encoder.span
        self._activity = Activity(encoder.span, encoder.bands.powers)
        self.first_look = self.delay = encoder.pause

    def look(self, memory: Memory, recent: np.ndarray, now: int, final: bool) -> tuple[list[Spotted], int]:
        """What has ended by slice `now`, and in how many slices something else could have."""
        pause, activity, first = self._encoder.pause, self._activity, now - len(recent)
        whole_clip, slices = final and first == 0, recent
        if self._encoder.signed:
            slices = self._encoder.with_sway(recent, recent)
            if not whole_clip:  # at rest in a new posture is still quiet
                slices[:, LOUDNESS] = recent[:, LOUDNESS]
        spotted: list[Spotted] = []
        since = max(memory.settled - first, 0)
        for start, stop in (activity.in_clip if whole_clip else activity.in_stream)(slices, pause, since):
            if (wait := stop + pause - len(recent)) > 0 and not final:
                return spotted, wait
            whole, since = activity.fringed(start, stop, pause, since), stop + pause
            memory.settled = first + since
            picture = paint(slices[whole], activity.background, self._encoder.signed)
            (target, *_), (probability, *_), familiarity = self._judge(picture[None])[0]
            amid_strangers = not memory.current and activity.is_crowded(start, stop, pause)
            memory.current = target + 1 if familiarity >= (_KNOWN_IN_A_CROWD if amid_strangers else _KNOWN) else 0
            if memory.current:
                spotted.append(Spotted(target, probability * familiarity, first + whole.start, first + whole.stop))
        return spotted, pause


class StateSpotter:
    """Judges the latest span twice a span, and reports a class when it has held for longer than a change can blur."""

    def __init__(self, encoder: StateEncoder, judge: Judge) -> None:
        self._encoder, self._judge, self.span = encoder, judge, encoder.span
        self._step = -(-encoder.span // 2)
        self.first_look = encoder.span
        self.delay = encoder.span + _CONFIRMATIONS * self._step

    def look(self, memory: Memory, recent: np.ndarray, now: int, final: bool) -> tuple[list[Spotted], int]:
        (target, *_), (probability, *_), familiarity = self._judge(self._encoder.summary(recent)[None])[0]
        memory.strange = memory.strange + 1 if familiarity < _LOST else 0
        if memory.strange >= _CONFIRMATIONS:
            memory.current = 0
        heard = target + 1 if familiarity >= _KNOWN and probability >= _SURE else 0
        if heard != memory.candidate:
            memory.candidate, memory.streak, memory.settled = heard, 0, now - len(recent)
        memory.streak += 1
        too_short_to_confirm = final and now <= self.delay
        if heard in (0, memory.current) or (memory.streak < _CONFIRMATIONS and not too_short_to_confirm):
            return [], self._step
        memory.current = heard
        return [Spotted(target, probability * familiarity, memory.settled, now)], self._step
