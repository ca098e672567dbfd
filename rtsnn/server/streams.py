"""A daemon's open streams: admitting, stepping and ending them."""

import logging
import time
from collections.abc import Callable
from functools import partial

from rtsnn.errors import InputError
from rtsnn.fhn.checkpoint import StaleCheckpointError
from rtsnn.protocol.codec import decode_settings
from rtsnn.protocol.errors import BusyError
from rtsnn.protocol.messages import MAX_COUNT, Done, Limits, Reply, StreamReport
from rtsnn.protocol.streams import Chunk, Close, Open, Opened, Result, Resync, Step
from rtsnn.server.link import Link
from rtsnn.server.service import Blueprint, Job, Service
from rtsnn.server.stats import Stats
from rtsnn.server.stream import Stream, frames_allowed
from rtsnn.server.subscriptions import Subscriptions

log = logging.getLogger(__name__)

_INLINE_S = 250e-6  # below this, handing a chunk to a worker costs more than it frees
_SWEEP_REST_S = 0.001  # for each live connection, since a sweep sends each a message


class Streams:
    def __init__(self, service: Service, link: Link, stats: Stats) -> None:
        self.subscriptions = Subscriptions(link, stats)
        self.state_bytes = 0
        self._service = service
        self._link = link
        self._counts = stats.counts
        self._by_id: dict[str, Stream] = {}
        self._by_name: dict[str, Stream] = {}
        self._by_peer: dict[bytes, set[Stream]] = {}
        self._next_sweep = 0.0

    def __len__(self) -> int:
        return len(self._by_id)

    @property
    def limits(self) -> Limits:
        return self._link.limits

    def open(self, request: Open, peer: bytes, caller: str) -> Job:
        service, settings, model = self._service, decode_settings(request.settings), request.model
        blueprint = service.plan_stream(settings) if model is None else service.plan_monitor(settings, model)
        max_frames = frames_allowed(blueprint, len(request.settings), self.limits)
        self._check_room(request, blueprint)
        return Job(partial(Stream, request, blueprint, max_frames, peer, caller), partial(self._admit, request))

    def step(self, step: Step, peer: bytes) -> Reply | Job:
        stream = self._by_id.get(step.stream)
        if stream is None or stream.peer != peer or step.seq != stream.position.seq:
            self._counts["resyncs"] += 1
            return Resync()
        stream.used = time.monotonic()
        frames = step.samples.shape[0] if isinstance(step, Chunk) else stream.processor.latency
        if frames * stream.blueprint.frame_s <= _INLINE_S:
            return self._account(stream, step, stream.advance(step))
        return Job(partial(stream.advance, step), partial(self._account, stream, step))

    def close(self, request: Close, peer: bytes) -> Done:
        if (stream := self._by_id.get(request.stream)) and stream.peer == peer:
            self._remove(stream)
        return Done()

    def end_connection(self, peer: bytes) -> int:
        streams = list(self._by_peer.get(peer, ()))
        for stream in streams:
            self._remove(stream)
        return len(streams)

    def end_where(self, doomed: Callable[[Stream], bool]) -> None:
        for stream in list(filter(doomed, self._by_id.values())):
            self._remove(stream)
            self._counts["expired_streams"] += 1

    def expire(self) -> None:
        oldest = time.monotonic() - self.limits.idle_s
        self.end_where(lambda stream: stream.used < oldest)
        self.subscriptions.expire(oldest)

    def sweep(self) -> None:
        """End the streams of clients that went away without closing them."""
        if time.monotonic() < self._next_sweep:
            return
        for peer in list(filter(self._link.is_gone, self._by_peer)):
            self._counts["expired_streams"] += self.end_connection(peer)
        self._next_sweep = time.monotonic() + _SWEEP_REST_S * len(self._by_peer)

    def named(self) -> list[StreamReport]:
        now, subscribers = time.monotonic(), self.subscriptions.count
        return [
            StreamReport(
                name=name, frames=stream.position.frame, subscribers=subscribers(name), idle_s=now - stream.used
            )
            for name, stream in sorted(self._by_name.items())
        ]

    def _check_room(self, request: Open, blueprint: Blueprint) -> None:
        holder = self._by_name.get(request.name or "")
        if holder and holder.id != request.stream:
            if not self._link.is_gone(holder.peer):
                raise InputError(f"another sender has a stream named {request.name}; choose another name")
            self._counts["expired_streams"] += self.end_connection(holder.peer)
        if self._shortage(request, blueprint):
            self.sweep()
            if shortage := self._shortage(request, blueprint):
                raise BusyError(f"the daemon is full; close other streams, add a daemon, or raise {shortage}")

    def _shortage(self, request: Open, blueprint: Blueprint) -> str | None:
        replaced = self._by_id.get(request.stream)
        if not replaced and len(self) >= self.limits.streams:
            return f"limits.streams ({self.limits.streams})"
        freed = replaced.blueprint.held_bytes if replaced else 0
        if self.state_bytes - freed + blueprint.held_bytes > self.limits.memory_bytes:
            return f"limits.memory_bytes ({self.limits.memory_bytes})"
        return None

    def _admit(self, request: Open, stream: Stream) -> Opened:
        self._check_room(request, stream.blueprint)  # others may have come in while this one was being built
        if replaced := self._by_id.get(stream.id):
            if (
                stream.afresh
                and replaced.peer == stream.peer
                and replaced.first_seq < replaced.position.seq == stream.first_seq
            ):
                raise StaleCheckpointError  # not a recovery: the caller wants this very state in a stream that is going
            self._remove(replaced)
        self._by_id[stream.id] = stream
        self._by_peer.setdefault(stream.peer, set()).add(stream)
        if stream.name:
            self._by_name[stream.name] = stream
        self.state_bytes += stream.blueprint.held_bytes
        if request.checkpoint:
            self._counts["fresh_starts" if stream.afresh else "restores"] += 1
        if stream.afresh and (count := self._counts["fresh_starts"]).bit_count() == 1:  # thousands may come at once
            log.warning("started a stream afresh: its checkpoint is from another version of rtsnn (%d so far)", count)
        return Opened(
            seq=stream.position.seq,
            latency=stream.processor.latency,
            max_frames=stream.max_frames,
            state_bytes=stream.blueprint.state_bytes,
            afresh=stream.afresh,
        )

    def _remove(self, stream: Stream) -> None:
        del self._by_id[stream.id]
        self._by_name.pop(stream.name or "", None)
        self._by_peer[stream.peer].remove(stream)
        if not self._by_peer[stream.peer]:
            del self._by_peer[stream.peer]
        self.state_bytes -= stream.blueprint.held_bytes

    def _account(self, stream: Stream, step: Step, result: Result) -> Result:
        self._counts["frames"] += stream.position.frame - result.frame
        if result.gap:
            self._counts["gap_frames"] = min(self._counts["gap_frames"] + result.gap, MAX_COUNT)
        if result.timestamp is not None and isinstance(step, Chunk):
            repeated, jumps = stream.clock.faults(step)
            self._counts["repeated_chunks"] += repeated
            self._counts["clock_jumps"] += jumps
        for alarm in result.alarms or ():
            self._counts["alarms_raised" if alarm.end is None else "alarms_cleared"] += 1
        if stream.name:
            for message in stream.publications(step, result, self.subscriptions.is_watched(stream.name)):
                self.subscriptions.publish(message)
        return result
