"""`rtsnn denoise` leaves a file's music alone."""

import json
import tracemalloc

import numpy as np
import pytest
import soundfile
from scipy.signal import lfilter

import rtsnn
from rtsnn.cli.main import main
from rtsnn.music.bypass import MusicBypass
from rtsnn.music.finder import MusicFinder
from rtsnn.stream.block import Block
from tests.daemons import Daemon

RATE = 16_000


def music(seconds, rate=RATE):
    """Plucked chords, two a second."""
    rng, time = np.random.default_rng(0), np.arange(rate // 2) / rate
    chords = 110 * 2 ** ((rng.choice([0, 5, 7, 10, 12], (2 * seconds, 1)) + np.array([0, 7, 16, 24])) / 12)
    notes = [sum(np.sin(2 * np.pi * hz * k * time) / k for hz in chord for k in (1, 2, 3, 4)) for chord in chords]
    return 0.08 * (notes * np.exp(-4 * time) * np.minimum(200 * time, 1)).ravel()


def speech(seconds, rate=RATE):
    """Vowels of gliding pitch and uneven length, in hiss."""
    rng, parts = np.random.default_rng(1), []
    while sum(map(len, parts)) < seconds * rate:
        frames = int(rng.uniform(0.1, 0.3) * rate)
        vowel = np.diff(np.floor(np.cumsum(np.linspace(*rng.uniform(95, 170, 2), frames)) / rate), prepend=0)
        for hz in 0, rng.uniform(300, 800), rng.uniform(900, 2200), 2700:
            pole = np.exp((-300 + 2j * np.pi * hz) / rate)
            vowel = lfilter(
                [1, -1] if hz == 2700 else [1], np.poly([pole, pole.conjugate()] if hz else [pole]).real, vowel
            )
        parts += [vowel * np.hanning(frames) / vowel.std(), np.zeros(int(rng.exponential(0.12) * rate))]
    return 0.1 * np.concatenate(parts)[: seconds * rate] + rng.normal(0, 0.01, seconds * rate)


@pytest.fixture
def denoise(tmp_path):
    def run(samples, *flags, rate=RATE):
        soundfile.write(tmp_path / "in.wav", samples, rate, "PCM_16")
        assert main(["denoise", str(tmp_path / "in.wav"), str(tmp_path / "out.wav"), "--overwrite", *flags]) == 0
        return [soundfile.read(tmp_path / name)[0] for name in ("in.wav", "out.wav")]

    return run


@pytest.mark.parametrize(("rate", "gains"), [(8_000, [1]), (44_100, [1, 0.3]), (96_000, [0, 0.02])])
def test_music_comes_out_as_it_went_in_and_the_command_says_so(denoise, capsys, rate, gains):
    np.testing.assert_array_equal(*denoise(music(6, rate)[:-7, None] * gains, rate=rate))
    assert "all of it is music" in capsys.readouterr().err


def test_naming_the_preset_cleans_music_too(denoise, capsys):
    before, after = denoise(music(6), "--preset", "audio")
    assert (after - before).std() > 0.05 * before.std()
    assert "is music" not in capsys.readouterr().err


def test_speech_is_cleaned_throughout(denoise):
    np.testing.assert_array_equal(denoise(speech(9))[1], denoise(speech(9), "--preset", "audio")[1])


def test_an_intro_and_an_interlude_pass_and_the_borders_fade(denoise, capsys):
    show = np.concatenate([music(10), speech(10), music(10), speech(10)])
    before, after = denoise(show, "--json", "--strength", "0.9")
    printed = capsys.readouterr()
    stretches = json.loads(printed.out)["music_s"]
    np.testing.assert_allclose(stretches, [[0, 10], [20, 30]], atol=1.6)
    assert "music at 0:00-0:1" in printed.err
    cleaned = denoise(show, "--preset", "audio", "--strength", "0.9")[1]
    for start, end in (0, 9.5), (20.5, 29.5):
        np.testing.assert_array_equal(*(each[int(start * RATE) : int(end * RATE)] for each in (before, after)))
    for start, end in (12, 18), (32, 40):
        np.testing.assert_array_equal(*(each[start * RATE : end * RATE] for each in (cleaned, after)))
    known = np.flatnonzero(abs(cleaned - before) > 0.002)
    share = (after - before)[known] / (cleaned - before)[known]
    assert abs(np.diff(share) / np.diff(known)).max() < 0.05


def test_a_daemon_gives_the_same_file(denoise):
    show = np.concatenate([music(6), speech(6), music(6)])
    with Daemon() as daemon:
        np.testing.assert_array_equal(denoise(show, "--connect", daemon.endpoint)[1], denoise(show)[1])


@pytest.mark.parametrize("seed", range(3))
def test_what_is_found_does_not_depend_on_blocks_scale_or_missing_samples(seed):
    rng, show = np.random.default_rng(seed), np.concatenate([speech(6), music(8), speech(5)])[:, None]
    whole = MusicFinder(RATE).push(show, last=True)
    show[rng.integers(len(show), size=3)] = np.nan
    finder, blocks = (
        MusicFinder(RATE),
        np.split(show * 10.0 ** rng.integers(-4, 6), np.sort(rng.integers(len(show), size=90))),
    )
    assert [verdict for block in blocks for verdict in finder.push(block)] + finder.push(show[:0], last=True) == whole
    assert 0 < sum(whole) < len(whole)


def test_memory_does_not_grow_with_the_file():
    denoiser = rtsnn.Denoiser(sample_rate=RATE, preset="audio")
    bypass, show = MusicBypass(denoiser, denoiser.settings), np.concatenate([music(4), speech(4)])[:, None]
    tracemalloc.start()
    try:
        for _ in range(100):
            list(bypass.push(Block(show.copy())))
        assert tracemalloc.get_traced_memory()[1] < 12 * show.nbytes
    finally:
        tracemalloc.stop()
