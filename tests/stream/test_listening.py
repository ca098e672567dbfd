import numpy as np

from rtsnn import Event
from rtsnn.stream.block import Block
from rtsnn.stream.listening import Listening
from tests.streams import through


class Ones:
    """Reports each 1, by its frame since the last flush."""

    latency, heard = 4, 0

    def process(self, chunk):
        frames = self.heard + np.flatnonzero(chunk == 1)
        self.heard += len(chunk)
        return [Event("one", 1, frame, frame + 1) for frame in frames]

    def flush(self):
        self.heard = 0
        return []


def test_events_keep_to_the_clock_over_short_gaps_long_gaps_and_jumps_back():
    blocks = [Block(np.ones((3, 1)), np.array([0, 2, 100])), Block(np.ones((2, 1)), np.array([np.inf, 0]))]
    answers = through(Listening(Ones(), np.asarray), blocks)
    assert [event.start for block in answers for event in block.events] == [0, 3, 104, 105, 106]
