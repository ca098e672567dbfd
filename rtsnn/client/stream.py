"""The sender's half of an exactly-once stream, for any service.

It keeps the last checkpoint and every step since. When requests are lost it opens the stream again from that
checkpoint, replays the steps, and drops the results that it has already delivered.
"""

import secrets
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec

from rtsnn.client.connection import Connection, RequestsLostError
from rtsnn.errors import InputError, RtsnnError
from rtsnn.protocol.codec import encode
from rtsnn.protocol.errors import as_error
from rtsnn.protocol.messages import Done, Refused, Request
from rtsnn.protocol.streams import Checkpoint, Chunk, Close, Inspect, Name, Open, Opened, Result, Resync, Step

_MIN_LOG_BYTES = 2**15
_LOG_TO_STATE_RATIO = 2  # a longer log means less traffic, but a slower recovery
_STEP_BYTES = 1024  # what a step weighs besides its samples
_CLOSE_S = 0.25
_FIRST_PAUSE_S, _MAX_PAUSE_S = 0.01, 0.5

Mark = tuple[Open, list[Step], int, int, int]


class Ticket:
    """Steps that were submitted together, and their results so far."""

    __slots__ = ("remaining", "results", "seq")

    def __init__(self, seq: int, steps: int) -> None:
        self.seq = seq
        self.remaining = steps
        self.results: list[Result] = []


class SenderStream:
    def __init__(self, connection: Connection, settings: Any, name: str | None) -> None:
        self.connection = connection
        try:
            msgspec.convert(name, Name | None)
        except msgspec.ValidationError:
            raise InputError(f"a stream's name has 1 to 64 letters, digits and . : / _ -, unlike {name!r}") from None
        self._opening = Open(stream=secrets.token_hex(16), settings=msgspec.Raw(encode(settings)), name=name)
        self.opened = connection.call(self._opening, Opened)
        self._window = connection.welcome.window
        self._log_limit = max(_MIN_LOG_BYTES, _LOG_TO_STATE_RATIO * self.opened.state_bytes)
        self._log: list[Step] = []
        self._log_bytes = 0  # since a checkpoint was last asked for
        self._unsent: deque[Request] = deque()
        self._tickets: deque[Ticket] = deque()
        self._submitted = self._delivered = 0
        self._replayed = -1
        self._pause_s = self._paused_until = 0.0

    def submit(self, steps: Sequence[Step]) -> Ticket:
        """Number and queue steps, without blocking."""
        self.connection.check_open()
        ticket = Ticket(self._submitted, len(steps))
        for step in steps:
            step.stream, step.seq = self._opening.stream, self._submitted
            self._submitted += 1
            self._log_bytes += _STEP_BYTES + (len(step.samples.data) if isinstance(step, Chunk) else 0)
            if step.checkpoint or self._log_bytes >= self._log_limit:
                step.checkpoint, self._log_bytes = True, 0
        self._tickets.append(ticket)
        self._log += steps
        self._unsent += steps
        self._send()
        return ticket

    def call(self, steps: Sequence[Step]) -> list[Result]:
        """Submit steps and wait for their results. After any failure the stream is as it was before them."""
        mark = self.mark()
        try:
            ticket = self.submit(steps)
            while ticket.remaining:
                self.pump()
        except BaseException:
            self.roll_back(mark)
            raise
        return ticket.results

    def pump(self, block: bool = True) -> bool:
        """Take in one reply, if there is one within a moment, and send what the window allows."""
        if self._paused_until and not self._resume(block):
            return False
        try:
            reply = self.connection.receive(block)
        except RequestsLostError:
            self._replay()
            return False
        if type(reply) is Result:
            self._deliver(reply)
        elif isinstance(reply, Resync):
            self.connection.awaited.clear()  # the connection is sound, and a new one would cost a handshake
            self._replay()
        elif isinstance(reply, Refused):
            self.connection.renew()
            self._replay()
            if reply.code != "busy":
                raise as_error(reply)
        if self._unsent:
            self._send()
        return reply is not None

    def mark(self) -> Mark:
        """The present, for `roll_back`."""
        return self._opening, self._log, len(self._log), self._submitted, self._log_bytes

    def roll_back(self, mark: Mark) -> None:
        """Withdraw every step submitted since `mark`, answered or not."""
        if self.connection.closed:
            return
        self._opening, log, length, submitted, self._log_bytes = mark
        self._tickets = deque(ticket for ticket in self._tickets if ticket.seq < submitted)
        self._log, self._submitted, self._delivered = log[:length], submitted, min(self._delivered, submitted)
        self.connection.renew()
        self._replay()

    def checkpoint(self) -> Checkpoint:
        (last,) = self.call([Inspect(checkpoint=True)])
        assert last.checkpoint
        return last.checkpoint

    def restore(self, state: bytes) -> None:
        """Go on from a processor's `state`, or raise and stay as before."""
        opening = msgspec.structs.replace(self._opening, checkpoint=Checkpoint(self.checkpoint().position, state))
        try:
            self.connection.call(opening, Opened)
        except BaseException:
            self.roll_back(self.mark())
            raise
        self._opening = opening

    def close(self) -> None:
        """Tell the daemon if it is listening; if not, the stream expires there."""
        if not self.connection.closed and not self.connection.awaited:
            self.connection.patience.timeout_s = _CLOSE_S
            with suppress(RtsnnError):
                self.connection.call(Close(stream=self._opening.stream), Done, repeatable=False)
        self.connection.close()

    def _deliver(self, result: Result) -> None:
        if result.seq == self._delivered:
            self._delivered += 1
            self._pause_s, self._replayed = 0.0, -1
            self.connection.patience.progressed()
            ticket = self._tickets[0]
            ticket.results.append(result)
            ticket.remaining -= 1
            if not ticket.remaining:
                self._tickets.popleft()
        elif result.seq > self._replayed:  # further than any attempt yet, so a crash loop still ends in a timeout
            self._replayed = result.seq
            self.connection.patience.progressed()
        if result.checkpoint:
            self._opening = msgspec.structs.replace(self._opening, checkpoint=result.checkpoint)
            self._log = [step for step in self._log if step.seq > result.seq]  # a new list: a mark holds the old

    def _replay(self) -> None:
        """Start again from the checkpoint: at once the first time, then after longer and longer pauses."""
        self._unsent = deque([self._opening, *self._log])
        self._paused_until = time.monotonic() + self._pause_s
        self._pause_s = min(max(2 * self._pause_s, _FIRST_PAUSE_S), _MAX_PAUSE_S)

    def _resume(self, block: bool) -> bool:
        if time.monotonic() < self._paused_until:
            time.sleep(block * _FIRST_PAUSE_S)
            self.connection.count_wait(blocked=False)
            return False
        self._paused_until = 0.0
        self._send()
        return True

    def _send(self) -> None:
        while self._unsent and len(self.connection.awaited) < self._window and not self._paused_until:
            self.connection.send(self._unsent.popleft())
