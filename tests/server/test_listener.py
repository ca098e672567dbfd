"""Recordings and listeners on a real classifier daemon."""

import subprocess
import sys

import numpy as np
import pytest

from rtsnn import Classifier, EventSubscriber, InputError, Listener, RemoteClassifier, RemoteListener
from tests.daemons import Daemon, wait_until
from tests.raw import Raw, chunk
from tests.recordings import CALLS, RATE, amid, call, call_model, clips, hear, machine, machine_model

STREAM, PLACES = amid(clips(call, ["up", "down", "high"], each=4, seed=1)[0])


@pytest.fixture
def daemon(tmp_path):
    call_model().save(tmp_path / "calls.rtsnn")
    with Daemon("classifier", "--model", tmp_path / "calls.rtsnn") as daemon:
        yield daemon


def test_each_event_comes_once_through_crashes_and_a_subscriber_knows_what_it_missed(daemon):
    expected, events, noticed = hear(Listener(call_model()), STREAM), [], []
    first, second, third = np.split(STREAM, [sum(PLACES[2]) // 2, sum(PLACES[6]) // 2])
    with RemoteListener(daemon.endpoint, name="room") as listener, EventSubscriber(daemon.endpoint, "room") as watcher:
        events += listener.process(first)
        noticed += [watcher.receive(10) for _ in events]
        daemon.restart()  # which forgets the subscriber until it next listens
        events += listener.process(second)
        listener.checkpoint()  # or a replay might bring the subscriber the last of those events
        daemon.restart()
        listener.process([])
        wait_until(lambda: watcher.receive(0) is None and daemon.status().named[0].subscribers)
        events += hear(listener, third)
        noticed += iter(lambda: watcher.receive(0.3), None)
        assert daemon.status().named[0].frames == len(STREAM)
    assert events == expected
    assert [one.event for one in noticed] == expected[:2] + expected[6:]
    assert [one.missed for one in noticed] == [0, 0, 4, 0]


def test_a_running_listener_hears_a_new_lesson_and_is_told(daemon):
    with RemoteListener(daemon.endpoint) as listener, RemoteClassifier(daemon.endpoint) as remote:
        listener.process(STREAM[: PLACES[9][0]])
        before = listener.model_hash
        remote.partial_fit(*clips(call, ["high"]))
        daemon.restart()
        assert [event.label for event in listener.process(STREAM[PLACES[9][0] :])] == ["high"] * 3
        assert before != listener.model_hash == daemon.status().model


def test_a_blank_daemon_learns_recordings_as_a_local_model_does():
    lesson, (queries, _) = clips(call, CALLS), clips(call, CALLS, each=1, seed=1, rate=16_000)
    local = Classifier(sample_rate=RATE).fit(*lesson)
    with Daemon("classifier", config="[limits]\nmessage_bytes = 1_000_000") as daemon:
        with pytest.raises(InputError, match="teach it"):
            RemoteListener(daemon.endpoint)
        with RemoteClassifier(daemon.endpoint, sample_rate=RATE) as teacher:
            teacher.partial_fit(*lesson)
        with RemoteClassifier(daemon.endpoint) as remote:
            assert (remote.sample_rate_, remote.kind_) == (RATE, "events")
            many = remote.classify_many(queries * 9, sample_rate=16_000)
            assert many == local.classify_many(queries * 9, sample_rate=16_000)
            assert remote.classify(lesson[0][0]) == local.classify(lesson[0][0])
            assert remote.recall(remote.recall(lesson[0][0]).spikes).label == "up"


def test_a_daemon_keeps_what_it_is_told_to_ignore(daemon):
    with RemoteListener(daemon.endpoint, sensitivity=1) as listener, RemoteClassifier(daemon.endpoint) as remote:
        nearly = [clip[: len(clip) * 4 // 5] for clip in clips(call, ["up"], each=8, seed=2)[0]]
        assert (
            hear(listener, amid(nearly[5:])[0])
            == hear(Listener(call_model(), sensitivity=1), amid(nearly[5:])[0])
            != []
        )
        remote.ignore([amid(nearly[:5])[0]])
        daemon.restart()
        assert hear(listener, amid(nearly[5:])[0]) == []
        assert remote.classes_.tolist() == ["down", "up"]


def test_an_unknown_state_reaches_only_the_clients_that_expect_one(tmp_path):
    machine_model().save(tmp_path / "machine")
    healthy = machine("healthy", np.random.default_rng(1))
    stream = np.r_[healthy, np.zeros(4000), healthy]
    expected = hear(Listener(machine_model()), stream)
    assert [event.label for event in expected] == ["healthy", None, "healthy"]
    with Daemon("classifier", "--model", tmp_path / "machine") as daemon, Raw(daemon.endpoint) as old:
        old.ask({"op": "subscribe", "name": "pump"})
        with RemoteListener(daemon.endpoint, name="pump") as listener, EventSubscriber(daemon.endpoint, "pump") as new:
            assert listener.process(stream) == expected
            noticed = [new.receive(10) for _ in expected]
        assert [(one.event, one.missed) for one in noticed] == [(event, 0) for event in expected]
        announced = [old.receive() for _ in range(2)]
        assert [(one["seq"], one["event"]["label"]) for one in announced] == [(0, "healthy"), (1, "healthy")]
        result = old.ask(chunk(old.open(settings={"sample_rate": 2000}), 0, stream))
        assert [event["label"] for event in result["events"]] == ["healthy", "healthy"]


def test_a_remote_listener_needs_no_numba(daemon):
    script = (
        f"import sys, rtsnn; rtsnn.RemoteListener({daemon.endpoint!r}).process([0.0]); exit('numba' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
