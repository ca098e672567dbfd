"""`sensor` and `levels` never erase or invent signal: a sample moves only as far as noise that was shown explains."""

import numpy as np
import pytest
from scipy import signal

from rtsnn import Denoiser, denoise
from tests.fhn.signals import heartbeats, noise, tones


@pytest.fixture(params=["sensor live", "sensor whole", "levels live", "levels whole"])
def clean(request):
    preset, way = request.param.split()
    return lambda x, **settings: denoise(x, 100, preset, **({"lookahead_s": 0} if way == "live" else {}), **settings)


def noiseless(random, frames=1500):
    time, unit = np.arange(frames), 10 ** random.uniform(-3, 3)
    holds = np.cumsum(random.random(frames) < 1 / random.uniform(4, 100))
    is_idle = np.sin(time / random.uniform(5, 40)) < random.uniform(-0.5, 0.8)
    return {
        "a ramp": unit * (time * random.normal() + random.normal(0, 1000)),
        "a rounded ramp": np.round(time * random.uniform(0.001, 3), 1),
        "a parabola": unit * (time - random.uniform(0, frames)) ** 2,
        "a total": unit * np.cumsum(random.exponential(size=frames)),
        "a total with rests": np.cumsum(np.round(random.exponential(size=frames), 2) * ~is_idle),
        "a daily total": np.cumsum(random.exponential(size=(frames // 30, 30)), axis=1).ravel(),
        "a counter that wraps": time % random.integers(4, 300) * 1.0,
        "a triangle": unit * abs(time % (period := 2 * random.integers(5, 100)) - period / 2),
        "held levels": unit * random.normal(size=frames)[holds],
        "evenly held levels": random.normal(size=frames)[time // random.integers(12, 100)],
        "held codes": random.integers(0, 6, frames)[holds] * 1.0,
        "lone codes": random.integers(1, 30, frames) * (random.random(frames) < random.uniform(0.005, 0.1)) * 1.0,
        "bits": unit * random.integers(0, 2, frames)[time // random.integers(1, 20)],
        "people in a room": np.cumsum(random.choice([-1.0, 1], frames) * (np.diff(holds, prepend=0) > 0)),
        "rain": 0.2 * random.poisson(random.uniform(0.3, 3), frames) * (np.cos(time / 30) < -0.7),
        "daily rain": np.round(random.exponential(5, frames), 1) * (random.random(frames) < random.uniform(0.3, 0.7)),
        "a sine": unit * np.sin(time * random.uniform(0.01, 3)),
    }


@pytest.mark.parametrize("seed", range(12))
def test_a_channel_with_no_noise_comes_back_unchanged(clean, seed):
    changed = {name: abs(clean(x) - x).max() for name, x in noiseless(np.random.default_rng(seed)).items()}
    assert not {name: change for name, change in changed.items() if change}


@pytest.mark.parametrize("seed", range(12))
def test_the_output_stays_within_the_range_that_the_input_has_shown(clean, seed):
    random = np.random.default_rng(seed)
    shapes = list(noiseless(random).values())
    x = np.concatenate([shapes[index] / np.ptp(shapes[index]) for index in random.integers(len(shapes), size=3)])
    x = np.clip(
        x + noise(len(x), 10 ** random.uniform(-3, 0), seed), *np.quantile(x, [0.1, 0.9]) + np.array([-0.1, 0.1])
    )
    x[random.integers(len(x), size=30)] = np.nan
    y, ahead = clean(x), np.r_[x, np.full(128, np.nan)]
    np.testing.assert_array_equal(np.isnan(y), np.isnan(x))
    assert not (y < np.fmin.accumulate(ahead)[128:]).any()
    assert not (y > np.fmax.accumulate(ahead)[128:]).any()


@pytest.mark.parametrize("pause", [0, 5, 3000])
@pytest.mark.parametrize("size", [5, 300])
def test_a_burst_that_looks_like_noise_is_kept_after_a_quiet_spell_or_a_gap(clean, pause, size):
    burst = noise(4000, size, seed=1)
    y = clean(np.r_[noise(600), np.full(pause, np.nan), burst, noise(1000, seed=2)])
    assert abs(y[600 + pause : -1000] - burst).max() < 7
    assert np.std(y[600 + pause : -1000] - burst) < 0.5
    assert np.std(y[-400:]) < 0.6


def test_louder_noise_is_believed_once_it_has_lasted(clean):
    y = clean(np.r_[noise(100, 0.1), noise(12_000, seed=1)])
    assert np.std(y[100:1000]) > 0.9
    assert np.std(y[-2000:]) < 0.2


def test_pulses_that_leave_no_quiet_block_are_not_taken_for_noise(clean):
    random = np.random.default_rng(0)
    pulses = np.convolve((np.arange(4000) % 15 == 0) * random.uniform(0.5, 2, 4000), [1, -3, 2], "same")
    assert np.std(clean(pulses + noise(4000, 0.02)) - pulses) < 0.04


@pytest.mark.parametrize("every", [3, 4, 6])
@pytest.mark.parametrize("size", [0.005, 0.03, 0.1])
@pytest.mark.parametrize("lookahead_s", [0, 1])
def test_coarsely_sampled_heartbeats_keep_their_height(lookahead_s, every, size):
    ecg, peaks = heartbeats()
    x = signal.resample_poly(ecg, 1, every) + noise(len(ecg) // every, size)
    y = denoise(x, 100, lookahead_s=lookahead_s)
    spans = [slice(peak // every - 3, peak // every + 4) for peak in peaks[1:-1]]
    assert min(np.ptp(y[span]) / np.ptp(x[span]) for span in spans) > 0.5


@pytest.mark.parametrize("spread", [3, 12])
def test_an_angle_near_its_wrap_stays_there(clean, spread):
    y = clean(np.rint(noise(600, spread)) % 360)
    assert abs((y + 180) % 360 - 180).max() < 4.5 * spread


def test_an_edge_is_on_time(clean):
    edges = np.repeat([0.0, 5, 0, 5], [17, 200, 3, 200])
    assert abs(clean(edges + noise(len(edges), 0.03)) - edges).max() < 0.15


def glitches(frames=6000, rate=0.02, seed=3):
    random = np.random.default_rng(seed)
    return (random.random(frames) < rate) * random.choice([-40.0, 25, 300], frames)


def test_one_blow_is_kept_unless_outliers_are_to_go(clean):
    x = noise(600, 0.01)
    x[300] = 18
    assert clean(x)[300] == clean(x, outliers="keep")[300] == 18
    assert abs(clean(x, outliers="remove")).max() < 0.05


def test_a_glitch_in_a_flat_channel_goes_only_on_request(clean):
    x = np.full(100, 21.5)
    x[[40, 70]] = 85, -127
    np.testing.assert_array_equal(clean(x), x)
    np.testing.assert_array_equal(clean(x, outliers="remove"), 21.5)


@pytest.mark.parametrize("seed", range(4))
def test_frequent_glitches_go_unless_they_are_to_be_kept(clean, seed):
    wild = glitches(seed=seed)
    x = tones(6000) + noise(6000, 0.05) + wild
    assert abs(clean(x) - tones(6000))[1500:].max() < 0.5
    np.testing.assert_allclose(clean(x, outliers="keep")[wild != 0], x[wild != 0], atol=0.4)


def test_frequent_dropouts_to_zero_go(clean):
    x = (80 + noise(4000, 0.1)) * (np.random.default_rng(0).random(4000) > 0.07)
    assert abs(clean(x) - 80)[1000:].max() < 0.5


def test_frequent_spikes_of_both_signs_go_even_if_they_are_not_far_out(clean):
    spikes = (np.random.default_rng(0).random(12_000) < 0.01) * noise(12_000, 1, seed=1)
    assert abs(clean(spikes + noise(12_000, 0.1)))[4000:].max() < 0.45


def test_blows_that_keep_a_rhythm_are_no_glitches(clean):
    x, blows = noise(8000, 0.01), np.cumsum(np.random.default_rng(0).integers(60, 110, 70))
    x[blows] = np.random.default_rng(1).uniform(5, 20, 70)
    np.testing.assert_allclose(clean(x)[blows], x[blows], atol=0.05)


def test_blows_that_ring_are_no_glitches(clean):
    x = signal.lfilter([1], [1, -0.5], abs(glitches(rate=0.01))) + noise(6000, 0.05)
    assert abs(clean(x) - x).max() < 0.5


def test_a_value_that_is_followed_by_a_gap_is_a_level():
    x, drops = 1500 + noise(4000, 40), np.flatnonzero(glitches(3990))
    x[drops + 1], x[drops] = np.nan, 0
    assert abs(denoise(x, 1)[drops]).max() < 150


def test_lookahead_tells_a_step_from_a_glitch():
    steps = np.repeat(noise(12, 5), 500)
    y = denoise(
        steps + noise(6000, 0.05) + glitches() * (np.arange(6000) % 500 > 10) * (np.arange(6000) % 500 < 490), 100
    )
    assert abs(y - steps)[1000:].max() < 0.3


def test_a_whole_recording_looks_ahead_unless_told_not_to():
    x = tones(5000) + noise(5000, 0.3)
    live = Denoiser(100).process(x)
    np.testing.assert_array_equal(denoise(x, 100, lookahead_s=0), live)
    assert np.std(denoise(x, 100) - tones(5000)) < 0.9 * np.std(live - tones(5000))
