"""What the encoders of recordings share."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from rtsnn.memory.encoder import Encoder, require
from rtsnn.memory.hearing.analyser import Analyser
from rtsnn.memory.hearing.bands import Bands
from rtsnn.memory.recordings import Kind

LONGEST_SPAN = 4000


class RecordingEncoder(Encoder, frozen=True):
    """Its examples are `(frames, channels)` clips of any length, and its `shape` is `(channels,)`."""

    bands: Bands
    signed: bool  # whether the channels' means matter, as they do in motion and not in sound
    span: int  # how many slices a listener looks back over

    @property
    def kind(self) -> Kind:
        return cast(Kind, self.__struct_config__.tag)

    def analyser(self, sample_rate: float) -> Analyser:
        """What measures a stream at this rate."""
        return self.bands.analyser(sample_rate)

    def trace(self, examples: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def traces_in(self, clip: np.ndarray) -> np.ndarray:
        """A trace for each example in a clip that is to be learnt; a long one holds several."""
        raise NotImplementedError

    def strangers_in(self, clip: np.ndarray) -> np.ndarray:
        """A trace for everything in a clip that a listener might take for an example."""
        return self.traces_in(clip)

    def distances(self, trace: np.ndarray, others: np.ndarray) -> np.ndarray:
        """How far a trace is from each of the others, allowing for what a stream does to an example."""
        raise NotImplementedError

    def limit(self, spread: float | None) -> float:
        """The distance at which a class stops being known, if its own examples lie `spread` apart."""
        raise NotImplementedError

    def check(self) -> None:
        self.bands.check()
        require(self.shape == (self.bands.channels,) and 1 <= self.span <= LONGEST_SPAN, "channels or span")
