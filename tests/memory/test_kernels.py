"""Each kernel of the standard preset against plain NumPy."""

import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import ndimage

from rtsnn.compiler import bits
from rtsnn.memory import assemblies, detectors, outputs, retina
from rtsnn.memory.features import FeatureEncoder
from rtsnn.memory.growth import _compete, grow_detectors


def test_edges_match_sobel_filters():
    images = np.random.default_rng(0).integers(256, size=(1, 24, 40), dtype=np.uint8)
    shrunk = images[0].reshape(12, 2, 20, 2).sum(axis=(1, 3), dtype=float)
    gradient = ndimage.sobel(shrunk, 1, mode="nearest") + 1j * ndimage.sobel(shrunk, 0, mode="nearest")
    off_axis = np.abs(np.angle(gradient[..., None] * np.exp(-1j * np.pi / 4 * np.arange(8))))
    responses = np.abs(gradient)[..., None] * np.sin(np.maximum(np.pi / 4 - off_axis, 0))
    shares = (strengths := responses.reshape(6, 2, 10, 2, 8).sum(axis=(1, 3))) / strengths.max()
    assert np.array_equal(retina.edge_leads(images, (6, 10), 2)[0], np.rint(15 * np.sqrt(shares)) * (shares > 0.08))


@pytest.mark.parametrize(("rows", "columns", "density"), [(14, 14, 0.08), (4, 9, 1), (64, 5, 0.5), (6, 6, 0)])
def test_detectors_match_numpy(rows, columns, density):
    rng = np.random.default_rng(0)
    grids = (rng.integers(1, 16, (3, rows, columns, 8)) * (rng.random((3, rows, columns, 8)) < density)).astype("u1")
    weights = grow_detectors(grids, rng)
    patches = np.lib.stride_tricks.sliding_window_view(grids.astype(int), (4, 4, 8), axis=(1, 2, 3))
    patches = patches.reshape(3, rows - 3, columns - 3, -1)
    fired = np.zeros((*patches.shape[:3], detectors.DETECTORS), bool)
    for at in map(tuple, np.argwhere(np.square(patches).sum(axis=-1) >= 450)):
        potentials = patches[at] @ weights
        fired[at] = potentials >= np.unique(potentials.reshape(-1, 64).max(axis=0))[-4]
    codes = detectors.fire(grids, detectors.in_banks(weights), (1, 2))
    zones = [fired[:, :, left:right].any(axis=(1, 2)) for left, right in detectors._spans(columns - 3, 2)]
    assert np.array_equal(bits.unpack(codes), np.concatenate(zones, axis=1))


def test_the_nearest_detector_moves_towards_each_patch():
    rng = np.random.default_rng(0)
    patches = (rng.integers(16, size=(200, 128)) * (rng.random((200, 128)) < 0.3)).astype(np.uint8)
    expected, wins = rng.random((128, 512)), np.ones(512)
    expected /= np.linalg.norm(expected, axis=0)
    weights = expected.astype(np.float32)
    _compete(patches, weights, wins.astype(np.float32), np.empty(128, np.uint32), np.empty(512, np.float32))
    for patch in patches / np.linalg.norm(patches, axis=1, keepdims=True):
        wins[winner := np.argmax(patch @ expected)] += 1
        expected[:, winner] += max(1 / wins[winner], 0.02) * (patch - expected[:, winner])
        expected[:, winner] /= np.linalg.norm(expected[:, winner])
    assert np.allclose(weights, expected, atol=1e-5)


def test_mixtures_match_numpy():
    rng = np.random.default_rng(0)
    rows = rng.normal(5, 3, (11, 50))
    encoder = FeatureEncoder((50,)).grown(rows, np.arange(11) % 2, rng)
    scores = 3 * np.arcsinh((rows - rows.mean(axis=0)) / (3 * rows.std(axis=0)))
    distances = np.abs((scores[:, encoder.sources] * encoder.gains).sum(axis=1)[:, None] - encoder.preferred)
    fired = bits.unpack(encoder.encode(rows)).reshape(distances.shape)
    assert distances[fired].max() - 1e-5 < 0.8 < distances[~fired].min() + 1e-5


def test_detectors_match_on_a_processor_without_avx2(tmp_path):
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    test = [sys.executable, "-m", "pytest", "-q", "--noconftest", f"{__file__}::test_detectors_match_numpy"]
    subprocess.run(test, env=os.environ | plain, check=True)


def test_zones_cover_every_window():
    for positions in range(1, 62):
        for zones in range(1, min(positions, 12) + 1):
            assert {at for span in detectors._spans(positions, zones) for at in range(*span)} == set(range(positions))


@pytest.mark.parametrize("density", [0, 0.1, 1])
def test_similarities_and_output_potentials(density):
    rng = np.random.default_rng(0)
    fired, weights = rng.random((9, 192)) < density, rng.random((192, 19), np.float32)
    codes, counts = bits.pack(fired), np.maximum(fired.sum(axis=1, keepdims=True), 1)
    similarity = fired.astype(int) @ fired.T / np.sqrt(counts * counts.T)
    pool = assemblies.Pool.imprinted(fired, codes)
    assert np.allclose([pool.similarity(code) for code in codes], similarity)
    assert np.allclose(pool.kinship, (similarity * (1 - np.eye(9))).max(axis=1))
    for count in 1, 4, 20:
        assert np.array_equal(pool.nearest(codes[3], count)[0], np.argsort(-similarity[3], kind="stable")[:count])
    potentials, leads = outputs.drive(codes, outputs.padded(weights), 19)
    assert np.allclose(potentials, fired @ weights / counts)
    assert np.allclose(leads, np.diff(np.sort(potentials))[:, -1])


def test_a_mistake_moves_the_target_and_only_the_best_rival():
    trainer = outputs.Trainer(np.tile(np.float32([2, 9, 5]), (64, 1)), np.arange(3), 0.5, steps=1)
    trainer.present(np.ones((3, 1), np.uint64), np.array([0]))
    assert np.allclose(trainer.weights()[:2], [[2 + np.log(3), 9 - 0.5 * np.log(10), 5], [2, 9, 5]])


@pytest.mark.parametrize(("turns", "relearnt"), [(3, False), (4, True)])
def test_a_wide_winner_sits_out_three_turns_at_most(turns, relearnt):
    trainer = outputs.Trainer(np.tile(np.float32([20, 1]), (64, 1)), np.arange(2), 1.0, steps=10**6)
    trainer.present(np.ones((2, 1), np.uint64), np.array([0] + [1] * 30))
    lost = trainer.weights()[0, 0]
    trainer.present(np.ones((2, 1), np.uint64), np.zeros(turns, int))
    assert (trainer.weights()[0, 0] > lost) == relearnt
