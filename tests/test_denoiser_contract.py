"""What every denoiser promises, in this process or in a daemon."""

from contextlib import ExitStack
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from rtsnn import Denoiser, InputError, RemoteDenoiser
from rtsnn.settings import PRESETS
from tests.daemons import Daemon

RATE = 16_000


@pytest.fixture(scope="module")
def daemon():
    with Daemon() as daemon:
        yield daemon


@pytest.fixture(params=["local", "remote"])
def make(request, daemon):
    with ExitStack() as stack:

        def remote(*args, **settings):
            return stack.enter_context(RemoteDenoiser(daemon.endpoint, *args, **settings))

        yield Denoiser if request.param == "local" else remote


def noisy(*shape, dtype=np.float32, seed=0):
    tone = np.sin(np.arange(shape[0]) / 20).reshape(-1, *[1] * (len(shape) - 1))
    return (1000 * (tone + np.random.default_rng(seed).normal(0, 0.3, shape))).astype(dtype)


@pytest.mark.parametrize("preset", PRESETS)
def test_chunking_changes_no_sample(make, preset):
    signal = noisy(3000, 2)
    cuts = [0, 0, 1, 2, 258, *sorted(np.random.default_rng(1).integers(258, 3000, 12)), 3000]
    denoiser, reference = make(RATE, preset, 2), Denoiser(RATE, preset, 2)
    pieces = [denoiser.process(signal[start:end]) for start, end in pairwise(cuts)]
    np.testing.assert_array_equal(np.concatenate(pieces), reference.process(signal), strict=True)
    assert denoiser.latency == reference.latency
    np.testing.assert_array_equal(denoiser.flush(), reference.flush(), strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int16", "int32", "int8", "uint32", "int64"])
@pytest.mark.parametrize("shape", [(0,), (0, 1), (50,), (50, 1)])
def test_result_has_the_chunks_form_and_the_chunk_is_untouched(make, dtype, shape):
    chunk = (abs(noisy(*shape)) / 20).astype(dtype)
    before = chunk.copy()
    cleaned = make(RATE).process(chunk)
    assert (cleaned.shape, cleaned.dtype, cleaned.flags.writeable) == (shape, dtype, True)
    np.testing.assert_array_equal(chunk, before)


def test_lists_strided_and_big_endian_arrays_are_taken(make):
    signal = noisy(100, dtype=np.float64)
    expected = Denoiser(RATE).process(signal)
    for chunk in signal.tolist(), signal.repeat(2)[::2], signal.astype(">f8"):
        np.testing.assert_array_equal(make(RATE).process(chunk), expected)


@pytest.mark.parametrize("ending", ["flush", "reset"])
def test_a_stream_starts_afresh(make, ending):
    denoiser, signal = make(RATE, "audio"), noisy(1000)
    first = denoiser.process(signal)
    getattr(denoiser, ending)()
    np.testing.assert_array_equal(denoiser.process(signal), first)


def test_strength_moves_mid_stream(make):
    outputs = []
    for denoiser in make(RATE, strength=0.8), Denoiser(RATE, strength=0.8):
        denoiser.process(noisy(500))
        denoiser.strength = 0.25
        with pytest.raises(InputError, match="strength"):
            denoiser.strength = 2
        assert denoiser.strength == denoiser.settings.strength == 0.25
        outputs.append(denoiser.process(noisy(500)))
    np.testing.assert_array_equal(*outputs)


def test_missing_samples_are_counted(make):
    denoiser, signal = make(RATE), noisy(100)
    signal[[10, 20]] = np.nan, np.inf
    assert np.flatnonzero(np.isnan(denoiser.process(signal))).tolist() == [10, 20]
    assert denoiser.missing == 2


def test_the_report_is_the_same_and_survives_a_checkpoint(make):
    denoiser, reference, signal = make(RATE, channels=2), Denoiser(RATE, channels=2), noisy(3000, 2)
    signal[1500, 1] = 1e6
    reference.process(signal[:2000])
    denoiser.restore(reference.checkpoint())
    for each in denoiser, reference:
        each.process(signal[2000:])
    assert denoiser.report() == reference.report()
    assert [(found.samples, found.outliers_kept) for found in denoiser.report()] == [(3000, 0), (3000, 1)]


def test_masks_and_frames_come_back_as_they_went(make):
    masked, frame = np.ma.masked_greater(noisy(300), 1200), pd.DataFrame({"x": noisy(300), "note": "ok"})
    np.testing.assert_array_equal(make(RATE).process(masked).mask, masked.mask)
    pd.testing.assert_frame_equal(make(RATE).process(frame), Denoiser(RATE).process(frame))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "settings",
    [
        {"related": True, "outliers": "remove"},
        {"reference": [3], "drift_hz": 200},
        {"noise_sample": noisy(900, 4).cumsum(axis=0), "lookahead_s": 0.002},
        {"related": True, "reference": [0, 1], "drift_hz": 500, "lookahead_s": 0.01, "mains_hz": 50},
    ],
    ids=lambda settings: ", ".join(settings),
)
def test_coupled_channels_are_exact_through_any_cuts_and_checkpoints(make, settings, seed):
    random, signal = np.random.default_rng(seed), noisy(5000, 4, dtype=float, seed=seed)
    signal[:, 1] = signal[::4, 1].repeat(4)
    signal[:, 2] = lfilter([1], [1, -0.7], random.normal(size=5000))
    signal[random.integers(2000, 5000, 9), random.integers(0, 4, 9)] = [np.nan, 1e9, -1e300] * 3
    expected = Denoiser(RATE, channels=4, **settings).process(signal)
    denoisers, pieces = [make(RATE, channels=4, **settings), Denoiser(RATE, channels=4, **settings)], []
    for chunk in np.split(signal, np.sort([*random.integers(0, 5000, 8), 3000, 3001])):
        pieces.append(denoisers[0].process(chunk))
        denoisers[1].restore(denoisers[0].checkpoint())
        denoisers.reverse()
    np.testing.assert_array_equal(np.concatenate(pieces), expected)
    latency = denoisers[0].latency
    np.testing.assert_array_equal(np.isfinite(expected[latency:]), np.isfinite(signal[: 5000 - latency]))


def test_nodes_can_be_read(make):
    denoiser, reference = make(RATE, "paper", 2, nodes=5), Denoiser(RATE, "paper", 2, nodes=5)
    denoiser.process(noisy(300, 2))
    reference.process(noisy(300, 2))
    np.testing.assert_array_equal(denoiser.nodes(), reference.nodes(), strict=True)


def test_checkpoints_move_between_local_and_remote(make):
    source, middle, target = Denoiser(RATE, "audio", strength=0.5), make(RATE, "audio"), Denoiser(RATE, "audio")
    source.process(noisy(700, dtype=np.int16))
    middle.restore(source.checkpoint())
    assert middle.strength == 0.5
    target.restore(middle.checkpoint())
    assert target.checkpoint() == source.checkpoint()
    np.testing.assert_array_equal(middle.flush(), source.flush(), strict=True)


def test_a_refusal_leaves_the_stream_as_it_was(make):
    denoiser, signal = make(RATE, channels=2), noisy(600, 2)
    head = denoiser.process(signal[:300])
    with pytest.raises(InputError, match="transpose"):
        denoiser.process(signal.T)
    with pytest.raises(InputError, match="float32"):
        denoiser.process(signal.astype(complex))
    with pytest.raises(InputError, match="checkpoint"):
        denoiser.restore(denoiser.checkpoint()[:-1])
    whole = np.concatenate([head, denoiser.process(signal[300:])])
    np.testing.assert_array_equal(whole, Denoiser(RATE, channels=2).process(signal))


@pytest.mark.parametrize("settings", [{"preset": "magic"}, {"strenght": 1}, {"channels": 0}, {"nodes": 5}])
def test_bad_settings_are_refused_by_name(make, settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        make(RATE, **settings)
