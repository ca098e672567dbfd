"""One stream under watch: its state, its alarms and its checkpoints."""

import hashlib
from dataclasses import replace

import msgspec
import numpy as np

from rtsnn.compiler.kernel import Unchecked
from rtsnn.compiler.records import aligned
from rtsnn.errors import START_AFRESH, InputError
from rtsnn.fhn import checkpoint
from rtsnn.monitor import network
from rtsnn.monitor.model import Frames, Normal
from rtsnn.monitor.network import PENDING, QUIET, RAISED, WATCH
from rtsnn.monitor.pyramid import PYRAMID
from rtsnn.monitor.reasons import reason_for
from rtsnn.monitor.windows import memories_of
from rtsnn.results import Alarm

CHANNEL_BYTES = PYRAMID.itemsize + WATCH.itemsize + 256  # and a standing alarm
_VERSION = checkpoint.code_digest("monitor/*") + checkpoint.CODE
_RUN = Unchecked(network.run)


class _Checkpoint(msgspec.Struct, array_like=True):
    """Every version reads these fields, so that the count of frames and the standing alarms outlast an upgrade."""

    version: bytes
    origin: Frames
    count: Frames
    standing: list[Alarm]
    state: bytes


class Watcher:
    def __init__(self, normal: Normal, sensitivity: float) -> None:
        self.adopt(normal, sensitivity)
        self.reset()

    def adopt(self, normal: Normal, sensitivity: float) -> None:
        """Go on with what has been learnt since."""
        self.normal, self._constants = normal, network.design(normal, sensitivity)
        _, _, channels, units, _ = self._constants
        slots = channels["slots"]
        self.banks = {key: units[slots["first"][key] : slots["end"][key]] for key in memories_of(normal)}

    def reset(self, frame: int = 0) -> None:
        channels = len(self.normal.channels)
        self._pyramids, self._watches = aligned(channels, PYRAMID), aligned(channels, WATCH)
        self._origin, self._count = frame, 0
        self.standing: dict[int, Alarm] = {}

    @property
    def scores(self) -> np.ndarray:
        """Each channel's novelty as of now; an alarm is raised at 1."""
        return self._watches["score"].copy()

    def hear(self, samples: np.ndarray) -> list[Alarm]:
        rest, alarms = np.array(samples, np.float64, order="C").reshape(-1, len(self._watches)), []
        while (taken := _RUN.call(rest, self._count, self._pyramids, self._watches, *self._constants)) < len(rest):
            rest, self._count = rest[taken + 1 :], self._count + taken + 1
            alarms += [self._tell(int(index)) for index in np.flatnonzero(self._watches["news"])]
        self._count += taken
        return alarms

    def finish(self) -> list[Alarm]:
        """Raise the alarms that were pending, end them all, and start afresh."""
        alarms = []
        for index in map(int, np.flatnonzero(self._watches["stage"])):
            watch = self._watches[index]
            if watch["stage"] == PENDING:
                watch["stage"] = RAISED
                alarms.append(self._tell(index))
            watch["stage"], watch["end"] = QUIET, self._count if watch["score"] >= network.CLEARS_AT else watch["end"]
            alarms.append(self._tell(index))
        self.reset()
        return alarms

    def checkpoint(self) -> bytes:
        state = checkpoint.dump(self._header(), [self._pyramids, self._watches])
        return msgspec.msgpack.encode(
            _Checkpoint(_VERSION, self._origin, self._count, [*self.standing.values()], state)
        )

    def restore(self, blob: bytes) -> None:
        saved = _decode(blob)
        if saved.version != _VERSION:
            raise checkpoint.StaleCheckpointError(saved.origin + saved.count)
        pyramids, watches = checkpoint.load(self._header(), [self._pyramids, self._watches], saved.state)
        standing, stages = {alarm.channel: alarm for alarm in saved.standing}, watches["stage"]
        if stages.max() > RAISED or sorted(standing) != np.flatnonzero(stages == RAISED).tolist():
            raise InputError(checkpoint.UNREACHABLE)
        self._pyramids[:], self._watches[:] = pyramids, watches
        self._origin, self._count, self.standing = saved.origin, saved.count, standing

    def start_after(self, blob: bytes) -> None:
        """Start afresh where another version's checkpoint left off. Its alarms stand until the windows have filled."""
        saved = _decode(blob)
        self.reset(saved.origin + saved.count)
        self.standing = {alarm.channel: alarm for alarm in saved.standing if 0 <= alarm.channel < len(self._watches)}
        for index in self.standing:
            self._watches[index]["stage"], self._watches[index]["clears"] = RAISED, 2 * self.normal.widest
            self._watches[index]["peak"] = self.standing[index].score

    def _tell(self, index: int) -> Alarm:
        watch = self._watches[index]
        if watch["stage"] == QUIET:
            return replace(self.standing.pop(index), end=self._origin + int(watch["end"]), score=float(watch["peak"]))
        reason = reason_for(self.normal, index, self._pyramids[index], watch)
        self.standing[index] = Alarm(self._origin + int(watch["start"]), None, float(watch["peak"]), index, reason)
        return self.standing[index]

    def _header(self) -> bytes:
        """Later lessons leave all this as it was, so a checkpoint outlasts them."""
        facts = self.normal.scales.tobytes() + self.normal.links.tobytes() + bytes([self.normal.levels])
        return checkpoint.CODE + hashlib.sha256(facts).digest()[:8]


def _decode(blob: bytes) -> _Checkpoint:
    try:
        return msgspec.msgpack.decode(blob, type=_Checkpoint)
    except (msgspec.DecodeError, RecursionError):
        raise InputError(f"that is not a monitor's checkpoint; {START_AFRESH}") from None
