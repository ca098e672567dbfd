"""`RemoteListener`: a `Listener` whose model and state live in a daemon."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from rtsnn.chunks import check_chunk
from rtsnn.client.closing import Closing
from rtsnn.client.connection import Connection
from rtsnn.client.pieces import split
from rtsnn.client.stream import SenderStream
from rtsnn.errors import InputError
from rtsnn.memory.recordings import as_rate, as_sensitivity
from rtsnn.protocol import classifier as wire
from rtsnn.protocol.keys import KeySource
from rtsnn.protocol.streams import Flush, Reset, Step
from rtsnn.results import Event


class RemoteListener(Closing):
    """Listen with a daemon's model. Each of `Listener`'s events comes once, even if the daemon crashes and comes back.

    `endpoint`, `timeout_s` and the keys are as for `RemoteClassifier`. A `name` lets other programs subscribe to the
    events. A call that raises leaves the stream as it was. Use one object from one thread at a time.
    """

    def __init__(
        self,
        endpoint: str | None = None,
        sample_rate: float | None = None,
        *,
        denoise: bool = False,
        sensitivity: float = 0.5,
        name: str | None = None,
        timeout_s: float | None = None,
        key: KeySource | None = None,
        server_key: KeySource | None = None,
    ) -> None:
        self._sensitivity = as_sensitivity(sensitivity)
        connection = Connection(endpoint, "classifier", wire.CODEC, timeout_s=timeout_s, key=key, server_key=server_key)
        with connection.closed_on_error():
            model = connection.call(wire.Describe(), wire.Description)
            if model.sample_rate is None:
                raise InputError(f"the model at {connection.endpoint} has not learnt recordings; teach it some first")
            self.sample_rate = as_rate(model.sample_rate if sample_rate is None else sample_rate)
            self.channels = model.shape[0]
            self.model_hash = model.model
            """Names the model that heard the latest chunk. It changes when the daemon is taught or reloaded."""
            settings = wire.ListenerSettings(
                sample_rate=self.sample_rate, channels=self.channels, denoise=denoise, sensitivity=self.sensitivity
            )
            self._stream = SenderStream(connection, settings, name, delays_samples=False)

    @property
    def sensitivity(self) -> float:
        """As for `Listener`, but fixed once the stream is open."""
        return self._sensitivity

    @property
    def latency(self) -> int:
        """About how many frames after an event ends, or a state begins, it is reported."""
        return self._stream.opened.latency

    @property
    def restarts(self) -> int:
        """How often the stream has started afresh since its daemon's code changed. Each gave a `RestartWarning`."""
        return self._stream.restarts

    def process(self, chunk: ArrayLike) -> list[Event]:
        """Hear a `(frames,)` or `(frames, channels)` chunk of any length, and return the events that it completes."""
        return self._call(split(check_chunk(chunk, self.channels), None, self._stream.opened.max_frames))

    def flush(self) -> list[Event]:
        """End the stream: return any event that was still under way, and start afresh from frame 0."""
        return self._call([Flush()])

    def reset(self) -> None:
        """Forget the stream so far."""
        self._call([Reset()])

    def checkpoint(self) -> bytes:
        """The stream's state, for `restore` on a local or remote listener with the same settings."""
        return self._stream.checkpoint().state

    def restore(self, blob: bytes) -> None:
        """Continue from a checkpoint. One that does not fit is refused, and nothing changes."""
        self._stream.restore(bytes(blob))

    def close(self) -> None:
        self._stream.close()

    def _call(self, steps: Sequence[Step]) -> list[Event]:
        results = self._stream.call(steps)
        self.model_hash = results[-1].model
        return [event for result in results for event in result.all_events]
