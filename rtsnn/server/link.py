"""The daemon's one ROUTER socket. Sending never blocks, and never drops a message unnoticed."""

from typing import Literal

import zmq

from rtsnn.protocol.codec import encode
from rtsnn.protocol.messages import WINDOW, Limits, Pong

Failure = Literal["stalled", "gone"]

_LARGE_BYTES = 2**18
# Plain ints and the bare C method: pyzmq's enums and wrapper cost more than the send itself.
_NOW, _NOW_AND_MORE = int(zmq.NOBLOCK), int(zmq.NOBLOCK | zmq.SNDMORE)
_send = zmq.backend.Socket.send


class Link:
    def __init__(self, context: zmq.Context, limits: Limits, wait_s: float) -> None:
        self.limits = limits
        self.socket = router = context.socket(zmq.ROUTER)
        router.router_mandatory = True
        router.maxmsgsize = limits.message_bytes
        router.rcvhwm = WINDOW + 2
        router.sndhwm = 4 * WINDOW  # ZeroMQ learns that a queue has drained only half a mark at a time
        router.rcvtimeo = round(wait_s * 1000)
        router.backlog = 4096
        router.tcp_keepalive, router.tcp_keepalive_idle = 1, 60
        router.linger = 500
        self._receive = router.recv
        self._undelivered: list[tuple[bytes, int, zmq.MessageTracker]] = []

    def receive(self, block: bool) -> tuple[bytes, str, memoryview | None] | None:
        """The next message's connection, caller and payload; a message of several frames has no payload."""
        try:
            peer = self._receive(0 if block else _NOW)
        except zmq.Again:
            return None
        frame = self._receive(0, False)
        caller, payload = str(frame.get("User-Id")), None if frame.more else frame.buffer
        while frame.more:
            frame = self._receive(0, False)
        return peer, caller, payload

    def send(self, peer: bytes, payload: bytes) -> Failure | None:
        large = len(payload) > _LARGE_BYTES
        if large and not self._has_room(peer, len(payload)):
            return "stalled"
        try:
            try:
                _send(self.socket, peer, _NOW_AND_MORE)
            except zmq.Again:
                self.socket.get(zmq.EVENTS)  # makes the socket read its news: the queue may have drained
                _send(self.socket, peer, _NOW_AND_MORE)
        except zmq.ZMQError as error:
            return "stalled" if isinstance(error, zmq.Again) else "gone"
        if large:
            self._undelivered.append((peer, len(payload), self.socket.send(payload, _NOW, copy=False, track=True)))
        else:
            _send(self.socket, payload, _NOW)
        return None

    def is_gone(self, peer: bytes) -> bool:
        """A ROUTER tells of a closed connection only when asked to send on it."""
        return self.send(peer, encode(Pong(waiting=0))) == "gone"

    def _has_room(self, peer: bytes, size: int) -> bool:
        """ZeroMQ counts messages, not bytes. Once large ones fill the limit, only those who keep up get more."""
        self._undelivered = [entry for entry in self._undelivered if not entry[2].done]
        if size + sum(held for _, held, _ in self._undelivered) <= self.limits.memory_bytes:
            return True
        return all(owner != peer for owner, _, _ in self._undelivered)
