"""The sender's half of an exactly-once stream, for any service.

It keeps the last checkpoint and every step since. When requests are lost it greets the daemon, opens the stream again
from that checkpoint, replays the steps, and drops the results that it has already delivered. The daemon may by then
have other limits or other code, so steps are cut to size and given their `seq` only as they are sent.
"""

import os
import secrets
import time
import warnings
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from rtsnn.client.connection import Connection, RequestsLostError
from rtsnn.client.pieces import cut, last_chunks
from rtsnn.errors import START_AFRESH, InputError, RtsnnError
from rtsnn.protocol.codec import encode
from rtsnn.protocol.errors import LimitError, RestartWarning, as_error
from rtsnn.protocol.messages import VERSION, Done, Hello, Refused, Reply, Welcome
from rtsnn.protocol.streams import Checkpoint, Chunk, Close, Inspect, Name, Open, Opened, Result, Resync, Step

_MIN_LOG_BYTES = 2**15
_LOG_TO_STATE_RATIO = 2  # a longer log means less traffic, but a slower recovery
_STEP_BYTES = 1024  # what a step weighs besides its samples
_CLOSE_S = 0.25
_FIRST_PAUSE_S, _MAX_PAUSE_S = 0.01, 0.5
_UNFINISHED = -1  # in place of a step's number, for each of its pieces but the last


class Ticket:
    """Steps that were submitted together, and their results so far."""

    __slots__ = ("first", "remaining", "results")

    def __init__(self, first: int, steps: int) -> None:
        self.first = first
        self.remaining = steps
        self.results: list[Result] = []


class Log(msgspec.Struct, frozen=True):
    """A checkpoint and the steps since, which are numbered from `first`. A new checkpoint starts a new log."""

    checkpoint: Checkpoint | None = None
    first: int = 0
    steps: list[Step] = []
    lead_in: list[Chunk] = []
    """The chunks just before the checkpoint, whose output was still inside it."""


Mark = tuple[Log, int, int]


class SenderStream:
    """`delays_samples` says that the output lags the input by the stream's latency, as a denoiser's does."""

    def __init__(
        self,
        connection: Connection,
        settings: Any,
        name: str | None,
        *,
        delays_samples: bool,
        model: bytes | None = None,
    ) -> None:
        self.connection = connection
        self.restarts = 0
        try:
            msgspec.convert(name, Name | None)
        except msgspec.ValidationError:
            raise InputError(f"a stream's name has 1 to 64 letters, digits and . : / _ -, unlike {name!r}") from None
        self._opening = Open(
            stream=secrets.token_hex(16), settings=msgspec.Raw(encode(settings)), name=name, model=model
        )
        self._delays_samples, self._pid = delays_samples, os.getpid()
        self._log = Log()
        self._abandoned: Checkpoint | None = None  # the last one that a daemon could not use
        self._unsent: deque[tuple[int, Step]] = deque()
        self._sent: deque[int] = deque()  # the numbers of the steps that await their results
        self._pieces: list[Result] = []  # of the step whose results are coming in
        self._tickets: deque[Ticket] = deque()
        self._delivered, self._replayed = 0, -1
        self._pause_s = self._paused_until = 0.0
        self._go_on(connection.call(self._opening, Opened))
        # Streams that start together must not all have a full log at once, or a crash then replays twice the work.
        self._log_bytes = secrets.randbelow(self._log_limit)  # since a checkpoint was last asked for

    def submit(self, steps: Sequence[Step]) -> Ticket:
        """Queue steps, without blocking."""
        self.connection.check_open()
        if self._pid != os.getpid():
            self._part_from_parent()
        log = self._log
        ticket = Ticket(log.first + len(log.steps), len(steps))
        self._tickets.append(ticket)
        for number, step in enumerate(steps, ticket.first):
            self._log_bytes += _STEP_BYTES + (len(step.samples.data) if isinstance(step, Chunk) else 0)
            if step.checkpoint or self._log_bytes >= self._log_limit:
                step.checkpoint, self._log_bytes = True, 0
            log.steps.append(step)
            if self._is_open:
                self._queue(number, step)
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
        if self._pid != os.getpid():
            self._part_from_parent()
        if self._paused_until and not self._resume(block):
            return False
        try:
            reply = self.connection.receive(block)
        except RequestsLostError:
            self._replay()
            return False
        if type(reply) is Result:
            self._deliver(reply)
        elif reply is not None:
            self._recover(reply)
        if self._unsent:
            self._send()
        return reply is not None

    def mark(self) -> Mark:
        """The present, for `roll_back`."""
        return self._log, len(self._log.steps), self._log_bytes

    def roll_back(self, mark: Mark) -> None:
        """Withdraw every step submitted since `mark`, answered or not."""
        if self.connection.closed:
            return
        log, length, self._log_bytes = mark
        self._log, submitted = replace(log, steps=log.steps[:length]), log.first + length
        self._tickets = deque(ticket for ticket in self._tickets if ticket.first < submitted)
        self._delivered = min(self._delivered, submitted)
        self.connection.renew()
        self._replay()

    def checkpoint(self) -> Checkpoint:
        (last,) = self.call([Inspect(checkpoint=True)])
        assert last.checkpoint
        return last.checkpoint

    def restore(self, state: bytes) -> None:
        """Go on from a processor's `state`, or raise and stay as before."""
        self._reopen(self._opening, Checkpoint(self.checkpoint().position, state))

    def change(self, settings: Any, model: bytes) -> None:
        """Go on with other settings and another model, or raise and stay as before."""
        checkpoint = self.checkpoint()
        self._reopen(replace(self._opening, settings=msgspec.Raw(encode(settings)), model=model), checkpoint)

    def _reopen(self, opening: Open, checkpoint: Checkpoint) -> None:
        try:
            opened = self.connection.call(replace(opening, checkpoint=checkpoint), Opened)
            if opened.afresh:
                raise InputError(f"the checkpoint is from another version of rtsnn; {START_AFRESH}")
        except BaseException:
            self.roll_back(self.mark())
            raise
        self._opening, self._log = opening, Log(checkpoint, self._log.first)
        self._go_on(opened)

    def close(self) -> None:
        """Tell the daemon if it is listening; if not, the stream expires there."""
        if self._pid == os.getpid() and not self.connection.closed and not self.connection.awaited:
            with suppress(RtsnnError):
                self.connection.set_timeout(_CLOSE_S)
                self.connection.call(Close(stream=self._opening.stream), Done, repeatable=False)
        self.connection.close()

    def _deliver(self, result: Result) -> None:
        number = self._sent.popleft()
        if number == _UNFINISHED:
            self._pieces.append(result)
            return
        if number == self._delivered:
            self._delivered += 1
            self._pause_s, self._replayed = 0.0, -1
            self.connection.patience.progressed()
            ticket = self._tickets[0]
            ticket.results += *self._pieces, result
            ticket.remaining -= 1
            if not ticket.remaining:
                self._tickets.popleft()
        elif number > self._replayed:  # further than any attempt yet, so a crash loop still ends in a timeout
            self._replayed = number
            self.connection.patience.progressed()
        self._pieces.clear()
        if result.checkpoint:
            log, covered = self._log, number + 1 - self._log.first
            lead_in = last_chunks([*log.lead_in, *log.steps[:covered]], self.opened.latency * self._delays_samples)
            self._log = Log(result.checkpoint, number + 1, log.steps[covered:], lead_in)

    def _recover(self, reply: Reply) -> None:
        """Take the next stage of a replay: the greeting, the opening, then the steps."""
        if isinstance(reply, Welcome):
            try:
                self.connection.send(replace(self._opening, checkpoint=self._log.checkpoint))
            except LimitError:
                self._replay()
                raise
        elif isinstance(reply, Opened):
            self._go_on(reply)
        elif isinstance(reply, Resync):
            self.connection.awaited.clear()  # the connection is sound, and a new one would cost a handshake
            self._replay()
        elif isinstance(reply, Refused):
            self.connection.renew()
            self._replay()
            if reply.code == "busy":
                self.connection.obstacle = reply.message
            elif (checkpoint := self._log.checkpoint) and reply.message.endswith(START_AFRESH):
                # The stream's place goes with the checkpoint, so subscribers must see a new run.
                self._opening.stream, self._log = secrets.token_hex(16), replace(self._log, checkpoint=None)
                self._tell_of_restart(checkpoint)
            else:
                raise as_error(reply)

    def _go_on(self, opened: Opened) -> None:
        """Queue the log for a stream that has just been opened."""
        self.opened, self._seq, self._is_open, log = opened, opened.seq, True, self._log
        self._log_limit = max(_MIN_LOG_BYTES, _LOG_TO_STATE_RATIO * opened.state_bytes)
        self._window, self.connection.obstacle = self.connection.welcome.window, None
        if opened.afresh or not log.checkpoint:
            for chunk in log.lead_in:
                self._queue(log.first - 1, Chunk(samples=chunk.samples, strength=chunk.strength, lead_in=opened.afresh))
        for number, step in enumerate(log.steps, log.first):
            self._queue(number, step)
        if opened.afresh and log.checkpoint:
            self._tell_of_restart(log.checkpoint)

    def _tell_of_restart(self, checkpoint: Checkpoint) -> None:
        if checkpoint is self._abandoned:  # a second replay from it gives the same samples as the first
            return
        self._abandoned, self._log_bytes = checkpoint, self._log_limit
        self.restarts += 1
        warnings.warn(
            f"{self.connection.endpoint} runs another version of rtsnn and cannot use this stream's checkpoint, "
            f"so the stream has started afresh from frame {checkpoint.position.frame:,}",
            RestartWarning,
            stacklevel=1,
        )

    def _part_from_parent(self) -> None:
        """After a fork the child goes on with a copy of the stream, as it would with a local processor."""
        self._pid, self._opening.stream = os.getpid(), secrets.token_hex(16)
        self.connection.renew()
        self._replay()

    def _replay(self) -> None:
        """Start again from the checkpoint: at once the first time, then after longer and longer pauses."""
        self._is_open = False
        for under_way in self._unsent, self._sent, self._pieces:
            under_way.clear()
        self._paused_until = time.monotonic() + self._pause_s
        self._pause_s = min(max(2 * self._pause_s, _FIRST_PAUSE_S), _MAX_PAUSE_S)

    def _resume(self, block: bool) -> bool:
        if time.monotonic() < self._paused_until:
            time.sleep(block * _FIRST_PAUSE_S)
            self.connection.count_wait(blocked=False)
            return False
        self._paused_until = 0.0
        self.connection.send(Hello(version=VERSION))
        return True

    def _queue(self, number: int, step: Step) -> None:
        if isinstance(step, Chunk) and step.samples.shape[0] > self.opened.max_frames:
            *pieces, step = cut(step, self.opened.max_frames)
            self._unsent += ((_UNFINISHED, piece) for piece in pieces)
        self._unsent.append((number, step))

    def _send(self) -> None:
        while self._unsent and len(self.connection.awaited) < self._window:
            number, step = self._unsent.popleft()
            step.stream, step.seq = self._opening.stream, self._seq
            self._seq += 1
            self._sent.append(number)
            self.connection.send(step)
