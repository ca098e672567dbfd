"""The serving loop: each connection's requests in order, and connections side by side."""

import logging
from collections import deque
from time import perf_counter

import zmq
from msgspec import Struct

from rtsnn.errors import InputError, RtsnnError
from rtsnn.protocol.codec import MALFORMED, encode, salvage_id
from rtsnn.protocol.errors import BusyError, DaemonError, as_refusal
from rtsnn.protocol.messages import WINDOW, Ping, Pong, Reply, Request
from rtsnn.server.dispatch import Dispatcher
from rtsnn.server.link import Link
from rtsnn.server.service import Job
from rtsnn.server.stats import Stats
from rtsnn.server.workers import Workers

log = logging.getLogger(__name__)

WAIT_S = 0.1


class Call(Struct, gc=False):
    peer: bytes
    caller: str
    request: Request
    size: int
    received: float


class Loop:
    """Quick requests are answered on the spot. A connection has one job at most with the workers, so none starves."""

    def __init__(self, link: Link, dispatcher: Dispatcher, stats: Stats, workers: int) -> None:
        self._link = link
        self._dispatcher = dispatcher
        self._decode = dispatcher.service.codec.decode_request
        self._stats = stats
        self._workers: Workers[tuple[Call, Job]] = Workers(workers)
        self._lines: dict[bytes, deque[Call]] = {}  # the first call of each is with the workers
        self._waiting_bytes = 0
        self._poller = zmq.Poller()
        self._poller.register(link.socket, zmq.POLLIN)
        self._poller.register(self._workers.fileno(), zmq.POLLIN)

    def turn(self) -> None:
        """Do the next piece of work, waiting up to `WAIT_S` for one."""
        if not self._lines:
            self._read(block=True)  # much quicker than a poll
            return
        for source, _ in self._poller.poll(round(WAIT_S * 1000)):
            if source is self._link.socket:
                self._read(block=False)
            else:
                self._collect()

    def close(self) -> None:
        """Answer what has been accepted, and read no more."""
        while self._lines:
            zmq.select([self._workers.fileno()], [], [], WAIT_S)
            self._collect()
        self._workers.close()

    def _read(self, block: bool) -> None:
        if (message := self._link.receive(block)) is None:
            return
        peer, caller, payload = message
        received = perf_counter()
        if payload is None:
            self._answer(peer, 0, received, self._refusal(InputError("send each message as one frame, from a DEALER")))
            return
        try:
            request = self._decode(payload)
        except MALFORMED as error:
            self._answer(peer, salvage_id(payload), received, self._refusal(InputError(f"malformed message: {error}")))
            return
        line = self._lines.get(peer)
        if type(request) is Ping:
            self._send(peer, Pong(id=request.id, waiting=len(line or ())))
        elif line is None:
            call = Call(peer, caller, request, len(payload), received)
            if self._begin(call):
                self._lines[peer] = deque([call])
                self._waiting_bytes += call.size
        else:
            self._queue(line, Call(peer, caller, request, len(payload), received))

    def _queue(self, line: deque[Call], call: Call) -> None:
        if len(line) >= WINDOW:
            problem = f"too many requests at once; keep at most {WINDOW} unanswered"
        elif self._waiting_bytes + call.size > self._link.limits.memory_bytes:
            problem = "the daemon has too much work waiting; try again, or raise limits.memory_bytes"
        else:
            line.append(call)
            self._waiting_bytes += call.size
            return
        self._answer(call.peer, call.request.id, call.received, self._refusal(BusyError(problem)))

    def _begin(self, call: Call) -> bool:
        """Answer a call, or hand it to the workers and return True."""
        try:
            outcome = self._dispatcher.handle(call.request, call.peer, call.caller)
        except Exception as error:
            outcome = self._refusal(error)
        if isinstance(outcome, Job):
            self._workers.start(outcome.run, (call, outcome))
            return True
        self._answer(call.peer, call.request.id, call.received, outcome)
        return False

    def _collect(self) -> None:
        for (call, job), future in self._workers.finished():
            try:
                reply = job.finish(future.result())
            except Exception as error:
                reply = self._refusal(error)
            self._answer(call.peer, call.request.id, call.received, reply)
            line = self._lines[call.peer]
            while True:
                self._waiting_bytes -= line.popleft().size
                if not line:
                    del self._lines[call.peer]
                    break
                if self._begin(line[0]):
                    break

    def _refusal(self, error: Exception) -> Reply:
        self._stats.counts["refusals"] += 1
        if isinstance(error, RtsnnError):
            return as_refusal(error)
        self._stats.counts["faults"] += 1
        log.error("a request failed", exc_info=error)
        return as_refusal(DaemonError(f"the daemon failed with {type(error).__name__}; see its log"))

    def _answer(self, peer: bytes, request_id: int, received: float, reply: Reply) -> None:
        reply.id = request_id
        self._send(peer, reply)
        self._stats.counts["requests"] += 1
        self._stats.latencies_s.append(perf_counter() - received)

    def _send(self, peer: bytes, reply: Reply) -> None:
        """A lost reply ends the connection's streams, so that the client is told to replay and misses nothing."""
        if failure := self._link.send(peer, encode(reply)):
            self._dispatcher.streams.end_connection(peer)
            self._stats.counts["stalled_replies"] += failure == "stalled"
