import numpy as np

import rtsnn
from rtsnn.plots.figures import picture
from rtsnn.plots.trace import Thinned, Traced
from rtsnn.stream.block import Block
from tests.streams import through


def test_a_thinned_series_stays_short_and_keeps_each_stretchs_extreme():
    values = np.random.default_rng(0).normal(size=100_000)
    thinned = Thinned(np.fmax)
    for part in np.array_split(values, 37):
        thinned.add(part)
    assert len(thinned.rows) <= 2048
    np.testing.assert_array_equal(thinned.rows, np.maximum.reduceat(values, thinned.edges[:-1]))


def test_tracing_changes_no_sample_and_finds_the_tone_and_the_stretch_that_changed_most():
    samples = np.sin(2 * np.pi * 0.01 * np.arange(20_000))[:, None]
    samples += np.random.default_rng(0).normal(0, 0.1, samples.shape)
    samples[9000:9300:20] += 9
    denoiser = rtsnn.Denoiser(1000, lookahead_s=0.01, outliers="remove")
    trace = Traced(denoiser, denoiser.settings, frames=None)
    cleaned = [block.samples for block in through(trace, map(Block, np.array_split(samples, 7)))]
    np.testing.assert_array_equal(
        np.concatenate(cleaned), rtsnn.denoise(samples, 1000, lookahead_s=0.01, outliers="remove")
    )
    assert trace.after.spectra.rows.sum(axis=0).argmax() == round(0.01 * trace.after.segment)
    assert trace.close_ups[0][1] == 9000
    assert trace.removed.highest.rows.max() > 8
    assert 300 <= len(trace.gates) <= 600


def test_users_text_is_never_parsed_as_maths(tmp_path):
    with picture(tmp_path / "a.svg", 3, 2) as figure:
        figure.suptitle(r"cost $\nosuchsymbol$ 温度")
    assert r"$\nosuchsymbol$" in (tmp_path / "a.svg").read_text()
