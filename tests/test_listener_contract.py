"""`Listener` and `RemoteListener` behave alike."""

from contextlib import ExitStack
from itertools import pairwise

import numpy as np
import pytest

from rtsnn import InputError, Listener, RemoteListener
from tests.daemons import Daemon
from tests.recordings import CALLS, RATE, amid, call, call_model, clips, hear

STREAM, PLACES = amid(clips(call, CALLS, each=2, seed=1)[0])


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    call_model().save(path := tmp_path_factory.mktemp("model") / "calls.rtsnn")
    with Daemon("classifier", "--model", path) as daemon:
        yield daemon


@pytest.fixture(params=["local", "remote"])
def listen(request):
    if request.param == "local":
        yield lambda **options: Listener(call_model(), **options)
        return
    endpoint = request.getfixturevalue("daemon").endpoint
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(RemoteListener(endpoint, **options))


@pytest.fixture(scope="module")
def expected():
    events = hear(Listener(call_model()), STREAM, len(STREAM))
    assert [event.label for event in events] == ["up", "up", "down", "down"]
    return events


@pytest.mark.parametrize("seed", range(3))
def test_any_chunking_gives_the_same_events(listen, expected, seed):
    cuts = np.sort([0, 0, 1, 2, *np.random.default_rng(seed).integers(len(STREAM), size=10**seed), len(STREAM)])
    listener = listen()
    assert [event for start, end in pairwise(cuts) for event in listener.process(STREAM[start:end])] == expected


@pytest.mark.parametrize(
    ("stream", "options"),
    [
        ((STREAM * 2**15).astype(np.int16), {}),
        (STREAM.astype(np.float32)[:, None], {}),
        (STREAM, {"denoise": True}),
        (np.fft.irfft(np.fft.rfft(STREAM), len(STREAM) * 441 // 80), {"sample_rate": 44_100}),
    ],
    ids=["int16", "column", "denoised", "44.1 kHz"],
)
def test_other_forms_give_the_same_labels_at_the_same_times(listen, expected, stream, options):
    listener = listen(**options)
    events = hear(listener, stream, 5000)
    assert [event.label for event in events] == [event.label for event in expected]
    middles = [(event.start + event.end) / 2 / listener.sample_rate for event in events]
    assert middles == pytest.approx([(event.start + event.end) / 2 / RATE for event in expected], abs=0.02)


def test_flush_gives_the_event_under_way_and_starts_afresh(listen, expected):
    listener = listen()
    assert listener.flush() == listener.process(STREAM[: PLACES[0][1]]) == []
    assert [event.label for event in listener.flush()] == ["up"]
    listener.process(STREAM[:9000])
    listener.reset()
    assert listener.process(STREAM) == expected


def test_an_event_comes_within_the_latency(listen, expected):
    listener = listen()
    assert listener.process(STREAM[: expected[0].end + listener.latency]) == expected[:1]
    assert listener.latency < 0.3 * RATE


def test_refusals_change_nothing_and_checkpoints_move_between_kinds(listen, expected):
    listener, local = listen(), Listener(call_model())
    listener.process(STREAM[:9000])
    with pytest.raises(InputError, match="transpose"):
        listener.process(np.zeros((1, 50)))
    for blob in b"junk", Listener(call_model(), 16_000).checkpoint():
        with pytest.raises(InputError, match="afresh"):
            listener.restore(blob)
    local.restore(listener.checkpoint())
    assert local.process(STREAM[9000:]) == listener.process(STREAM[9000:]) == expected


@pytest.mark.parametrize("sensitivity", [-0.1, 2, float("nan"), "high"])
def test_a_bad_sensitivity_is_refused(listen, sensitivity):
    with pytest.raises(InputError, match="sensitivity"):
        listen(sensitivity=sensitivity)


@pytest.mark.parametrize("rate", [0, float("nan"), "fast", 8])
def test_a_bad_rate_is_refused(listen, rate):
    with pytest.raises(InputError, match="rate"):
        listen(sample_rate=rate)
