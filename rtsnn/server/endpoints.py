"""Binding a daemon's socket safely."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import zmq

from rtsnn.errors import InputError
from rtsnn.protocol.addresses import Ipc, Tcp, is_own_folder, knock, parse_endpoint, user_socket
from rtsnn.protocol.keys import load_pair
from rtsnn.server.access import CURVE, IPC, LOOPBACK
from rtsnn.server.config import Config

_CURVE_BYTES = 33  # what encryption adds to a message, which ZeroMQ counts against its limit


def plan_endpoints(config: Config, service: str) -> list[Tcp | Ipc]:
    """Check the configured endpoints, and choose the user's private socket if there are none."""
    endpoints = [parse_endpoint(endpoint) for endpoint in config.bind] or [user_socket(service)]
    if config.clients and not config.secret_key:
        raise InputError("[clients] are listed, but the daemon has no key; set secret_key ('rtsnn keygen' makes one)")
    for endpoint in endpoints:
        if isinstance(endpoint, Tcp) and (config.secret_key or not endpoint.is_loopback) and not config.clients:
            raise InputError(
                f"{endpoint} needs CURVE and an allowlist; make keys with 'rtsnn keygen', then set secret_key and "
                "[clients.NAME] in --config, or bind an ipc socket or keyless tcp://127.0.0.1"
            )
        if isinstance(endpoint, Ipc) and endpoint.path.parent == (folder := user_socket(service).path.parent):
            folder.mkdir(0o700, exist_ok=True)
            if not is_own_folder(folder):
                raise InputError(f"{folder} is not this user's private folder; remove it, or pass --bind")
    return endpoints


@contextmanager
def claimed(endpoint: Ipc) -> Iterator[None]:
    """Hold a path for this daemon. ZeroMQ would take it from another, or replace a regular file."""
    if os.path.lexists(endpoint.path) and not endpoint.path.is_socket():
        raise InputError(f"{endpoint.path} exists and is not a socket; choose another path")
    with _explained(endpoint):
        descriptor = os.open(endpoint.lock, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    with os.fdopen(descriptor) as lock:
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # unlike flock, a client can test it without taking it
        except BlockingIOError:
            raise InputError(f"another daemon is serving {endpoint}; stop it, or choose another path") from None
        try:
            if knock(endpoint) == 0:
                raise InputError(f"another program is listening on {endpoint}; choose another path")
            endpoint.path.unlink(missing_ok=True)
            try:
                yield
            finally:
                endpoint.path.unlink(missing_ok=True)
        finally:
            endpoint.lock.unlink(missing_ok=True)


def bind(router: zmq.Socket, endpoints: list[Tcp | Ipc], config: Config) -> list[str]:
    """Bind each endpoint, and return their addresses. Each keeps the security options in force when it was bound."""
    addresses = []
    for endpoint in sorted(endpoints, key=lambda endpoint: isinstance(endpoint, Tcp)):  # CURVE stays on once set
        with _explained(endpoint):
            if isinstance(endpoint, Ipc):
                _bind_ipc(router, endpoint, config.group)
            else:
                _bind_tcp(router, endpoint, config.secret_key, config.limits.message_bytes)
        addresses.append(router.getsockopt_string(zmq.LAST_ENDPOINT))
    return addresses


def _bind_tcp(router: zmq.Socket, endpoint: Tcp, secret_key: Path | None, message_bytes: int) -> None:
    router.ipv6 = endpoint.is_ipv6
    router.zap_domain = (CURVE if secret_key else LOOPBACK).encode()
    if secret_key:
        router.curve_secretkey = load_pair(secret_key).secret
        router.curve_server = True
        router.maxmsgsize = message_bytes + _CURVE_BYTES
    router.bind(str(endpoint))


def _bind_ipc(router: zmq.Socket, endpoint: Ipc, group: str | None) -> None:
    router.zap_domain = IPC.encode()
    umask = os.umask(0o177)  # so that the socket is never open to others, even for an instant
    try:
        router.bind(str(endpoint))
    finally:
        os.umask(umask)
    if group:
        try:
            shutil.chown(endpoint.path, group=group)
        except (LookupError, PermissionError):
            raise InputError(f"cannot give {endpoint.path} to the group {group}; name one that you are in") from None
        endpoint.path.chmod(0o660)


@contextmanager
def _explained(endpoint: Tcp | Ipc) -> Iterator[None]:
    try:
        yield
    except (OSError, zmq.ZMQError) as error:
        raise InputError(f"cannot bind {endpoint}: {os.strerror(error.errno or 0)}; choose another") from None
