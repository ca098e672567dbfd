"""What a listener matches a stream against: a few typical examples of each class, and how far a match may stray."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from rtsnn.listener.matching import Matcher, Templates
from rtsnn.listener.phones import Phones
from rtsnn.listener.strokes import Strokes
from rtsnn.memory.hearing import pictures
from rtsnn.memory.hearing.bands import Bands
from rtsnn.memory.hearing.events import EventEncoder
from rtsnn.memory.network import Network
from rtsnn.memory.waves.dendrites import lengths_of
from rtsnn.memory.waves.encoder import WaveEncoder, movements, stretched

WIDEST = 1.5  # times the usual limits, at a sensitivity of 1

_SURVEYED, _CHOSEN, _FELLOWS, _MOST_STRANGERS = 40, 8, 4, 40  # examples of a class; the last, of none
_SHORTEST, _LONGEST = 0.7, 1.5  # of the class's usual length: others were cut short, or hold more than the event
_SOFTNESS, _SLACK = 0.15, 0.12  # in cosine and in share of the length, over which fellows' steps are averaged
_OWN = 0.3  # the say of an example in its template, beside the mean of its fellows
_USUAL_SPREAD = 0.18  # in cosine distance
_PLANS_KEPT = 4
_VARIETY = 0.42  # the variance of a word's phones
_SHORTEST_WORD, _AMPLE, _LONGEST_WORD = 17, 24, 125  # steps; under `_AMPLE`, chance comes nearer and limits shrink
_SHORT_OF_REST = 0.7  # of the distance to a stream at rest, whose vectors lie along the last axis
_GAP = 12  # steps without speech that part two stretches of it
_SLOWEST_HOP_S, _SPEECH_HZ, _QUIET = 0.012, 6000, 0.3  # the last in a picture's floors


class Tolerance(NamedTuple):
    """How a template's limit follows from the spread of its class, all in mean cosine distance."""

    least: float
    slope: float
    most: float
    clearance: float  # the share of the background's usual distance that a match must also be under
    most_lost: float  # the share of its limit that this may take

    def limit(self, spread: float, steps: int) -> float:
        return min(self.least + self.slope * spread, self.most) * min(steps / _AMPLE, 1)


_WORDS, _MOVEMENTS = Tolerance(0.15, 0.9, 0.325, 0.4, 0.13), Tolerance(0.13, 1.1, 0.36, 0.72, 1)


class Plan(NamedTuple):
    front: Callable[[], Phones | Strokes]  # makes what turns one stream's slices into unit vectors
    templates: list[np.ndarray]
    limits: list[float]
    targets: list[int]  # of each template; -1 is none of the classes
    tolerance: Tolerance

    def laid_out(self, reach: float) -> Templates:
        """With limits that are `reach` times the usual, but which a stream at rest never meets."""
        rests = [_SHORT_OF_REST * (1 - template[:, -1].mean()) + 1e-6 for template in self.templates]
        return Templates(self.templates, np.minimum(reach * np.array(self.limits), rests).tolist())


def plan_for(network: Network, pace: float) -> Plan | None:
    """None if no class can be matched. `pace` is the stream's slices to a frame of a waveform model."""
    plans = vars(network).setdefault("_plans", {})
    if (plan := plans.get(pace, False)) is False:
        plan = _planned(network, pace)
        vars(network)["_plans"] = dict([*plans.items(), (pace, plan)][-_PLANS_KEPT:])
    return plan


def _planned(network: Network, pace: float) -> Plan | None:
    encoder = network.encoder
    sampled = [pool.traces[:: -(-len(pool.traces) // _SURVEYED)] for pool in network.pools]
    if isinstance(encoder, WaveEncoder):
        cut = [[_moving(trace, encoder, pace) for trace in traces] for traces in (*sampled, network.strangers)]
        strokes = Strokes.for_clips(encoder, [clip for clips in cut[:-1] for clip in clips])
        *classes, strangers = ([strokes.of_clip(clip) for clip in clips] for clips in cut)
        return _chosen(lambda: strokes, dict(enumerate(classes)), strangers, _MOVEMENTS)
    assert isinstance(encoder, EventEncoder)
    if encoder.bands.hop_s > _SLOWEST_HOP_S or encoder.bands.sample_rate < _SPEECH_HZ:
        return None
    hear = partial(spoken, Phones(encoder.bands), encoder.bands)
    words = {target: heard for target, traces in enumerate(sampled) if are_words(heard := [*map(hear, traces)])}
    steps = {target: np.median([*map(len, examples)]) for target, examples in words.items()}
    # A short template would also fit the words that are too short for one of their own, which bursts tell apart better.
    shortest = _AMPLE if min(steps.values(), default=0) < _SHORTEST_WORD else _SHORTEST_WORD
    words = {target: examples for target, examples in words.items() if shortest <= steps[target] <= _LONGEST_WORD}
    strangers = [hear(picture) for picture in network.strangers if words]
    return _chosen(partial(Phones, encoder.bands), words, strangers, _WORDS)


def _moving(trace: np.ndarray, encoder: WaveEncoder, pace: float) -> np.ndarray:
    clip = trace[movements(trace[: lengths_of(trace)], encoder.bands.sample_rate, whole=True)[0]]
    return stretched(clip, max(round(len(clip) * pace), 1))


def spoken(phones: Phones, bands: Bands, picture: np.ndarray) -> np.ndarray:
    """The phones of the loudest stretch of speech in a picture."""
    steps = max(round(2 ** pictures.octaves(picture) / phones.stride), 2)
    powers = np.expm1(stretched(picture[: bands.powers].T, steps * phones.stride) / pictures.STEPS_A_NEPER)
    powers = np.pad(powers, ((phones.memory * phones.stride, phones.lag * phones.stride), (0, 0))) + _QUIET
    outputs = phones.hear(np.column_stack([powers, powers.max(axis=1)]), 0)[-steps:]
    loudness = np.sqrt(powers.reshape(-1, phones.stride * bands.powers).sum(axis=1))[phones.memory :][:steps]
    speech, outputs[:, -1] = np.flatnonzero(outputs[:, -1] > 0), 0
    if not len(speech):
        return outputs[:2]
    run = max(np.split(speech, np.flatnonzero(np.diff(speech) > _GAP) + 1), key=lambda run: loudness[run].sum())
    return outputs[run[0] : run[-1] + 1]


def are_words(examples: list[np.ndarray]) -> bool:
    """Speech passes through many different phones. A bark or a sneeze may sound like a voice, but does not."""
    return bool(np.median([1 - np.square(example.mean(axis=0)).sum() for example in examples]) > _VARIETY)


def _chosen(
    front: Callable, classes: dict[int, list[np.ndarray]], strangers: list, tolerance: Tolerance
) -> Plan | None:
    templates, limits, targets = [], [], []
    for target, examples in classes.items():
        usual = sorted(map(len, examples))[(len(examples) - 1) // 2]
        examples = [example for example in examples if _SHORTEST * usual <= len(example) <= _LONGEST * usual]
        own, count = Templates(examples, [1.0] * len(examples)), len(examples)
        apart = np.array([_ratios(own, example).min(axis=0) for example in examples]).clip(max=1)
        fellows = [
            apart[row, (row + np.arange(1, count)[:_FELLOWS]) % count].min() for row in range(count * (count > 1))
        ]
        spread = np.median([*fellows, _USUAL_SPREAD])
        nearest, apart = np.full(count, 2.0), apart + apart.T
        for _ in range(min(count, _CHOSEN)):  # greedy k-medoids
            nearest = np.minimum(nearest, apart[row := np.minimum(nearest, apart).sum(axis=1).argmin()])
            templates.append(_averaged(examples[row], [examples[at] for at in apart[row].argsort()[: 2 * _FELLOWS]]))
            limits.append(tolerance.limit(spread, len(examples[row])))
            targets.append(target)
    if not templates:
        return None
    # Whatever would be reported in a recording of none of the classes becomes a rival of the template that it set off.
    known, rivals = Plan(front, templates, limits, targets, tolerance).laid_out(WIDEST), []
    for stranger in filter(len, strangers):
        found = Matcher(known).follow(stranger)
        gain, length, template, *_ = found[end := found[:, 0].argmax()]
        rivals += [(gain, stranger[end + 1 - int(length) : end + 1], limits[int(template)])] if gain > 0 else []
    for _, rival, limit in sorted(rivals, key=lambda rival: -rival[0])[:_MOST_STRANGERS]:
        templates, limits, targets = [*templates, rival], [*limits, limit], [*targets, -1]
    return Plan(front, templates, limits, targets, tolerance)


def _ratios(templates: Templates, vectors: np.ndarray) -> np.ndarray:
    ratios = np.empty((len(vectors), len(templates.ends)))
    Matcher(templates).follow(vectors, ratios)
    return ratios


def _averaged(example: np.ndarray, fellows: list[np.ndarray]) -> np.ndarray:
    """Each step, averaged with the steps like it at about the same place in each fellow."""
    whole = _OWN * len(fellows) * example
    for fellow in fellows:
        apart = np.subtract.outer(np.linspace(0, 1, len(example)), np.linspace(0, 1, len(fellow)))
        weights = np.exp((example @ fellow.T - 1) / _SOFTNESS - 0.5 * np.square(apart / _SLACK))
        whole += weights @ fellow / (weights.sum(axis=1, keepdims=True) + 1e-3)
    return whole / np.linalg.norm(whole, axis=1, keepdims=True)
