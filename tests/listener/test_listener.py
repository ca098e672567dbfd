"""What a listener reports. tests/test_listener_contract.py covers how it is called."""

import copy
import pickle
import tracemalloc

import msgspec
import numpy as np
import pytest

from rtsnn import Classifier, InputError, Listener
from tests import recordings as made
from tests.examples import blobs
from tests.recordings import CALLS, FAULTS, RATE, amid, call, call_model, clips, hear, machine, machine_model

GRAVITY = np.array([0, 0, 9.81])


def labels_of(events):
    return [event.label for event in events]


@pytest.mark.parametrize(
    ("make", "taught", "untaught", "rate", "noise", "rest"),
    [
        (call, ["up", "down"], ["high", "low"], 8000, 0.01, 0),
        (call, ["up"], ["down", "high", "low"], 8000, 0.002, 0),
        (made.knock, ["door", "glass", "table"], ["pipe"], 16_000, 0.002, 0),
        (made.knocks, ["once", "twice", "thrice"], [], 8000, 0.002, 0),
        (made.gesture, ["left", "right", "lift"], ["drop"], 100, 0.1, GRAVITY),
    ],
    ids=["calls", "wake word", "knocks", "patterns", "gestures"],
)
def test_taught_events_are_reported_in_time_and_others_are_not(make, taught, untaught, rate, noise, rest):
    examples, labels = clips(make, taught, rate=rate)
    model = Classifier(sample_rate=rate).fit([clip + rest for clip in examples], labels)
    parts, labels = clips(make, taught + untaught, each=3, seed=1, rate=rate)
    stream, places = amid(parts, rate, noise, rest)
    listener, step = Listener(model), rate // 50
    found = [(event, at + step) for at in range(0, len(stream), step) for event in listener.process(stream[at:][:step])]
    assert [event.label for event, _ in found] == [label for label in labels if label in taught]
    for (event, arrival), (start, end) in zip(found, places, strict=False):
        assert start - 0.1 * rate <= event.start < event.end <= end + 0.1 * rate
        assert arrival <= end + 0.3 * rate


def test_a_state_is_reported_once_within_a_second_and_a_strange_one_as_unknown():
    rng, order = np.random.default_rng(1), [*FAULTS, *FAULTS[-2::-1]]
    strange = np.sin(np.arange(8000.0))
    stream = np.concatenate([*(machine(label, rng, seconds=4) for label in order), strange, machine("healthy", rng)])
    events = hear(Listener(machine_model()), stream)
    assert labels_of(events) == [*order, None, "healthy"]
    assert all(0 < event.end - 8000 * number < 2000 for number, event in enumerate(events[:-1]))


def test_clatter_silence_and_changes_of_noise_are_not_reported():
    rng = np.random.default_rng(0)
    clatter = amid(clips(made.knock, made.SURFACES)[0])[0]
    steps = rng.normal(size=(6, 3 * RATE)) * np.array([0, 1e-4, 0.1, 1e-3, 1, 0])[:, None]
    assert hear(Listener(call_model()), np.concatenate([clatter, steps.ravel()])) == []


@pytest.mark.parametrize("wild", [np.nan, np.inf, 1e300, 1e99])
def test_wild_samples_do_no_lasting_harm(wild):
    stream, _ = amid(clips(call, ["up", "down"], each=1, seed=1)[0])
    listener = Listener(call_model())
    assert listener.process(np.concatenate([np.tile([wild, 0], 900), np.resize(stream[:RATE], 4 * RATE)])) == []
    assert labels_of(hear(copy.deepcopy(listener), stream)) == ["up", "down"]


def test_a_stream_that_is_one_example_and_no_more_is_heard():
    rng = np.random.default_rng(1)
    assert labels_of(hear(Listener(call_model()), call("up", rng))) == ["up"]
    assert labels_of(hear(Listener(machine_model()), machine("rattling", rng, seconds=0.5))) == ["rattling"]


def test_lessons_are_heard_from_the_next_chunk():
    model = Classifier(sample_rate=RATE).fit(*clips(call, ["up"]))
    stream, places = amid(clips(call, ["high"], each=2, seed=1)[0])
    listener, midway = Listener(model), sum(places[1]) // 2
    assert listener.process(stream[:midway]) == []
    model.partial_fit(*clips(call, ["high"]))
    assert labels_of(listener.process(stream[midway:])) == ["high"]


def test_a_replaced_model_keeps_the_count_of_frames():
    stream, places = amid(clips(call, ["high"], each=1, seed=1)[0])
    old, new = Listener(call_model()), Listener(Classifier(sample_rate=RATE).fit(*clips(call, CALLS)))
    old.process(np.zeros(50_000))
    new.restore(old.checkpoint())
    (event,) = new.process(stream)
    assert event.start == pytest.approx(50_000 + places[0][0], abs=500)


@pytest.mark.parametrize("denoise", [False, True])
def test_it_survives_pickling_mid_event(denoise):
    stream, places = amid(clips(call, ["up", "down"], each=1, seed=1)[0])
    listener, midway = Listener(call_model(), denoise=denoise), sum(places[0]) // 2
    listener.process(stream[:midway])
    twin = pickle.loads(pickle.dumps(listener))
    assert hear(twin, stream[midway:]) == hear(listener, stream[midway:]) != []


def test_memory_does_not_grow_with_the_stream():
    listener, stream = Listener(call_model()), amid(clips(call, CALLS, each=1)[0])[0]
    size = len(listener.checkpoint())
    listener.process(stream)
    tracemalloc.start()
    heard = sum(len(listener.process(stream)) for _ in range(10))
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert heard == 20
    assert kept < stream.nbytes / 4
    assert len(listener.checkpoint()) <= size + 8


@pytest.mark.parametrize("model", [call_model, machine_model, made.word_model])
def test_a_damaged_checkpoint_is_refused_or_harmless(model):
    listener, rng = Listener(model()), np.random.default_rng(0)
    listener.process(noise := rng.normal(size=6000))
    *head, hearing, tail = msgspec.msgpack.decode(listener.checkpoint())
    refused = 0
    for word in [*range(2, 19), *rng.integers(len(hearing) // 8, size=6), -1]:
        for value in np.int64(-1), np.int64(0), np.int64(2**61), np.float64(1e308), np.float64(np.nan):
            words = np.frombuffer(hearing, np.int64).copy()
            words[word] = value.view(np.int64)
            try:
                listener.restore(msgspec.msgpack.encode([*head, words.tobytes(), tail]))
            except InputError:
                refused += 1
            assert set(labels_of(listener.process(noise[:2000]))) <= {None}
    assert refused > 30


def test_it_needs_a_model_of_recordings():
    for model, complaint in (Classifier(), "learnt nothing"), (Classifier().fit(*blobs()), "recordings"), ("a", "load"):
        with pytest.raises(InputError, match=complaint):
            Listener(model)


def test_knocks_in_quick_succession_are_each_reported():
    model = Classifier(sample_rate=RATE).fit(*clips(made.knock, ["door", "glass"]))
    knocks, labels = clips(made.knock, ["door", "glass"], each=3, seed=1)
    stream, _ = amid([np.concatenate([np.pad(knock, (0, RATE // 8)) for knock in knocks])])
    assert labels_of(hear(Listener(model), stream)) == list(labels)
