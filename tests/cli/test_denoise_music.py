"""`rtsnn denoise` leaves a file's music alone."""

import json

import numpy as np
import pytest
import soundfile

from rtsnn.cli.main import main
from tests.daemons import Daemon
from tests.shows import RATE, hum, music, speech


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
    np.testing.assert_allclose(stretches, [[0, 10], [20, 30]], atol=0.8)
    assert "music at 0:00-0:1" in printed.err
    cleaned = denoise(show, "--preset", "audio", "--strength", "0.9")[1]
    for start, end in (0, 9.9), (20.1, 29.9):
        np.testing.assert_array_equal(*(each[int(start * RATE) : int(end * RATE)] for each in (before, after)))
    for start, end in (11, 19), (31, 40):
        np.testing.assert_array_equal(*(each[start * RATE : end * RATE] for each in (cleaned, after)))
    known = np.flatnonzero(abs(cleaned - before) > 0.002)
    share = (after - before)[known] / (cleaned - before)[known]
    assert abs(np.diff(share) / np.diff(known)).max() < 0.05


def test_a_daemon_gives_the_same_file(denoise):
    show = np.concatenate([music(6), speech(6), music(6)])
    with Daemon() as daemon:
        np.testing.assert_array_equal(denoise(show, "--connect", daemon.endpoint)[1], denoise(show)[1])


@pytest.mark.parametrize(("hz", "level"), [(50, 0.01), (60, 0.1), (173, 0.05), (311, 0.1)])
def test_a_motor_behind_speech_is_no_music(denoise, capsys, hz, level):
    denoise(speech(9) + level * hum(9, hz), "--json")
    report = json.loads(capsys.readouterr().out)
    assert (report["preset"], report["music_s"]) == ("audio", [])


@pytest.mark.parametrize("hz", [29, 50, 173, 311])
def test_a_motor_alone_keeps_the_sensor_preset(denoise, capsys, hz):
    denoise(0.1 * hum(6, hz) + np.random.default_rng(hz).normal(0, 0.03, 6 * RATE), "--json")
    report = json.loads(capsys.readouterr().out)
    assert (report["preset"], report["music_s"]) == ("sensor", [])


def test_speech_well_over_a_bed_of_music_is_cleaned(denoise):
    show = speech(9) + 0.005 * music(9) / music(9).std()
    np.testing.assert_array_equal(denoise(show)[1], denoise(show, "--preset", "audio")[1])


def test_a_picture_changes_nothing(denoise, tmp_path):
    show = np.concatenate([music(6), speech(6)])
    np.testing.assert_array_equal(denoise(show, "--plot", str(tmp_path / "show.png"))[1], denoise(show)[1])


def test_a_long_list_of_music_is_cut_short_for_people_but_not_for_programs(denoise, capsys):
    denoise(np.tile(np.concatenate([music(6), speech(6)]), 10), "--json")
    printed = capsys.readouterr()
    assert len(json.loads(printed.out)["music_s"]) == 10
    assert "and 2 later parts" in printed.err
