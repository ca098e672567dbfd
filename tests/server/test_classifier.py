import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest

from rtsnn import Classifier, InputError, RemoteClassifier
from rtsnn.client.connection import Connection
from rtsnn.memory.lock import sole_teacher
from rtsnn.memory.store import Store
from rtsnn.protocol import classifier as wire
from rtsnn.protocol.arrays import Array
from rtsnn.protocol.errors import DeniedError, LimitError
from tests.daemons import Daemon, wait_until
from tests.examples import blobs, digits
from tests.raw import Raw, array

ROWS, NAMES = blobs()


@pytest.fixture
def path(tmp_path):
    Classifier().fit(ROWS, NAMES).save(tmp_path / "model.rtsnn")
    return tmp_path / "model.rtsnn"


def test_remote_answers_equal_local_ones(tmp_path):
    images, labels = digits()
    local = Classifier().fit(images[:300], labels[:300])
    local.save(path := tmp_path / "model.rtsnn")
    small_messages = "limits.message_bytes = 200_000"
    with (
        Daemon("classifier", "--model", path, config=small_messages) as daemon,
        RemoteClassifier(daemon.endpoint) as remote,
    ):
        assert np.array_equal(remote.predict(images), local.predict(images))
        assert np.array_equal(remote.predict_proba(images[:50] > 99), local.predict_proba(images[:50] > 99))
        assert remote.classify(images[400]) == local.classify(images[400])
        assert remote.classify(images[400].tolist()) == local.classify(images[400].tolist())
        assert np.array_equal(remote.predict(images[400:403]), local.predict(images[400:403]))
        with pytest.raises(InputError, match="example 0 holds NaN"):
            remote.classify(np.full((28, 28), np.nan))
        assert remote.classify_many(images[300:600]) == local.classify_many(images[300:600])
        assert (remote.classes_.tolist(), remote.example_shape_) == (list(range(10)), (28, 28))
        for cue in np.where(np.arange(28) < 14, images[0], np.nan), local.recall(images[1]).spikes:
            np.testing.assert_equal(vars(remote.recall(cue)), vars(local.recall(cue)))
        with pytest.raises(InputError, match=r"shape \(28, 28\)"):
            remote.predict(ROWS)
        with Connection(daemon.endpoint, "classifier", wire.CODEC) as raw, pytest.raises(LimitError):
            raw.call(wire.Predict(examples=Array.pack(np.zeros((5000, 1)))), wire.Predicted)

        script = (
            f"import sys, rtsnn; rtsnn.RemoteClassifier({daemon.endpoint!r}).classes_; sys.exit('numba' in sys.modules)"
        )
        subprocess.run([sys.executable, "-c", script], check=True)


def test_taught_from_nothing_it_keeps_each_acknowledged_lesson_through_a_kill():
    with Daemon("classifier") as daemon, RemoteClassifier(daemon.endpoint, timeout_s=60) as remote:
        with pytest.raises(InputError, match="learnt nothing"):
            remote.classify(ROWS[0])
        for name in "ant", "bee", "cat":
            remote.partial_fit(ROWS[name == NAMES], NAMES[name == NAMES])
        daemon.kill()
        daemon.start()
        assert remote.score(*blobs(seed=1)) == 1

        before = daemon.status().model
        with pytest.raises(InputError, match="labels are strings"):
            remote.partial_fit(ROWS[:1], [1])
        assert daemon.status().model == before


def test_a_resent_lesson_is_learnt_once_even_after_a_restart(path):
    first = Store(path)
    first.teach(ROWS[:3] * 2, ["dog"] * 3, "receipt")
    second = Store(path)
    second.teach(ROWS[:3] * 2, ["dog"] * 3, "receipt")
    assert second.hash == first.hash
    second.teach(ROWS[:3] * 2, ["dog"] * 3, "another")
    assert second.hash != first.hash


def test_a_lesson_does_not_overwrite_a_model_that_was_put_there(path):
    store = Store(path)
    Classifier().fit(*blobs(("x", "y"))).save(path)
    store.teach(ROWS[-5:], ["z"] * 5)
    assert Classifier.load(path).classes_.tolist() == ["x", "y", "z"]


def test_reloads_drop_no_request_and_a_bad_file_changes_nothing(path):
    done = Event()

    def keep_asking():
        answers = set()
        with RemoteClassifier(daemon.endpoint) as asker:
            while not done.is_set():
                answers.update(asker.predict(ROWS[:2]).tolist())
        return answers

    with (
        Daemon("classifier", "--model", path) as daemon,
        RemoteClassifier(daemon.endpoint) as remote,
        ThreadPoolExecutor() as pool,
    ):
        answers = pool.submit(keep_asking)
        try:
            Classifier().fit(*blobs(("x", "y"))).save(path)
            remote.reload()
            assert remote.classify(ROWS[0]).label == "x"
            Classifier().fit(*blobs(("p", "q"))).save(path)
            daemon.signal(signal.SIGHUP)
            wait_until(lambda: remote.classify(ROWS[0]).label == "p")

            path.write_bytes(path.read_bytes()[:1000])
            with pytest.raises(InputError, match=r"model\.rtsnn is truncated"):
                remote.reload()
            daemon.signal(signal.SIGHUP)
            daemon.await_log("truncated")
            assert remote.classify(ROWS[0]).label == "p"
            assert "truncated" in daemon.status().details["keeping the old model"]
            Classifier().fit(*blobs(("p", "r"))).save(path)
            remote.reload()
            wait_until(lambda: "keeping the old model" not in daemon.status().details)
        finally:
            done.set()
        assert {"p"} <= answers.result() <= {"ant", "x", "p"}


def test_one_daemon_teaches_a_file_and_a_replica_follows(path):
    with (
        Daemon("classifier", "--model", path) as writer,
        Daemon("classifier", "--model", path, config="read_only = true") as replica,
        RemoteClassifier(writer.endpoint) as teacher,
        RemoteClassifier(replica.endpoint) as reader,
    ):
        with pytest.raises(InputError, match="another daemon"), sole_teacher(path):
            pass
        with pytest.raises(DeniedError, match="read_only"):
            reader.partial_fit(ROWS[:1], ["dog"])
        teacher.partial_fit(ROWS[:5] + 50, ["dog"] * 5)
        wait_until(lambda: "dog" in reader.classes_)


def test_boolean_labels_and_named_classes_are_as_a_local_models():
    rows, names = blobs(("a", "b"))
    labels = names == "b"
    local = Classifier().partial_fit(rows[:5], labels[:5], classes=[False, True])
    with Daemon("classifier") as daemon, RemoteClassifier(daemon.endpoint) as remote, Raw(daemon.endpoint) as raw:
        remote.partial_fit(examples=rows[:5], labels=labels[:5], classes=[False, True])
        np.testing.assert_array_equal(remote.predict_proba(X=rows), local.predict_proba(rows), strict=True)
        daemon.restart()
        np.testing.assert_array_equal(remote.partial_fit(X=rows, y=labels).predict(rows), labels, strict=True)
        np.testing.assert_array_equal(remote.classes_, local.classes_, strict=True)
        on_the_wire = (
            raw.ask({"op": "describe"})["classes"],
            raw.ask({"op": "predict", "examples": array(rows)})["labels"],
        )
        assert {type(label) for labels in on_the_wire for label in labels} == {int}
