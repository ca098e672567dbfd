"""Who may connect, and what each caller may ask."""

import logging
import threading
from pathlib import Path
from typing import get_args

import zmq
from zmq.utils import z85

from rtsnn.errors import InputError
from rtsnn.protocol.errors import DeniedError
from rtsnn.protocol.keys import load_public
from rtsnn.protocol.messages import Grant
from rtsnn.server.config import Config

log = logging.getLogger(__name__)

# A caller is known by its public key or, on a keyless endpoint, by that endpoint's ZAP domain.
IPC, LOOPBACK, CURVE = "ipc", "loopback", "curve"


class Access:
    def __init__(self) -> None:
        self.grants: dict[str, frozenset[Grant]] = {}
        self.strangers = 0

    def configure(self, config: Config, folder: Path) -> None:
        """Replace the allowlist; a key that has left it is refused from its next request on."""
        grants = {IPC: frozenset(get_args(Grant)), LOOPBACK: frozenset[Grant]()}
        for name, client in config.clients.items():
            key = load_public(client.key, folder).decode()
            if key in grants:
                raise InputError(f"the client {name} has another client's key; list each key once")
            grants[key] = client.grants
        self.grants = grants

    def allows(self, caller: str, grant: Grant) -> bool:
        return grant in self.grants.get(caller, ())

    def require(self, caller: str, grant: Grant | None) -> None:
        if caller not in self.grants:
            raise DeniedError("your key has been taken off the daemon's allowlist")
        if grant and not self.allows(caller, grant):
            raise DeniedError(f"this needs the {grant!r} grant; use the daemon's ipc socket, or a key that has it")

    def guard(self, context: zmq.Context) -> None:
        """Vet every connection made in `context`, until it ends. CURVE alone would admit any key."""
        handler = context.socket(zmq.REP)
        handler.bind("inproc://zeromq.zap.01")
        threading.Thread(target=self._answer, args=(handler,), name="zap", daemon=True).start()

    def _answer(self, handler: zmq.Socket) -> None:
        try:
            while True:
                version, number, domain, address, _, mechanism, *credentials = handler.recv_multipart()
                caller = z85.encode(credentials[0]) if mechanism == b"CURVE" else domain
                admitted = caller.decode() in self.grants
                if not admitted:
                    self._note_stranger(caller.decode(), address.decode())
                handler.send_multipart([version, number, b"200" if admitted else b"400", b"", caller, b""])
        except zmq.ContextTerminated:
            handler.close(0)

    def _note_stranger(self, key: str, address: str) -> None:
        self.strangers += 1
        if self.strangers <= 16 or self.strangers.bit_count() == 1:  # a flood must not fill the journal
            log.warning("refused the key %s from %s: not on the allowlist (%d so far)", key, address, self.strangers)
