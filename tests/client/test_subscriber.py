import time

import numpy as np
import psutil
import pytest

from rtsnn import InputError, RemoteDenoiser
from rtsnn.client.subscriber import Subscriber
from tests.daemons import Daemon, wait_until
from tests.raw import Raw, noise, opening


@pytest.fixture(scope="module")
def daemon():
    with Daemon() as daemon:
        yield daemon


def test_a_subscriber_hears_the_clean_output_with_its_timestamps(daemon):
    with Subscriber(daemon.endpoint, "ecg") as subscriber, RemoteDenoiser(daemon.endpoint, 100, name="ecg") as remote:
        assert subscriber.receive(0.01) is None
        for index, timestamp in enumerate([5.0, 6.0, 9.0]):
            remote.submit(noise(100), timestamp)
            cleaned, heard = remote.collect(), subscriber.receive(5)
            np.testing.assert_array_equal(heard.samples, cleaned.samples)
            assert heard[1:6] == (100, 100 * index, timestamp, 200 if index == 2 else 0, 0)


def test_a_stalled_subscriber_harms_nobody_and_can_tell_what_it_missed(daemon):
    frames, count, memory = 4096, 1500, psutil.Process(daemon.process.pid).memory_info
    with (
        Subscriber(daemon.endpoint, "busy") as stalled,
        Subscriber(daemon.endpoint, "busy") as healthy,
        RemoteDenoiser(daemon.endpoint, 1000, "paper", nodes=1, name="busy") as remote,
    ):
        for index in range(count):
            remote.process(np.zeros(frames))
            assert healthy.receive(5).frame == index * frames
            if index == 500:
                before = memory().rss
        assert memory().rss - before < 8 * 2**20  # 31 MiB went by
        *backlog, last = iter(lambda: stalled.receive(0.5), None)
        assert (last.frame, last.missed) == ((count - 1) * frames, (count - 1 - len(backlog)) * frames)
        remote.process(np.zeros(frames))
        assert stalled.receive(5).missed == 0
    assert daemon.status().counts["subscriber_drops"] == last.missed // frames > 0


def frames_told_of(subscriber):
    """How many frames it hears before the stream falls silent, and how many it is told that it has missed."""
    news = list(iter(lambda: subscriber.receive(1), None))
    return sum(len(heard.samples) for heard in news), sum(heard.missed for heard in news)


@pytest.mark.parametrize("runs", [[3000], [1500, 1500, 10]])
def test_loss_at_the_end_of_a_run_is_told(daemon, runs):
    with Subscriber(daemon.endpoint, "burst") as subscriber:
        for chunks in runs:
            with RemoteDenoiser(daemon.endpoint, 1000, "paper", nodes=1, name="burst") as remote:
                list(remote.process_all(noise(chunks, 256)))
        heard, missed = frames_told_of(subscriber)
    assert missed > 0
    assert heard + missed == sum(runs) * 256


@pytest.mark.parametrize("before", [0, 3])
def test_a_run_that_ended_while_the_subscriber_was_reconnecting_is_told(daemon, before):
    name = f"brief-{before}"
    with Subscriber(daemon.endpoint, name) as subscriber:
        with RemoteDenoiser(daemon.endpoint, 100, name=name) as remote:
            list(remote.process_all(noise(before, 10)))
            assert frames_told_of(subscriber) == (10 * before, 0)
            time.sleep(0.1)  # for the answer to its last request
            subscriber.receive(0)
            daemon.restart()
            list(remote.process_all(noise(5, 10)))
        assert sum(frames_told_of(subscriber)) == 50


def test_a_late_subscriber_hears_and_misses_nothing_from_before_it_came(daemon):
    with RemoteDenoiser(daemon.endpoint, 100, name="late") as remote:
        remote.process(noise(10))
        with Subscriber(daemon.endpoint, "late") as subscriber:
            remote.process(noise(7))
            assert frames_told_of(subscriber) == (7, 0)


def test_a_replay_is_not_heard_twice(daemon):
    with Subscriber(daemon.endpoint, "a") as subscriber, RemoteDenoiser(daemon.endpoint, 100, name="a") as remote:
        for _ in range(3):
            remote.process(noise(10))
            subscriber.receive(5)
        daemon.restart()
        with Raw(daemon.endpoint) as raw:
            raw.open(name="a")  # only to see the subscriber return before the sender does
            wait_until(lambda: subscriber.receive(0.05) or daemon.status().named[0].subscribers)
        wait_until(lambda: not daemon.status().named)
        remote.process(noise(10))
        heard = subscriber.receive(5)
        assert (heard.frame, heard.missed) == (30, 0)


def test_a_name_has_one_sender_and_is_free_once_it_has_gone(daemon):
    with Raw(daemon.endpoint) as holder:
        holder.open(name="pump")
        with pytest.raises(InputError, match="another sender has a stream named pump"):
            RemoteDenoiser(daemon.endpoint, 100, name="pump")
    with Raw(daemon.endpoint) as heir:
        wait_until(lambda: heir.ask(opening(name="pump"))["op"] == "opened", 5)


@pytest.mark.parametrize("name", ["", "two words", "line\n", "\x1b[31m", "x" * 65])
def test_a_name_cannot_disturb_a_log_or_a_terminal(daemon, name):
    with pytest.raises(InputError, match="name"):
        RemoteDenoiser(daemon.endpoint, 100, name=name)
