"""Which part of the daemon answers each request, once the caller's right to ask is checked."""

import os
import time

from rtsnn.errors import InputError
from rtsnn.protocol.messages import VERSION, WINDOW, Hello, Reply, Report, Request, Status, Welcome
from rtsnn.protocol.streams import Close, Open, Step, Subscribe
from rtsnn.server.access import Access
from rtsnn.server.service import Job, Service
from rtsnn.server.stats import Stats
from rtsnn.server.streams import Streams


class Dispatcher:
    def __init__(self, service: Service, streams: Streams, access: Access, stats: Stats, workers: int) -> None:
        self.service = service
        self.streams = streams
        self._access = access
        self._stats = stats
        self._workers = workers

    def handle(self, request: Request, peer: bytes, caller: str) -> Reply | Job:
        self._access.require(caller, request.grant)
        match request:
            case Step():
                return self.streams.step(request, peer)
            case Open():
                self._access.require(caller, "publish" if request.name else None)
                return self.streams.open(request, peer, caller)
            case Close():
                return self.streams.close(request, peer)
            case Subscribe():
                return self.streams.subscriptions.add(request, peer, caller, self.streams.limits.subscriptions)
            case Hello():
                return self._welcome(request, caller)
            case Status():
                self.streams.sweep()
                return self.report()
        return self.service.handle(request)

    def enforce_grants(self) -> None:
        """End the subscriptions and named streams whose callers have lost the right to them."""
        allows = self._access.allows
        self.streams.subscriptions.keep(lambda _, caller: allows(caller, "subscribe"))
        self.streams.end_where(lambda stream: stream.name is not None and not allows(stream.caller, "publish"))

    def report(self) -> Report:
        return Report(
            service=self.service.name,
            pid=os.getpid(),
            uptime_s=time.monotonic() - self._stats.started,
            workers=self._workers,
            load=self._stats.load(),
            latency_s=self._stats.percentiles(),
            counts=self._stats.counts | {"strangers": self._access.strangers},
            streams=len(self.streams),
            state_bytes=self.streams.state_bytes,
            named=self.streams.named(),
            model=self.service.model,
            details=self.service.details() | self._stats.failed_reload,
        )

    def _welcome(self, hello: Hello, caller: str) -> Welcome:
        if hello.version != VERSION:
            raise InputError(f"the daemon speaks protocol version {VERSION}, not {hello.version}; upgrade the older")
        return Welcome(
            version=VERSION,
            service=self.service.name,
            window=WINDOW,
            limits=self.streams.limits,
            grants=sorted(self._access.grants[caller]),
            model=self.service.model,
        )
