"""The protocol as a stranger's client meets it."""

import numpy as np
import pytest

from rtsnn import Denoiser, RemoteDenoiser
from tests.daemons import Daemon
from tests.raw import Raw, array, chunk, noise, opening, samples_of


@pytest.fixture(scope="module")
def daemon():
    with Daemon() as daemon:
        yield daemon


@pytest.fixture
def raw(daemon):
    with Raw(daemon.endpoint) as raw:
        yield raw


def test_interleaved_clients_each_get_what_they_would_alone(daemon):
    signals = noise(2, 20, 100)
    with RemoteDenoiser(daemon.endpoint, 1000) as first, RemoteDenoiser(daemon.endpoint, 1000) as second:
        cleaned = np.array([(first.process(a), second.process(b)) for a, b in zip(*signals, strict=True)])
    for index, signal in enumerate(signals):
        np.testing.assert_array_equal(cleaned[:, index].ravel(), Denoiser(1000).process(signal.ravel()))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"op": "dance"}, "dance"),
        ({"seq": -1}, "seq"),
        ({"colour": "red"}, "colour"),
        ({"strength": 7}, "strength"),
        ({"samples": array(noise(4)) | {"shape": [5]}}, "16 bytes"),
        ({"samples": array(noise(4, 3)), "strength": 0.1}, "channels"),
        ({"samples": array(np.zeros(4, np.float16))}, "float16"),
        ({"timestamp": array(np.zeros(3))}, "timestamp"),
    ],
)
def test_a_bad_chunk_is_refused_by_name_and_changes_nothing(raw, change, words):
    stream, signal = raw.open(), noise(2, 50)
    raw.ask(chunk(stream, 0, signal[0]))
    refusal = raw.ask(chunk(stream, 1, signal[1], id=9) | change)
    assert (refusal["op"], refusal["code"], refusal["id"]) == ("refused", "invalid", 9)
    assert words in refusal["message"]
    expected = Denoiser(1000).process(signal.ravel())[50:]
    np.testing.assert_array_equal(samples_of(raw.ask(chunk(stream, 1, signal[1]))), expected)


@pytest.mark.parametrize("frames", [[b""], [b"\xc1"], [b'{"op": "hello"}'], [b"\x91" * 50_000], [b"", b"\x80"]])
def test_bytes_that_are_no_message_get_one_refusal(raw, frames):
    raw.socket.send_multipart(frames)
    assert raw.receive()["code"] == "invalid"
    assert raw.ask({"op": "hello", "version": 1})["service"] == "denoiser"


def test_another_protocol_version_is_refused(raw):
    assert "version 1, not 2" in raw.ask({"op": "hello", "version": 2})["message"]


def test_a_step_out_of_sequence_or_from_another_connection_gets_resync(daemon, raw):
    stream = raw.open()
    with Raw(daemon.endpoint) as other:
        assert other.ask(chunk(stream, 0, noise(4)))["op"] == "resync"
        other.ask({"op": "close", "stream": stream})
    assert [raw.ask(chunk(stream, seq, noise(4)))["op"] for seq in (1, 0, 0)] == ["resync", "result", "resync"]


def test_a_damaged_checkpoint_does_not_replace_the_stream(raw):
    stream = raw.open()
    saved = raw.ask(chunk(stream, 0, noise(40), checkpoint=True))["checkpoint"]
    damaged = saved | {"state": saved["state"][:16] + b"\xff" * (len(saved["state"]) - 16)}
    assert "checkpoint" in raw.ask(opening(stream=stream, checkpoint=damaged))["message"]
    assert raw.ask(chunk(stream, 1, noise(4)))["frame"] == 40


def test_timestamps_come_back_untouched_and_gaps_are_counted(daemon, raw):
    stream, before = raw.open(), daemon.status().counts["gap_frames"]
    times = [10, 10.1, 10.1, 3.0, 3.5, 1_700_000_000_123_456_789, float("inf")]
    results = [raw.ask(chunk(stream, seq, noise(100), timestamp=time)) for seq, time in enumerate(times)]
    assert [result["timestamp"] for result in results] == times
    assert [result.get("gap", 0) for result in results] == [0, 0, 0, 0, 400, 0, 0]
    assert daemon.status().counts["gap_frames"] == before + 400


@pytest.mark.parametrize(
    ("stamps", "seeds", "repeats", "jumps"),
    [
        ([0, 0.004, 0.004, 0.008], [0, 1, 1, 2], 1, 0),
        ([0, 0, 0, 0.012], [0, 1, 2, 3], 0, 0),
        ([0, 0.004, 0.008, 0.012], [0, 0, 0, 0], 0, 0),
        ([5, 5.004, 1, 1.004], [0, 1, 2, 3], 0, 1),
        ([[0, 1, 2, 3], [0, 1, 2, 3], [2, 3, 4, 5], [6, 7, 1, 2]], [0, 0, 1, 2], 1, 2),
    ],
    ids=["a repeat", "a bunch", "a steady signal", "a jump", "a stamp a frame"],
)
def test_repeated_chunks_and_clocks_that_go_back_are_counted(daemon, stamps, seeds, repeats, jumps):
    before = daemon.status().counts
    with RemoteDenoiser(daemon.endpoint, 1000) as remote:
        for stamp, seed in zip(stamps, seeds, strict=True):
            remote.submit(noise(4, seed=seed), stamp)
            remote.collect()
    counts = daemon.status().counts
    assert [counts[name] - before[name] for name in ("repeated_chunks", "clock_jumps")] == [repeats, jumps]
