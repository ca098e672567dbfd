"""Training, teaching, prediction, recall and listening, in process, through the daemon and on the command line."""

import argparse
import copy
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.svm import SVC

from benchmarks import mnist
from benchmarks.report import duration, heading, one_core, row, seconds, times
from benchmarks.speed.daemon import echo
from rtsnn import Classifier, Listener, RemoteClassifier, RemoteListener
from rtsnn.cores import usable_cores
from rtsnn.demo.sounds import RATE, SOUNDS
from tests.daemons import Daemon

TAUGHT, LESSON, BATCH = 5000, 20, 2000
Work = Callable[[], object]


def command(*words: object) -> Work:
    return partial(subprocess.run, [sys.executable, "-m", "rtsnn", *map(str, words)], capture_output=True, check=True)


def compare(task: str, local: Work, peer: tuple[str, Work], remote: tuple[Work, Work] | None, cli: Work | None) -> None:
    """`remote` is the request, and a bare echo of its samples."""
    with one_core():
        local()
        ours, theirs = seconds(local, peer[1])
    socket = ["", ""]
    if remote:
        served, bare, alone = seconds(*remote, local, budget_s=1)
        socket = [duration(served), times(served / (bare + alone))]
    row(task, duration(ours), peer[0], times(theirs / ours), *socket, duration(seconds(cli)[0]) if cli else "")


def images(data: Path, daemon: Daemon, bounce: Callable[[np.ndarray], object]) -> None:
    shown, labels = (part[:TAUGHT] for part in mnist.load(data, "train"))
    asked, truth = (part[:BATCH] for part in mnist.load(data, "test"))
    rows, queries = (batch.reshape(len(batch), -1) / 255 for batch in (shown, asked))
    model, svc, nearest = Classifier().fit(shown, labels), SVC().fit(rows, labels), NearestNeighbors().fit(rows)
    files = {name: daemon.folder / name for name in ("model.rtsnn", "new.rtsnn", "train.npz", "asked.npz", "few.npz")}
    np.savez(files["train.npz"], x=shown, y=labels)
    np.savez(files["asked.npz"], x=asked, y=truth)
    np.savez(files["few.npz"], x=asked[:LESSON], y=truth[:LESSON])
    model.save(files["model.rtsnn"])
    with RemoteClassifier(daemon.endpoint) as remote:
        remote.reload()
        compare(
            f"Train on {TAUGHT:,} images",
            partial(Classifier().fit, shown, labels),
            ("`SVC`", partial(SVC().fit, rows, labels)),
            None,
            command("train", files["train.npz"], "--out", files["new.rtsnn"], "--holdout", 0, "--overwrite"),
        )
        compare(
            f"Predict {BATCH:,}",
            partial(model.predict, asked),
            ("Nearest neighbours", partial(KNeighborsClassifier().fit(rows, labels).predict, queries)),
            (partial(remote.predict, asked), partial(bounce, asked)),
            command("classify", files["asked.npz"], "--model", files["model.rtsnn"]),
        )
        one = partial(bounce, asked[0])
        peer = "`SVC`", partial(svc.predict, queries[:1])
        compare(
            "Classify one", partial(model.classify, asked[0]), peer, (partial(remote.classify, asked[0]), one), None
        )
        peer = "Nearest neighbours", partial(nearest.kneighbors, queries[:1], 1)
        compare("Recall one", partial(model.recall, asked[0]), peer, (partial(remote.recall, asked[0]), one), None)
        lesson = asked[:LESSON], truth[:LESSON]
        compare(
            f"Teach {LESSON} more",
            partial(copy.deepcopy(model).partial_fit, *lesson),
            ("`SVC`, trained again", partial(SVC().fit, rows, labels)),
            (partial(remote.partial_fit, *lesson), partial(bounce, lesson[0])),
            command("teach", files["few.npz"], "--model", files["new.rtsnn"]),
        )


def one_query(data: Path, daemon: Daemon, bounce: Callable[[np.ndarray], object]) -> None:
    image, model = mnist.load(data, "test")[0][0], Classifier.load(daemon.folder / "model.rtsnn")
    with RemoteClassifier(daemon.endpoint) as remote:
        ways = bounce, model.classify, remote.classify
        bare, alone, served = seconds(*(partial(way, image) for way in ways), budget_s=2, rounds=40)
    heading("One query over", "Echo", "In process", "Daemon", "Daemon less in-process time, in echoes")
    row("ipc", *map(duration, (bare, alone, served)), f"{(served - alone) / bare:.2f}")


def listening(daemon: Daemon, bounce: Callable[[np.ndarray], object]) -> None:
    random, labels = np.random.default_rng(0), list(SOUNDS) * 5
    clips = [0.1 * SOUNDS[label](np.arange(6000) / RATE, random.uniform(0.95, 1.05)) for label in labels]
    stream = np.concatenate([np.pad(clip, (0, 26_768)) for clip in clips[:2]])
    stream = (stream + random.normal(0, 0.003, len(stream))).astype(np.float32)
    model, path = Classifier(sample_rate=RATE).fit(clips, labels), daemon.folder / "model.rtsnn"
    model.save(path)
    with RemoteClassifier(daemon.endpoint) as remote:
        remote.reload()
    soundfile.write(sound := daemon.folder / "minute.wav", np.resize(stream, 60 * RATE), RATE)

    heading("Listening at 16 kHz, chunk", "Python, times real time", "Socket, times real time", "Over bare socket")
    for frames in 1, 32, 256, 65_536:
        chunks = stream[: 2048 * frames].reshape(-1, frames)
        with RemoteListener(daemon.endpoint) as remote_listener:
            ways = Listener(model).process, remote_listener.process, bounce
            alone, served, bare = seconds(
                *(partial(lambda way, each: list(map(way, each)), way, chunks) for way in ways)
            )
        length_s = chunks.size / RATE
        row(f"{frames:,}", times(length_s / alone), times(length_s / served), times(served / (alone + bare)))
    print(f"\n`rtsnn listen` on a minute of sound: {duration(seconds(command('listen', sound, '--model', path))[0])}")


def cores(data: Path) -> None:
    model = Classifier().fit(*(part[:TAUGHT] for part in mnist.load(data, "train")))
    work = partial(model.predict, mnist.load(data, "test")[0])
    every, one = seconds(work, one_core()(work), budget_s=3, rounds=5)
    heading("Batch", "One core", f"{usable_cores()} cores", "Speed-up")
    row("Predict 10,000 images", duration(one), duration(every), times(one / every))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    mnist.add_data_argument(parser)
    data = parser.parse_args().data
    daemon = Daemon("classifier", config='model = "model.rtsnn"')
    with daemon, echo(f"ipc://{daemon.folder}/echo.sock") as bounce:
        heading("Task", "Python, one core", "Peer", "Speed over peer", "Socket", "Over bare socket", "Command")
        images(data, daemon, bounce)
        one_query(data, daemon, bounce)
        listening(daemon, bounce)
    cores(data)


if __name__ == "__main__":
    main()
