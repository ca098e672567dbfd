"""Denoise float32 samples from stdin to stdout with only pyzmq and msgpack, as docs/protocol.md describes.

    python clients/plain.py ipc:///run/rtsnn/denoiser.sock 1000 < noisy.f32 > clean.f32

Every sample comes out once, even if the daemon is restarted on the way.
"""

import secrets
import sys
from typing import Any

import msgpack
import zmq

CHUNK_BYTES = 4 * 256
CHECKPOINT_EVERY = 32
TIMEOUT_MS = 1000
ATTEMPTS = 30

Message = dict[str, Any]


class LostError(Exception):
    """The daemon no longer has the stream, or did not answer."""


class Stream:
    def __init__(self, endpoint: str, settings: Message) -> None:
        self.endpoint = endpoint
        self.opening = {"op": "open", "stream": secrets.token_hex(16), "settings": settings}
        self.log: list[Message] = []  # the steps since the checkpoint in `opening`
        self.seq = self.id = 0
        self.socket: zmq.Socket | None = None

    def process(self, data: bytes) -> bytes:
        step = {
            "op": "chunk",
            "stream": self.opening["stream"],
            "seq": self.seq,
            "samples": {"dtype": "float32", "shape": [len(data) // 4], "data": data},
            "checkpoint": len(self.log) + 1 >= CHECKPOINT_EVERY,
        }
        result = self.deliver(step)
        self.seq += 1
        self.log.append(step)
        if "checkpoint" in result:
            self.opening["checkpoint"], self.log = result["checkpoint"], []
        return result["samples"]["data"]

    def deliver(self, step: Message) -> Message:
        for _ in range(ATTEMPTS):
            try:
                if self.socket is None:
                    self.connect()
                return self.ask(step)
            except LostError:
                self.socket.close()
                self.socket = None
        sys.exit(f"no answer from {self.endpoint}")

    def connect(self) -> None:
        self.socket = zmq.Context.instance().socket(zmq.DEALER)
        self.socket.linger = 0
        self.socket.connect(self.endpoint)
        for request in {"op": "hello", "version": 1}, self.opening, *self.log:
            self.ask(request)  # these results have been delivered already

    def ask(self, request: Message) -> Message:
        self.id += 1
        self.socket.send(msgpack.packb(request | {"id": self.id}))
        while self.socket.poll(TIMEOUT_MS):
            reply = msgpack.unpackb(self.socket.recv())
            if reply["op"] == "refused":
                sys.exit(reply["message"])
            if reply["op"] == "resync":
                break
            if reply.get("id") == self.id:
                return reply
        raise LostError


if __name__ == "__main__":
    stream = Stream(sys.argv[1], {"sample_rate": float(sys.argv[2])})
    while data := sys.stdin.buffer.read(CHUNK_BYTES):
        sys.stdout.buffer.write(stream.process(data))
        sys.stdout.buffer.flush()
