"""Noise as instruments make it: filtered, held, shared between channels, or on a signal that repeats."""

import numpy as np
import pytest
from scipy import signal

from rtsnn import Denoiser, InputError, denoise
from rtsnn.fhn.denoiser import footprint
from tests.fhn.signals import heartbeats, noise, snr

FRAMES = 16_000
TIME = np.arange(FRAMES)
STEPS = noise(8, seed=5).repeat(FRAMES // 8)
FILTERS = {"Butterworth": signal.butter(3, 0.3), "running mean": ([1], [1, -0.7]), "mean of three": (np.ones(3), [1])}


def live(x, **settings):
    return denoise(x, 1000, lookahead_s=0, **settings)


def filtered(name, frames=FRAMES, seed=0):
    x = signal.lfilter(*FILTERS[name], noise(frames, seed=seed))
    return 0.3 * x / x.std()


def gain(clean, noisy, cleaned, skip=0.3):
    return snr(clean, cleaned, skip) - snr(clean, noisy, skip)


@pytest.mark.parametrize("name", FILTERS)
def test_filtered_noise_is_found_unaided(name):
    noisy = STEPS + filtered(name)
    assert gain(STEPS, noisy, live(noisy)) > 8
    assert gain(STEPS, noisy, denoise(noisy, 1000)) > 11


def test_a_tone_and_a_burst_in_filtered_noise_are_kept():
    clean = 0.5 * np.sin(1.1 * TIME) + (abs(TIME - 12_000) < 500) * 10 * filtered("running mean", seed=1)
    noisy = clean + filtered("Butterworth")
    assert gain(clean, noisy, live(noisy)) > 2


@pytest.mark.parametrize(
    "shape",
    [
        signal.butter(2, (0.05, 0.2), "band"),
        ([1], [1, -0.995]),
        ([1], np.poly([0.9, 0.97 * np.exp(0.4j), 0.97 * np.exp(-0.4j)]).real),
    ],
    ids=["band-passed", "rising toward low frequencies", "with a peak"],
)
def test_a_random_signal_of_another_shape_is_kept(shape):
    x = signal.lfilter(*shape, noise(FRAMES))
    assert snr(x, live(x)) > 20


def test_a_random_signal_above_white_noise_is_kept():
    clean = signal.lfilter(*signal.butter(4, 0.12), noise(FRAMES, 3, seed=1))
    noisy = clean + noise(FRAMES, 0.3)
    assert gain(clean, noisy, live(noisy)) > 1


@pytest.mark.parametrize("hold", [2, 3.5, 5, 10])
def test_a_reading_that_is_logged_several_times_counts_once(hold):
    clean = np.sin(TIME / 900)
    noisy = (clean + noise(FRAMES, 0.3))[(TIME // hold * hold).astype(int)]
    assert gain(clean, noisy, live(noisy)) > 8
    assert gain(clean, noisy, denoise(noisy, 1000)) > 9


def test_a_noise_sample_settles_any_colour_and_any_lines():
    time = np.arange(FRAMES + 2000)
    lines = np.sin(np.outer(time, 0.23 * np.arange(1, 11) ** 1.03)) @ np.linspace(0.3, 0.1, 10)
    rumble = signal.lfilter(*signal.butter(1, (0.1, 0.3), "band"), noise(len(time), 0.5)) + noise(
        len(time), 0.05, seed=1
    )
    interference = 40 + lines + rumble
    noisy = STEPS + interference[2000:]
    assert gain(STEPS + 40, noisy, live(noisy)) < 2
    assert gain(STEPS + 40, noisy, live(noisy, noise_sample=interference[:2000])) > 14


def test_each_channel_has_its_own_noise_sample():
    sample = np.c_[filtered("Butterworth", 2000, seed=1), noise(2000, 50)]
    noisy = np.c_[STEPS + filtered("Butterworth"), 100 * STEPS + noise(FRAMES, 50, seed=2)]
    apart = [live(noisy[:, index], noise_sample=sample[:, index]) for index in range(2)]
    np.testing.assert_array_equal(live(noisy, noise_sample=sample), np.column_stack(apart))


@pytest.mark.parametrize(
    ("sample", "complaint"),
    [
        (noise((100, 2)), "has 100 readings in channel 1; record at least 256"),
        (np.c_[noise(500), np.ones(500)], "flat in channel 2"),
        (np.full((500, 2), np.nan), "has 0 readings"),
        (noise(500), r"shape \(frames, 2\)"),
        (noise((2, 500)), r"shape \(frames, 2\)"),
        (np.zeros((0, 2)), "has 0 readings"),
    ],
)
def test_a_useless_noise_sample_is_refused(sample, complaint):
    with pytest.raises(InputError, match=complaint):
        Denoiser(1000, channels=2, noise_sample=sample)


def cycle(frames=FRAMES):
    return np.resize(noise(15, seed=7).repeat(np.arange(8, 38, 2)), frames)


def test_a_signal_that_repeats_gains_more_than_one_that_does_not():
    repeating, fresh = cycle(), noise(FRAMES, seed=8)[np.cumsum(np.diff(cycle(), prepend=0) != 0)]
    gains = [gain(clean, clean + noise(FRAMES, 0.4), live(clean + noise(FRAMES, 0.4))) for clean in (repeating, fresh)]
    assert gains[0] > gains[1] + 6


@pytest.mark.parametrize("gap", [100, 900, 3000])
def test_a_cycle_is_found_again_after_a_gap(gap):
    noisy, after = cycle() + noise(FRAMES, 0.4), slice(8000 + gap, 9000 + gap)
    noisy[8000 : 8000 + gap] = np.nan
    assert gain(cycle()[after], noisy[after], live(noisy)[after], skip=0.1) > 6.5


@pytest.mark.parametrize("lookahead_s", [0, 0.128])
def test_an_ectopic_beat_keeps_its_shape(lookahead_s):
    usual, peaks = heartbeats()
    ecg, spans = usual.copy(), [slice(peak - 40, peak + 100) for peak in peaks[20:-1:9]]
    for span in spans:
        time = np.arange(-40, 100)
        ecg[span] = usual[span.start] - 0.9 * np.exp(-((time / 14) ** 2)) + 0.4 * np.exp(-(((time - 55) / 22) ** 2))
    cleaned = denoise(ecg + noise(len(ecg), 0.08), 1000, lookahead_s=lookahead_s)
    for span in spans:
        assert np.std((cleaned - ecg)[span]) < 0.06
        assert cleaned[span].min() == pytest.approx(ecg[span].min(), rel=0.15)


def mixed(channels=10, sources=2):
    random = np.random.default_rng(0)
    waves = signal.lfilter(*signal.butter(2, 0.15), random.normal(size=(FRAMES, sources)), axis=0)
    clean = waves @ random.normal(size=(sources, channels))
    return clean / clean.std(axis=0)


def mean_gain(clean, noisy, **settings):
    apart, together = (denoise(noisy, 1000, related=related, **settings) for related in (False, True))
    return np.mean([gain(*columns) for columns in zip(clean.T, apart.T, together.T, strict=False)])


@pytest.mark.parametrize("lookahead_s", [0, 0.128])
def test_related_channels_help_each_other_in_any_units(lookahead_s):
    units = np.geomspace(1e-4, 1e4, 10)
    assert mean_gain(mixed() * units, (mixed() + noise((FRAMES, 10), 0.5)) * units, lookahead_s=lookahead_s) > 3


def test_unrelated_channels_lose_nothing_by_it():
    clean = np.column_stack([np.roll(heartbeats()[0], 1111 * index)[:FRAMES] for index in range(3)] + [STEPS])
    assert mean_gain(clean, clean + noise(clean.shape, 0.1), lookahead_s=0) > -0.1


@pytest.mark.parametrize(
    "fault", [np.nan, 0, 1e6, noise(FRAMES - 3000, 30)], ids=["missing", "dead", "railed", "loose"]
)
def test_a_channel_that_fails_does_not_spoil_the_related_ones(fault):
    noisy = mixed() + noise((FRAMES, 10), 0.5)
    noisy[3000:, -1] = fault
    assert mean_gain(mixed()[:, :-1], noisy, lookahead_s=0) > 2.5
    assert abs(live(noisy, related=True) - mixed())[:, :-1].max() < 2.5


def test_a_reference_is_cancelled_through_any_short_path_and_passes_through():
    ecg, shaking = heartbeats()[0][:FRAMES], signal.lfilter([0.1], [1, -0.95], noise((FRAMES, 2)), axis=0)
    heard = np.c_[shaking @ [1, -2], signal.lfilter([0, 0.5, 0.5], [1], shaking[:, 0])]
    noisy = np.c_[shaking[:, 0] + 9.8, ecg[:, None] + heard + noise((FRAMES, 2), 0.01), 1e3 * shaking[:, 1]]
    noisy[5000:5010, 0] = np.nan
    cleaned = live(noisy, reference=[0, 3])
    np.testing.assert_array_equal(cleaned[:, [0, 3]], noisy[:, [0, 3]])
    assert min(gain(ecg, noisy[:, index], cleaned[:, index], skip=0.4) for index in (1, 2)) > 17


@pytest.mark.parametrize(
    "wrong", [{"reference": [2]}, {"reference": [0, 1]}, {"reference": [0, 0]}, {"drift_hz": 400}, {"drift_hz": 1e-6}]
)
def test_impossible_references_and_drifts_are_refused(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        Denoiser(1000, channels=2, **wrong)


def test_too_many_related_channels_are_refused():
    with pytest.raises(InputError, match="at most 128"):
        Denoiser(1000, channels=129, related=True)


def test_drift_goes_as_by_filtfilt_on_a_recording_and_by_a_high_pass_live():
    x, high = 50 + np.sin(TIME / 2000) + signal.square(TIME / 40), signal.butter(2, 2, "high", fs=1000, output="sos")
    middle = slice(2000, -2000)
    np.testing.assert_allclose(denoise(x, 1000, drift_hz=2)[middle], signal.sosfiltfilt(high, x)[middle], atol=0.005)
    np.testing.assert_allclose(live(x, drift_hz=2)[middle], signal.sosfilt(high, x)[middle], atol=0.005)
    assert abs(denoise(x, 1000, drift_hz=2)).max() < 2


@pytest.mark.parametrize("settings", [{}, {"related": True}, {"mains_hz": 50, "drift_hz": 1}])
def test_a_channels_state_is_under_64_kib(settings):
    assert footprint(Denoiser(1000, channels=32, **settings).settings).state_bytes < 32 * 2**16
