"""Everything that a monitor has learnt, and its file (docs/model-file.md)."""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from rtsnn.model_file import ModelFile
from rtsnn.monitor.pyramid import CELLS, LEVELS, SCALE, SPECTRUM, VIEW_COUNT

MAX_CHANNELS = 128
MAX_UNITS = 4096  # in one memory

Finite = Annotated[float, Meta(ge=-1e300, le=1e300)]
Positive = Annotated[float, Meta(ge=1e-300, le=1e300)]
Modest = Annotated[float, Meta(ge=1e-6, le=1e9)]  # its square fits a float32
Frames = Annotated[int, Meta(ge=0, lt=2**53)]


class Part(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Memory(Part, frozen=True, kw_only=True):
    """The normal windows of one view at one level, and how well they recall normal data that they have not seen."""

    view: Annotated[int, Meta(ge=0, lt=VIEW_COUNT)]
    level: Annotated[int, Meta(ge=0, lt=LEVELS)]
    windows: np.ndarray
    reaches: np.ndarray
    """What each window's distances are divided by: above 1 for a later lesson that varied more than the first."""
    usual: Modest
    spread: Modest
    weight: Modest

    def check(self) -> None:
        _require(self.windows, (len(self.reaches), size_of(self.view, self.level)), "windows")
        _require(self.reaches, (min(max(len(self.windows), 1), MAX_UNITS),), "reaches", least=1)


class Channel(Part, frozen=True, kw_only=True):
    centre: Finite
    unit: Positive
    lowest: Finite
    highest: Finite
    longest_flat: Frames
    longest_gap: Frames
    limit: Modest
    lasting_limit: Modest
    """The novelty at which an alarm is raised: at any moment, and as a mean over half of the widest window."""
    memories: Annotated[list[Memory], Meta(min_length=1, max_length=VIEW_COUNT * LEVELS)]


class Normal(Part, frozen=True, kw_only=True):
    sample_rate: Positive
    channels: Annotated[list[Channel], Meta(min_length=1, max_length=MAX_CHANNELS)]
    names: tuple[str, ...] | None
    links: np.ndarray
    """Each row gives a channel's residual from all the channels. There are no rows if none can be predicted."""
    context: np.ndarray
    """The end of the first lesson, into which later ones are spliced."""

    @property
    def levels(self) -> int:
        return 1 + max(memory.level for channel in self.channels for memory in channel.memories)

    @property
    def widest(self) -> int:
        return width_of(self.levels - 1)

    @property
    def scales(self) -> np.ndarray:
        return np.array([(channel.centre, channel.unit) for channel in self.channels], SCALE)

    def check(self) -> None:
        count = len(self.channels)
        _require(self.links, (count * bool(self.links.size), count), "links")
        if self.context.shape != (3 * self.widest, count) or self.context.dtype != np.float64:
            raise ValueError("bad context")
        if self.names is not None and len(self.names) != count:
            raise ValueError("bad names")
        for channel in self.channels:
            for memory in channel.memories:
                memory.check()


FILE = ModelFile(Normal, b"RTSNNMON", version=1, noun="monitor", maker="rtsnn monitor --save")


def gain_of(sensitivity: float) -> float:
    """What scores are multiplied by."""
    return 8 ** (2 * sensitivity - 1)


def width_of(level: int) -> int:
    return CELLS << level


def size_of(view: int, level: int) -> int:
    """How many numbers a window has."""
    return level + 1 if view == SPECTRUM else CELLS


def _require(array: np.ndarray, shape: tuple[int, ...], name: str, least: float = -1e12) -> None:
    if array.shape != shape or array.dtype != np.float32 or not ((array >= least) & (array <= 1e12)).all():
        raise ValueError(f"bad {name}")
