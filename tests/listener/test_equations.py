"""The phone network and the matcher against plain NumPy."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

from rtsnn.listener import phones
from rtsnn.listener.matching import Matcher, Templates
from rtsnn.memory.hearing.bands import Bands


def unit_vectors(rng, count):
    vectors = rng.normal(size=(count, 5)).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def cheapest_paths(template, stream):
    """The cost of the best match that ends at each step."""
    costs = 1 - stream @ template.T

    @cache
    def cost(step, cell):
        if step < 0 or cell < 0:
            return 0 if cell == -1 and step >= 0 else np.inf
        even = cost(step - 1, cell - 1) + costs[step, cell]
        slow = cost(step - 2, cell - 1) + (costs[step - 1, cell] + costs[step, cell]) / 2
        fast = cost(step - 1, cell - 2) + costs[step, cell - 1] + costs[step, cell]
        return min(even, slow + 0.08, fast + 0.08)

    return np.array([cost(step, len(template) - 1) for step in range(len(stream))])


@pytest.mark.parametrize("seed", range(3))
def test_matches_are_the_cheapest_warped_paths_however_the_stream_is_cut(seed):
    rng = np.random.default_rng(seed)
    templates, stream = [unit_vectors(rng, steps) for steps in (1, 7, 30, 41)], unit_vectors(rng, 120)
    stream[50:64] = templates[1].repeat(2, axis=0)
    matcher, whole = Matcher(laid := Templates(templates, [0.3] * 4)), Matcher(laid)
    found = np.concatenate([matcher.follow(part) for part in np.split(stream, np.sort(rng.integers(120, size=9)))])
    ratios = np.empty((120, 4))
    assert np.array_equal(found, whole.follow(stream, ratios))
    expected = np.column_stack([cheapest_paths(one, stream) / (0.3 * len(one)) for one in templates])
    np.testing.assert_allclose(ratios.clip(max=99), expected.clip(max=99), atol=1e-4)
    end = found[:, 0].argmax()
    assert found[end, 2] == 1
    assert (end + 1 - found[end, 1], end) == pytest.approx((50, 63), abs=1)


@pytest.mark.parametrize(("gain", "channels"), [(1, 1), (1e-60, 2)])
def test_the_phone_network_is_rectified_layers_with_delays(gain, channels):
    rng, bands = np.random.default_rng(0), Bands(16_000.0, channels, 512, np.geomspace(300, 8300, 37) - 300)
    slices = bands.slices(gain * rng.normal(size=(30_000, channels)) * np.abs(np.sin(np.arange(30_000) / 900))[:, None])
    network, weights = phones.Phones(bands), np.load(Path(phones.__file__).with_suffix(".npy")).astype(float)
    outputs = np.concatenate([network.hear(slices[:stop], start) for start, stop in ((0, 3), (3, 120), (120, 231))])

    def layer(inputs, units):
        nonlocal weights
        own, weights = np.split(weights, [(inputs.shape[1] + 1) * units])
        return inputs @ own[:-units].reshape(-1, units) + own[-units:]

    def earlier(rows, steps, before):
        return np.r_[np.full((steps, *rows.shape[1:]), before), rows][: len(rows)]

    powers = slices[:231, : bands.powers].reshape(77, 3 * channels, -1).sum(axis=1)
    levels = np.log(powers @ phones.between(bands.corners))
    peaks = np.max([earlier(levels, steps, -1e3) for steps in range(32)], axis=(0, 2))
    seen = np.hstack([earlier(levels, steps, -1e3) for steps in (3, 2, 1, 0)]) - peaks[:, None]
    state = layer(seen.clip(min=-11.5) / 3 + 2, 128).clip(min=0)
    for delay in 1, 2, 4, 2:
        state = state + layer(np.hstack([earlier(state, delay, 0), state]), 128).clip(min=0)
    expected = layer(state, 32)
    expected[:, :-1] /= np.linalg.norm(expected[:, :-1], axis=1, keepdims=True)
    assert not len(weights)
    np.testing.assert_allclose(outputs, expected, atol=5e-3)
