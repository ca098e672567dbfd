"""Who may write a model file, and who may read it."""

import fcntl
import os
import stat
import tempfile
from pathlib import Path

import pytest

from rtsnn import Classifier, RemoteClassifier
from rtsnn.memory.lock import sole_teacher
from tests.daemons import NOBODY, Daemon, as_nobody
from tests.examples import blobs

ROWS, NAMES = blobs()
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to act as another user")


@pytest.fixture(autouse=True)
def table(rtsnn):
    lines = [["v", "w", "x", "y", "z", "label"], *([*row, name] for row, name in zip(ROWS, NAMES, strict=True))]
    umask = os.umask(0o022)
    Path("rows.csv").write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
    yield Path("rows.csv")
    os.umask(umask)


def mode_of(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def test_train_refuses_a_model_that_a_daemon_is_teaching(rtsnn):
    path = Path("m.rtsnn").resolve()
    with Daemon("classifier", "--model", path) as daemon, RemoteClassifier(daemon.endpoint) as remote:
        remote.partial_fit(ROWS[:2], ["kept", "too"])
        assert "is teaching" in rtsnn("train rows.csv --out m.rtsnn --overwrite", fails=True)
        assert Classifier.load(path).classes_.tolist() == ["kept", "too"]
        assert mode_of(path) == 0o600  # the daemon cannot know how private the lesson was
    rtsnn("train rows.csv --out m.rtsnn --overwrite")
    assert sorted(path.name for path in Path().iterdir()) == ["m.rtsnn", "rows.csv"]


@pytest.mark.parametrize("command", ["train rows.csv --out m.rtsnn --overwrite", "teach rows.csv --model m.rtsnn"])
def test_a_model_is_as_private_as_its_examples(rtsnn, table, command):
    rtsnn(command)
    assert mode_of("m.rtsnn") == 0o644
    table.chmod(0o600)
    rtsnn(command)
    assert mode_of("m.rtsnn") == 0o600
    Path("m.rtsnn").unlink()
    rtsnn(command)
    assert mode_of("m.rtsnn") == 0o600


def test_one_private_file_in_a_folder_makes_the_model_private(rtsnn):
    for label, level in ("dark", 0), ("light", 255):
        Path("pictures", label).mkdir(parents=True)
        Path("pictures", label, "1.pgm").write_bytes(b"P5 8 8 255 " + bytes([level] * 32 + [128] * 32))
    Path("pictures/dark/1.pgm").chmod(0o600)
    rtsnn("train pictures --out m.rtsnn")
    assert mode_of("m.rtsnn") == 0o600


def test_the_lock_is_open_for_writing_as_nfs_needs(monkeypatch):
    monkeypatch.setattr(fcntl, "flock", fcntl.lockf)  # which is what Linux does on NFS
    with sole_teacher(Path("m.rtsnn")):
        assert Path(".m.rtsnn.lock").exists()


@needs_root
def test_teaching_as_root_leaves_the_model_and_a_stale_lock_to_the_service(rtsnn, monkeypatch):
    def serve():
        with sole_teacher(path):
            path.read_bytes()

    with tempfile.TemporaryDirectory() as folder:
        Classifier().fit(ROWS, NAMES).save(path := Path(folder, "m.rtsnn"))
        path.chmod(0o640)
        for owned in folder, path:
            os.chown(owned, NOBODY, NOBODY)
        monkeypatch.setattr(fcntl, "flock", fcntl.lockf)
        with monkeypatch.context() as killed:
            killed.setattr("rtsnn.memory.lock.Path.unlink", lambda *_, **__: None)
            rtsnn(f"teach rows.csv --model {path}")
        assert (path.stat().st_uid, path.stat().st_gid, mode_of(path)) == (NOBODY, NOBODY, 0o640)
        assert Path(folder, ".m.rtsnn.lock").exists()
        assert as_nobody(serve) == "done"
