"""The dendrites and the readout against plain NumPy."""

import numpy as np
import pytest
from scipy.signal import lfilter

from rtsnn.memory.waves.dendrites import BANKS, END, Dendrites
from rtsnn.memory.waves.network import ridge


def potentials(dendrites, clip, bank):
    """`(frames, neurons of a group, groups)`."""
    delay = int(dendrites.delays[bank])
    heard = (np.diff(clip, axis=0, prepend=clip[:1]) if bank % 2 else clip - dendrites.resting) @ dendrites.mixes[bank]
    if bank % 2:
        heard[:, :2] = np.abs(heard[:, :2])
    heard[:, :4] = lfilter([rate := 2 / (delay + 1)], [1, rate - 1], heard[:, :4], axis=0)
    taps = np.pad(heard, ((4 * delay, 4 * delay), (0, 0)))[np.arange(len(clip))[:, None] + delay * np.arange(9)]
    return np.einsum("ftg,ntg->fng", taps, dendrites.weights[bank])


@pytest.mark.parametrize(("frames", "channels"), [(4, 1), (45, 3), (200, 9)])
def test_rates_are_shares_of_passes_and_wins(frames, channels):
    rng = np.random.default_rng(0)
    traces = np.full((5, frames + 8, channels), END)
    traces[:, :frames] = rng.normal(size=(5, frames, channels))
    dendrites = Dendrites.grown(traces, rng)
    clip = traces[0, :frames] = rng.normal(size=(frames, channels)).astype(np.float32)
    expected = np.zeros((3, 2, BANKS, 8, 8))
    for bank in range(BANKS):
        charged = potentials(dendrites, clip.astype(float), bank)
        spikes = np.array(
            [charged > dendrites.thresholds[bank], (charged == charged.max(1, keepdims=True)) & (charged > 0)]
        )
        for zone in range(6):
            start, step = zone * frames // 6, 2 if dendrites.delays[bank] >= 6 else 1
            shares = spikes[:, start : max((zone + 1) * frames // 6, start + 1) : step].mean(axis=1)
            expected[:, :, bank] += np.multiply.outer(np.cos(np.pi * (zone + 0.5) * np.arange(3) / 6) / 6, shares)
    assert np.isclose(dendrites.rates(traces[:1]).ravel(), expected.ravel(), atol=1e-5).mean() > 0.999  # ties apart


def test_each_threshold_is_a_potential_that_an_example_reaches():
    rng = np.random.default_rng(0)
    clip = rng.normal(size=(60, 2)).astype(np.float32)
    dendrites = Dendrites.grown(clip[None], rng)
    for bank in range(BANKS):
        assert np.abs(potentials(dendrites, clip.astype(float), bank) - dendrites.thresholds[bank]).min(0).max() < 1e-4


def test_the_readout_is_ridge_regression_on_weighted_features():
    rng, targets = np.random.default_rng(0), np.repeat([0, 1, 2], [8, 12, 20])
    features = (rng.normal(size=(40, 90)) + rng.normal(size=(3, 90))[targets]).astype(np.float32)
    weighted = features.copy()
    weights, _ = ridge(weighted, targets, [(60, 1), (30, 0.2)])
    usual, wanted = np.square(weighted).sum() / 40, np.eye(3)[targets]
    solved = np.linalg.solve(weighted.T @ weighted + 0.02 * usual * np.eye(90), weighted.T @ wanted)
    np.testing.assert_allclose(features @ weights[:-1] + weights[-1], weighted @ solved + wanted.mean(0), atol=1e-3)
