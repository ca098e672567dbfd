"""Everything that a monitor has learnt, and its file (docs/model-file.md)."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from rtsnn.memory.encoder import Part, require, require_array
from rtsnn.model_file import ModelFile
from rtsnn.monitor.pyramid import CELLS, LEVELS, SCALE, SPECTRUM, VIEW_COUNT

MAX_CHANNELS = 128
MAX_UNITS = 4096  # in one memory
_LARGEST = 1e12

Finite = Annotated[float, Meta(ge=-1e300, le=1e300)]
Positive = Annotated[float, Meta(ge=1e-300, le=1e300)]
Modest = Annotated[float, Meta(ge=1e-6, le=1e9)]  # its square fits a float32
Frames = Annotated[int, Meta(ge=0, lt=2**53)]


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
        units, size = len(self.reaches), size_of(self.view, self.level)
        require(1 <= units <= MAX_UNITS, "number of units")
        require_array("windows", self.windows, np.float32, (units, size), -_LARGEST, _LARGEST)
        require_array("reaches", self.reaches, np.float32, (units,), 1, _LARGEST)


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
        require_array("links", self.links, np.float32, (count * bool(self.links.size), count), -_LARGEST, _LARGEST)
        require(self.context.shape == (3 * self.widest, count) and self.context.dtype == np.float64, "context")
        require(self.names is None or len(self.names) == count, "names")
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
