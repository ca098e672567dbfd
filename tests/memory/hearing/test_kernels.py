"""Each kernel for recordings against plain NumPy."""

import numpy as np
import pytest
from scipy import ndimage

from rtsnn.compiler.fourier import size_for
from rtsnn.memory.hearing import alignment
from rtsnn.memory.hearing.activity import Activity
from rtsnn.memory.hearing.analyser import FAINTEST, LOUDNESS, PEAK, Analyser, summarise
from rtsnn.memory.hearing.bands import Bands
from rtsnn.memory.hearing.painting import paint
from rtsnn.memory.hearing.series import column_quantiles
from rtsnn.memory.hearing.states import StateEncoder
from rtsnn.memory.hearing.variants import varied
from rtsnn.memory.hearing.view import view

SHAPES = pytest.mark.parametrize(("bands", "channels"), [(40, 1), (1, 1), (3, 3), (19, 2)])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def bursts(rng, count, bands, channels):
    """Slices of noise with two loud stretches, and their powers and means."""
    powers, means = rng.exponential(size=(count, channels * bands)), rng.normal(0, 30, (count, channels))
    powers[count // 4 : count // 3] *= 3000
    powers[count // 2 : count * 2 // 3] *= 500
    powers[: count // 2, -1] *= 0.01
    slices = np.column_stack([1e-120 * powers, 1e-60 * means, np.zeros((count, 2))])
    summarise(slices, channels * bands)
    return slices, 1e-120 * powers, 1e-60 * means


def random_pictures(rng, count, bands, channels):
    return rng.integers(rng.integers(60, 200, (count, 1, 1)), size=(count, channels * (bands + 1) + 1, 48)).astype("u1")


def smoothed(values):
    return ndimage.convolve1d(values, [0.3, 0.4, 0.3], axis=0, mode="nearest")


def quantile(values, share):
    return np.sort(values, axis=0)[int(share * len(values))]


def masked(powers, depth_db):
    return 10 * np.log10(powers * np.minimum(10 ** (depth_db / 10) / powers.max(axis=(-2, -1), keepdims=True), 1) + 1)


@pytest.mark.parametrize(("window", "hop"), [(2, 1), (3, 1), (6, 2), (12, 3), (32, 8), (256, 64), (1411, 353)])
@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (1e-90, 0), (1e80, 1e87)])
def test_bands_match_numpys_transform(rng, window, hop, gain, offset):
    corners = np.sort(rng.uniform(0, 0.6, 13))
    analyser, size = Analyser(window, hop, corners, 2), size_for(window)
    samples = rng.normal(size=(analyser.frames(19), 2)) * [gain, 1e-6 * gain] + [offset, 0]
    samples[[0, 5, 9], 0] = np.nan, np.inf, -1e200
    analyser.measure(samples, slices := np.empty((19, analyser.width)))

    samples[[0, 5, 9], 0] = np.nan
    windows = np.lib.stride_tricks.sliding_window_view(samples - [offset, 0], window, axis=0)[::hop]
    taper = np.hanning(window + 2)[1:-1] / np.hanning(window + 2).sum()
    means = np.nansum(windows * taper, axis=2) / (np.isfinite(windows) @ taper)
    spectra = np.abs(np.fft.rfft(np.nan_to_num(windows - means[..., None]) * taper, size)) ** 2
    triangles = [np.interp(np.fft.rfftfreq(size), corners[band : band + 3], [0, 1, 0]) for band in range(11)]
    powers, units = spectra @ np.transpose(triangles) * window / size, np.array([gain, 1e-6 * gain])
    assert np.allclose((slices[:, :22].reshape(19, 2, 11) - powers) / units[:, None] ** 2, 0, atol=1e-5)
    assert np.allclose((slices[:, 22:24] - [offset, 0] - means) / units, 0, atol=1e-5)
    assert np.allclose(slices[:, LOUDNESS], np.log(slices[:, :22] + FAINTEST).mean(axis=1))
    assert np.array_equal(slices[:, PEAK], slices[:, :22].max(axis=1))


def test_a_flat_or_missing_window_has_no_power():
    analyser = Analyser(8, 8, np.linspace(0, 0.5, 4), 1)
    analyser.measure(np.repeat([0.1, np.nan, 9.81], 8)[:, None], slices := np.empty((3, analyser.width)))
    assert not slices[:, :2].any()
    assert slices[:, 2] == pytest.approx([0.1, 0, 9.81])


@SHAPES
@pytest.mark.parametrize("since", [0, 150, 400])
def test_activity(rng, bands, channels, since):
    slices, powers, _ = bursts(rng, 400, bands, channels)
    levels = smoothed(np.log(powers).mean(axis=1))
    background = np.minimum(
        powers[levels <= quantile(levels, 0.15) + 0.5].mean(axis=0), 5 * quantile(powers[::9], 0.25)
    )
    floor = background + 0.3 * quantile(background, 0.5) + 1e-4 * powers.max() / len(background)
    salience = smoothed((powers / floor).mean(axis=1))
    salience /= max(quantile(salience, 0.3), 1)
    active = since + np.flatnonzero(salience[since:] > np.clip(salience[since:].max(initial=0) ** 0.36, 1.9, 30))
    runs = [[run[0], run[-1] + 1] for run in np.split(active, 1 + np.flatnonzero(np.diff(active) > 5)) if len(run)]

    found = Activity(400, channels * bands)
    assert found.in_stream(slices, 5, since) == runs
    assert np.allclose(found.background / background, 1)
    assert since == 400 or np.allclose(found.salience, salience)


@SHAPES
@pytest.mark.parametrize("count", [1, 30, 500, 12_000])
def test_painting(rng, bands, channels, count):
    slices, powers, means = bursts(rng, count, bands, channels)
    background = 0.5e-120 * rng.random(channels * bands)
    excess = np.maximum(smoothed(powers) - 1.1 * background, 0)
    totals = excess.sum(axis=1)
    first, last = np.flatnonzero(totals >= totals.max() * 10**-2.3)[[0, -1]]
    floor = max(1e-5 * excess[first : last + 1].max(), 0.7 * quantile(background, 0.5))
    kept = np.arange(first, last + 1, 1 + (last + 1 - first) // 4096)
    distances = np.abs(np.arange(len(kept))[:, None] - np.linspace(0, len(kept) - 1, 48))
    stretch = np.maximum(1 - distances / max(len(kept) / 48, 1), 0)
    stretch /= stretch.sum(axis=0)
    levels = 40 * np.log10(excess[kept].T / floor + 1) @ stretch
    courses = (means[kept] - means[kept[[0, -1]]].mean(axis=0)).T @ stretch
    courses = 128 + 127 * courses / max(np.abs(courses).max(), np.sqrt(totals.max()), FAINTEST)
    expected = np.vstack([levels, courses, np.full(48, 16 * np.log2(last + 1 - first))])
    assert np.abs(paint(slices, background, signed=True) - expected).max() < 0.501
    assert (paint(slices, background, signed=False)[channels * bands : -1] == 128).all()


@SHAPES
def test_view(rng, bands, channels):
    pictures = random_pictures(rng, 2, bands, channels)
    images = view(pictures, bands, channels, signed=True)
    levels, courses = np.split(pictures[1, :-1], [channels * bands])
    levels = levels - 0.5 * levels.mean(axis=1, keepdims=True)
    lines = 255 * np.exp(-0.5 * (courses[:, None] * (11 / 255) - np.arange(12)[:, None]) ** 2)
    sharp = np.vstack([levels - levels.min(), *lines, np.zeros((1, 48))])[: images.shape[1]]
    blurred, within = (ndimage.gaussian_filter(each, 1, mode="constant", radius=3) for each in (sharp, 1 + 0 * sharp))
    assert np.abs(images[1] + 0.5 - blurred / within).max() < 0.501


@SHAPES
def test_variants(rng, bands, channels):
    picture = random_pictures(rng, 1, bands, channels)[0]
    picture[:-1, :5] = picture[:-1, -3:] = 0
    draws = np.random.default_rng(1)
    tilt_db, depth_db = draws.normal(0, 4), min(draws.uniform(20, 55), 50)
    edge_db, warp, pitch = (
        min(draws.uniform(15, 33), depth_db - 8),
        draws.uniform(-0.12, 0.12),
        draws.uniform(0.94, 1.06),
    )
    levels, courses = np.split(picture[:-1], [channels * bands])
    powers = (10 ** (levels / 40) - 1) * np.tile(10 ** (tilt_db * np.linspace(-1, 1, bands) / 10), channels)[:, None]
    first, last = np.flatnonzero(powers.sum(axis=0) >= powers.sum(axis=0).max() * 10 ** (-edge_db / 10))[[0, -1]]
    times = first + (last - first) * (np.linspace(0, 1, 48) + warp * np.sin(np.linspace(0, np.pi, 48)))
    places = np.meshgrid(np.arange(bands) * pitch, times, indexing="ij")
    moved = [
        ndimage.map_coordinates(part, places, order=1, mode="nearest")
        for part in np.split(4 * masked(powers, depth_db), channels)
    ]
    expected = np.vstack([*moved, *(np.interp(times, range(48), course) for course in courses), picture[-1]])
    assert np.abs(varied(picture[None], bands, channels, np.random.default_rng(1))[0] - expected).max() < 0.501


@SHAPES
@pytest.mark.parametrize("others", [1, 7])
def test_alignment(rng, bands, channels, others):
    events = random_pictures(rng, 1 + others, bands, channels)
    levels, courses = np.split(events[:, :-1], [channels * bands], axis=1)
    peaks_db = levels.max(axis=(1, 2)) / 4
    seen = masked(10 ** (levels / 40) - 1, np.clip(min(peaks_db[0], peaks_db[1:].mean()) - 5, 10, 40))
    cosines = np.cos(np.pi * np.arange(min(16, bands))[:, None] * (np.arange(bands) + 0.5) / bands)
    cosines[0] *= 0.3 / np.sqrt(2)
    ripples = (cosines @ seen.reshape(len(events), channels, bands, 48)).reshape(len(events), -1, 48)
    ripples -= 0.3 * ripples.mean(axis=2, keepdims=True)
    ripples /= np.linalg.norm(ripples, axis=(1, 2), keepdims=True) / np.sqrt(48) + 1e-3
    steps = np.concatenate([ripples, courses / 128 - 1], axis=1).reshape(len(events), -1, 24, 2).mean(axis=3)

    costs = np.full((25, 25, others), np.inf)
    costs[0, 0] = 0
    for own, their in np.ndindex(24, 24):
        if abs(own - their) <= 6:
            apart = np.linalg.norm(steps[1:, :, their] - steps[0, :, own], axis=1)
            held = np.minimum(costs[own, their + 1], costs[own + 1, their]) + 1.2 * apart
            costs[own + 1, their + 1] = np.minimum(costs[own, their] + 2 * apart, held)
    octaves = events[:, -1, 0] / 16
    lengths = np.exp(0.3 * np.maximum(abs(octaves[1:] - octaves[0]) - 0.3, 0)) / (
        1 + 3 / np.maximum(2 ** octaves[1:], 6)
    )
    assert np.allclose(alignment.distances(events[0], events[1:], bands, channels), costs[-1, -1] / 48 * lengths)


@SHAPES
def test_the_summary_of_a_state(rng, bands, channels):
    slices, powers, means = bursts(rng, 290, bands, channels)
    spectrum, means = powers.mean(axis=0), means.mean(axis=0)
    shares = 10 * np.log10(spectrum + 1e-6 * spectrum.mean())
    groups = np.add.reduceat(powers, range(0, len(spectrum), 4), axis=1) + 1e-6 * spectrum.mean()
    flutter = 10 * (np.log10(groups.mean(axis=0)) - np.log10(groups).mean(axis=0))
    expected = np.r_[
        shares - shares.mean(), flutter, 10 * means / np.sqrt(means @ means + spectrum.sum()), shares.mean()
    ]
    encoder = StateEncoder.for_bands(Bands(8000.0, channels, 256, np.linspace(0, 4000, bands + 2)), True, 290)
    assert np.allclose(encoder.summary(slices), expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("count", [1, 6, 13])
def test_quantiles_of_columns(rng, count):
    rows = rng.random((count, 3))
    assert np.allclose(column_quantiles(rows, 0.2), np.quantile(rows, 0.2, axis=0))
