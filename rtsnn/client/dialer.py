"""Finding a daemon, making sockets to it, and explaining why it does not answer."""

import errno
import os
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import zmq
from zmq.utils.monitor import recv_monitor_message

from rtsnn.client.patience import WAIT_S
from rtsnn.errors import InputError
from rtsnn.protocol.addresses import (
    SERVICES,
    Ipc,
    Tcp,
    is_own_folder,
    knock,
    parse_endpoint,
    system_socket,
    user_socket,
)
from rtsnn.protocol.errors import DaemonError, DeniedError
from rtsnn.protocol.keys import KeySource, load_pair, load_public

_MAX_SOCKETS = 16_384
_HANDSHAKE_FAILURES = zmq.Event.HANDSHAKE_FAILED_AUTH | zmq.Event.HANDSHAKE_FAILED_PROTOCOL


class Dialer:
    def __init__(self, endpoint: str | None, service: str, key: KeySource | None, server_key: KeySource | None) -> None:
        self._find = partial(parse_endpoint, endpoint) if endpoint else partial(find_daemon, service)
        self.address = self._find()
        self._watching = True
        self._monitor: zmq.Socket | None = None
        self._options: dict[int, int | bytes] = {
            zmq.LINGER: 0,
            zmq.RCVTIMEO: round(WAIT_S * 1000),
            zmq.RCVHWM: 256,
            zmq.RECONNECT_IVL: 25,
            zmq.RECONNECT_IVL_MAX: 500,
        }
        if isinstance(self.address, Tcp):
            self._options[zmq.IPV6] = self.address.is_ipv6
            self._add_keys(key or os.environ.get("RTSNN_KEY"), server_key or os.environ.get("RTSNN_SERVER_KEY"))

    def dial(self) -> zmq.Socket:
        """A new socket, which connects, and connects again, in the background."""
        try:
            dealer = _context(os.getpid()).socket(zmq.DEALER)
            for option, value in self._options.items():
                dealer.set(option, value)
            if self._watching:
                self._monitor = dealer.get_monitor_socket(_HANDSHAKE_FAILURES, f"inproc://{os.urandom(8).hex()}")
            dealer.connect(str(self.address))
        except zmq.ZMQError as error:
            remedy = "close unused clients, or raise 'ulimit -n'" if error.errno == errno.EMFILE else "check its form"
            raise DaemonError(f"cannot connect to {self.address}: {error.strerror}; {remedy}") from None
        return dealer

    def hang_up(self, dealer: zmq.Socket) -> None:
        self._end_monitor(dealer)
        dealer.close()

    def stop_watching(self, dealer: zmq.Socket) -> None:
        """A monitor costs two descriptors, so it is kept only until the daemon has let this client in."""
        self._watching = False
        self._end_monitor(dealer)

    def look_again(self) -> bool:
        """Until a daemon has answered, take whichever has come up meanwhile. True if that changes the address."""
        if not self._watching or not is_absent(self.address):
            return False
        before, self.address = self.address, self._find()
        return self.address != before

    def awaits_start(self) -> bool:
        """Whether this user's daemon is alive, but has yet to open its socket for the first time."""
        address = self.address
        return self._watching and isinstance(address, Ipc) and not address.path.exists() and _is_locked(address.lock)

    def check_welcome(self) -> None:
        """Raise if it is clear that the daemon will not let this client in; a socket itself tells nothing."""
        if self._monitor is None:
            return
        if isinstance(self.address, Ipc) and knock(self.address) == errno.EACCES:
            raise DeniedError(f"you may not open {self.address}; run as the daemon's user, or join its group")
        try:
            event = recv_monitor_message(self._monitor, zmq.NOBLOCK)["event"]
        except zmq.Again:
            return
        if event == zmq.Event.HANDSHAKE_FAILED_AUTH:
            raise DeniedError(f"{self.address} refused your key; add it to [clients] in the daemon's configuration")
        if self._has_keys:
            raise DeniedError(f"{self.address} does not take keys; connect without one, or check the endpoint")
        raise DeniedError(f"{self.address} needs a key; pass key and server_key, or set RTSNN_KEY and RTSNN_SERVER_KEY")

    def likely_cause(self) -> str:
        """Why a daemon may be silent."""
        if is_absent(self.address):
            return f"no daemon is running there; {how_to_start(self.address)}"
        if isinstance(self.address, Ipc):
            return (
                "the daemon is still starting (the first start compiles its kernels), stuck or overloaded; see its log"
            )
        keys = "that server_key is its public key" if self._has_keys else "whether it needs a key"
        return f"check that it is running and reachable, and {keys}"

    @property
    def _has_keys(self) -> bool:
        return zmq.CURVE_SERVERKEY in self._options

    def _end_monitor(self, dealer: zmq.Socket) -> None:
        if self._monitor is not None:
            dealer.disable_monitor()
            self._monitor.close(0)
            self._monitor = None

    def _add_keys(self, key: KeySource | None, server_key: KeySource | None) -> None:
        if key and server_key:
            self._options[zmq.CURVE_PUBLICKEY], self._options[zmq.CURVE_SECRETKEY] = load_pair(key)
            self._options[zmq.CURVE_SERVERKEY] = load_public(server_key)
        elif key or server_key:
            raise InputError("CURVE needs both key (your .key_secret file) and server_key (the daemon's .key file)")


@cache
def _context(pid: int) -> zmq.Context:
    """One for each process, since a context does not survive a fork."""
    context = zmq.Context()
    context.set(zmq.MAX_SOCKETS, _MAX_SOCKETS)
    return context


def find_daemon(service: str) -> Tcp | Ipc:
    """The one in $RTSNN_<SERVICE>, the user's if it runs, or the system's; failing those, the likelier to start."""
    if endpoint := os.environ.get(f"RTSNN_{service.upper()}"):
        return parse_endpoint(endpoint)
    own, shared = user_socket(service), system_socket(service)
    with suppress(OSError):
        own.path.parent.mkdir(0o700)  # or another user could make it while we wait, and pose as the daemon
    if not is_own_folder(own.path.parent):
        return shared
    return shared if is_absent(own) and (not is_absent(shared) or os.access(shared.path.parent, os.X_OK)) else own


def how_to_start(address: Tcp | Ipc) -> str:
    for service in SERVICES:
        if address == system_socket(service):
            return f"start it with 'sudo systemctl start rtsnn-{service}'"
        if address == user_socket(service):
            return f"start one with 'rtsnn serve {service}'"
    return f"start one with 'rtsnn serve SERVICE --bind {address}'"


def _is_locked(path: Path) -> bool:
    with suppress(OSError), path.open() as lock:
        try:
            os.lockf(lock.fileno(), os.F_TEST, 0)
        except (PermissionError, BlockingIOError):
            return True
    return False


def is_absent(address: Tcp | Ipc) -> bool:
    """Whether it is certain that no daemon is there, or starting there."""
    if isinstance(address, Tcp):
        return False
    answer = knock(address)
    return answer == errno.ECONNREFUSED or (answer == errno.ENOENT and not address.lock.exists())
