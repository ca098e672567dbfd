"""The music finder, and the stage that steers a denoiser by it."""

import tracemalloc
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

from rtsnn.io.presets import comes_and_goes, suits_audio
from rtsnn.music import finder
from rtsnn.music.bypass import MusicBypass
from rtsnn.music.features import Features, to_mono
from rtsnn.music.network import LAYERS, WEIGHTS, Network
from rtsnn.settings import parse_settings
from rtsnn.stream.block import Block
from tests.shows import RATE, music, speech

SHOW = np.concatenate([speech(6), music(8), speech(5)]).astype(np.float32)


def bypass():
    denoiser = SimpleNamespace(strength=1.0)
    return denoiser, MusicBypass(denoiser, parse_settings({"sample_rate": RATE, "preset": "audio"}))


def plain_network(rows):
    """Each layer as one convolution over the whole sound."""
    for layer, weights in zip(LAYERS, np.load(WEIGHTS).values(), strict=True):
        padded, taps = np.pad(rows, [layer.padding, (0, 0)]), np.split(weights[:-1].astype(float), layer.taps)
        summed = sum(padded[at * layer.dilation :][: len(rows)] @ tap for at, tap in enumerate(taps)) + weights[-1]
        rows = np.maximum(summed, 0)[:: layer.stride] + (rows if layer.is_residual else 0)
    return np.exp(summed).T / np.exp(summed).sum(axis=1)


@pytest.mark.parametrize("seed", range(4))
def test_the_network_in_pieces_and_at_any_scale_is_the_plain_one(seed):
    rng = np.random.default_rng(seed)
    sound = SHOW[: -rng.integers(1, RATE)]
    pieces = np.split(sound * np.float32(10.0 ** rng.integers(-9, 10)), np.sort(rng.integers(len(sound), size=60)))
    network = Network(RATE)
    found = np.hstack([*map(network.push, pieces), network.push(sound[:0], last=True)])
    np.testing.assert_allclose(found, plain_network(Features(RATE).push(sound, last=True)), atol=2e-3)
    assert set(found.argmax(axis=0)) >= {0, 1}


@pytest.mark.parametrize("seed", range(8))
def test_the_smoother_takes_the_best_of_all_paths_and_widens_it(seed, monkeypatch):
    monkeypatch.setattr(finder, "_SWITCH_COST", 2.0)
    is_music = np.random.default_rng(seed).beta(0.4, 0.4, 12)
    probabilities = np.stack([1 - is_music, is_music, 0 * is_music])
    paths = np.array(list(product([0, 1], repeat=12)))
    costs = paths[:, 0] + 2 * np.abs(np.diff(paths)).sum(axis=1)
    best = paths[np.argmax(paths @ finder.evidence(probabilities) - costs)]
    smoother = finder.Smoother()
    found = smoother.push(probabilities[:, :5]) + smoother.push(probabilities[:, 5:], last=True)
    assert found == (np.convolve(best, [1, 1, 1], "same") > 0).tolist()


def test_missing_and_wild_samples_do_not_hide_music():
    sound = music(8)[:, None] * [1, 1]
    sound[[100, 20_000, 50_000, 90_000]] = [np.nan, 0], [np.inf, -np.inf], [1e300, 0], [3e38, 3e38]
    assert all(finder.MusicFinder(RATE).push(to_mono(sound), last=True))


@pytest.mark.parametrize("frames", [0, 1, 500, 1024, 4096, 4097, len(SHOW)])
def test_every_frame_comes_through_once_and_in_order(frames):
    sound, stage = SHOW[:frames, None], bypass()[1]
    blocks = [out for piece in np.array_split(sound, 7) for out in stage.push(Block(piece))] + list(stage.finish())
    np.testing.assert_array_equal(np.concatenate([sound[:0], *(block.samples for block in blocks)]), sound)


@pytest.mark.parametrize("undecided", [False, True])
def test_memory_does_not_grow_with_the_file(undecided, monkeypatch):
    if undecided:
        monkeypatch.setattr(finder, "evidence", lambda probabilities: 0 * probabilities[0])
    stage = bypass()[1]
    tracemalloc.start()
    try:
        for _ in range(30):
            for piece in np.array_split(SHOW[:, None], 5):
                list(stage.push(Block(piece.copy())))
        assert tracemalloc.get_traced_memory()[1] < 14 * SHOW.nbytes
    finally:
        tracemalloc.stop()


def test_speech_too_far_under_its_noise_to_rise_suits_audio():
    noisy = speech(4)[:, None] + np.random.default_rng(0).normal(0, 0.15, (4 * RATE, 1))
    assert not comes_and_goes(noisy, RATE)
    assert suits_audio([noisy], RATE)
