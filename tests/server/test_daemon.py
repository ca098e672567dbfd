"""Starting, reporting to systemd, reloading and stopping."""

import json
import os
import re
import signal
import socket
import stat
import subprocess
import sys
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import pytest

from rtsnn import InputError, RemoteDenoiser
from rtsnn.client.connection import Connection
from rtsnn.client.dialer import find_daemon
from rtsnn.protocol.addresses import Ipc, system_socket, user_socket
from rtsnn.protocol.messages import Limits
from rtsnn.server.config import ClassifierConfig, Config, ConfigSource
from rtsnn.server.endpoints import plan_endpoints
from tests.daemons import Daemon, paused, wait_until
from tests.raw import Raw, chunk, noise

SERVICES = Path(__file__).parents[2] / "services"


def rtsnn(*words):
    return subprocess.run([sys.executable, "-m", "rtsnn", *map(str, words)], capture_output=True, text=True, timeout=60)


@pytest.fixture
def runtime(monkeypatch):
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("XDG_RUNTIME_DIR", folder)
        yield Path(folder)


@pytest.fixture(scope="module")
def daemon():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with Daemon(config=f"metrics_port = {port}") as daemon:
        daemon.metrics = f"http://127.0.0.1:{port}/metrics"
        yield daemon


def test_status_and_metrics_tell_the_same_story(daemon):
    with RemoteDenoiser(daemon.endpoint, 1000, name="pump-1") as remote:
        remote.process(noise(1234))
        report = json.loads(rtsnn("status", "--connect", daemon.endpoint, "--json").stdout)
        text = rtsnn("status", "--connect", daemon.endpoint).stdout
    assert (report["streams"], report["counts"]["frames"], report["named"][0]["name"]) == (1, 1234, "pump-1")
    assert 0 < report["latency_s"]["p50"] <= report["latency_s"]["p99"]
    assert "pump-1: 1,234 frames" in text
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    wait_until(lambda: b"rtsnn_frames_total 1234.0" in direct.open(daemon.metrics).read())


def test_a_second_daemon_does_not_steal_the_socket(daemon):
    assert "another daemon is serving" in rtsnn("serve", "denoiser", "--bind", daemon.endpoint).stderr
    assert daemon.status().pid == daemon.process.pid


def test_a_regular_file_is_not_replaced(runtime):
    (runtime / "notes").write_text("mine")
    failed = rtsnn("serve", "denoiser", "--bind", f"ipc://{runtime}/notes")
    assert (failed.returncode, failed.stderr.count("\n")) == (1, 1)
    assert (runtime / "notes").read_text() == "mine"


def test_a_bad_reload_keeps_the_old_configuration(daemon):
    daemon.config.write_text("[limits]\nstraems = 1")
    daemon.signal(signal.SIGHUP)
    daemon.await_log("keeping the old configuration")
    assert "straems" in daemon.log
    assert daemon.status().pid == daemon.process.pid
    assert "straems" in daemon.status().details["keeping the old configuration"]
    daemon.reconfigure("")
    assert not daemon.status().details


def test_a_waiting_client_takes_whichever_daemon_comes_up(runtime, monkeypatch):
    monkeypatch.setattr("rtsnn.protocol.addresses.SYSTEM_SOCKETS", runtime / "system")
    own, shared = user_socket("denoiser"), system_socket("denoiser")
    for awaited, started in (own, shared), (shared, own):
        assert find_daemon("denoiser") == awaited
        with ThreadPoolExecutor() as pool:
            client = pool.submit(RemoteDenoiser, sample_rate=1000, timeout_s=200)
            time.sleep(0.2)
            shared.path.parent.mkdir(exist_ok=True)
            with Daemon("denoiser", "--bind", started), client.result() as remote:
                assert remote.endpoint == str(started)
    with pytest.raises(TimeoutError, match="systemctl start rtsnn-denoiser"):
        RemoteDenoiser(sample_rate=1000, timeout_s=0.3)


def test_a_client_given_no_timeout_waits_out_a_first_compile(runtime, monkeypatch):
    monkeypatch.setattr("rtsnn.client.connection.TIMEOUT_S", 0.5)
    address = Ipc(runtime / "slow.sock")
    with Daemon("denoiser", "--bind", address, wait=False) as daemon, ThreadPoolExecutor() as pool:
        wait_until(lambda: "warming up" in daemon.log)
        with paused(daemon):
            client = pool.submit(Connection, str(address), "denoiser")
            with pytest.raises(TimeoutError, match="still starting"):
                Connection(str(address), "denoiser", timeout_s=1.5)
        client.result().close()
        daemon.kill()
    address.path.unlink()
    with pytest.raises(TimeoutError):  # the lock's file is still there, but its daemon is not
        Connection(str(address), "denoiser")


def test_with_no_endpoint_a_client_finds_the_users_private_daemon(runtime):
    assert "no daemon is running" in rtsnn("status").stderr or system_socket("denoiser").path.exists()
    with subprocess.Popen([sys.executable, "-m", "rtsnn", "serve", "denoiser"]) as process:
        try:
            wait_until((runtime / "rtsnn/denoiser.sock").exists)
            with RemoteDenoiser(sample_rate=1000, timeout_s=200) as remote:
                assert remote.endpoint == f"ipc://{runtime}/rtsnn/denoiser.sock"
            assert f"pid {process.pid}" in rtsnn("status").stdout
        finally:
            process.terminate()
    assert process.returncode == 0
    assert stat.S_IMODE((runtime / "rtsnn").stat().st_mode) == 0o700
    assert not list((runtime / "rtsnn").iterdir())


def test_a_socket_folder_that_others_can_write_is_not_trusted(runtime):
    (runtime / "rtsnn").mkdir()
    (runtime / "rtsnn").chmod(0o777)
    assert find_daemon("denoiser") == system_socket("denoiser")
    with pytest.raises(InputError, match="private folder"):
        plan_endpoints(Config(), "denoiser")


def test_the_environment_names_a_daemon(monkeypatch):
    monkeypatch.setenv("RTSNN_DENOISER", "ipc://there.sock")
    assert find_daemon("denoiser") == Ipc(Path("there.sock"))


def test_systemd_hears_of_readiness_the_watchdog_a_reload_and_the_end(runtime):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(runtime / "notify"))
        manager.settimeout(20)

        def hear(state):
            return wait_until(lambda: manager.recv(4096).decode().startswith(state))

        with Daemon(env={"NOTIFY_SOCKET": str(runtime / "notify"), "WATCHDOG_USEC": "300000"}) as daemon:
            assert manager.recv(4096) == b"READY=1"
            assert hear("WATCHDOG=1") and hear("WATCHDOG=1")
            daemon.signal(signal.SIGHUP)
            assert hear("RELOADING=1") and hear("READY=1")
            with Raw(daemon.endpoint) as raw:
                raw.send(chunk(raw.open(), 0, noise(100_000)))
                raw.send({"op": "ping", "id": 1})
                first = raw.receive()
                assert daemon.stop() == 0
                assert {first["op"], raw.receive()["op"]} == {"pong", "result"}  # accepted work is finished
            assert hear("STOPPING=1")


def test_the_journal_gets_priorities_and_no_times(tmp_path):
    script = "import logging, rtsnn.server.systemd as s; s.start_logging(); logging.getLogger('rtsnn').error('a\\nb')"
    with (tmp_path / "journal").open("w+") as journal:
        found = os.fstat(journal.fileno())
        env = os.environ | {"JOURNAL_STREAM": f"{found.st_dev}:{found.st_ino}"}
        subprocess.run([sys.executable, "-c", script], stderr=journal, env=env, check=True)
    assert (tmp_path / "journal").read_text() == "<3>a\n<3>b\n"


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (Config(bind=("tcp://0.0.0.0:5570",)), "CURVE and an allowlist"),
        (Config(bind=("tcp://*:5570",)), "CURVE and an allowlist"),
        (Config(bind=("tcp://[::]:5570",), secret_key=Path("daemon.key_secret")), "CURVE and an allowlist"),
        (Config(bind=("ipc://@abstract",)), "ipc://PATH"),
        (Config(bind=("udp://127.0.0.1:5570",)), "ipc://PATH"),
        (Config(bind=("ipc:///" + "x" * 107,)), "107 bytes"),
    ],
)
def test_an_unsafe_endpoint_is_refused_before_anything_is_bound(config, words):
    with pytest.raises(InputError, match=words):
        plan_endpoints(config, "denoiser")


@pytest.mark.parametrize(("service", "kind"), [("denoiser", Config), ("classifier", ClassifierConfig)])
def test_the_shipped_configuration_states_the_real_defaults(service, kind, tmp_path):
    shipped = SERVICES / f"{service}.toml"
    assert ConfigSource(kind, shipped, {}).read() == kind()
    (tmp_path / "all.toml").write_text(re.sub(r"(?m)^# (?=\w+ = |\[c)", "", shipped.read_text()))
    config = ConfigSource(kind, tmp_path / "all.toml", {"bind": ["ipc://a"]}).read()
    assert msgspec.structs.asdict(config.limits) == msgspec.structs.asdict(Limits())
    assert (config.secret_key, len(config.bind), len(config.clients)) == (tmp_path / "daemon.key_secret", 2, 1)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("bnid = []", "bnid"),
        ("[limits]\nworkers = 1", "above the first"),
        ("secret_key = 3", "Expected `str`"),
        ("[clients.a]\nkey='k'\ngrants=['all']", "all"),
        ("[", ""),
    ],
)
def test_a_mistake_in_the_configuration_is_named(tmp_path, text, words):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match=f"bad.toml.*{words}"):
        ConfigSource(Config, tmp_path / "bad.toml", {}).read()
