"""A client that sends exactly what it is given, for what rtsnn's own would never send."""

import secrets

import msgpack
import numpy as np
import zmq


class Raw:
    def __init__(self, endpoint, timeout_s=10, **options):
        self.socket = zmq.Context.instance().socket(zmq.DEALER)
        for name, value in {"linger": 0, "rcvtimeo": round(timeout_s * 1000), **options}.items():
            setattr(self.socket, name, value)
        self.socket.connect(endpoint)

    def send(self, message):
        self.socket.send(message if isinstance(message, bytes) else msgpack.packb(message))

    def receive(self):
        """The next reply, passing over what the daemon sends unasked."""
        while True:
            reply = msgpack.unpackb(self.socket.recv())
            if "id" in reply or reply["op"] not in ("pong", "published"):
                return reply

    def ask(self, message):
        self.send(message)
        return self.receive()

    def open(self, **fields):
        """Open a stream, and return its id."""
        request = opening(**fields)
        reply = self.ask(request)
        assert reply["op"] == "opened", reply
        return request["stream"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()


def opening(**fields):
    return {"op": "open", "stream": secrets.token_hex(16), "settings": {"sample_rate": 1000}, **fields}


def chunk(stream, seq, samples, **fields):
    return {"op": "chunk", "stream": stream, "seq": seq, "samples": array(samples), **fields}


def array(values):
    return {"dtype": values.dtype.name, "shape": list(values.shape), "data": values.tobytes()}


def samples_of(result):
    return np.frombuffer(result["samples"]["data"], result["samples"]["dtype"]).reshape(result["samples"]["shape"])


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)
