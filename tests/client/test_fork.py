"""Clients that a child process inherits."""

import multiprocessing

import numpy as np
import pytest

from rtsnn import Denoiser, InputError, RemoteClassifier, RemoteDenoiser, Subscriber
from tests.daemons import Daemon
from tests.raw import noise


@pytest.fixture(scope="module")
def daemon():
    with Daemon() as daemon:
        yield daemon


def in_a_fork(action):
    """What `action` returns, or raises, in a child process."""

    def run():
        try:
            writer.send(action())
        except Exception as error:
            writer.send(error)

    reader, writer = multiprocessing.Pipe()
    child = multiprocessing.get_context("fork").Process(target=run)
    child.start()
    try:
        assert reader.poll(20), "the child hangs"
        return reader.recv()
    finally:
        child.kill()
        child.join()


def test_parent_and_child_each_go_on_with_the_stream(daemon):
    shared, pending, own, parents = noise(4, 100)

    def child():
        with remote:
            return np.concatenate([remote.collect().samples, remote.process(own)])

    with RemoteDenoiser(daemon.endpoint, 1000) as remote:
        remote.process(shared)
        remote.submit(pending)
        childs = in_a_fork(child)
        assert in_a_fork(remote.close) is None
        cleaned = np.concatenate([remote.collect().samples, remote.process(parents)])
        assert daemon.status().counts["resyncs"] == 0
    np.testing.assert_array_equal(childs, Denoiser(1000).process(np.r_[shared, pending, own])[100:])
    np.testing.assert_array_equal(cleaned, Denoiser(1000).process(np.r_[shared, pending, parents])[100:])


def test_a_name_stays_with_the_parent_and_a_subscriber_works_in_the_child(daemon):
    with RemoteDenoiser(daemon.endpoint, 1000, name="a") as remote, Subscriber(daemon.endpoint, "a") as subscriber:
        refusal = in_a_fork(lambda: remote.process(noise(5)))
        assert isinstance(refusal, InputError) and "another sender" in str(refusal)
        cleaned = remote.process(noise(5))
        np.testing.assert_array_equal(in_a_fork(lambda: subscriber.receive(10).samples), cleaned)


def test_a_classifier_works_in_the_child():
    rows = noise(4, 5)
    with Daemon("classifier") as daemon, RemoteClassifier(daemon.endpoint) as remote:
        remote.partial_fit(rows, list("abcd"))
        assert in_a_fork(lambda: remote.predict(rows).tolist()) == remote.predict(rows).tolist() == list("abcd")
