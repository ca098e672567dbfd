"""A connection to a daemon of any service: numbered requests, noticing when one is lost, and never hanging."""

import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import zmq

from rtsnn.client.closing import Closing
from rtsnn.client.dialer import Dialer, is_absent
from rtsnn.client.patience import Patience
from rtsnn.errors import InputError
from rtsnn.protocol.codec import MALFORMED, Codec, encode
from rtsnn.protocol.errors import DaemonError, DaemonTimeoutError, LimitError, as_error
from rtsnn.protocol.keys import KeySource
from rtsnn.protocol.messages import MIN_MESSAGE_BYTES, VERSION, Hello, Ping, Pong, Refused, Reply, Request, Welcome

TIMEOUT_S = 10.0
_RECOVERY_S = 60.0  # with no timeout given, a daemon that has answered once gets this long, unless it has gone
_FIRST_START_S = 300  # with no timeout given, a daemon that is compiling its kernels gets this long
COMMON = Codec()
_NOW = int(zmq.NOBLOCK)
_send = zmq.backend.Socket.send

Expected = TypeVar("Expected", bound=Reply)


class RequestsLostError(DaemonError):
    """The unanswered requests will never be answered, and may or may not have been carried out."""


class Connection(Closing):
    """A `service` of None accepts any daemon. Use it from one thread at a time.

    While an answer is awaited it pings the daemon, so a restart is noticed at once and slow work is left in peace.
    After a fork, the child goes on with a socket of its own.
    """

    def __init__(
        self,
        endpoint: str | None,
        service: str | None,
        codec: Codec = COMMON,
        *,
        timeout_s: float | None = None,
        key: KeySource | None = None,
        server_key: KeySource | None = None,
    ) -> None:
        if timeout_s is not None and not timeout_s > 0:
            raise InputError(f"timeout_s must be above 0, not {timeout_s}")
        self.patience = Patience(timeout_s or TIMEOUT_S)
        self.awaited: deque[int] = deque()
        """The ids of the unanswered requests."""
        self.obstacle: str | None = None
        """What a timeout is put down to, when the daemon has said."""
        self.closed = False
        self._dialer = Dialer(endpoint, service or "", key, server_key)
        self.decode = codec.decode_reply
        self._last_id = 0
        self._message_bytes = MIN_MESSAGE_BYTES
        self._socket, self._pid = self._dialer.dial(), os.getpid()
        with self.closed_on_error():
            self._excused_until = time.monotonic() + (0 if timeout_s else _FIRST_START_S)
            self.welcome = self.greet()
            self._dialer.stop_watching(self._socket)
            if service not in (None, self.welcome.service):
                raise InputError(f"{self.endpoint} is a {self.welcome.service} daemon; connect to a {service}")
        if timeout_s is None:
            self.patience.timeout_s = _RECOVERY_S

    @property
    def endpoint(self) -> str:
        return str(self._dialer.address)

    def greet(self) -> Welcome:
        """Learn the daemon's present limits."""
        return self.call(Hello(version=VERSION), Welcome)

    def set_timeout(self, timeout_s: float) -> None:
        self.patience = Patience(timeout_s)

    def call(self, request: Request, expected: type[Expected], *, repeatable: bool = True) -> Expected:
        """Send a request and return its reply, or raise its refusal.

        A `repeatable` request is sent again if it is lost, so it must do no harm when carried out twice.
        """
        if self.awaited or self._pid != os.getpid():  # an earlier call was interrupted, or the process has forked
            self.renew()
        self.patience.progressed()
        while True:
            size = self.send(request)
            try:
                while (reply := self.receive()) is None or reply.id == 0:
                    pass
            except RequestsLostError:
                if not repeatable:
                    raise
                if size > MIN_MESSAGE_BYTES:  # a daemon restarted with a lower limit may have dropped it
                    self.greet()
            else:
                return self.expect(reply, expected)

    def expect(self, reply: Reply, expected: type[Expected]) -> Expected:
        if isinstance(reply, expected):
            return reply
        if isinstance(reply, Refused):
            raise as_error(reply)
        raise DaemonError(f"{self.endpoint} answered with {type(reply).__name__}, not {expected.__name__}")

    def send(self, request: Request) -> int:
        """Never blocks, and returns the message's size. Replies come in order; keep at most `window` unanswered."""
        size = self._post(request)
        self.awaited.append(request.id)
        return size

    def receive(self, block: bool = True) -> Reply | None:
        """The next reply, or a message sent unasked (id 0); None if nothing came within a moment.

        Raises `RequestsLostError`, or `DaemonTimeoutError` after `timeout_s` without progress.
        """
        if self._pid != os.getpid():
            self.renew()
            raise self._lost()
        while True:
            try:
                reply: Reply = self.decode(self._socket.recv(0 if block else _NOW))
            except zmq.Again:
                self._keep_watch(block)
                return None
            except zmq.ZMQError:
                self.check_open()
                raise
            except MALFORMED as error:
                raise DaemonError(f"{self.endpoint} sent a message that this client cannot read: {error}") from None
            if self.awaited and reply.id == self.awaited[0]:
                self.awaited.popleft()
                self.patience.answered()
                if type(reply) is Welcome:
                    self.welcome, self._message_bytes = reply, reply.limits.message_bytes
                return reply
            self.patience.heard()
            if reply.id == 0 and not isinstance(reply, Pong):
                return reply
            # Replies come in order, but for a pong from a daemon that is still at work.
            if self.awaited and reply.id > self.awaited[0] and not (isinstance(reply, Pong) and reply.waiting):
                raise self._lost()

    def count_wait(self, blocked: bool) -> None:
        """Note a fruitless look, and raise if that uses up the timeout."""
        self.patience.looked(blocked)
        if self.patience.should_knock() and not is_absent(self._dialer.address):
            self.patience.found()
        if timeout_s := self.patience.exhausted():
            self.patience.progressed()
            cause, self.obstacle = self.obstacle or self._dialer.likely_cause(), None
            raise DaemonTimeoutError(f"no answer from {self.endpoint} within {timeout_s:g} s: {cause}")

    def renew(self) -> None:
        """Forget the unanswered requests, and go on with a new socket, which a proxy may send to another daemon."""
        self.check_open()
        self.awaited.clear()
        self.patience.heard()
        self.close()
        self._socket, self._pid, self.closed = self._dialer.dial(), os.getpid(), False

    def wakeup_fd(self) -> int | None:
        """A descriptor that turns readable when a message may have come; None if one is here already."""
        return None if self._socket.poll(0) else self._socket.fileno()

    def check_open(self) -> None:
        if self.closed:
            raise DaemonError(f"the connection to {self.endpoint} has been closed; make a new one")

    def close(self) -> None:
        self.closed = True
        if self._pid == os.getpid():  # any use of a socket that was inherited spins for ever
            self._dialer.hang_up(self._socket)

    @contextmanager
    def closed_on_error(self) -> Iterator[None]:
        """For constructors, whose caller gets no object to close."""
        try:
            yield
        except BaseException:
            self.close()
            raise

    def _post(self, request: Request) -> int:
        request.id = self._last_id = self._last_id + 1
        payload = encode(request)
        if len(payload) > self._message_bytes:  # the daemon would hang up without a word
            raise LimitError(
                f"a message of {len(payload)} bytes is over the daemon's limit of {self._message_bytes}; "
                "send less at a time, or raise limits.message_bytes"
            )
        try:
            _send(self._socket, payload, _NOW)
        except zmq.Again:  # the daemon has turned this socket away; its silence is dealt with in time
            pass
        except zmq.ZMQError:
            self.check_open()
            raise
        return len(payload)

    def _keep_watch(self, blocked: bool) -> None:
        if not self.awaited:
            return
        self._dialer.check_welcome()
        if self._dialer.awaits_start() and time.monotonic() < self._excused_until:
            self.patience.progressed()
        self.count_wait(blocked)
        if self._dialer.look_again() or self.patience.should_redial():
            self.renew()
            raise self._lost()
        if self.patience.should_ping():
            self._post(Ping())

    def _lost(self) -> RequestsLostError:
        self.awaited.clear()  # any late replies to these are passed over
        return RequestsLostError(f"the connection to {self.endpoint} broke before the answer came")
