"""Where daemons listen: the forms an endpoint may take, and the default sockets."""

import ipaddress
import os
import socket
import stat
from pathlib import Path
from typing import NamedTuple

from rtsnn.errors import InputError

SERVICES = ("denoiser", "classifier")
SYSTEM_SOCKETS = Path("/run/rtsnn")
_MAX_PATH_BYTES = 107


class Tcp(NamedTuple):
    host: str
    port: str

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host.strip("[]")).is_loopback
        except ValueError:
            return False

    @property
    def is_ipv6(self) -> bool:
        return self.host.startswith("[")

    def __str__(self) -> str:
        return f"tcp://{self.host}:{self.port}"


class Ipc(NamedTuple):
    path: Path

    @property
    def lock(self) -> Path:
        """A daemon makes this as it starts, and the socket once it is ready."""
        return Path(f"{self.path}.lock")

    def __str__(self) -> str:
        return f"ipc://{self.path}"


def parse_endpoint(endpoint: str) -> Tcp | Ipc:
    scheme, _, rest = endpoint.partition("://")
    if scheme == "ipc" and rest and rest[0] not in "@*":  # abstract sockets have no permissions
        if len(os.fsencode(rest)) > _MAX_PATH_BYTES:
            raise InputError(f"the path of {endpoint} is longer than {_MAX_PATH_BYTES} bytes; choose a shorter one")
        return Ipc(Path(rest))
    host, _, port = rest.rpartition(":")
    if scheme == "tcp" and host and (port == "*" or (port.isdecimal() and int(port) < 2**16)):
        return Tcp("127.0.0.1" if host == "localhost" else host, port)
    raise InputError(f"cannot use the endpoint {endpoint!r}; write ipc://PATH or tcp://HOST:PORT")


def user_socket(service: str) -> Ipc:
    """The socket of a daemon that this user starts with no endpoint."""
    runtime = os.environ.get("XDG_RUNTIME_DIR")
    folder = Path(runtime, "rtsnn") if runtime else Path(f"/tmp/rtsnn-{os.geteuid()}")
    return Ipc(folder / f"{service}.sock")


def system_socket(service: str) -> Ipc:
    return Ipc(SYSTEM_SOCKETS / f"{service}.sock")


def is_own_folder(folder: Path) -> bool:
    """Whether only this user can put a socket there; anyone can make a folder in /tmp."""
    try:
        found = folder.lstat()
    except OSError:
        return False
    return stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid() and not found.st_mode & 0o022


def knock(address: Ipc) -> int:
    """0 if something listens there, or else the error number."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        return probe.connect_ex(str(address.path))
