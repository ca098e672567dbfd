"""What the daemon's core asks of the service that it carries."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Protocol

from rtsnn.errors import InputError
from rtsnn.protocol.codec import Codec
from rtsnn.protocol.messages import Reply, Request
from rtsnn.protocol.streams import Result, Step


class Job(NamedTuple):
    """Slow work. `run` is called on a worker thread; then `finish`, on the loop, makes its value the reply."""

    run: Callable[[], Any]
    finish: Callable[[Any], Reply] = lambda reply: reply


class Processor(Protocol):
    """The state behind one stream. It is never used by two threads at once."""

    latency: int

    def apply(self, step: Step) -> Result:
        """Take a step, or raise `InputError` and stay as before. The core numbers the result."""

    def checkpoint(self) -> bytes: ...

    def restore(self, state: bytes) -> None:
        """After a `StaleCheckpointError` the processor is used all the same, as a fresh start."""


class Blueprint(NamedTuple):
    """What a stream would cost, known before anything is allocated, and how to build it."""

    build: Callable[[], Processor]
    sample_rate: float
    channels: int
    node_steps: int
    """Work for each frame, over all channels."""
    state_bytes: int
    frame_s: float
    """Roughly how long a frame takes."""
    model_bytes: int = 0
    """Memory that it holds besides its state."""

    @property
    def held_bytes(self) -> int:
        return self.state_bytes + self.model_bytes


class Service:
    """Every method is called on the serving loop, and must be quick unless it returns a `Job`.

    One connection's requests are handled in order, each after the last has finished; jobs of different connections
    run side by side. An `RtsnnError`, raised here or in a job, goes to the caller as a refusal.
    """

    name: ClassVar[str]
    codec: ClassVar[Codec] = Codec()

    @property
    def model(self) -> str | None:
        """The hash of the model being served."""
        return None

    def warm_up(self) -> None:
        """Compile kernels; the daemon is not ready until this returns."""

    def handle(self, request: Request) -> Reply | Job:
        """Answer one of the requests that `codec` adds. Its grant has been checked."""
        raise NotImplementedError

    def plan_stream(self, settings: dict[str, Any]) -> Blueprint:
        raise InputError(f"the {self.name} daemon has no streams")

    def plan_monitor(self, settings: dict[str, Any], model: bytes) -> Blueprint:
        raise InputError(f"the {self.name} daemon has no monitors; connect to the classifier daemon")

    def tick(self) -> None:
        """Called about once a second."""

    def reload(self) -> None:
        """Called on SIGHUP. After an `RtsnnError`, which is logged, the daemon carries on."""

    def details(self) -> dict[str, Any]:
        """More lines for `rtsnn status`."""
        return {}

    def close(self) -> None:
        """Called once the last job has finished."""
