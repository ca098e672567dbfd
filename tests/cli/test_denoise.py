"""`rtsnn denoise` on files."""

import json
import os
import pty
import re
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from PIL import Image

import rtsnn
from rtsnn.cli.main import main
from tests.daemons import Daemon

RATE = 100
TIME = np.arange(3000) / RATE
NOISY = np.round(np.sin(TIME)[:, None] * [1, 5] + np.random.default_rng(0).normal(0, 0.3, (3000, 2)), 4)
COMMAND = [sys.executable, "-m", "rtsnn", "denoise"]


def save_log(path, times=TIME, samples=NOISY):
    rows = "".join(f"{time:.2f},{x},{y},ok\n" for time, (x, y) in zip(times, samples.tolist(), strict=True))
    path.write_text(f"# bench 3\nTime (s),x,y,note\n{rows}")


def load_log(path):
    return np.loadtxt(path, delimiter=",", skiprows=2, usecols=(1, 2))


def save_speech(path):
    time = np.arange(32_000) / 16_000
    voice = 0.3 * np.sin(2 * np.pi * 300 * time) * (time % 0.6 < 0.2)
    soundfile.write(path, voice + np.random.default_rng(0).normal(0, 0.02, len(time)), 16_000, "PCM_16")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_log(tmp_path / "log.csv")
    return tmp_path


@pytest.fixture
def denoise(capsys):
    def denoise(words, status=0):
        assert main(["denoise", *words.split()]) == status
        return capsys.readouterr().err

    return denoise


def test_a_table_comes_back_cleaned_and_the_command_says_what_it_took(denoise):
    said = denoise("log.csv clean.csv")
    assert said.splitlines()[0] == "log.csv: time 'Time (s)' in s; 100 Hz; 2 channels: 'x', 'y'; preset sensor"
    np.testing.assert_allclose(load_log("clean.csv"), rtsnn.denoise(NOISY, RATE), rtol=1e-6)


@pytest.mark.parametrize("settings", [{}, {"lookahead_s": 0.2}, {"preset": "paper", "nodes": 13}])
def test_npy_output_is_the_signal_channels_as_python_would_clean_them(settings, denoise):
    denoise("log.csv clean.npy " + " ".join(f"--set {name}={value}" for name, value in settings.items()))
    np.testing.assert_array_equal(np.load("clean.npy"), rtsnn.denoise(NOISY, RATE, **settings))


def test_a_few_lost_rows_are_missing_samples(denoise, folder):
    holed = NOISY.copy()
    holed[1000:1010] = np.nan
    kept = np.isfinite(holed[:, 0])
    save_log(folder / "log.csv", TIME[kept], NOISY[kept])
    denoise("log.csv clean.npy")
    np.testing.assert_array_equal(np.load("clean.npy"), rtsnn.denoise(holed, RATE)[kept])


@pytest.mark.parametrize("lost", [40, 5000])
@pytest.mark.parametrize("flags", ["", "--lookahead-s 0.05"])
def test_a_long_gap_in_time_is_not_smoothed_across(lost, flags, denoise, folder):
    level = np.repeat([0.0, 5.0], 1500)[:, None]
    save_log(
        folder / "log.csv",
        TIME + (level[:, 0] > 0) * lost / RATE,
        np.round(level + np.random.default_rng(0).normal(0, 0.3, (3000, 2)), 4),
    )
    assert "1 gap in time" in denoise(f"log.csv clean.csv {flags}")
    assert np.abs(load_log("clean.csv") - level)[1495:1505].max() < 1


def test_speech_gets_the_audio_preset_and_lines_up_with_its_input(denoise):
    save_speech("talk.wav")
    assert "preset audio" in denoise("talk.wav clean.wav")
    expected = rtsnn.denoise(soundfile.read("talk.wav", dtype="float32")[0], 16_000, "audio")
    np.testing.assert_allclose(soundfile.read("clean.wav")[0], expected, atol=0.51 / 32768)


def test_a_steady_tone_gets_the_sensor_preset_and_survives(denoise):
    tone = 0.5 * np.sin(2 * np.pi * 200 * np.arange(32_000) / 16_000)
    soundfile.write("tone.flac", tone + np.random.default_rng(0).normal(0, 0.05, len(tone)), 16_000)
    assert "preset sensor, since it seems to hold no speech" in denoise("tone.flac clean.flac")
    assert soundfile.read("clean.flac")[0].std() == pytest.approx(tone.std(), rel=0.1)


def test_many_files_go_to_a_folder_and_one_bad_file_stops_no_other(denoise, folder):
    save_speech("talk.wav")
    (folder / "bad.csv").write_text("nothing here\n")
    said = denoise("log.csv bad.csv talk.wav clean/", status=1)
    assert "bad.csv: found no rows of numbers" in said
    assert "1 of 3 files failed" in said
    assert sorted(path.name for path in (folder / "clean").iterdir()) == ["log.csv", "talk.wav"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("log.csv log.csv", "--overwrite"),
        ("log.csv link.csv", "--overwrite"),
        ("log.csv .", "--overwrite"),
        ("log.csv timer.csv old.csv", "must be a folder"),
        ("absent.csv old.csv", "absent.csv: No such file"),
        ("array.npy old.csv", "pass --rate"),
        ("timer.csv old.csv --mains-hz 50", "--time-unit"),
        ("log.csv old.csv --strength 2", "strength"),
        ("log.csv old.csv --columns z", "no column 'z'"),
        ("log.csv old.csv --plot picture.doc", ".png"),
        ("log.csv new.xlsx", "cannot write .xlsx"),
        ("log.csv rtsnn://pump", "only an input"),
        ("gopher://pump new.csv", "knows no address"),
        ("log.csv new.flac", "would clip"),
        ("log.csv nowhere/new.csv", "does not exist"),
        ("broken.csv old.csv", "never closed"),
    ],
)
def test_a_refusal_is_one_line_and_changes_no_file(words, message, denoise, folder):
    np.save("array.npy", NOISY)
    (folder / "old.csv").write_text("precious")
    (folder / "link.csv").symlink_to("log.csv")
    (folder / "timer.csv").write_text("timer,x\n0,1.5\n8,1.2\n16,1.9\n")
    (folder / "broken.csv").write_text((folder / "log.csv").read_text().replace("29.90,", '29.90,"'))
    before = {path: path.read_bytes() for path in folder.iterdir()}
    words += " --overwrite" * ("old.csv" in words)
    (line,) = denoise(f"{words} --quiet", status=1).splitlines()
    assert message in line
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_device_can_take_the_output(denoise, folder):
    denoise(f"log.csv {os.devnull} --plot picture.png")
    assert (folder / "picture.png").exists()


def test_a_long_file_is_read_ahead_in_order_and_a_late_fault_leaves_nothing(denoise, folder):
    samples = np.tile(NOISY, (100, 1))
    save_log(folder / "log.csv", np.arange(len(samples)) / RATE, samples)
    denoise("log.csv clean.npy")
    np.testing.assert_array_equal(np.load("clean.npy"), rtsnn.denoise(samples, RATE))
    (folder / "log.csv").write_text((folder / "log.csv").read_text().replace("\n2000.00,", '\n2000.00,"'))
    assert "never closed" in denoise("log.csv other.csv", status=1)
    assert sorted(path.name for path in folder.iterdir()) == ["clean.npy", "log.csv"]


def test_overwrite_cleans_a_file_in_place(denoise):
    denoise("log.csv log.csv --overwrite")
    np.testing.assert_allclose(load_log("log.csv"), rtsnn.denoise(NOISY, RATE), rtol=1e-6)


def test_at_a_terminal_it_asks_before_replacing_a_file(folder):
    (folder / "other.csv").write_text("precious")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")
    assert subprocess.run([*COMMAND, "log.csv", "other.csv"], stdin=terminal, stderr=terminal).returncode == 1
    assert b"Replace other.csv?" in os.read(keyboard, 1000)
    assert (folder / "other.csv").read_text() == "precious"
    os.close(keyboard)
    os.close(terminal)


@pytest.mark.parametrize("name", ["log.csv", "talk.wav", "tiny.wav", "silent.wav"])
def test_plot_draws_before_and_after(name, denoise):
    save_speech("talk.wav")
    soundfile.write("tiny.wav", [0.1, -0.2, 0.3], 8000)
    soundfile.write("silent.wav", np.zeros(4000), 8000)
    denoise(f"{name} clean.npy --plot picture.png" + " --preset audio" * (name == "silent.wav"))
    pixels = np.asarray(Image.open("picture.png").convert("RGB"))[60:]  # below the legend
    assert (np.abs(pixels - np.array([0x0B, 0x5C, 0xAD])).max(axis=2) < 60).sum() > 200


def test_a_daemon_gives_the_same_file_and_the_client_needs_no_numba(denoise, folder):
    denoise("log.csv local.csv --lookahead-s 0.1")
    with Daemon() as daemon:
        flags = ["--lookahead-s", "0.1", "--connect", daemon.endpoint, "--plot", "picture.png"]
        command = [sys.executable, "-X", "importtime", *COMMAND[1:], "log.csv", "remote.csv", *flags]
        imports = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    assert (folder / "remote.csv").read_bytes() == (folder / "local.csv").read_bytes()
    assert " numba" not in imports
    assert " pandas" not in imports


def test_it_says_what_it_did_to_each_channel(denoise, folder, capsys):
    samples = NOISY.copy()
    samples[1500, 0], samples[:, 1] = 99, np.cumsum(abs(NOISY[:, 1])).round(3)
    save_log(folder / "log.csv", samples=samples)
    *_, x, y = denoise("log.csv clean.csv").splitlines()
    assert re.fullmatch(r"  x: noise 0\.\d+, removed 0\.\d+ rms .* 1 outlier kept; .* pass --outliers remove", x)
    assert y == "  y: noise 0, nothing removed; 100% left alone, since it moves only one way, as a total does"

    assert main(["denoise", "log.csv", "again.csv", "--json", "--outliers", "remove"]) == 0
    x, y = json.loads(capsys.readouterr().out)["channels"]
    assert (x["name"], x["outliers_removed"], x["unchanged"], y["removed"]) == ("x", 1, None, 0)
    assert x["noise"] == pytest.approx(0.3, rel=0.15)
    assert load_log(folder / "again.csv")[1500, 0] < 2


def test_a_file_looks_ahead_unless_told_not_to(denoise, folder):
    denoise("log.csv live.csv --lookahead-s 0")
    np.testing.assert_allclose(
        load_log(folder / "live.csv"), rtsnn.Denoiser(RATE, channels=2).process(NOISY), atol=1e-5
    )


def test_a_burst_after_a_long_gap_is_not_taken_for_noise(denoise, folder):
    samples = np.random.default_rng(0).normal(0, 1, (3000, 2)).round(3) * np.where(TIME < 10, 1, 100)[:, None]
    save_log(folder / "log.csv", TIME + 500 * (TIME >= 10), samples)
    denoise("log.csv clean.csv")
    assert abs(load_log(folder / "clean.csv") - samples).max() < 7


@pytest.mark.parametrize(
    ("flags", "settings"),
    [
        ("--noise-sample 2:12", {"noise_sample": NOISY[200:1200]}),
        ("--noise-sample log.csv", {"noise_sample": NOISY}),
        ("--reference Y --drift-hz 0.5", {"reference": [1], "drift_hz": 0.5}),
        ("--related", {"related": True}),
    ],
)
def test_each_setting_is_a_flag(denoise, folder, flags, settings):
    denoise(f"log.csv clean.csv {flags}")
    np.testing.assert_allclose(load_log(folder / "clean.csv"), rtsnn.denoise(NOISY, RATE, **settings), atol=1e-5)


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--noise-sample 0:1", "has 100 readings"),
        ("--noise-sample 50:60", "has 0 readings"),
        ("--noise-sample slow.csv", "slow.csv: is at 50 Hz, and the input at 100 Hz"),
        ("--noise-sample absent.csv", "absent.csv"),
        ("--reference z", "no column 'z'"),
        ("--plot a.png --plot-channels z", "no column 'z'"),
    ],
)
def test_a_bad_sample_or_channel_is_refused_and_nothing_is_written(denoise, folder, flags, complaint):
    save_log(folder / "slow.csv", 2 * TIME)
    assert complaint in denoise(f"log.csv clean.csv {flags}", status=1)
    assert not (folder / "clean.csv").exists()


def test_the_picture_shows_any_channel_and_what_was_removed(denoise, folder):
    np.save("wide.npy", np.tile(NOISY, 4))
    denoise("wide.npy clean.npy --rate 100 --plot a.svg --plot-channels 7")
    picture = (folder / "a.svg").read_text()
    assert all(text in picture for text in ("Gates of channel 7", "showing 1 of 8", "removed"))
