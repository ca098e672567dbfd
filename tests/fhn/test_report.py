"""What a denoiser says that it did."""

import numpy as np
import pytest
from scipy import signal

from rtsnn import Denoiser
from tests.fhn.signals import noise, tones

TIME = np.arange(8000)


def report(x, **settings):
    denoiser = Denoiser(1000, **settings)
    cleaned = np.r_[denoiser.process(x), denoiser.flush()][denoiser.latency :]
    return denoiser.report()[0], cleaned


@pytest.mark.parametrize("settings", [{}, {"lookahead_s": 0.1, "strength": 0.5}, {"preset": "paper"}])
def test_it_measures_what_was_removed(settings):
    x = 1e6 + tones(8000) + noise(8000, 0.3)
    x[100:110] = np.nan
    found, cleaned = report(x, **settings)
    assert found.samples == 7990
    assert found.removed == pytest.approx(np.sqrt(np.nanmean((x - cleaned) ** 2)))
    assert found.removed_share == pytest.approx(min(found.removed**2 / np.nanvar(x), 1))
    assert found.noise == (None if "preset" in settings else pytest.approx(0.3, rel=0.15))
    assert (found.unchanged, found.advice) == (None, ())


def test_it_outlasts_a_flush_but_not_a_reset():
    denoiser = Denoiser(1000)
    for _ in range(2):
        denoiser.process(noise(500))
        denoiser.flush()
    assert denoiser.report()[0].samples == 1000
    denoiser.reset()
    assert denoiser.report() == Denoiser(1000).report()


@pytest.mark.parametrize(
    ("x", "why"),
    [
        (noise(20), "too few samples"),
        (np.cumsum(abs(noise(500))), "only one way"),
        (noise(10).repeat(50), "exact values"),
        (np.sin(TIME), "no noise"),
        (np.r_[noise(500), noise(2000, 50)], "more than its noise explains"),
    ],
)
def test_it_says_why_it_did_nothing(x, why):
    assert why in report(x)[0].unchanged


def test_it_counts_outliers_and_says_how_to_treat_them_otherwise():
    x = noise(1000)
    x[[300, 700]] = 99
    kept, removed = report(x)[0], report(x, outliers="remove")[0]
    assert (kept.outliers_kept, kept.outliers_removed, removed.outliers_kept, removed.outliers_removed) == (2, 0, 0, 2)
    assert str(kept).endswith('2 outliers kept; if those are glitches, pass outliers="remove"')


@pytest.mark.parametrize("hz", [50, 60])
def test_it_points_out_hum(hz):
    x = np.sqrt(2 * 0.7) * np.sin(2 * np.pi * hz / 1000 * TIME) + noise(8000, np.sqrt(0.3))
    (advice,) = report(x)[0].advice
    assert advice.startswith(f"a steady {hz} Hz line is 6")
    assert advice.endswith(f"pass mains_hz={hz}")
    assert report(x, mains_hz=hz)[0].advice == report(np.sin(0.35 * TIME) + noise(8000))[0].advice == ()


def test_it_asks_for_a_noise_sample_where_it_cannot_tell():
    x = signal.lfilter(*signal.butter(2, (0.05, 0.2), "band"), noise(8000))
    assert report(x)[0].advice[0].endswith("pass noise_sample")
