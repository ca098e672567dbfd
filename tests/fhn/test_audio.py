"""The audio preset, on a synthetic voice that can be sampled at any rate."""

import numpy as np
import pytest
from scipy.signal import correlate, resample_poly

from benchmarks.quality import ablation
from rtsnn import Denoiser, denoise
from rtsnn.fhn.audio import Audio, bank
from rtsnn.fhn.population import Parts
from rtsnn.settings import AudioSettings

RATE = 16_000
RATES = 8_000, 11_025, 16_000, 22_050, 32_000, 44_100, 48_000, 96_000, 192_000


def voice(seconds=4, rate=RATE):
    """Syllables of a gliding pitch under three moving formants, with a pause each second. It starts mid-word."""
    t = np.arange(seconds * RATE) / RATE
    pitch = 150 + 35 * np.sin(2 * np.pi * 0.7 * t)
    harmonics = np.arange(1, 20)[:, None]
    formants = 500 + 200 * np.sin(9 * t), 1500 + 400 * np.sin(7 * t), 2600
    sizes = sum(0.5**n / (1 + ((harmonics * pitch - hz) / 150) ** 2) for n, hz in enumerate(formants))
    syllables = np.sin(4 * np.pi * (t + 0.1)) ** 2 * ((t + 0.1) % 1 < 0.75)
    sound = syllables * (sizes * np.sin(harmonics * 2 * np.pi * np.cumsum(pitch) / RATE)).sum(axis=0)
    return resample_poly(0.1 * sound / sound.std(), rate, RATE)


def hiss(seconds=4, rate=RATE, size=0.05):
    """Noise below 4 kHz, the same at every rate."""
    return resample_poly(np.random.default_rng(0).normal(0, size, seconds * 8000), rate, 8000)


def snr_db(clean, output):
    return 10 * np.log10(np.sum(clean**2) / np.sum((output - clean) ** 2))


def cleaned(samples, rate=RATE, **settings):
    return denoise(samples, rate, "audio", **settings)


def without(samples, rate=RATE, **parts):
    population = Audio(AudioSettings(sample_rate=rate), Parts(**parts))
    return ablation.run(population, np.r_[samples, np.zeros(population.latency)], rate)[population.latency :]


CLEAN = voice()
NOISY = CLEAN + hiss()
USUAL_DB = snr_db(CLEAN, NOISY) + 3


def test_every_rate_gains_the_same():
    scores = [snr_db(voice(rate=rate), cleaned(voice(rate=rate) + hiss(rate=rate), rate)) for rate in RATES]
    assert min(scores) > USUAL_DB
    assert np.ptp(scores) < 1


@pytest.mark.parametrize("rate", RATES)
def test_the_lag_is_the_latency(rate):
    burst = np.r_[np.zeros(rate // 10), np.random.default_rng(0).normal(size=rate // 5)]
    assert correlate(without(burst, rate, window=False), burst).argmax() == len(burst) - 1
    assert Denoiser(rate, "audio").latency <= 0.012 * rate


def test_open_bands_add_up_to_the_input_at_any_rate():
    for rate in np.geomspace(8_000, 192_000, 25):
        t = np.arange(int(rate / 2)) / rate
        chord = sum(np.sin(2 * np.pi * hz * t + hz) for hz in np.geomspace(80, min(0.45 * rate, 20_000), 50))
        assert snr_db(chord[len(t) // 4 :], without(chord, rate, window=False)[len(t) // 4 :]) > 25, rate
        assert len(bank.design(rate).lags) <= bank.MAX_BLOCKS


def test_the_gate_does_the_cleaning():
    assert snr_db(CLEAN, without(NOISY, window=False)) < snr_db(CLEAN, NOISY) + 0.5


@pytest.mark.parametrize("background", [0, 1e-4])
def test_a_clean_voice_is_left_intact(background):
    assert snr_db(CLEAN, cleaned(CLEAN + hiss(size=background))) > 24


def test_the_first_word_is_not_taken_for_noise():
    word = slice(0, RATE // 7)
    assert CLEAN[word] @ cleaned(NOISY)[word] > 0.6 * CLEAN[word] @ CLEAN[word]


@pytest.mark.parametrize("window_s", [1e-9, 0.02, 0.06, 1e9])
def test_any_window_cleans(window_s):
    assert snr_db(CLEAN, cleaned(NOISY, window_s=window_s)) > snr_db(CLEAN, NOISY) + 2


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_any_graph_cleans(seed):
    assert snr_db(CLEAN, cleaned(NOISY, seed=seed)) > USUAL_DB


@pytest.mark.parametrize(("scale", "offset"), [(1e-30, 0), (1e30, 0), (32_768, 32_768), (1e-3, 1e6)])
def test_units_and_offset_do_not_matter(scale, offset):
    np.testing.assert_allclose((cleaned(NOISY * scale + offset) - offset) / scale, cleaned(NOISY), atol=1e-3)


@pytest.mark.parametrize("frame", [0, 1, 2, 5, RATE // 2])
@pytest.mark.parametrize("size", [100, -1e12, 1e300])
def test_a_spike_does_not_come_through(frame, size):
    spiked = NOISY.copy()
    spiked[frame] = size
    assert snr_db(CLEAN, cleaned(spiked)) > snr_db(CLEAN, cleaned(NOISY)) - 1


@pytest.mark.parametrize("filling", [0, np.nan, 1e-300, 50])
@pytest.mark.parametrize("seconds", [0.02, 3])
def test_cleaning_resumes_straight_after_a_mute(filling, seconds):
    cut, gap = 2 * RATE - RATE // 8, int(seconds * RATE)
    output = cleaned(np.r_[NOISY[:cut], np.full(gap, filling), NOISY[cut:]])
    recovery = RATE if filling == 50 else 0  # a step so large is a bang at both ends
    after = slice(cut + recovery, cut + recovery + RATE)
    assert snr_db(CLEAN[after], output[gap:][after]) > snr_db(CLEAN[after], cleaned(NOISY)[after]) - 1.5


def test_scattered_missing_samples_cost_little():
    holed = np.where(np.random.default_rng(1).random(len(NOISY)) < 0.01, np.nan, NOISY)
    output = cleaned(holed)
    np.testing.assert_array_equal(np.isnan(output), np.isnan(holed))
    assert snr_db(CLEAN[~np.isnan(holed)], output[~np.isnan(holed)]) > snr_db(CLEAN, cleaned(NOISY)) - 0.5


def test_silence_stays_silent_and_a_flat_line_flat():
    assert not cleaned(np.r_[NOISY, np.zeros(2 * RATE)])[-RATE // 2 :].any()
    np.testing.assert_array_equal(cleaned(np.full(RATE, 32_767, np.int16)), 32_767)


@pytest.mark.parametrize(("factor", "seconds"), [(1e-12, 5), (1e-2, 2), (0.1, 1), (1e2, 1), (1e12, 2)])
def test_it_follows_a_change_of_level(factor, seconds):
    then = slice(seconds * RATE, (seconds + 2) * RATE)
    output = cleaned(np.r_[NOISY, factor * np.tile(NOISY, 2)])[len(NOISY) :] / factor
    assert snr_db(np.tile(CLEAN, 2)[then], output[then]) > USUAL_DB


@pytest.mark.parametrize("fade_s", [0.02, 0.1, 0.5])
def test_noise_is_shut_out_soon_after_a_fade_in(fade_s):
    faded = hiss() * np.minimum(np.arange(4 * RATE) / (fade_s * RATE), 1)
    after = slice(int((fade_s + 0.3) * RATE), int((fade_s + 1.2) * RATE))
    assert cleaned(faded)[after].std() < 0.18 * faded[after].std()


@pytest.mark.parametrize("depth", [1e-4, 1e-2, 0.1])
@pytest.mark.parametrize("seconds", [0.03, 0.3])
def test_a_moment_of_near_silence_does_not_open_the_gates(depth, seconds):
    dipped = hiss()
    dipped[2 * RATE - int(seconds * RATE) : 2 * RATE] *= depth
    assert cleaned(dipped)[2 * RATE : 3 * RATE].std() < 0.18 * hiss().std()


def gates(samples, **settings):
    denoiser, found = Denoiser(RATE, "audio", samples.shape[1], **settings), []
    for chunk in samples.reshape(-1, 320, samples.shape[1]):
        denoiser.process(chunk)
        found.append(denoiser.nodes().gate)
    return np.array(found)


def test_a_band_is_as_open_as_any_channel_wants_it():
    three = np.column_stack([NOISY, 0.25 * CLEAN + hiss()[::-1], np.roll(NOISY, 5000)])
    np.testing.assert_array_equal(gates(three), gates(three, related=False).max(axis=1, keepdims=True).repeat(3, 1))


def test_unrelated_channels_are_each_cleaned_as_if_alone():
    pair = np.column_stack([NOISY, np.roll(NOISY, 5000)])
    np.testing.assert_array_equal(cleaned(pair, related=False).T, [cleaned(row) for row in pair.T])


def test_a_talker_stays_in_place():
    pair = np.column_stack([NOISY, 0.25 * CLEAN + hiss()[::-1]])
    together, apart = (20 * np.log10(4 / np.divide(*CLEAN @ cleaned(pair, related=on))) for on in (True, False))
    assert abs(together) < 0.5 < abs(apart)


@pytest.mark.parametrize("other", [np.zeros(4 * RATE), np.full(4 * RATE, np.nan), 100 * hiss()[::-1]])
def test_a_dead_or_roaring_channel_costs_the_other_little(other):
    output = cleaned(np.column_stack([NOISY, other]))[:, 0]
    assert snr_db(CLEAN, output) > snr_db(CLEAN, cleaned(NOISY)) - 0.5


def test_steady_noise_alone_is_shut_out():
    denoiser, noise = Denoiser(RATE, "audio"), np.random.default_rng(0).normal(size=4 * RATE)
    assert denoiser.process(noise)[2 * RATE :].std() < 0.15
    assert np.median(denoiser.nodes().gate) < 0.1


def test_the_band_of_a_new_tone_correlates_and_opens():
    denoiser = Denoiser(RATE, "audio")
    band = np.abs(bank.design(RATE).centres_hz - 440).argmin()
    before = []
    for chunk in hiss(size=0.01).reshape(-1, 320):
        denoiser.process(chunk)
        before.append((denoiser.nodes().correlation[0, band], denoiser.nodes().gate[0, band]))
    denoiser.process(hiss(size=0.01)[:1600] + np.sin(2 * np.pi * 440 * np.arange(1600) / RATE))
    after = denoiser.nodes()
    assert np.percentile(before[100:], 90, axis=0).max() < 0.4  # noise opens a gate now and then
    assert min(after.correlation[0, band], after.gate[0, band]) > 0.9
