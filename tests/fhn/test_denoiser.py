"""What the engine promises for every preset. The contract that remote denoisers share is tested apart."""

import copy
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

from rtsnn import Denoiser, InputError, denoise
from rtsnn.fhn.denoiser import footprint
from tests.fhn.signals import bits, noise, tones

RATE = 8000
SETTINGS = {
    "sensor": {},
    "sensor with everything": {"lookahead_s": 0.005, "mains_hz": 50, "bandwidth_hz": 300},
    "sensor without drift": {"drift_hz": 300, "lookahead_s": 0.02},
    "levels": {"preset": "levels"},
    "audio": {"preset": "audio"},
    "paper": {"preset": "paper", "window_s": 0.1},
}


@pytest.fixture(params=SETTINGS.values(), ids=SETTINGS)
def settings(request):
    return request.param


def stream(frames=6000, channels=None):
    signal = tones(frames) + bits(frames) + noise(frames, 0.2)
    return signal if channels is None else np.stack([np.roll(signal, 77 * c) for c in range(channels)], axis=1)


def troubled(random, frames):
    """Pieces of silence, noise, tones, rails and gaps, at wildly different sizes."""
    pieces = []
    while sum(map(len, pieces)) < frames:
        length, size = int(10 ** random.uniform(0, 3.3)), 10.0 ** random.choice([-300, -30, -6, 0, 0, 0, 3, 30, 300])
        shapes = (
            np.zeros(length),
            np.ones(length),
            random.normal(size=length),
            np.sin(np.arange(length) * random.random()),
        )
        pieces.append(size * (*shapes, np.full(length, np.nan), np.arange(length))[random.integers(6)])
    return np.concatenate(pieces)[:frames]


@pytest.mark.parametrize("seed", range(4))
def test_any_cuts_and_checkpoints_give_the_same_finite_samples(settings, seed):
    random = np.random.default_rng(seed)
    signal = np.stack([stream(), *(troubled(random, 6000) for _ in range(8))], axis=1)
    whole = Denoiser(RATE, channels=9, **settings).process(signal)
    denoiser, pieces = Denoiser(RATE, channels=9, **settings), []
    for chunk in np.split(signal, np.sort([*random.integers(0, 6000, 40), *range(3000, 3040)])):
        pieces.append(denoiser.process(chunk))
        saved, denoiser = denoiser.checkpoint(), Denoiser(RATE, channels=9, **settings)
        denoiser.restore(saved)
    np.testing.assert_array_equal(np.concatenate(pieces), whole)
    kept = 6000 - denoiser.latency
    np.testing.assert_array_equal(np.isfinite(whole[denoiser.latency :]), np.isfinite(signal[:kept]))
    assert denoiser.missing == np.isnan(signal).sum()


def test_a_troubled_channel_leaves_the_others_untouched(settings):
    calm, settings = stream(channels=3), settings | ({"related": False} if settings == SETTINGS["audio"] else {})
    mixed = calm.copy()
    mixed[:, 1] = troubled(np.random.default_rng(5), len(calm))
    np.testing.assert_array_equal(denoise(mixed, RATE, **settings)[:, ::2], denoise(calm, RATE, **settings)[:, ::2])


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda denoiser: pickle.loads(pickle.dumps(denoiser))])
def test_a_copy_carries_on_alone(settings, clone):
    denoiser, signal = Denoiser(RATE, strength=0.9, **settings), stream()
    denoiser.process(signal[:2501])
    twin = clone(denoiser)
    np.testing.assert_array_equal(denoiser.process(signal[2501:]), twin.process(signal[2501:]))


def test_threads_do_not_disturb_each_other(settings):
    signals = [np.roll(stream(20_000, 8), shift, axis=0) for shift in range(4)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda signal: denoise(signal, RATE, **settings), signals))
    np.testing.assert_array_equal(together, [denoise(signal, RATE, **settings) for signal in signals])


@pytest.mark.parametrize("dtype", ["int16", "int32", "float32"])
def test_every_sample_type_gives_the_same_result_within_rounding(settings, dtype):
    counts = np.rint(stream() * 3000)
    cleaned = denoise(counts.astype(dtype), RATE, **settings)
    assert cleaned.dtype == dtype
    np.testing.assert_allclose(cleaned, denoise(counts, RATE, **settings), atol=0.5)


@pytest.mark.parametrize("dtype", [np.int16, np.int32, np.float32])
def test_results_saturate(dtype):
    top = float((np.finfo if dtype is np.float32 else np.iinfo)(dtype).max)
    railed = np.clip(1.5 * np.sin(np.arange(5000) / 9) + noise(5000, 0.05), -1, 1) * top
    exact = denoise(railed.astype(dtype).astype(float), RATE, drift_hz=40)
    assert exact.max() > top
    np.testing.assert_allclose(
        denoise(railed.astype(dtype), RATE, drift_hz=40),
        np.clip(exact, -top - 1, top),
        atol=0.5,
        rtol=1e-7 * (dtype is np.float32),
    )


def test_strength_zero_is_the_delayed_input(settings):
    denoiser, signal = Denoiser(RATE, strength=0, **settings), stream()
    output = np.concatenate([denoiser.process(signal), denoiser.flush()])
    np.testing.assert_array_equal(output, np.r_[np.zeros(denoiser.latency), signal])


def test_a_change_of_strength_fades_in(settings):
    denoiser, signal = Denoiser(RATE, **settings), stream()
    full = copy.deepcopy(denoiser).process(signal)[3000:]
    denoiser.process(signal[:3000])
    denoiser.strength = 0
    raw = signal[3000 - denoiser.latency :][:3000]
    strength = np.maximum(1 - np.arange(1, 3001) / (0.02 * RATE), 0)
    np.testing.assert_allclose(denoiser.process(signal[3000:]), raw + strength * (full - raw), atol=1e-9)


def test_memory_does_not_grow_with_the_stream(settings):
    denoiser, chunk = Denoiser(RATE, **settings), stream(1000)
    denoiser.process(chunk)
    tracemalloc.start()
    for _ in range(200):
        denoiser.process(chunk)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * chunk.nbytes
    assert len(denoiser.checkpoint()) == pytest.approx(footprint(denoiser.settings).state_bytes, abs=64)


def test_nodes_can_be_read_at_any_time(settings):
    denoiser = Denoiser(RATE, channels=2, **settings)
    for frames in 0, 3, 6000:
        denoiser.process(stream(channels=2)[:frames])
        output, correlation, gate = denoiser.nodes()
        assert output.shape == correlation.shape == gate.shape == (2, footprint(denoiser.settings).node_steps // 2)
        assert np.isfinite(output).all()
        assert (abs(correlation) <= 1).all()
        assert ((gate >= 0) & (gate <= 1.0001)).all()
    assert gate.max() > 0
    assert abs(correlation).max() > 0.2


@pytest.mark.parametrize("seed", range(3))
def test_a_damaged_checkpoint_is_refused_or_harmless(settings, seed):
    random, denoiser = np.random.default_rng(seed), Denoiser(RATE, **settings)
    denoiser.process(stream(1000))
    saved, refusals = denoiser.checkpoint(), 0
    for count in 2 ** random.integers(0, 12, 40):
        damaged = np.frombuffer(saved, np.uint8).copy()
        damaged[random.integers(0, len(saved), count)] = random.integers(0, 256, count)
        before = denoiser.checkpoint()
        try:
            denoiser.restore(damaged.tobytes())
        except InputError:
            refusals += 1
            assert denoiser.checkpoint() == before
        assert len(denoiser.process(stream(600))) == 600
    assert 0 < refusals < 40


@pytest.mark.parametrize("seed", range(4))
def test_coupled_channels_survive_any_input_and_any_checkpoint_that_is_let_in(seed):
    random = np.random.default_rng(seed)
    signal = np.stack([stream(), stream()[::-1], troubled(random, 6000), troubled(random, 6000)], axis=1)
    sample = noise((400, 4)).cumsum(axis=0) + np.sin(np.arange(400))[:, None] if seed % 2 else None
    denoiser = Denoiser(
        RATE, channels=4, related=True, reference=[3], drift_hz=300, lookahead_s=0.02, noise_sample=sample
    )
    np.testing.assert_array_equal(np.isfinite(denoiser.process(signal)[160:]), np.isfinite(signal[:-160]))
    saved = denoiser.checkpoint()
    denoiser.restore(saved)
    for _ in range(60):
        damaged = np.frombuffer(saved, np.uint8).copy()
        damaged[random.integers(0, len(saved), 60)] = random.integers(0, 64, 60)
        with suppress(InputError):
            denoiser.restore(damaged.tobytes())
        assert len(denoiser.process(signal[:300])) == 300


def test_a_checkpoint_fits_only_its_own_settings():
    with pytest.raises(InputError, match="other settings"):
        Denoiser(RATE, seed=1).restore(Denoiser(RATE).checkpoint())


def test_a_transposed_recording_is_refused_before_any_large_allocation():
    wide = np.broadcast_to(np.float32(0), (2, 10**9))
    for attempt in lambda: denoise(wide, RATE), lambda: Denoiser(RATE, channels=2).process(wide):
        with pytest.raises(InputError, match="transpose"):
            attempt()
    assert denoise(np.zeros((2, 5)), RATE, channels=5).shape == (2, 5)


@pytest.mark.parametrize("frames", [0, 1, 5, 100])
def test_short_recordings_keep_their_length(settings, frames):
    assert denoise(stream(channels=1)[:frames], RATE, **settings).shape == (frames, 1)


@pytest.mark.parametrize("rate", [0, -1, np.nan, np.inf, "fast", None])
def test_a_bad_rate_is_refused(rate):
    with pytest.raises(ValueError, match="sample_rate"):
        Denoiser(rate)


@pytest.mark.parametrize("channels", [2, 9, 40])
def test_the_number_of_cores_changes_no_sample(settings, channels, monkeypatch):
    outputs, states = [], []
    for cores in 1, 3:
        monkeypatch.setattr("rtsnn.cores.usable_cores", lambda cores=cores: cores)
        denoiser, signal = Denoiser(RATE, channels=channels, **settings), stream(8000, channels)
        signal[::701, ::2] = np.nan
        opening = denoiser.process(signal[:50])
        denoiser.strength = 0.5
        outputs.append(np.concatenate([opening, denoiser.process(signal[50:])]))
        states.append(denoiser.checkpoint())
        assert denoiser.missing == np.isnan(signal).sum()
    np.testing.assert_array_equal(*outputs)
    assert states[0] == states[1]


def test_chunks_of_one_shape_may_differ_in_every_other_way(settings):
    counts = np.rint(stream(1400, 2) * 3000)
    forms = [np.copy, np.asfortranarray, np.int16, np.ndarray.tolist, lambda chunk: chunk.astype(">f8"), np.float32]
    forms.append(lambda chunk: np.broadcast_to(chunk.repeat(2, axis=0)[::2], chunk.shape))
    denoiser = Denoiser(RATE, channels=2, **settings)
    pieces = [denoiser.process(form(chunk)) for form, chunk in zip(forms, np.split(counts, 7), strict=True)]
    assert [piece.dtype.char for piece in pieces] == list("ddhddfd")
    whole = Denoiser(RATE, channels=2, **settings).process(counts)
    np.testing.assert_allclose(np.concatenate(pieces), whole, atol=0.5)


def test_a_setting_out_of_range_is_explained_in_words():
    with pytest.raises(InputError, match=r"strength must be at most 1$"):
        Denoiser(RATE, strength=50)
