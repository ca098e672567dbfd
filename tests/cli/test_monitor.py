import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from PIL import Image

from rtsnn import Monitor
from rtsnn.demo.pump import RATE
from tests.daemons import Daemon
from tests.machines import NORMAL, pump, troubled


@pytest.fixture
def alarmed(rtsnn, capsys):
    """Run a command that must exit with the status for an alarm, and return the lines that it printed."""

    def run(line):
        with pytest.raises(SystemExit, match="3"):
            rtsnn(line)
        return capsys.readouterr().out.splitlines()

    for name, samples in ("normal", NORMAL), ("healthy", pump(3)), ("worn", troubled()):
        soundfile.write(f"{name}.wav", samples / 10, RATE, "FLOAT")
    return run


def log(name, rows, seed=0):
    random, turns = np.random.default_rng(seed), np.arange(rows) / 20
    table = {"flow": 5 + np.sin(turns), "[b]heat": 60 + np.cos(turns / 3)}
    frame = pd.DataFrame(table) + random.normal(0, 0.05, (rows, 2))
    frame.insert(0, "time", pd.date_range("2026-03-01", periods=rows, freq="min"))
    frame.to_csv(name, index=False)
    return frame


def test_the_exit_status_says_whether_there_was_an_alarm(rtsnn, alarmed):
    assert rtsnn("monitor healthy.wav --normal normal.wav --save pump.rtsnn") == ""
    lines = alarmed("monitor worn.wav --model pump.rtsnn --plot worn.png")
    assert [line.split()[2] for line in lines] == ["ALARM", "ended"] * 2
    assert "channel 1: 1.5 to 3 kHz is" in lines[0]
    assert Image.open("worn.png").width > 1000
    assert "would be replaced" in rtsnn("monitor worn.wav --model pump.rtsnn --plot worn.png", fails=True)


def test_a_daemon_gives_the_same_alarms(alarmed):
    line = "monitor worn.wav --learn-s 0.9 --json"
    with Daemon("classifier") as daemon:
        remote = alarmed(f"{line} --plot worn.png --connect {daemon.endpoint}")
    assert remote == alarmed(line)
    assert json.loads(remote[-2])["start_s"] == pytest.approx(4, abs=0.01)


def test_a_false_alarm_is_added_to_a_saved_model(rtsnn, alarmed):
    soundfile.write("loud.wav", pump(3) / 5, RATE, "FLOAT")
    rtsnn("monitor --normal normal.wav --save pump.rtsnn")
    assert alarmed("monitor loud.wav --model pump.rtsnn")
    rtsnn("monitor --model pump.rtsnn --normal loud.wav --save pump.rtsnn --overwrite")
    assert rtsnn("monitor loud.wav --model pump.rtsnn") == ""


def test_a_log_is_told_by_its_dates_and_names_even_with_a_dead_column_in_another_place(alarmed):
    log("normal.csv", 3000)
    log("today.csv", 1000, seed=1).assign(flow=0)[["time", "[b]heat", "flow"]].to_csv("today.csv", index=False)
    assert alarmed("monitor today.csv --normal normal.csv")[0].startswith("2026-03-01 00:00:00  ALARM  flow: ")


@pytest.mark.parametrize("lost", [300, 20_000])
def test_a_gap_in_a_log_is_an_alarm_and_later_ones_keep_to_its_clock(alarmed, lost):
    log("normal.csv", 3000)
    frame = log("today.csv", lost + 4000, seed=1)
    frame.loc[lost + 3000 :, "flow"] += 5
    frame.drop(range(1000, 1000 + lost)).to_csv("today.csv", index=False)
    alarms = map(json.loads, alarmed("monitor today.csv --normal normal.csv --json --plot today.png"))
    found = [(alarm["start"], alarm["reason"]) for alarm in alarms if alarm["end"] is None]
    assert found[:2] == [(1000, "samples are missing")] * 2
    assert [start for start, _ in found[2:]] == [pytest.approx(lost + 3000, abs=20)]


def test_a_pipe_is_watched_as_it_comes(tmp_path):
    command = [sys.executable, "-m", "rtsnn", "monitor", "-", "--rate", "100", "--learn-s", "20"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        print(
            *np.r_[np.random.default_rng(0).normal(size=3000), np.zeros(200)], sep="\n", file=process.stdin, flush=True
        )
        assert "the sensor is flat at 0" in process.stdout.readline()
        assert "ended" in process.communicate()[0]
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("worn.wav", "say what is normal"),
        ("--normal normal.wav", "name a SOURCE"),
        ("worn.wav --learn-s 60", "ended after 72,000 of the 720,000 frames"),
        ("worn.wav --learn-s 0.001", "too little normal data"),
        ("worn.wav --model normal.wav", "not an rtsnn monitor"),
        ("slow.wav --normal normal.wav", "is at 8000 Hz, and normal was learnt at 12000 Hz"),
        ("worn.wav --model three.rtsnn", "has 1 channel, not 3"),
        ("worn.wav --normal normal.wav --name pump", "add --connect"),
    ],
)
def test_complaints(rtsnn, alarmed, flags, complaint):
    soundfile.write("slow.wav", NORMAL / 10, 8000)
    Monitor(RATE, 3).learn(NORMAL[:900].reshape(-1, 3)).save("three.rtsnn")
    assert complaint in rtsnn(f"monitor {flags}", fails=True)
    assert not list(Path().glob(".partial*"))
