"""Events inside other activity, the limits on what is accepted, and states that end."""

import copy
import pickle
from itertools import pairwise

import numpy as np
import pytest

from rtsnn import Classifier, InputError, Listener
from tests import recordings as made
from tests.examples import blobs
from tests.recordings import amid, call, clips, gait, gesture, hear, machine, tilt, word, word_model

BABBLE = ["uxea", "isu", "oexu", "ausi", "exuse", "iuxa"]


def labels_of(events):
    return [event.label for event in events]


def sentence(words, seed=1):
    """With no pauses. Also where each word starts and ends."""
    parts, _ = clips(word, words, each=1, seed=seed)
    return amid([np.concatenate(parts)], 16_000, 5e-4)[0], [*pairwise(16_000 + np.cumsum([0, *map(len, parts)]))]


def day(seed=1):
    """Sitting down and standing up, with rests between."""
    rng = np.random.default_rng(seed)
    moves = [np.pad(tilt(label, rng), ((200, 0), (0, 0)), "edge") for label in ["sit", "stand"] * 3]
    return np.concatenate(moves) + rng.normal(0, 0.01, (sum(map(len, moves)), 3))


def tilt_model():
    return Classifier(sample_rate=50).fit(*clips(tilt, made.TILTS))


def test_a_word_is_found_inside_a_sentence():
    stream, places = sentence([*BABBLE[:3], "saxio", *BABBLE[3:]])
    (event,) = hear(Listener(word_model()), stream)
    assert (event.start, event.end) == pytest.approx(places[3], abs=2000)


def test_a_movement_that_ends_at_another_tilt_is_heard_at_any_rate():
    model, stream = tilt_model(), day()
    for rate, samples in (
        (50, stream),
        (200, stream.repeat(4, axis=0)),
        (25, stream[::2]),
        (75, stream.repeat(3, 0)[::2]),
    ):
        assert labels_of(hear(Listener(model, rate), samples)) == ["sit", "stand"] * 3


def test_a_gesture_is_found_amid_a_tremor_that_is_not_reported_itself():
    model = Classifier(sample_rate=100).fit(*clips(gesture, made.GESTURES))
    parts, labels = clips(gesture, made.GESTURES, each=1, seed=1)
    stream = np.pad(amid(parts, 100, 0.1)[0], ((3000, 3000), (0, 0)))
    stream += 0.2 * np.sin(np.outer(np.arange(len(stream)), [0.5, 0.43, 0.57]))
    assert labels_of(hear(Listener(model), stream)) == list(labels)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["words", "movements"])
def test_matches_depend_on_neither_chunks_nor_checkpoints(kind, seed):
    model, stream = (word_model(), sentence([*BABBLE, "saxio"] * 3)[0]) if kind == "words" else (tilt_model(), day())
    expected, events, listener = hear(Listener(model), stream, len(stream)), [], Listener(model)
    for turn, chunk in enumerate(np.split(stream, np.sort(np.random.default_rng(seed).integers(len(stream), size=40)))):
        events += listener.process(chunk)
        if turn % 2:
            saved = listener.checkpoint()
            listener.process(stream[::-1][:2000])
            listener.restore(saved)
    assert events + pickle.loads(pickle.dumps(listener)).flush() == expected != []


@pytest.mark.parametrize("wild", [np.nan, np.inf, 1e99, 0])
def test_wild_samples_do_matching_no_lasting_harm(wild):
    for model, stream in (word_model(), sentence([*BABBLE, "saxio"])[0]), (tilt_model(), day()):
        damaged = np.concatenate([stream, stream, stream])
        damaged[len(stream) // 20 : len(stream) // 2 : 2] = wild
        later = [event for event in hear(Listener(model), damaged) if event.start > 2 * len(stream)]
        assert labels_of(later) == labels_of(hear(Listener(model), stream))


def test_sensitivity_moves_the_limit_either_way_even_in_mid_stream():
    rng, listener = np.random.default_rng(1), Listener(made.call_model())
    bent = [made.call("up", rng) for _ in range(24)]
    stream, _ = amid(
        [
            clip + share * np.resize(call("high", rng), len(clip))
            for share, clip in zip(np.geomspace(0.003, 3, 24), bent, strict=True)
        ]
    )
    counts = []
    for listener.sensitivity in 0, 0.5, 1:
        counts.append(len(hear(listener, stream)))
    assert counts[0] < counts[1] < counts[2]


def test_a_word_that_sounds_alike_can_be_taught_away():
    model, (alike, _) = copy.deepcopy(word_model()), sentence([*BABBLE[:2], "saxiu", *BABBLE[2:]] * 4, seed=2)
    stream, places = sentence([BABBLE[0], "saxiu", BABBLE[1], "saxio", BABBLE[2]])
    listener = Listener(model, sensitivity=0.8)
    assert len(hear(listener, stream)) == 2
    model.ignore([alike])
    (event,) = hear(listener, stream)
    assert event.start == pytest.approx(places[3][0], abs=2000)
    assert model.classes_.tolist() == ["saxio"]


def test_a_state_that_is_ignored_is_unknown_even_after_later_lessons():
    rng = np.random.default_rng(0)

    def worn(seconds):
        return machine("healthy", rng, seconds=seconds) + 0.4 * np.sin(np.arange(2000 * seconds))

    model, stream = (
        Classifier(sample_rate=2000).fit(*clips(machine, made.FAULTS[:2])),
        np.r_[machine("healthy", rng), worn(4)],
    )
    assert labels_of(hear(Listener(model), stream)) == ["healthy"]
    model.ignore([worn(5)]).partial_fit(*clips(machine, made.FAULTS[2:]))
    assert labels_of(hear(Listener(model), stream)) == ["healthy", None]


def test_only_a_fitted_model_of_recordings_can_ignore():
    for model, complaint in (Classifier(sample_rate=50), "learnt nothing"), (Classifier().fit(*blobs()), "recordings"):
        with pytest.raises(InputError, match=complaint):
            model.ignore([np.zeros(99)])


@pytest.mark.parametrize("trouble", ["zeros", "stuck", "missing", "untaught"])
@pytest.mark.parametrize(("make", "labels", "rate"), [(machine, made.FAULTS, 2000), (gait, list(made.GAITS), 50)])
def test_a_dead_sensor_or_an_untaught_state_is_unknown_until_a_known_one_returns(make, labels, rate, trouble):
    model, rng = Classifier(sample_rate=rate).fit(*clips(make, labels[:-1])), np.random.default_rng(1)
    normal, untaught = make(labels[0], rng, seconds=12), make(labels[-1], rng, seconds=12)
    held = {"zeros": 0, "stuck": normal[-1], "missing": np.nan, "untaught": untaught}[trouble]
    events = hear(Listener(model), np.concatenate([normal, np.broadcast_to(held, normal.shape), normal]))
    assert labels_of(events) == [labels[0], None, labels[0]]
    assert 10 * rate < events[1].start < events[1].end < 22 * rate


def test_a_stuck_sensor_is_not_taken_for_a_still_one():
    rng = np.random.default_rng(0)
    still, walk = rng.normal([0, 0, 9.81], 0.01, (1200, 3)), gait("running", rng, seconds=12)
    model = Classifier(sample_rate=50).fit([still[:600], walk], ["still", "running"])
    assert labels_of(hear(Listener(model), np.r_[still[600:], still[-1:].repeat(600, 0)])) == ["still", None]


def test_a_sound_that_outlasts_its_examples_is_reported_while_it_goes_on():
    def alarm(_, rng, seconds=4):
        phase = 2 * np.pi * rng.uniform(690, 710) * np.arange(8000 * seconds) / 8000
        return np.sign(np.sin(phase)) + rng.normal(0, 0.1, len(phase))

    listener = Listener(Classifier(sample_rate=8000, kind="events").fit(*clips(alarm, ["alarm"])))
    assert labels_of(listener.process(np.r_[np.zeros(40_000), alarm("", np.random.default_rng(1), 6)])) == ["alarm"]


@pytest.mark.parametrize("seed", range(8))
def test_any_clips_make_a_model_that_listens(seed):
    rng = np.random.default_rng(seed)
    channels, rate, kind = rng.integers(1, 5), rng.choice([1, 50, 8000]), ["events", "states"][seed % 2]
    lengths = np.geomspace(1, 500, 30).astype(int)[rng.integers(30, size=6)]
    examples = [rng.normal(size=(frames, channels)).cumsum(axis=0) * rng.integers(2) for frames in lengths]
    model = Classifier(sample_rate=rate, kind=kind).fit(examples, [0, 0, 0, 1, 1, 2]).ignore(examples[:1])
    for event in hear(Listener(model), stream := np.concatenate(examples * 2)):
        assert 0 <= event.start < event.end <= len(stream)
        assert 0 <= event.score <= 1
