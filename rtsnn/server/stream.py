"""One stream: a processor, and its place in the sender's sequence."""

import hashlib
import time
from typing import Any

import msgspec

from rtsnn.fhn.checkpoint import StaleCheckpointError
from rtsnn.protocol.arrays import Array
from rtsnn.protocol.errors import LimitError
from rtsnn.protocol.gaps import ClockWatch, first_time, frames_missed
from rtsnn.protocol.messages import MAX_COUNT, Limits
from rtsnn.protocol.streams import (
    Alarmed,
    Announced,
    Checkpoint,
    Chunk,
    Inspect,
    Open,
    Position,
    Publication,
    Published,
    Result,
    Step,
)
from rtsnn.server.service import Blueprint

_ENVELOPE_BYTES = 2**15  # room in a message for all but its samples or its state
_WIDEST_SAMPLE_BYTES = 8
_GATES_EVERY_S = 0.1  # reading them costs as much as a few hundred samples


def frames_allowed(blueprint: Blueprint, settings_bytes: int, limits: Limits) -> int:
    """The longest chunk for such a stream; refuses one that is past the limits."""
    room = limits.message_bytes - _ENVELOPE_BYTES
    for what, wanted, allowed, key in (
        ("channels", blueprint.channels, limits.channels, "channels"),
        ("nodes a channel", blueprint.node_steps // blueprint.channels, limits.nodes, "nodes"),
        ("node steps a frame", blueprint.node_steps, limits.node_steps, "node_steps"),
        ("bytes a checkpoint", blueprint.state_bytes + settings_bytes, room, "message_bytes"),
        ("bytes of memory", blueprint.held_bytes, limits.memory_bytes, "memory_bytes"),
    ):
        if wanted > allowed:
            raise LimitError(
                f"the stream needs {wanted} {what} and the daemon allows {allowed}; "
                f"split it into smaller streams, or raise limits.{key}"
            )
    frame_bytes = _WIDEST_SAMPLE_BYTES * (blueprint.channels + 1)  # and a timestamp
    return min(limits.node_steps // blueprint.node_steps, room // frame_bytes)


class Stream:
    def __init__(self, request: Open, blueprint: Blueprint, max_frames: int, peer: bytes, caller: str) -> None:
        self.id, self.name = request.stream, request.name
        self.blueprint, self.max_frames = blueprint, max_frames
        self.peer, self.caller = peer, caller
        self.used = self._gates_due = time.monotonic()
        self.processor = blueprint.build()
        self.position = Position()
        self.afresh = False
        if request.checkpoint:
            self.position = request.checkpoint.position
            try:
                self.processor.restore(request.checkpoint.state)
            except StaleCheckpointError:
                self.afresh = True
        self.first_seq, self.clock = self.position.seq, ClockWatch()
        self._run = hashlib.sha256(self.id.encode()).hexdigest()[:16]  # subscribers must not learn the id

    def advance(self, step: Step) -> Result:
        """Take the next step; whatever can refuse it does so before anything changes."""
        position, frames = self.position, 0
        if isinstance(step, Chunk):
            frames = step.samples.shape[0]
            if frames > self.max_frames:
                raise LimitError(f"a chunk of {frames} frames is too long; send at most {self.max_frames} at a time")
            time_s = None if step.timestamp is None else first_time(step.timestamp, frames)
            result = self.processor.apply(step)
            if step.lead_in:
                position.seq += 1
                return Result(seq=step.seq, frame=position.frame)
            result.timestamp = step.timestamp
            result.gap = max(frames_missed(position, time_s, frames, self.blueprint.sample_rate), step.dropped)
        else:
            result = self.processor.apply(step)
        result.seq, result.frame = position.seq, position.frame
        position.seq += 1
        if result.samples is not None:
            position.frame = min(position.frame + result.samples.shape[0], MAX_COUNT)
            position.published += 1
        elif result.events is not None or result.alarms is not None:
            position.frame = min(position.frame + frames, MAX_COUNT)
            position.published += len(result.events or result.alarms or ())
        if step.checkpoint:
            result.checkpoint = Checkpoint(msgspec.structs.replace(position), self.processor.checkpoint())
        return result

    def publications(self, step: Step, result: Result, with_gates: bool) -> list[Publication]:
        """What subscribers get of the latest result: its samples, or each of its events."""
        header: dict[str, Any] = {"name": self.name, "run": self._run, "sample_rate": self.blueprint.sample_rate}
        if result.alarms:
            told = enumerate(result.alarms, self.position.published - len(result.alarms))
            return [Alarmed(**header, seq=seq, heard=self.position.frame, event=alarm) for seq, alarm in told]
        if result.samples is None:
            seq, announced = self.position.published - len(result.events or ()), list[Publication]()
            for event in result.all_events:
                announced.append(Announced(**header, seq=seq, heard=self.position.frame, event=event))
                seq += announced[-1].length
            return announced
        message = Published(
            **header,
            seq=self.position.published - 1,
            frame=result.frame,
            samples=result.samples,
            timestamp=result.timestamp,
            gap=result.gap,
        )
        if isinstance(step, Chunk):
            message.input, message.gates = step.samples, self._gates() if with_gates else None
        return [message]

    def _gates(self) -> Array | None:
        """None if they were sent a moment ago."""
        if self.used < self._gates_due:
            return None
        self._gates_due = self.used + _GATES_EVERY_S
        inspection = self.processor.apply(Inspect(nodes=True)).inspection
        return inspection.nodes["gate"] if inspection and inspection.nodes else None
