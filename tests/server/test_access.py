import os
import socket
import stat

import pytest
import zmq

from rtsnn import InputError, RemoteClassifier, RemoteDenoiser
from rtsnn.client.connection import Connection
from rtsnn.client.subscriber import Subscriber
from rtsnn.protocol.errors import DaemonTimeoutError, DeniedError
from rtsnn.protocol.keys import create_pair, load_pair, load_public
from rtsnn.protocol.messages import Report, Status
from tests.daemons import Daemon, as_nobody
from tests.raw import Raw, noise


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    for name in "daemon", "sensor", "operator", "stranger":
        create_pair(folder / name)
    return folder


def allowlist(keys, operator_grants='"status", "subscribe", "publish"'):
    return f"""
        secret_key = "{keys}/daemon.key_secret"
        clients.sensor.key = "{load_public(keys / "sensor.key").decode()}"
        clients.operator = {{key = "{keys}/operator.key", grants = [{operator_grants}]}}
    """


def using(keys, name, server="daemon"):
    return {"key": keys / f"{name}.key_secret", "server_key": keys / f"{server}.key"}


@pytest.fixture(scope="module")
def keyed(keys):
    with Daemon("denoiser", "--bind", "tcp://127.0.0.1:*", config=allowlist(keys)) as daemon:
        yield daemon


@pytest.fixture(scope="module")
def keyless():
    with Daemon("denoiser", "--bind", "tcp://localhost:*") as daemon:
        yield daemon


def assert_own_streams_only(endpoint, **keys):
    with RemoteDenoiser(endpoint, 1000, **keys) as remote:
        assert len(remote.process(noise(5))) == 5
    with pytest.raises(DeniedError, match="'publish' grant"):
        RemoteDenoiser(endpoint, 1000, name="mine", **keys)
    with pytest.raises(DeniedError, match="'subscribe' grant"):
        Subscriber(endpoint, "theirs", **keys)
    with Connection(endpoint, None, **keys) as connection, pytest.raises(DeniedError, match="'status' grant"):
        connection.call(Status(), Report)


def test_keyless_loopback_serves_only_the_callers_own_streams(keyless):
    assert_own_streams_only(keyless.tcp)


def test_keyless_loopback_may_query_a_classifier_but_not_change_it_or_read_its_examples():
    examples, labels = noise(4, 3), [0, 1, 0, 1]
    with (
        Daemon("classifier", "--bind", "tcp://127.0.0.1:*") as daemon,
        RemoteClassifier(daemon.endpoint) as owner,
        RemoteClassifier(daemon.tcp) as guest,
    ):
        owner.partial_fit(examples, labels)
        assert guest.predict(examples).tolist() == owner.predict(examples).tolist()
        with pytest.raises(DeniedError, match="'teach' grant"):
            guest.partial_fit(examples, labels)
        with pytest.raises(DeniedError, match="'recall' grant"):
            guest.recall(examples[0])
        with pytest.raises(DeniedError, match="'reload' grant"):
            guest.reload()


def test_a_key_has_only_what_it_is_granted(keyed, keys, monkeypatch):
    assert_own_streams_only(keyed.tcp, **using(keys, "sensor"))
    monkeypatch.setenv("RTSNN_KEY", str(keys / "operator.key_secret"))
    monkeypatch.setenv("RTSNN_SERVER_KEY", load_public(keys / "daemon.key").decode())
    with Connection(keyed.tcp, None) as connection:
        assert connection.call(Status(), Report).pid == keyed.process.pid


def test_strangers_are_refused_and_told_why(keyed, keyless, keys):
    with pytest.raises(DeniedError, match="refused your key"):
        RemoteDenoiser(keyed.tcp, 1000, **using(keys, "stranger"))
    assert load_public(keys / "stranger.key").decode() in keyed.log
    with pytest.raises(DeniedError, match="needs a key"):
        RemoteDenoiser(keyed.tcp, 1000)
    with pytest.raises(DeniedError, match="does not take keys"):
        RemoteDenoiser(keyless.tcp, 1000, **using(keys, "sensor"))
    with pytest.raises(DaemonTimeoutError, match="server_key"):
        RemoteDenoiser(keyed.tcp, 1000, timeout_s=0.5, **using(keys, "sensor", server="stranger"))


def test_a_client_cannot_name_itself_the_ipc_caller(keyless):
    def field(name, value):
        return bytes([len(name)]) + name + len(value).to_bytes(4) + value

    greeting = b"\xff" + bytes(8) + b"\x7f\x03\x01" + b"NULL".ljust(52, b"\0")
    ready = b"\x05READY" + field(b"Socket-Type", b"DEALER") + field(b"User-Id", b"ipc")
    status = b"\x81\xa2op\xa6status"
    with socket.create_connection(("127.0.0.1", int(keyless.tcp.rpartition(":")[2])), 10) as peer:
        peer.sendall(greeting + bytes([4, len(ready)]) + ready)
        heard = b""
        while b"READY" not in heard:
            heard += peer.recv(4096)
        peer.sendall(bytes([0, len(status)]) + status)
        while b"\xa2op" not in heard:
            heard += peer.recv(4096)
    assert b"denied" in heard


def test_a_reload_takes_rights_away_from_open_connections(keyed, keys):
    with (
        RemoteDenoiser(keyed.tcp, 1000, **using(keys, "sensor")) as sensor,
        Subscriber(keyed.tcp, "a", **using(keys, "operator")) as subscriber,
        RemoteDenoiser(keyed.endpoint, 1000, name="a") as sender,
    ):
        keyed.reconfigure(allowlist(keys, "").replace("clients.sensor", "# "))
        try:
            with pytest.raises(DeniedError, match="taken off"):
                sensor.process(noise(5))
            sender.process(noise(5))
            with pytest.raises(DeniedError, match="'subscribe' grant"):
                subscriber.receive(5)
        finally:
            keyed.reconfigure(allowlist(keys))


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to act as another user")
def test_another_local_user_is_refused_and_told_why(keyless):
    assert stat.S_IMODE((keyless.folder / "daemon.sock").stat().st_mode) == 0o600
    keyless.folder.chmod(0o755)
    assert "join its group" in as_nobody(lambda: RemoteDenoiser(keyless.endpoint, 1000))


def test_both_keys_are_needed(keys):
    with pytest.raises(InputError, match="both key"):
        RemoteDenoiser("tcp://127.0.0.1:1", 1000, key=keys / "sensor.key_secret")


def test_only_a_key_with_the_grant_may_recall(keys):
    examples = noise(4, 3)
    with (
        Daemon("classifier", "--bind", "tcp://127.0.0.1:*", config=allowlist(keys, '"teach", "recall"')) as daemon,
        RemoteClassifier(daemon.tcp, **using(keys, "operator")) as operator,
        RemoteClassifier(daemon.tcp, **using(keys, "sensor")) as sensor,
    ):
        assert operator.partial_fit(examples, list("abcd")).recall(examples[2]).label == "c"
        with pytest.raises(DeniedError, match="'recall' grant"):
            sensor.recall(examples[2])


def test_encryption_does_not_count_against_the_message_limit(keys):
    public, secret = load_pair(keys / "sensor.key_secret")
    curve = {"curve_publickey": public, "curve_secretkey": secret, "curve_serverkey": load_public(keys / "daemon.key")}
    config = allowlist(keys) + "limits.message_bytes = 100_000"
    with Daemon("denoiser", "--bind", "tcp://127.0.0.1:*", config=config) as daemon:
        for endpoint, options in (daemon.tcp, curve), (daemon.endpoint, {}):
            with Raw(endpoint, timeout_s=1, **options) as raw:
                assert "malformed" in raw.ask(bytes(100_000))["message"]
                with pytest.raises(zmq.Again):
                    raw.ask(bytes(100_001))
