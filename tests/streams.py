from typing import NamedTuple

import numpy as np

from rtsnn.io.opening import open_source
from rtsnn.io.reading import ReadOptions
from rtsnn.stream.block import Source
from rtsnn.stream.loop import run_stream


class Given(Source):
    def __init__(self, blocks, is_live=False):
        self._blocks, self.is_live, self.names = blocks, is_live, ["x"]

    def blocks(self):
        return iter(self._blocks)


def through(processor, blocks):
    answers = []
    run_stream(Given(blocks), [processor], [answers.append])
    return answers


class Recording(NamedTuple):
    samples: np.ndarray
    """Floats of shape `(frames, channels)`; sound runs from -1 to 1, and missing samples are NaN."""
    sample_rate: float | None


def load_recording(path, rate=None, columns=None):
    """Read a whole file."""
    with open_source(path, ReadOptions(rate=rate, columns=columns)) as source:
        return Recording(source.read(), source.sample_rate)
