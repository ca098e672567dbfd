"""The monitor's kernels against plain NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from rtsnn import Monitor
from rtsnn.monitor import pyramid
from rtsnn.monitor.memory import banks_of, coreset, distances
from rtsnn.monitor.pyramid import CELLS, ENVELOPE, LINKS, SCALE, SPECTRUM, VALUES
from rtsnn.monitor.windows import hop_of, windows_of


def views(x, links, level):
    """Of channel 0, for each window that ends on a cell."""
    cells = x[: len(x) >> level << level].reshape(-1, 1 << level, x.shape[1])
    smooth, powers = x[:, 0], []
    for octave in range(level + 1):
        high, low = (np.convolve(smooth, taps[::-1])[: len(smooth)] for taps in (pyramid._HIGH_PASS, pyramid._LOW_PASS))
        powers.append((high[: len(cells) << level - octave] ** 2).reshape(len(cells), -1).mean(axis=1))
        smooth = low[1::2]
    rows = {VALUES: cells[..., 0].mean(1), ENVELOPE: cells[..., 0].std(1), LINKS: cells.mean(1) @ links[0]}
    spectrum = np.log(sliding_window_view(np.array(powers), CELLS, axis=1).mean(axis=2).T + pyramid.LEAST_POWER)
    return {view: sliding_window_view(row, CELLS) for view, row in rows.items()} | {SPECTRUM: spectrum}


def pair(frames, seed):
    random = np.random.default_rng(seed)
    return np.sin(np.arange(frames) / 9)[:, None] * [1, -2] + random.normal(0, 0.2, (frames, 2))


@pytest.mark.parametrize("level", [0, 1, 4])
def test_views(level):
    x, links = pair(40_000, level), np.float32([[2, 1], [0, 0]])
    expected, keys = views((x - 1) / 2, links, level), [(0, view, level) for view in pyramid.VIEWS]
    seen = dict.fromkeys(pyramid.VIEWS, 0)
    for (_, view, _), ends, found in windows_of(x, np.array([(1, 2)] * 2, SCALE), links, keys, judged_only=False):
        np.testing.assert_allclose(found, expected[view][(ends >> level) - CELLS], atol=2e-3)
        seen[view] += len(found)
    assert seen == {view: len(rows) - 1 - (CELLS - 2) * (view == SPECTRUM) for view, rows in expected.items()}


@pytest.mark.parametrize(("units", "size"), [(1, 16), (33, 3), (100, 16)])
def test_the_nearest_unit_and_the_coreset(units, size):
    random = np.random.default_rng(units)
    known, new = (random.standard_normal((count, size), np.float32) for count in (units, 50))
    reaches = random.uniform(1, 3, units)
    expected = (np.linalg.norm(new[:, None] - known, axis=2) / reaches).min(axis=1)
    np.testing.assert_allclose(distances(banks_of(known, reaches), new), expected, rtol=1e-5)
    apart, chosen = expected.copy(), []
    for _ in range(10):
        chosen.append(apart.argmax())
        apart = np.minimum(apart, np.linalg.norm(new - new[chosen[-1]], axis=1))
    found, radius = coreset(new, expected, 10, 0)
    assert (found.tolist(), radius) == (chosen, pytest.approx(apart.max()))


def test_the_live_score():
    monitor, x = Monitor(1, 2).learn(pair(3000, 0)), pair(2052, 1)
    x[:, 0] += np.random.default_rng(2).normal(0, 0.5, len(x))
    monitor.process(x)
    normal, total = monitor._normal, 0
    standard = (x - normal.scales["centre"]) / normal.scales["unit"]
    for memory in normal.channels[0].memories:
        window = views(standard[: len(x) - len(x) % hop_of(memory.level)], normal.links, memory.level)[memory.view][-1]
        distance = np.linalg.norm(memory.windows - window, axis=1).min()
        total += memory.weight * (max(distance - memory.usual, 0) / memory.spread) ** 2
    assert monitor.scores[0] == pytest.approx(np.sqrt(total) / normal.channels[0].limit, rel=1e-3)
