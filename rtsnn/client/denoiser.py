"""`RemoteDenoiser`: a `Denoiser` whose state lives in a daemon."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from rtsnn.chunks import check_chunk
from rtsnn.client.closing import Closing
from rtsnn.client.connection import Connection
from rtsnn.client.pieces import Stamp, join_samples, join_stamps, split
from rtsnn.client.stream import SenderStream, Ticket
from rtsnn.containers import unwrap
from rtsnn.errors import InputError
from rtsnn.protocol.keys import KeySource
from rtsnn.protocol.messages import WINDOW
from rtsnn.protocol.streams import Chunk, Flush, Inspect, Inspection, Reset, Result, Step
from rtsnn.readout import NodeReadout
from rtsnn.report import ChannelReport
from rtsnn.settings import Settings, parse_settings


class Cleaned(NamedTuple):
    """One submitted chunk, back from the daemon."""

    samples: np.ndarray
    timestamp: Stamp | None
    """As it was sent. The samples run `latency` frames behind it."""
    gap: int
    """Frames missing just before this chunk: dropped by `offer`, or skipped by the timestamps."""

    @classmethod
    def join(cls, results: list[Result]) -> Self:
        return cls(join_samples(results), join_stamps(results), sum(result.gap for result in results))


class RemoteDenoiser(Closing):
    """Clean a stream in a daemon. The output equals `Denoiser`'s, even if the daemon crashes and comes back.

    With no `endpoint` it tries $RTSNN_DENOISER, this user's daemon, then the system's. A `name` lets other programs
    subscribe to the output. Over tcp, `key` and `server_key` (or $RTSNN_KEY and $RTSNN_SERVER_KEY) turn on CURVE.
    A call that raises leaves the stream as it was. Use one object from one thread at a time.
    """

    def __init__(
        self,
        endpoint: str | None = None,
        sample_rate: float | None = None,
        preset: str = "sensor",
        channels: int = 1,
        *,
        name: str | None = None,
        timeout_s: float | None = None,
        window: int = WINDOW,
        key: KeySource | None = None,
        server_key: KeySource | None = None,
        **settings: Any,
    ) -> None:
        if sample_rate is None:
            raise InputError("give the stream's sample_rate, as in RemoteDenoiser(endpoint, sample_rate=1000)")
        if window < 1:
            raise InputError(f"window must be at least 1, not {window}")
        self._settings = parse_settings(
            {"sample_rate": sample_rate, "preset": preset, "channels": channels, **settings}
        )
        self._strength: float | None = None  # once moved, it travels with every step
        self._window = window
        self._submitted: deque[Ticket] = deque()
        self._dropped = self._dropped_lately = 0
        connection = Connection(endpoint, "denoiser", timeout_s=timeout_s, key=key, server_key=server_key)
        with connection.closed_on_error():
            self._stream = SenderStream(connection, self._settings, name, delays_samples=True)

    @classmethod
    def from_settings(cls, settings: Settings, endpoint: str | None = None, **options: Any) -> Self:
        return cls(endpoint, **msgspec.to_builtins(settings), **options)

    @property
    def endpoint(self) -> str:
        return self._stream.connection.endpoint

    @property
    def settings(self) -> Settings:
        return msgspec.structs.replace(self._settings, strength=self.strength)

    @property
    def latency(self) -> int:
        """How many frames the output runs behind the input."""
        return self._stream.opened.latency

    @property
    def restarts(self) -> int:
        """How often the stream has started afresh since its daemon's code changed. Each gave a `RestartWarning`."""
        return self._stream.restarts

    @property
    def missing(self) -> int:
        """How many samples were NaN or infinite since the stream began."""
        return self._inspect(Inspect()).missing

    @property
    def strength(self) -> float:
        """From 0, the delayed input, to 1. A change fades in from the next chunk."""
        return self._settings.strength if self._strength is None else self._strength

    @strength.setter
    def strength(self, value: float) -> None:
        self._strength = parse_settings({"sample_rate": 1, "strength": value}).strength

    def process(self, chunk: ArrayLike) -> Any:
        """Clean a `(frames,)` or `(frames, channels)` chunk; the result has its shape, type and container."""
        chunk, rewrap = unwrap(chunk, self._settings.channels)
        return rewrap(join_samples(self._stream.call(self._steps(chunk))))

    def flush(self) -> np.ndarray:
        """End the stream: return its last `latency` frames, and start afresh."""
        return join_samples([self._call(Flush())])

    def reset(self) -> None:
        """Forget the stream so far. Settings stay."""
        self._call(Reset())

    def nodes(self) -> NodeReadout:
        """Each node's output, correlation and gate, as of the last frame."""
        arrays = self._inspect(Inspect(nodes=True)).nodes or {}
        return NodeReadout(*(arrays[field].unpack() for field in NodeReadout._fields))

    def report(self) -> list[ChannelReport]:
        """For each channel: its noise, how much was removed, its outliers, and any advice."""
        return self._inspect(Inspect(report=True)).report or []

    def checkpoint(self) -> bytes:
        """The stream's state, for `restore` on a local or remote denoiser with the same settings."""
        saved = self._call(Inspect(checkpoint=True)).checkpoint
        assert saved
        return saved.state

    def restore(self, blob: bytes) -> None:
        """Continue from a checkpoint. One that does not fit is refused, and nothing changes."""
        self._stream.restore(bytes(blob))
        self._strength = None
        self._strength = self._inspect(Inspect()).strength

    def process_all(self, chunks: Iterable[ArrayLike]) -> Iterator[np.ndarray]:
        """`process` each chunk, with up to `window` under way at once. It reads ahead, so it suits files."""
        if self.pending:
            raise InputError(f"collect the {self.pending} submitted chunks first")
        for chunk in chunks:
            self.submit(chunk)
            if self.pending >= self._window:
                yield self.collect().samples
        while self.pending:
            yield self.collect().samples

    @property
    def pending(self) -> int:
        """How many submitted chunks have not been collected."""
        return len(self._submitted)

    @property
    def dropped(self) -> int:
        """How many frames `offer` has dropped."""
        return self._dropped

    def submit(self, chunk: ArrayLike, timestamp: Stamp | None = None) -> None:
        """Send a chunk without waiting. `timestamp` is in seconds: one for the first frame, or one for each."""
        if self.pending >= self._window:
            raise InputError(f"{self.pending} chunks are waiting; collect() one first, or raise window")
        self._submitted.append(self._stream.submit(self._steps(chunk, timestamp, self._dropped_lately)))
        self._dropped_lately = 0

    def offer(self, chunk: ArrayLike, timestamp: Stamp | None = None) -> bool:
        """For a live source: `submit`, or if the window is full drop the chunk, count it and return False."""
        if self.pending < self._window:
            self.submit(chunk, timestamp)
            return True
        frames = len(check_chunk(chunk, self._settings.channels))
        self._dropped += frames
        self._dropped_lately += frames
        return False

    def collect(self) -> Cleaned:
        """Wait for the oldest submitted chunk. After a timeout it is still pending."""
        if not self._submitted:
            raise InputError("there is nothing to collect; submit() a chunk first")
        while self._submitted[0].remaining:
            self._stream.pump()
        return Cleaned.join(self._submitted.popleft().results)

    def ready(self) -> list[Cleaned]:
        """Collect the chunks that have come back, without waiting."""
        while self._submitted and self._submitted[-1].remaining and self._stream.pump(block=False):
            pass
        return [self.collect() for ticket in list(self._submitted) if not ticket.remaining]

    def close(self) -> None:
        self._stream.close()

    def _steps(self, chunk: ArrayLike, timestamp: Stamp | None = None, dropped: int = 0) -> list[Chunk]:
        samples = check_chunk(chunk, self._settings.channels)
        steps = split(samples, timestamp, self._stream.opened.max_frames)
        steps[0].strength, steps[0].dropped = self._strength, dropped
        return steps

    def _call(self, step: Step) -> Result:
        step.strength = self._strength
        return self._stream.call([step])[0]

    def _inspect(self, step: Inspect) -> Inspection:
        inspection = self._call(step).inspection
        assert inspection
        return inspection
