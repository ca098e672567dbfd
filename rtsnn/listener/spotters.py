"""When to consult the model about a stream, and what to report.

Slices are numbered from the stream's start. `recent` holds the latest, up to slice `now`.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np

from rtsnn.listener.matching import Matcher
from rtsnn.listener.phones import Phones
from rtsnn.listener.templates import Plan, are_words, plan_for, spoken
from rtsnn.memory.hearing.activity import Activity
from rtsnn.memory.hearing.analyser import LOUDNESS
from rtsnn.memory.hearing.events import EventEncoder
from rtsnn.memory.hearing.painting import paint
from rtsnn.memory.hearing.resemblance import Resemblance, familiarity_at
from rtsnn.memory.hearing.states import StateEncoder
from rtsnn.memory.network import Network
from rtsnn.memory.waves.encoder import WaveEncoder, movements

_IN_A_CROWD, _LOST = 0.72, 1.3  # of a limit: for a burst amid others, and for a state to have clearly ended
_BAND_STATES, _WAVE_STATES = (2, 3, 0.8), (4, 2, 1.0)  # looks a span, looks in a row for a change, a share of a limit
_LAPSE, _HASTE = 6, 3  # spans of no known state before that is reported, and how much sooner once it is `_LOST`
_SURE, _LIKELY = 0.7, 0.5  # the probability for a change of state or a widened limit, and for a movement
_WAIT, _OVERLAP, _PROMISE = 2, 3, 0.7  # steps after a match, and that two may share; of its gain, for a longer one
_LEAD = 2 / 3  # of a match's length: how far before it its movement may have begun
_BACKGROUND_STEPS = 64  # the time constant of two means in a row, so that an event hardly counts against itself
_SPAN = 400  # a span is a multiple of this, so that a lesson seldom changes it
_LOOSE, _WIDENING, _WIDEST = 0.6, 3, 1.45  # the spread from which a burst's limit widens, how fast, and how far
_PATIENCE, _UNBROKEN = 1.2, 250  # times the longest example, or so many slices: a burst that goes on is then cut
_WORD_SPREAD = 0.4  # the most that counts for a word that is also matched
_UNIT = 2**20  # `Memory` holds gains and ratios in whole numbers


@dataclass(slots=True)
class Memory:
    """What a spotter carries between looks. Classes are numbered from 1 here, and 0 is none."""

    settled: int = 0  # the slice up to which events are reported, or from which the candidate has held
    current: int = 0  # the class last reported
    candidate: int = 0
    streak: int = 0  # looks in a row that gave the candidate
    strange: int = 0  # grows with each look in a row that is like nothing
    judged: int = 0  # the slice up to which bursts have been judged
    followed: int = 0  # the slice up to which templates have been matched
    gain: int = 0  # of the match that is waiting for a better one, if there is one; then its place and class
    start: int = 0
    stop: int = 0
    target: int = 0
    ratio: int = 0
    nearing: int = 0  # the mean share by which the stream has come too near the templates
    crowding: int = 0  # the mean of that, which limits lose


class Spotted(NamedTuple):
    target: int | None
    score: float
    start: int
    stop: int


class Spotter:
    span: int  # slices that it looks back over
    first_look: int
    delay: int

    def __init__(self, network: Network, association: bool, reach: float, pace: float) -> None:
        """`reach` multiplies every limit. `pace` is the stream's slices to a frame of a waveform model."""
        self._network, self._association, self._reach, self._pace = network, association, reach, pace
        self._resemblance = cast(Resemblance, network.live.familiarity)  # worked out now, not in mid-stream

    def look(self, memory: Memory, recent: np.ndarray, now: int, final: bool) -> tuple[list[Spotted], int]:
        """What is settled by slice `now`, and in how many slices something else could be."""
        raise NotImplementedError

    def _judge(self, trace: np.ndarray) -> tuple[int, float, float]:
        """The class, its probability and the trace's familiarity, which is 0 if it is none of the classes."""
        (target, *_), (probability, *_), familiarity = self._network.live.judge(trace[None], self._association)[0]
        return target, probability, familiarity * (target < len(self._network.pools))

    def _is_within(self, familiarity: float, share: float = 1) -> bool:
        return familiarity >= familiarity_at(share * self._reach)


def spotter_for(network: Network, association: bool, reach: float, pace: float) -> Spotter:
    if isinstance(network.encoder, StateEncoder | WaveEncoder) and network.encoder.kind == "states":
        return StateSpotter(network, association, reach, pace)
    plan = plan_for(network, pace)
    matches = MatchSpotter(plan, network, association, reach, pace) if plan else None
    if matches and isinstance(network.encoder, WaveEncoder):
        return matches
    return BurstSpotter(matches, network, association, reach, pace)


class MatchSpotter(Spotter):
    """Follows every template at every step, and reports a match once no better one overlaps it."""

    def __init__(self, plan: Plan, *settings: Any) -> None:
        super().__init__(*settings)
        self._plan, self._front, self._templates = plan, plan.front(), plan.laid_out(self._reach)
        self.targets, self._followed, stride = plan.targets, 0, self._front.stride
        self._memory: Memory | None = None  # of the stream that the front and the matcher have followed
        # With this much of the past, paths can be worked out afresh after a lesson or from a checkpoint.
        past = (self._front.memory + 2 * self._templates.longest + 2) * stride
        self.span = _SPAN * (1 + (past + 16 * stride) // _SPAN)
        self.first_look = 2 * stride
        self.delay = (self._front.lag + 2 * _WAIT + 1) * stride + self.first_look

    def look(self, memory: Memory, recent: np.ndarray, now: int, final: bool) -> tuple[list[Spotted], int]:
        stride, first, lag = self._front.stride, now - len(recent), self._front.lag * self._front.stride
        if final:  # the last slice is held, for the outputs that lag behind it
            recent = np.concatenate([recent, recent[-1:].repeat(lag + 2 * _WAIT * stride, 0)])
        if memory is not self._memory:
            self._memory, self._front, self._matcher = memory, self._plan.front(), Matcher(self._templates)
            self._followed = -(-first // stride) * stride
        spotted, tolerance = list[Spotted](), self._plan.tolerance
        vectors = self._front.hear(recent, self._followed - first)
        rows, busy = self._matcher.follow(vectors).tolist(), vectors[:, -1].tolist()  # in sound, the log odds of speech
        for (gain, length, template, ratio, miss, promise, reach), activity in zip(rows, busy, strict=True):
            self._followed = at = self._followed + stride
            if at <= memory.followed:
                continue
            start, slack = at - int(length) * stride, _OVERLAP * stride
            outdone = promise * _UNIT >= _PROMISE * memory.gain and at - reach * stride < memory.stop - slack
            is_better = gain * _UNIT >= memory.gain + 1
            if memory.gain and at >= memory.stop + _WAIT * stride and not (is_better or outdone):
                spotted += self._settle(memory, recent, first)
            if is_better and (start >= memory.settled - slack or not memory.settled):
                spotted += self._settle(memory, recent, first) if start >= memory.stop - slack else []
                memory.gain, memory.start, memory.stop = int(gain * _UNIT), max(start, 0), at
                memory.target, memory.ratio = self.targets[int(template)] + 1, max(int(ratio * _UNIT), 0)
            crowding = min(max(1 - tolerance.clearance * self._reach * miss, 0), tolerance.most_lost) * _UNIT
            memory.nearing += int((crowding * (activity > 0) - memory.nearing) / _BACKGROUND_STEPS)
            memory.crowding += int((memory.nearing - memory.crowding) / _BACKGROUND_STEPS)
        memory.followed = self._followed
        spotted += self._settle(memory, recent, first) if final else []
        spotted = [each._replace(start=each.start - lag, stop=min(each.stop - lag, now)) for each in spotted]
        spotted = [each for each in spotted if each.start < each.stop]  # not in the held slices alone
        return spotted, self.first_look * (1 if rows and max(memory.gain, rows[-1][5]) > 0 else 3)

    def _settle(self, memory: Memory, recent: np.ndarray, first: int) -> list[Spotted]:
        """Accept the waiting match if it is clear of what the background has come to."""
        waiting, memory.gain = memory.gain, 0
        ratio = memory.ratio / _UNIT / max(1 - memory.crowding / _UNIT, 1e-6)
        if not waiting or ratio >= 1 or memory.start < memory.settled - _OVERLAP * self._front.stride:
            return []
        target, score, start, stop = memory.target - 1, familiarity_at(ratio), memory.start, memory.stop
        earliest, memory.settled = max(memory.settled, first), stop
        encoder = self._network.live.encoder
        if (
            target >= 0
            and isinstance(encoder, WaveEncoder)
            and earliest < (end := min(self._followed, first + len(recent)))
        ):
            # A match may have caught only part of a movement, so that is cut afresh, as its examples were.
            for begin in np.clip([start - int(_LEAD * (stop - start)), start], earliest, end - 1).tolist():
                clip = encoder.in_slices(recent[begin - first : end - first])
                (found,) = movements(clip, encoder.bands.sample_rate * self._pace, whole=True)
                if found.start:  # or else something was going on before
                    break
            start, stop = begin + found.start, begin + found.stop
            trace = encoder.summary(recent[start - first : stop - first], self._pace)
            target, probability, familiarity = self._judge(trace)
            score *= probability * (probability >= _LIKELY and self._is_within(familiarity))
        return [Spotted(target, score, start, stop)] if score and 0 <= target < len(self._network.pools) else []


class BurstSpotter(Spotter):
    """Judges each burst of sound once a pause has followed it, unless a word has been matched in it already."""

    def __init__(self, matches: MatchSpotter | None, *settings: Any) -> None:
        super().__init__(*settings)
        encoder = cast(EventEncoder, self._network.encoder)
        self._encoder, self._matches, self.span = encoder, matches, max(encoder.span, matches.span if matches else 0)
        self._longest = max(encoder.span // 3, _UNBROKEN)  # as the longest example was
        self._activity = Activity(self.span, encoder.bands.powers)
        self.first_look = min(encoder.pause, matches.first_look if matches else self.span)
        self.delay = max(encoder.pause, matches.delay if matches else 0)

    def look(self, memory: Memory, recent: np.ndarray, now: int, final: bool) -> tuple[list[Spotted], int]:
        words, due = self._matches.look(memory, recent, now, final) if self._matches else ([], self.span)
        bursts, wait = self._bursts(memory, recent, now, final)
        return words + bursts, min(due, wait)

    def _bursts(self, memory: Memory, recent: np.ndarray, now: int, final: bool) -> tuple[list[Spotted], int]:
        pause, activity, first = self._encoder.pause, self._activity, now - len(recent)
        whole_clip, slices = final and first == 0, recent
        if self._encoder.signed:
            slices = self._encoder.with_sway(recent, recent)
            if not whole_clip:  # at rest in a new posture is still quiet
                slices[:, LOUDNESS] = recent[:, LOUDNESS]
        spotted: list[Spotted] = []
        # A short stream may have begun inside its event, which its background hid until now.
        since = max((memory.judged if memory.settled or not whole_clip else 0) - first, 0)
        for start, stop in (activity.in_clip if whole_clip else activity.in_stream)(slices, pause, since):
            if stop - start > _PATIENCE * self._longest:
                stop = start + self._longest
            elif (wait := stop + pause - len(recent)) > 0 and not final:
                return spotted, wait
            whole, since = activity.fringed(start, stop, pause, since), min(stop + pause, len(recent))
            memory.judged = first + since
            if first + start < memory.settled:
                continue
            picture = paint(slices[whole], activity.background, self._encoder.signed)
            amid_strangers = not memory.current and activity.is_crowded(start, stop, pause)
            target, score = self._weigh(picture, _IN_A_CROWD if amid_strangers else 1)
            memory.current = target + 1 if score else 0
            if memory.current:
                memory.settled = first + stop
                spotted.append(Spotted(target, score, first + whole.start, first + whole.stop))
        return spotted, pause

    def _weigh(self, picture: np.ndarray, share: float) -> tuple[int, float]:
        """The class and its score, which is 0 beyond this share of its limit.

        Barks or cries lie further apart than a limit for words allows. Theirs is widened, but not for talk.
        """
        target, probability, familiarity = self._judge(picture)
        spread, bands = self._resemblance.spreads[target] or 0, self._encoder.bands
        if self._matches and target in self._matches.targets:  # the rest is left to matching, which errs less
            share *= (_WORD_SPREAD / max(spread, _WORD_SPREAD)) ** 0.5
        elif spread > _LOOSE and probability >= _SURE and not self._is_within(familiarity, share):
            wider = share * min(1 + _WIDENING * (spread - _LOOSE), _WIDEST)
            if self._is_within(familiarity, wider) and not are_words([spoken(Phones(bands), bands, picture)]):
                share = wider
        return target, probability * familiarity * self._is_within(familiarity, share)


class StateSpotter(Spotter):
    """Judges the latest span a few times a span, and reports a class, or none, once that outlasts a change's blur."""

    def __init__(self, *settings: Any) -> None:
        super().__init__(*settings)
        encoder = cast(StateEncoder | WaveEncoder, self._network.live.encoder)
        self._encoder, self.span = encoder, max(round(encoder.span * self._pace), 1)
        looks, self._confirmations, self._share = _WAVE_STATES if isinstance(encoder, WaveEncoder) else _BAND_STATES
        self._step = -(-self.span // looks)
        self.first_look = self.span
        self.delay = self.span + self._confirmations * self._step

    def look(self, memory: Memory, recent: np.ndarray, now: int, final: bool) -> tuple[list[Spotted], int]:
        target, probability, familiarity = self._judge(self._encoder.summary(recent, self._pace))
        is_known, doubt = (
            self._is_within(familiarity, self._share),
            1 if self._is_within(familiarity, _LOST) else _HASTE,
        )
        memory.strange = 0 if is_known else memory.strange + doubt * self._step
        heard = target + 1 if is_known and probability >= _SURE else 0
        if memory.current and memory.strange >= _LAPSE * self.span:
            memory.current = 0
            return [Spotted(None, 1 - familiarity, memory.settled, now)], self._step
        if heard != memory.candidate:
            memory.candidate, memory.streak, memory.settled = heard, 0, now - len(recent)
        memory.streak += 1
        too_short_to_confirm = final and now <= self.delay
        if heard in (0, memory.current) or (memory.streak < self._confirmations and not too_short_to_confirm):
            return [], self._step
        memory.current = heard
        return [Spotted(target, probability * familiarity, memory.settled, now)], self._step
