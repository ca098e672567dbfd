"""When to consult the model about a stream, and what to report.

Slices are numbered from the stream's start. `recent` holds the latest, up to slice `now`, each with its loudness last.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rtsnn.memory.hearing import pictures
from rtsnn.memory.hearing.activity import Activity
from rtsnn.memory.hearing.events import EventEncoder
from rtsnn.memory.hearing.states import StateEncoder

Judge = Callable[[np.ndarray], tuple[int, float, float]]
"""Takes a trace; gives its nearest class, that class's probability, and the trace's familiarity."""

MEMORY = np.dtype([(name, np.int64) for name in ("settled", "current", "candidate", "streak", "strange")])
"""What a spotter carries between looks. Classes are numbered from 1 here, and 0 is none."""

_KNOWN, _KNOWN_IN_A_CROWD = 0.5, 0.93  # familiarities
_CONFIRMATIONS = 3  # looks in a row
_LOST = 0.1  # a familiarity under which the last state has clearly ended
_SURE = 0.7  # the probability that a change of state needs


class Spotted(NamedTuple):
    target: int
    score: float
    start: int
    stop: int


class EventSpotter:
    """Judges each burst of activity once a pause has followed it."""

    def __init__(self, encoder: EventEncoder, judge: Judge) -> None:
        self._encoder, self._judge = encoder, judge
        self.first_look = self.delay = encoder.pause

    def look(self, memory: np.void, recent: np.ndarray, now: int, final: bool) -> tuple[list[Spotted], int]:
        """What has ended by slice `now`, and in how many slices something else could have."""
        pause, first = self._encoder.pause, now - len(recent)
        slices, levels = self._encoder.with_sway(recent[:, :-1], recent[:, :-1]), recent[:, -1]
        powers = slices[:, : -self._encoder.bands.channels]
        activity = Activity.in_clip(powers) if final and first == 0 else Activity.in_stream(powers, levels)
        spotted: list[Spotted] = []
        since = max(int(memory["settled"]) - first, 0)
        for start, stop in activity.runs(pause, since):
            if (wait := stop + pause - len(recent)) > 0 and not final:
                return spotted, wait
            whole, since = activity.fringed(start, stop, pause, since), stop + pause
            memory["settled"] = first + since
            picture = pictures.paint(slices[whole], activity.background, self._encoder.signed)
            target, probability, familiarity = self._judge(picture)
            amid_strangers = not memory["current"] and activity.is_crowded(start, stop, pause)
            memory["current"] = target + 1 if familiarity >= (_KNOWN_IN_A_CROWD if amid_strangers else _KNOWN) else 0
            if memory["current"]:
                spotted.append(Spotted(target, probability * familiarity, first + whole.start, first + whole.stop))
        return spotted, pause


class StateSpotter:
    """Judges the latest span twice a span, and reports a class when it has held for longer than a change can blur."""

    def __init__(self, encoder: StateEncoder, judge: Judge) -> None:
        self._encoder, self._judge = encoder, judge
        self._step = -(-encoder.span // 2)
        self.first_look = encoder.span
        self.delay = encoder.span + _CONFIRMATIONS * self._step

    def look(self, memory: np.void, recent: np.ndarray, now: int, final: bool) -> tuple[list[Spotted], int]:
        target, probability, familiarity = self._judge(self._encoder.summary(recent[:, :-1]))
        memory["strange"] = memory["strange"] + 1 if familiarity < _LOST else 0
        if memory["strange"] >= _CONFIRMATIONS:
            memory["current"] = 0
        heard = target + 1 if familiarity >= _KNOWN and probability >= _SURE else 0
        if heard != memory["candidate"]:
            memory["candidate"], memory["streak"], memory["settled"] = heard, 0, now - len(recent)
        memory["streak"] += 1
        too_short_to_confirm = final and now <= self.delay
        if heard in (0, memory["current"]) or (memory["streak"] < _CONFIRMATIONS and not too_short_to_confirm):
            return [], self._step
        memory["current"] = heard
        return [Spotted(target, probability * familiarity, int(memory["settled"]), now)], self._step
