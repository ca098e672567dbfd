"""A daemon that comes back with other limits or other code."""

from collections import deque

import numpy as np
import pytest

from rtsnn import (
    Classifier,
    Denoiser,
    EventSubscriber,
    InputError,
    Listener,
    RemoteClassifier,
    RemoteDenoiser,
    RemoteListener,
    RestartWarning,
    Subscriber,
)
from rtsnn.protocol.errors import LimitError
from tests.daemons import Daemon, other_code, wait_until
from tests.raw import Raw, chunk, noise, opening, samples_of
from tests.recordings import amid, call, call_model, clips, hear

pytestmark = pytest.mark.filterwarnings("error::rtsnn.RestartWarning")

TINY = {"preset": "paper", "nodes": 2}  # its checkpoint fits the smallest message


@pytest.fixture
def daemon():
    with Daemon() as daemon:
        yield daemon


@pytest.fixture(scope="module")
def upgrade(tmp_path_factory):
    return other_code(tmp_path_factory.mktemp("upgrade"), "fhn/revision.py")


@pytest.mark.parametrize("config", ["limits.node_steps = 700", "limits.message_bytes = 65_536"])
def test_chunks_are_cut_again_for_lower_limits_and_a_subscriber_hears_each_frame_once(daemon, config):
    signal = noise(60_000)
    times = np.arange(len(signal)) / 1000
    with (
        RemoteDenoiser(daemon.endpoint, 1000, name="a", **TINY) as remote,
        Subscriber(daemon.endpoint, "a") as subscriber,
    ):
        cleaned = [remote.process(signal[:3000])]
        heard = [subscriber.receive(5)]
        daemon.restart(config)
        with Raw(daemon.endpoint) as raw:
            stream = raw.open(name="a", settings={"sample_rate": 1000, **TINY})
            wait_until(lambda: subscriber.receive(0.05) or daemon.status().named[0].subscribers)
            raw.ask({"op": "close", "stream": stream})
        remote.submit(signal[3000:40_000], times[3000:40_000])
        remote.submit(signal[40_000:], times[40_000:])
        results = [remote.collect(), remote.collect()]
        heard += iter(lambda: subscriber.receive(0.5), None)
    expected = Denoiser(1000, **TINY).process(signal)
    np.testing.assert_array_equal(np.concatenate(cleaned + [result.samples for result in results]), expected)
    np.testing.assert_array_equal(np.concatenate([result.timestamp for result in results]), times[3000:])
    assert sum(len(one.samples) + one.missed for one in heard) == len(signal)
    for one in heard:
        np.testing.assert_array_equal(one.samples, expected[one.frame :][: len(one.samples)])


@pytest.mark.parametrize("limit", ["channels = 2", "message_bytes = 65_536", "memory_bytes = 1000"])
def test_a_stream_that_no_longer_fits_is_told_the_limit_and_goes_on_once_that_is_raised(daemon, limit):
    signal = noise(2, 50, 8)
    with RemoteDenoiser(daemon.endpoint, 1000, channels=8) as remote:
        head = remote.process(signal[0])
        remote.checkpoint()
        daemon.restart(f"limits.{limit}")
        for _ in range(2):
            with pytest.raises(LimitError, match=f"limits.{limit.split()[0]}"):
                remote.process(signal[1])
        daemon.restart("")
        cleaned = np.concatenate([head, remote.process(signal[1])])
    np.testing.assert_array_equal(cleaned, Denoiser(1000, channels=8).process(signal.reshape(-1, 8)))


def test_a_timeout_at_a_full_daemon_says_that_it_is_full(daemon):
    with RemoteDenoiser(daemon.endpoint, 1000, timeout_s=2) as remote:
        daemon.restart("limits.streams = 1")
        with RemoteDenoiser(daemon.endpoint, 1000), pytest.raises(TimeoutError, match=r"full.*limits\.streams"):
            remote.process(noise(5))
        assert len(remote.process(noise(5))) == 5


def test_batches_are_cut_again_for_a_lower_limit():
    rows, labels = noise(600, 50), [0, 1] * 300
    with Daemon("classifier") as daemon, RemoteClassifier(daemon.endpoint) as remote:
        remote.partial_fit(rows[:20], labels[:20])
        daemon.restart("limits.message_bytes = 65_536")
        answers = remote.predict(rows)
        np.testing.assert_array_equal(answers, Classifier.load(daemon.folder / "rtsnn/model.rtsnn").predict(rows))


def test_after_an_upgrade_the_stream_starts_afresh_and_the_caller_is_told_once(daemon, upgrade):
    signal = noise(5, 300)
    with RemoteDenoiser(daemon.endpoint, 1000) as remote, RemoteDenoiser(daemon.endpoint, 1000) as other:
        remote.process(signal[0])
        other.process(signal[0])
        other.checkpoint()
        old = remote.checkpoint()
        remote.process(signal[1])
        daemon.restart(env=upgrade)
        remote.submit(signal[2])
        with pytest.warns(RestartWarning, match="afresh from frame 300") as told:
            cleaned = [remote.collect().samples]
        daemon.restart()
        cleaned.append(remote.process(signal[3]))
        with pytest.raises(InputError, match="another version"):
            remote.restore(old)
        cleaned.append(remote.process(signal[4]))
        assert (len(told), remote.restarts) == (1, 1)
        with pytest.warns(RestartWarning):
            other.reset()
        np.testing.assert_array_equal(other.process(signal[0]), Denoiser(1000).process(signal[0]))
        assert daemon.status().counts["fresh_starts"] == 2
    np.testing.assert_array_equal(np.concatenate(cleaned), Denoiser(1000).process(signal[1:].ravel())[300:])


@pytest.mark.parametrize("unusable", ["from other code", "refused"])
def test_the_samples_that_were_inside_an_unusable_checkpoint_still_come_out(daemon, upgrade, unusable):
    signal = noise(40, 30)
    with RemoteDenoiser(daemon.endpoint, 16_000, "audio") as remote:
        remote.strength = 0  # so that the output is the input, delayed
        cleaned = list(remote.process_all(signal[:30]))
        remote.checkpoint()
        if unusable == "refused":
            remote._stream._log.checkpoint.state += b"!"
        daemon.restart(env=upgrade if unusable == "from other code" else None)
        with pytest.warns(RestartWarning):
            cleaned += remote.process_all(signal[30:])
        assert remote.latency > 30
        np.testing.assert_array_equal(np.concatenate([*cleaned, remote.flush()])[remote.latency :], signal.ravel())


def test_a_caller_that_makes_the_warning_an_error_can_call_again(daemon, upgrade):
    with RemoteDenoiser(daemon.endpoint, 1000) as remote:
        remote.checkpoint()
        daemon.restart(env=upgrade)
        with pytest.raises(RestartWarning):
            remote.process(noise(50))
        np.testing.assert_array_equal(remote.process(noise(50)), Denoiser(1000).process(noise(50)))


def test_a_client_that_knows_nothing_of_upgrades_keeps_its_place_in_the_stream(daemon, upgrade):
    request, signal = opening(), noise(2, 100)
    with Raw(daemon.endpoint) as raw:
        raw.ask(request)
        saved = raw.ask(chunk(request["stream"], 0, signal[0], checkpoint=True))["checkpoint"]
    daemon.restart(env=upgrade)
    with Raw(daemon.endpoint) as raw:
        opened = raw.ask(request | {"checkpoint": saved})
        result = raw.ask(chunk(request["stream"], 1, signal[1], checkpoint=True))
        deliberate = raw.ask(request | {"checkpoint": result["checkpoint"] | {"state": saved["state"]}})
    assert (opened["seq"], opened["afresh"], result["frame"]) == (1, True, 100)
    np.testing.assert_array_equal(samples_of(result), Denoiser(1000).process(signal[1]))
    assert "another version" in deliberate["message"]
    assert "started a stream afresh" in daemon.log


@pytest.mark.parametrize("changed", ["listener/revision.py", "memory/hearing/revision.py"])
def test_an_upgraded_listener_forgets_what_it_heard_but_not_the_time(tmp_path, changed):
    stream, places = amid(clips(call, ["up", "down"], each=3, seed=1)[0])
    expected, middle = hear(Listener(call_model()), stream), (places[2][1] + places[3][0]) // 2
    call_model().save(tmp_path / "calls.rtsnn")
    with (
        Daemon("classifier", "--model", tmp_path / "calls.rtsnn") as daemon,
        RemoteListener(daemon.endpoint, name="room") as listener,
        EventSubscriber(daemon.endpoint, "room") as subscriber,
    ):
        events = listener.process(stream[:middle])
        noticed = [subscriber.receive(5) for _ in events]
        old = listener.checkpoint()
        daemon.restart(env=other_code(tmp_path, changed))
        with pytest.warns(RestartWarning):
            listener.process([])
        wait_until(lambda: subscriber.receive(0) is None and daemon.status().named[0].subscribers)
        with pytest.raises(InputError, match="another version"):
            listener.restore(old)
        events += hear(listener, stream[middle:])
        noticed += iter(lambda: subscriber.receive(0.3), None)
    assert [event.label for event in events] == [event.label for event in expected]
    np.testing.assert_allclose([event.start for event in events], [event.start for event in expected], atol=400)
    assert [(one.event, one.missed) for one in noticed] == [(event, 0) for event in events]


def test_an_upgrade_that_leaves_the_denoiser_alone_changes_no_sample(daemon, tmp_path):
    signal = noise(2, 100)
    with RemoteDenoiser(daemon.endpoint, 1000) as remote:
        head = remote.process(signal[0])
        remote.checkpoint()
        daemon.restart(env=other_code(tmp_path, "cli/revision.py"))
        cleaned = np.concatenate([head, remote.process(signal[1])])
    np.testing.assert_array_equal(cleaned, Denoiser(1000).process(signal.ravel()))


@pytest.mark.parametrize("seed", range(3))
def test_any_mix_of_calls_losses_and_limits_gives_the_local_samples(daemon, seed):
    rng, settings = np.random.default_rng(seed), {"sample_rate": 16_000, "preset": "audio"}
    local, expected = Denoiser(**settings), deque()
    with RemoteDenoiser(daemon.endpoint, **settings) as remote, Raw(daemon.endpoint) as rival:
        for turn in range(300):
            samples, roll = noise(rng.choice([0, 1, 100, 3000, 30_000]), seed=turn), rng.random()
            if roll < 0.03:
                daemon.reconfigure(f"limits.node_steps = {rng.choice([20_000, 300_000, 2**24])}")
            elif roll < 0.15:  # the daemon loses the stream, perhaps in the middle of a chunk's pieces
                rival.open(stream=remote._stream._opening.stream)
            elif roll < 0.2:
                local.strength = remote.strength = rng.random()
            elif roll < 0.25:
                np.testing.assert_array_equal(remote.flush(), local.flush())
            elif roll < 0.4:
                np.testing.assert_array_equal(remote.process(samples), local.process(samples))
            elif roll < 0.75 and remote.pending < 8:
                remote.submit(samples)
                expected.append(local.process(samples))
            elif remote.pending:
                np.testing.assert_array_equal(remote.collect().samples, expected.popleft())
        assert daemon.status().counts["restores"] > 5
