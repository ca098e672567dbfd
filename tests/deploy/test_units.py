import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from rtsnn import InputError
from rtsnn.cli.main import main
from rtsnn.client.connection import Connection
from rtsnn.protocol.addresses import SERVICES
from rtsnn.server.units import check_reachable
from tests.daemons import as_nobody
from tests.namespaces import Namespace

ROOT = Path(__file__).parents[2]
needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs Debian's systemd")


def analyze(*words):
    done = subprocess.run(["systemd-analyze", *map(str, words)], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout


def check_unit(unit):
    analyze("verify", "--recursive-errors=no", unit)
    analyze("security", "--offline=true", "--threshold=20", unit)


@needs_systemd
@pytest.mark.parametrize("service", SERVICES)
def test_a_unit_is_valid_and_hardened(service):
    check_unit(ROOT / f"systemd/rtsnn-{service}.service")


@needs_systemd
def test_user_units_install_and_keep_an_edited_configuration(tmp_path, monkeypatch):
    for name in "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR":
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setattr("rtsnn.cli.install_units.SYSTEMD_RUNNING", tmp_path / "no")
    assert main(["install-units", "--user"]) == 0
    (tmp_path / "rtsnn/denoiser.toml").write_text("workers = 1")
    assert main(["install-units", "--user"]) == 0
    assert (tmp_path / "rtsnn/denoiser.toml").read_text() == "workers = 1"
    for service in SERVICES:
        unit = tmp_path / f"systemd/user/rtsnn-{service}.service"
        analyze("--user", "verify", "--recursive-errors=no", unit)
        assert not re.search("User=|--group|multi-user", unit.read_text())


def test_an_interpreter_that_the_unit_could_not_reach_is_refused(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "executable", "/home/someone/.venv/bin/python")
    assert main(["install-units", "--root", str(tmp_path)]) == 1
    assert re.search("cannot see /home.*/opt/rtsnn", capsys.readouterr().err)
    assert not list(tmp_path.iterdir())


def public_python():
    """An interpreter that can load this environment's packages, and that a system unit could run."""
    for python in Path(sys._base_executable), Path(f"/usr/bin/python{sysconfig.get_python_version()}"):
        try:
            check_reachable(python)
        except (InputError, FileNotFoundError):
            continue
        return python
    pytest.skip("needs this version of Python outside a home folder")


@pytest.fixture
def host():
    """A mount namespace with a wheel installed read-only in /mnt/env, and a scratch folder for everything else."""
    if os.geteuid() != 0:
        pytest.skip("needs root, to mount and to act as other users")
    python = public_python()
    with tempfile.TemporaryDirectory() as name, Namespace("mount") as mounts:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "mnt/dependencies").mkdir(parents=True)
        subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
        subprocess.run([python, "-m", "venv", "--without-pip", folder / "mnt/env"], check=True)
        packages = next(folder.glob("mnt/env/lib/*/site-packages"))
        with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
            wheel.extractall(packages)
        (packages / "dependencies.pth").write_text("/mnt/dependencies")
        mounts.run("mount", "--bind", "--read-only", folder / "mnt", "/mnt")
        mounts.run("mount", "--bind", "--read-only", sysconfig.get_path("purelib"), "/mnt/dependencies")
        yield mounts, folder


def start_as_systemd_would(mounts, root, unit, notify):
    text = unit.read_text()
    for specifier, folder in {"%E": "etc", "%t": "run", "%S": "var/lib", "%C": "var/cache"}.items():
        text = text.replace(specifier, str(root / folder))

    def values(key):
        return re.findall(f"(?m)^{key}=(.*)", text)

    (user,), (group,) = values("User"), values("Group")
    for kind, parent in {"Runtime": "run", "State": "var/lib", "Cache": "var/cache"}.items():
        for name in values(f"{kind}Directory"):
            mode = next(iter(values(f"{kind}DirectoryMode")), "0755")
            mounts.run("install", "-d", "-o", user, "-g", group, "-m", mode, root / parent / name)
    unprivileged = ["setpriv", f"--reuid={user}", f"--regid={group}", "--clear-groups", "--no-new-privs"]
    environment = ["env", "-i", "HOME=/", f"NOTIFY_SOCKET={notify}", *values("Environment")]
    return subprocess.Popen([*mounts.prefix, *unprivileged, *environment, *shlex.split(values("ExecStart")[0])])


@needs_systemd
def test_installed_units_run_unprivileged_from_a_read_only_wheel(host):
    mounts, folder = host
    root = folder / "root"
    mounts.run("/mnt/env/bin/python", "-m", "rtsnn", "install-units", "--root", root)
    for database in "etc/passwd", "etc/group":
        mounts.run("mount", "--bind", root / database, f"/{database}")
    with ExitStack() as stack:
        manager = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        manager.bind(str(folder / "notify"))
        manager.settimeout(240)
        (folder / "notify").chmod(0o777)
        daemons = []
        for service in SERVICES:
            unit = root / f"etc/systemd/system/rtsnn-{service}.service"
            mounts.run("systemd-analyze", "verify", "--recursive-errors=no", unit)
            daemons.append(stack.enter_context(start_as_systemd_would(mounts, root, unit, folder / "notify")))
            stack.callback(daemons[-1].terminate)
        for _ in SERVICES:
            while manager.recv(4096) != b"READY=1":
                assert all(daemon.poll() is None for daemon in daemons)
        for service in SERVICES:
            path = root / f"run/rtsnn/{service}.sock"

            def connect(path=path, service=service):
                assert "status" in Connection(f"ipc://{path}", service).welcome.grants

            assert "join its group" in as_nobody(connect)
            assert as_nobody(connect, groups=[path.stat().st_gid]) == "done"
    assert [daemon.returncode for daemon in daemons] == [0, 0]
