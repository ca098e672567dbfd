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
        backlog = list(iter(lambda: stalled.receive(0.2), None))
        remote.process(np.zeros(frames))
        assert stalled.receive(5).missed == (count - len(backlog)) * frames > 0
    assert daemon.status().counts["subscriber_drops"] == count - len(backlog)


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
