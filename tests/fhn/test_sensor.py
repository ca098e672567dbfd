"""The `sensor` and `levels` presets, as a user sees them."""

import numpy as np
import pytest
from scipy import signal

from rtsnn import Denoiser, InputError, denoise
from tests.fhn.signals import bits, heartbeats, noise, snr, tones

TIME = np.arange(20_000)
LOW_PASSES = [signal.butter(order, cutoff) for order in (1, 2) for cutoff in np.geomspace(1e-3, 0.9, 20)]
CASES = {"sensor": tones(), "levels": bits()}


@pytest.fixture(params=CASES)
def case(request):
    """A preset's `denoise`, a signal that suits it, and that signal with noise."""
    clean = CASES[request.param]
    return lambda x, rate=1000: denoise(x, rate, request.param, lookahead_s=0), clean, clean + noise(len(clean), 0.3)


def best_low_pass(clean, noisy):
    return max(snr(clean, signal.lfilter(*design, noisy)) for design in LOW_PASSES)


@pytest.mark.parametrize(
    ("clean", "size", "lead"),
    [
        pytest.param(tones(), 0.5, 4, id="tones"),
        pytest.param(np.sin(TIME * 0.7), 2, 13, id="a weak tone"),
        pytest.param(signal.chirp(TIME, 0.002, 20_000, 0.05), 0.5, 5, id="a sweep"),
        pytest.param(noise(40, seed=3).repeat(500), 0.3, 5, id="steps"),
        pytest.param(heartbeats()[0], 0.1, 2.5, id="heartbeats"),
        pytest.param(np.cumsum(noise(20_000, seed=4)), 5, -1, id="a random walk, which a low-pass suits best"),
    ],
)
def test_it_leads_a_tuned_low_pass(clean, size, lead):
    noisy = clean + noise(len(clean), size)
    assert snr(clean, denoise(noisy, 1000, lookahead_s=0)) > best_low_pass(clean, noisy) + lead


@pytest.mark.parametrize(("low", "high"), [(-1, 1), (900, 904), (0, 1e-5)])
def test_levels_are_learnt_and_beat_any_low_pass(low, high):
    clean = low + (high - low) * bits(40_000)
    noisy = clean + noise(40_000, 0.5 * (high - low))
    assert snr(clean, denoise(noisy, 1000, "levels", lookahead_s=0)) > best_low_pass(clean - low, noisy - low) + 4


def test_levels_that_move_are_learnt_again():
    clean = np.r_[bits(), 3 + 2 * bits()]
    cleaned = denoise(clean + noise(40_000, 0.4), 1000, "levels")
    assert np.median(abs(cleaned - clean)[-10_000:]) < 0.03


@pytest.mark.parametrize("rate", [1 / 60, 500e6])
def test_the_rate_does_not_matter(case, rate):
    run, _, noisy = case
    np.testing.assert_array_equal(run(noisy, rate), run(noisy))


@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e15, 0), (1, 1e9), (-3e-4, 101_325), (1e100, 0)])
def test_units_and_offset_do_not_matter(case, scale, offset):
    run, clean, noisy = case
    assert snr(clean, (run(noisy * scale + offset) - offset) / scale) == pytest.approx(snr(clean, run(noisy)), abs=0.5)


@pytest.mark.parametrize("first", [0, -1e4, 1e30])
def test_a_wild_first_reading_causes_no_swing(case, first):
    run, clean, noisy = case
    cleaned = run(np.r_[first, noisy[1:] + 500]) - 500
    assert abs(cleaned - clean)[1:].max() < 1.5
    assert snr(clean, cleaned) > snr(clean, run(noisy)) - 0.5


@pytest.mark.parametrize("length", [1, 30, 700, 5000])
@pytest.mark.parametrize("filling", [np.nan, np.inf, 0.0, 1e3, 1e20])
def test_it_recovers_from_gaps_silence_rails_and_spikes(case, filling, length):
    run, clean, noisy = case
    broken, after = noisy.copy(), slice(6050 + length, None)
    broken[6000 : 6000 + length] = filling
    cleaned = run(broken)
    assert abs(cleaned - clean)[after].max() < 1.5
    assert snr(clean[after], cleaned[after]) > best_low_pass(clean, noisy) + 1
    if length < 100 and filling != 0:
        assert snr(clean[after], cleaned[after]) > snr(clean[after], run(noisy)[after]) - 1


def test_a_step_during_a_gap_is_not_smoothed_across():
    noisy = np.r_[np.zeros(1500), np.full(10, np.nan), np.full(20, 5.0)] + noise(1530, 0.3)
    np.testing.assert_allclose(denoise(noisy, 1000)[1510:], 5, atol=0.9)


@pytest.mark.parametrize(
    "clean",
    [
        tones(),
        bits(),
        heartbeats()[0],
        np.sin(TIME * 2.0),
        TIME * 0.01,
        signal.sawtooth(TIME / 30),
        np.rint(50 * tones()),
    ],
    ids=["tones", "bits", "heartbeats", "a high tone", "a ramp", "a sawtooth", "counts"],
)
def test_a_clean_signal_is_left_intact(clean):
    assert snr(clean, denoise(clean, 1000)) > 35


@pytest.mark.parametrize("level", [0.0, -3.7, 1e30])
def test_a_flat_channel_stays_exactly_flat(case, level):
    np.testing.assert_array_equal(case[0](np.full(3000, level)), level)


def test_spikes_are_removed():
    spikes = (np.random.default_rng(3).random(20_000) < 0.01) * noise(20_000, 10, seed=4)
    plain = tones() + noise(20_000, 0.1)
    assert snr(tones(), denoise(plain + spikes, 1000)) > snr(tones(), denoise(plain, 1000)) - 1.5


def test_quantised_readings_gain_resolution():
    clean = np.sin(TIME / 900)
    counts = np.rint(5 * clean + noise(20_000, 0.3)) / 5
    assert snr(clean, denoise(counts, 1000)) > snr(clean, counts) + 10


def test_it_follows_a_fall_in_the_noise():
    cleaned = denoise(tones() + noise(20_000) * np.where(TIME < 10_000, 0.5, 0.01), 1000)
    assert np.std((cleaned - tones())[2000:10_000]) < 0.15
    assert np.std((cleaned - tones())[10_500:]) < 0.005


@pytest.mark.parametrize("hz", [0.7, 12, 95, 333, 480])
def test_a_steady_tone_is_kept(hz):
    tone = np.sin(2 * np.pi * hz / 1000 * TIME)
    cleaned = denoise(tone + noise(20_000, 0.7), 1000)
    assert abs(20 * np.log10(cleaned[2000:] @ tone[2000:] / (tone[2000:] @ tone[2000:]))) < 0.5


def test_bandwidth_tells_low_passed_noise_from_signal():
    noisy = tones() + signal.lfilter(*signal.butter(2, 0.2), noise(20_000, 0.7))
    assert snr(tones(), denoise(noisy, 1000, bandwidth_hz=10)) > snr(tones(), noisy) + 13


@pytest.mark.parametrize("lookahead_s", [0, 0.128])
def test_bandwidth_keeps_what_is_inside_it_and_drops_what_is_not(lookahead_s):
    inside, outside = np.sin(2 * np.pi * 0.017 * TIME), np.sin(2 * np.pi * 0.13 * TIME)
    assert (
        snr(inside, denoise(inside + outside + noise(20_000, 0.1), 1000, bandwidth_hz=20, lookahead_s=lookahead_s)) > 17
    )


@pytest.mark.parametrize(
    ("rate", "mains", "actual"), [(360, 60, 60), (360, 50, 50.2), (250, 50, 49.9), (1000, 60, 59.8)]
)
@pytest.mark.parametrize("size", [0.05, 2])
def test_mains_hum_goes_and_heartbeats_stay(rate, mains, actual, size):
    clean, peaks = heartbeats()
    phases = 2 * np.pi * actual / rate * np.outer(np.arange(len(clean)), [1, 2, 3])
    hum = size * np.sin(phases + 1) @ [1, 0.4, 0.3]
    cleaned = denoise(clean + hum + noise(len(clean), 0.005), rate, mains_hz=mains)
    harmonics = np.c_[np.sin(phases), np.cos(phases)][3000:]
    left = harmonics @ np.linalg.lstsq(harmonics, (cleaned - clean)[3000:])[0]
    assert left.std() < hum.std() / 20
    np.testing.assert_allclose(cleaned[peaks[15:]], clean[peaks[15:]], rtol=0.05)


def test_mains_that_sampling_hides_is_refused():
    with pytest.raises(InputError, match="mains_hz"):
        Denoiser(50, mains_hz=50)


@pytest.mark.parametrize("frames", [0, 1, 3, 100])
def test_the_delay_is_the_stated_latency(frames):
    denoiser, clean = Denoiser(1000, lookahead_s=frames / 1000), heartbeats()[0]
    cleaned = denoiser.process(clean + noise(len(clean), 0.02))
    assert denoiser.latency == frames == np.argmax(signal.correlate(cleaned, clean)) - len(clean) + 1


@pytest.mark.parametrize("clean", [tones(), heartbeats()[0], noise(40, seed=3).repeat(500), bits()])
def test_lookahead_buys_quality(clean):
    noisy = clean + noise(len(clean), clean.std() / 2)
    assert snr(clean, denoise(noisy, 1000, lookahead_s=0.1)) > snr(clean, denoise(noisy, 1000, lookahead_s=0)) + 1.2


def test_too_much_lookahead_is_refused():
    with pytest.raises(InputError, match="lookahead_s may be at most"):
        Denoiser(48_000, lookahead_s=10)


def test_a_jolt_after_long_quiet_survives():
    clean = np.r_[np.zeros(5000), 30 * np.sin(np.arange(100) / 3) * np.exp(-np.arange(100) / 25)]
    cleaned = denoise(clean + noise(len(clean)), 1000)
    assert snr(clean[5000:], cleaned[5000:], skip=0) > 10
    assert cleaned.max() == pytest.approx(clean.max(), rel=0.1)
