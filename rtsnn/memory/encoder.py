"""What the network needs from an encoder, whatever its examples are."""

from typing import ClassVar, Self

import msgspec
import numpy as np

from rtsnn.errors import InputError


class Part(msgspec.Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    """A piece of a model. Its fields are what the model file stores, and learning makes a new one."""


class Encoder(Part, frozen=True, tag_field="kind"):
    """Examples to spikes, in two steps: `trace` never changes, and `encode` is learnt by `grown`.

    A model remembers traces, so that it can grow a better encoder later and replay them through it.
    """

    varies: ClassVar[bool] = False  # whether it has `varied`

    shape: tuple[int, ...]  # of one example

    @property
    def neurons(self) -> int:
        """The size of the memory layer, a multiple of 64."""
        raise NotImplementedError

    @property
    def trace_form(self) -> tuple[type, tuple[int, ...]]:
        """The dtype and shape of one trace."""
        raise NotImplementedError

    def trace(self, examples: np.ndarray) -> np.ndarray:
        """A contiguous array of one trace an example. NaN marks the hidden part of a cue."""
        raise NotImplementedError

    def grown(self, traces: np.ndarray, targets: np.ndarray, rng: np.random.Generator) -> Self:
        """This encoder, wired afresh for these traces."""
        raise NotImplementedError

    def encode(self, traces: np.ndarray) -> np.ndarray:
        """One code a trace."""
        raise NotImplementedError

    def varied(self, traces: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A plausible variant of each trace, for the outputs to learn along with it."""
        raise NotImplementedError

    def covers(self, traces: np.ndarray) -> bool:
        """Whether this wiring can tell such examples apart, though it was not grown from them."""
        return True

    def shown(self, trace: np.ndarray) -> np.ndarray:
        """A copy of one trace, as a user should see it."""
        return trace.copy()

    def check(self) -> None:
        """Refuse stored fields that would take a kernel out of bounds."""
        raise NotImplementedError


def unset() -> np.ndarray:
    """The default of a field that `grown` fills in."""
    return msgspec.field(default_factory=lambda: np.empty(0))


def require(condition: object, what: str) -> None:
    if not condition:
        raise InputError(f"invalid {what}")


def require_array(
    what: str, array: np.ndarray, dtype: type, shape: tuple[int, ...], low: float = -np.inf, high: float = np.inf
) -> None:
    require(array.dtype == dtype and array.shape == shape, f"type or shape of {what}")
    require(np.all(np.isfinite(array) & (array >= low) & (array <= high)), f"values in {what}")
