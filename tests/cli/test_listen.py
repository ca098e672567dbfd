"""`rtsnn listen`, and the classifier's other commands on recordings."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import soundfile

from rtsnn import Classifier, RemoteDenoiser
from rtsnn.io.datasets.dataset import Wanted
from rtsnn.io.datasets.load import load_dataset
from tests import recordings as made
from tests import sound_server
from tests.daemons import Daemon, wait_until
from tests.recordings import RATE, amid, call, call_model, clips
from tests.sound_server import SoundServer, needs_sound_server, running

COMMAND = [sys.executable, "-m", "rtsnn"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
STREAM, PLACES = amid(clips(call, ["up", "high", "down"], each=1, seed=1)[0])


def write_sounds(labels, rate=RATE, channels=1, suffix=".wav"):
    for number, (clip, label) in enumerate(zip(*clips(call, labels, rate=rate), strict=True)):
        Path("data", label).mkdir(parents=True, exist_ok=True)
        soundfile.write(f"data/{label}/{number}{suffix}", np.tile(amid([clip], rate)[0][:, None], channels), rate)


def write_log(path, samples, rate, kept=slice(None), order="xyz", separator=","):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    rows = np.column_stack([np.arange(len(samples)) / rate, samples[:, ["xyz".index(axis) for axis in order]]])
    np.savetxt(path, rows[kept], "%.4f", separator, header=separator.join(["time (s)", *order]), comments="")


def heard(printed):
    return [(event["label"], round(event["start_s"])) for event in map(json.loads, printed.splitlines())]


def test_sound_files_of_mixed_forms_train_classify_teach_and_listen(rtsnn):
    write_sounds(["up"])
    write_sounds(["down"], 44_100, 2, ".flac")
    Path("data/up/notes.txt").write_text("recorded in the kitchen")
    (note,) = load_dataset(Path("data"), Wanted(), "train").notes
    assert note == "left out 1 file of another kind, such as data/up/notes.txt"
    assert "held-out accuracy: 100.00%" in rtsnn("train data --out m")
    assert "accuracy: 100.00% (10 of 10)" in rtsnn("evaluate m data")
    assert "data/down/0.flac: down" in rtsnn("classify data/down/0.flac --model m --plot p.png")
    soundfile.write("long.wav", STREAM, RATE)
    assert heard(rtsnn("listen long.wav --model m --json")) == [("up", 1), ("down", 4)]
    write_sounds(["high"], 16_000)
    assert "knows down, high, up" in rtsnn("teach high data/high --model m")
    assert [line.split()[4] for line in rtsnn("listen long.wav --model m").splitlines()] == ["up", "high", "down"]


def test_sensor_logs_are_matched_by_column_name_and_keep_their_clock_over_a_gap(rtsnn):
    for number, (clip, label) in enumerate(zip(*clips(made.gesture, made.GESTURES), strict=True)):
        write_log(f"data/{label}/{number}.csv", amid([clip], 100, 0.1, [0, 0, 9.8])[0], 100)
    assert "held-out accuracy: 100.00%" in rtsnn("train data --out m")
    assert "knows left" in rtsnn("teach left data/left/0.csv data/left/1.csv --model new")
    assert Classifier.load("new").kind_ == "events"
    (left, lift), _ = clips(made.gesture, ["left", "lift"], each=1, seed=1, rate=200)
    stream, places = amid([left, np.zeros((4000, 3)), lift], 200, 0.1, [0, 0, 9.8])
    write_log("log.csv", stream, 200, np.r_[:1000, 1002:2000, 4000 : len(stream)], "zxy", ";")
    assert heard(rtsnn("listen log.csv --model m --json")) == [("left", 1), ("lift", round(places[2][0] / 200))]


def test_windows_in_an_array_train_with_or_without_a_rate(rtsnn):
    windows, labels = clips(made.gait, made.GAITS, each=10)
    np.savez("gaits.npz", x=windows, y=labels)
    np.save("walk.npy", made.gait("walking", np.random.default_rng(1), seconds=9))
    assert "held-out accuracy: 100.00%" in rtsnn("train gaits.npz --out m")
    assert "accuracy: 100.00%" in rtsnn("evaluate m gaits.npz")
    assert "--rate" in rtsnn("listen walk.npy --model m", fails=True)
    assert "as states" in rtsnn("train gaits.npz --out m --rate 50 --overwrite")
    assert heard(rtsnn("listen walk.npy --model m --json")) == [("walking", 0)]


def test_one_log_with_a_label_column_trains_on_its_runs(rtsnn):
    runs, labels = clips(made.machine, made.FAULTS, each=1)
    rows = zip(np.concatenate(runs), np.repeat(labels, 4000), strict=True)
    text = "g|label\n" + "".join(f"{value:.4f}|{label}\n" for value, label in rows)
    Path("log.csv").write_text(text.replace(labels[0], labels[0].upper(), 50))
    assert "held-out accuracy: 100.00% (4 of 4)" in rtsnn("train log.csv --out m --rate 2000 --separator |")


def test_mistakes_get_one_line(rtsnn):
    call_model().save("m")
    Classifier().fit([[0], [1]], [0, 1]).save("rows")
    soundfile.write("empty.wav", np.zeros(0), RATE)
    np.save("three.npy", np.zeros((99, 3)))
    for line, complaint in (
        ("classify empty.wav --model m", "empty.wav: has no samples"),
        ("classify empty.wav --model rows", "not recordings"),
        ("listen three.npy --model m", "three.npy: has 3 channels, not 1"),
        ("listen absent.wav --model m", "absent.wav"),
        ("listen empty.wav --model rows", "learnt no recordings"),
        ("listen empty.wav --model m --name room", "only a daemon"),
        ("teach yes --model m", "--microphone"),
        ("teach empty.wav --model m", "rtsnn teach LABEL empty.wav"),
    ):
        assert complaint in rtsnn(line, fails=True)
    assert rtsnn("listen empty.wav --model m") == ""


def test_a_pipe_gives_each_event_before_it_ends(tmp_path):
    call_model().save(tmp_path / "m")
    flags = "listen", "-", "--format", "f32le", "--rate", str(RATE), "--model", tmp_path / "m"
    with running([*COMMAND, *flags], stdin=subprocess.PIPE, **PIPES) as process:
        process.stdin.buffer.write(STREAM[: PLACES[1][0]].astype("<f4").tobytes())
        process.stdin.flush()
        assert " up " in process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 0


def test_a_denoisers_named_stream_is_heard_by_the_classifier_daemon(tmp_path):
    call_model().save(tmp_path / "m")
    with Daemon() as denoiser, Daemon("classifier", "--model", tmp_path / "m") as classifier:
        flags = "--stream", "room", "--denoiser", denoiser.endpoint, "--connect", classifier.endpoint, "--json"
        with (
            running([*COMMAND, "listen", *flags], **PIPES) as process,
            RemoteDenoiser(denoiser.endpoint, RATE, "audio", name="room") as sender,
        ):
            wait_until(lambda: denoiser.status().named[0].subscribers)
            for chunk in np.array_split(STREAM, 10):
                sender.process(chunk)
            assert heard(process.stdout.readline() + process.stdout.readline()) == [("up", 1), ("down", 4)]


@needs_sound_server
def test_a_daemon_is_taught_from_the_microphone_and_then_listens_to_it():
    rate = sound_server.RATE
    takes, _ = clips(call, ["up"], each=3, rate=rate)
    with SoundServer() as server, Daemon("classifier") as daemon:
        where = "--connect", daemon.endpoint
        teach = server.start([*COMMAND, "teach", "up", "--microphone", "--takes", "3", *where], **PIPES)
        for take in takes:
            next(line for line in teach.stderr if line.startswith("take"))
            server.speak(np.pad(take, rate // 4))
        assert "knows up (as events)" in teach.stdout.read()
        listen = server.start([*COMMAND, "listen", "--json", *where], **PIPES)
        assert listen.stderr.readline().startswith("listening for events")
        stream, places = amid(clips(call, ["down", "up"], each=1, seed=1, rate=rate)[0], rate)
        server.speak(stream)
        event = json.loads(listen.stdout.readline())
        assert (event["label"], event["start_s"] > places[1][0] / rate - 0.3) == ("up", True)
