"""A daemon's life: starting, housekeeping, reloading and stopping."""

import gc
import logging
import resource
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress

import msgspec
import zmq

from rtsnn.cores import usable_cores
from rtsnn.errors import RtsnnError
from rtsnn.protocol.addresses import Ipc
from rtsnn.server import systemd
from rtsnn.server.access import Access
from rtsnn.server.config import Config, ConfigSource
from rtsnn.server.dispatch import Dispatcher
from rtsnn.server.endpoints import bind, claimed, plan_endpoints
from rtsnn.server.link import Link
from rtsnn.server.loop import WAIT_S, Loop
from rtsnn.server.service import Service
from rtsnn.server.stats import Stats
from rtsnn.server.streams import Streams

log = logging.getLogger(__name__)

_TICK_S = 1.0
_OLD_MODEL = "keeping the old model"
_RELOADABLE = {"clients", "limits"}


def serve(name: str, build_service: Callable[[Config], Service], source: ConfigSource) -> None:
    """Run a daemon in the foreground until SIGTERM or SIGINT."""
    signals = _Signals()
    _allow_many_connections()
    config = source.read()
    endpoints = plan_endpoints(config, name)
    access = Access()
    access.configure(config, source.folder)
    with ExitStack() as stack:
        for endpoint in endpoints:
            if isinstance(endpoint, Ipc):
                stack.enter_context(claimed(endpoint))
        service = stack.enter_context(closing(build_service(config)))
        log.info("warming up the %s; the first start compiles its kernels", name)
        service.warm_up()
        signals.warm = True
        context = zmq.Context()
        stack.callback(context.term)
        access.guard(context)
        link = Link(context, config.limits, WAIT_S)
        stack.enter_context(link.socket)
        addresses = bind(link.socket, endpoints, config)  # only now, so that a proxy sends nobody here too soon
        daemon = stack.enter_context(closing(_Daemon(service, source, config, access, link)))
        gc.freeze()  # or each full collection would pause every stream to walk Numba's objects
        log.info("ready: serving the %s on %s", name, ", ".join(addresses))
        systemd.notify("READY=1")
        daemon.run(signals.pending)
        systemd.notify("STOPPING=1")
    log.info("stopped")


class _Signals:
    """Signals wait for the loop to finish its turn, but a stop need not wait for the kernels to compile."""

    def __init__(self) -> None:
        self.pending: set[int] = set()
        self.warm = False
        for number in signal.SIGTERM, signal.SIGINT, signal.SIGHUP:
            signal.signal(number, self._note)

    def _note(self, number: int, _: object) -> None:
        self.pending.add(number)
        if number != signal.SIGHUP and not self.warm:
            raise SystemExit(0)


class _Daemon:
    def __init__(self, service: Service, source: ConfigSource, config: Config, access: Access, link: Link) -> None:
        self._service, self._source, self._config, self._access = service, source, config, access
        self._link, self._model = link, service.model
        workers = config.workers or usable_cores()
        self._stats = Stats()
        self._streams = Streams(service, link, self._stats)
        self._dispatcher = Dispatcher(service, self._streams, access, self._stats, workers)
        self._exporter = None
        if config.metrics_port:
            from rtsnn.server.metrics import Exporter

            self._exporter = Exporter(config.metrics_port, self._dispatcher.report())
        self._loop = Loop(link, self._dispatcher, self._stats, workers)

    def run(self, signals: set[int]) -> None:
        interval_s = min(_TICK_S, systemd.watchdog_interval_s())
        next_tick = 0.0
        while True:
            if signals:
                if signals.pop() != signal.SIGHUP:
                    return
                self._reload()
            if time.monotonic() >= next_tick:
                self._tick()
                next_tick = time.monotonic() + interval_s
            self._loop.turn()
            self._streams.subscriptions.catch_up()

    def close(self) -> None:
        self._loop.close()

    def _tick(self) -> None:
        systemd.notify(f"WATCHDOG=1\nSTATUS={len(self._streams)} streams, {self._stats.counts['requests']} requests")
        self._stats.tick()
        self._streams.expire()
        if self._model != self._service.model:
            self._model = self._service.model
            self._stats.failed_reload.pop(_OLD_MODEL, None)
        self._attempt(self._service.tick, _OLD_MODEL)
        if self._exporter:
            self._exporter.report = self._dispatcher.report()

    def _reload(self) -> None:
        systemd.notify("RELOADING=1")
        self._stats.failed_reload.clear()
        self._attempt(self._reload_config, "keeping the old configuration")
        self._attempt(self._service.reload, _OLD_MODEL)
        systemd.notify("READY=1")

    def _reload_config(self) -> None:
        old, new = self._config, self._source.read()
        self._access.configure(new, self._source.folder)
        self._link.limits = msgspec.structs.replace(new.limits, message_bytes=old.limits.message_bytes)
        self._dispatcher.enforce_grants()
        fixed = [
            key for key in old.__struct_fields__ if key not in _RELOADABLE and getattr(old, key) != getattr(new, key)
        ]
        if new.limits.message_bytes != old.limits.message_bytes:
            fixed.append("limits.message_bytes")
        if fixed:
            log.warning("restart the daemon to change %s", ", ".join(fixed))
        log.info("reloaded the configuration")

    def _attempt(self, action: Callable[[], None], consequence: str) -> None:
        try:
            action()
        except (RtsnnError, OSError) as error:
            self._stats.failed_reload[consequence] = str(error)
            log.error("%s: %s", consequence, error)


def _allow_many_connections() -> None:
    _, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (ceiling, ceiling))
