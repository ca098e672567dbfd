"""The daemon's one ROUTER socket. Sending never blocks, and never drops a message unnoticed."""

from enum import Enum, auto

import zmq

from rtsnn.protocol.codec import encode
from rtsnn.protocol.messages import WINDOW, Pong, Reply

# Plain ints: combining pyzmq's enums costs more than sending.
_NOW, _NOW_AND_MORE = int(zmq.NOBLOCK), int(zmq.NOBLOCK | zmq.SNDMORE)
_send = zmq.backend.Socket.send


class Delivery(Enum):
    SENT = auto()
    STALLED = auto()
    GONE = auto()


class Link:
    def __init__(self, context: zmq.Context, message_bytes: int, wait_s: float) -> None:
        self.socket = router = context.socket(zmq.ROUTER)
        router.router_mandatory = True
        router.maxmsgsize = message_bytes
        router.rcvhwm = WINDOW + 2
        router.sndhwm = 4 * WINDOW  # ZeroMQ learns that a queue has drained only half a mark at a time
        router.rcvtimeo = round(wait_s * 1000)
        router.backlog = 4096
        router.tcp_keepalive, router.tcp_keepalive_idle = 1, 60
        router.linger = 500

    def receive(self, block: bool) -> tuple[bytes, str, memoryview | None] | None:
        """The next message's connection, caller and payload; a message of several frames has no payload."""
        try:
            peer = self.socket.recv(0 if block else _NOW)
        except zmq.Again:
            return None
        frame = self.socket.recv(0, False)
        caller, payload = str(frame.get("User-Id")), None if frame.more else frame.buffer
        while frame.more:
            frame = self.socket.recv(0, False)
        return peer, caller, payload

    def send(self, peer: bytes, payload: bytes) -> Delivery:
        for _ in range(2):
            try:
                _send(self.socket, peer, _NOW_AND_MORE)
            except zmq.Again:
                self.socket.get(zmq.EVENTS)  # makes the socket read its news: the queue may have drained
            except zmq.ZMQError:
                return Delivery.GONE
            else:
                _send(self.socket, payload, _NOW)
                return Delivery.SENT
        return Delivery.STALLED

    def reply(self, peer: bytes, reply: Reply) -> Delivery:
        return self.send(peer, encode(reply))

    def is_gone(self, peer: bytes) -> bool:
        """A ROUTER tells of a closed connection only when asked to send on it."""
        return self.reply(peer, Pong(waiting=0)) is Delivery.GONE
