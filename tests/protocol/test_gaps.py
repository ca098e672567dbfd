import numpy as np
import pytest

from rtsnn.protocol.gaps import frames_missed
from rtsnn.protocol.streams import Position

STEADY = np.arange(400) * 0.1


def gaps(times, frames=10, rate=100):
    position = Position()
    return {
        index: missed for index, time in enumerate(times) if (missed := frames_missed(position, time, frames, rate))
    }


@pytest.mark.parametrize(
    "times",
    [
        STEADY + 1.7e9,
        STEADY * 1.01,
        STEADY * 0.99,
        STEADY + np.random.default_rng(0).uniform(-0.02, 0.02, 400),
        STEADY[::4].repeat(4),
        np.r_[STEADY, STEADY],
        [0.0, None, None, 0.3],
    ],
    ids=["steady", "fast clock", "slow clock", "jitter", "bunches", "jump back", "some unstamped"],
)
def test_an_imperfect_clock_is_no_gap(times):
    assert gaps(times) == {}


@pytest.mark.parametrize("pace", [0.99, 1, 1.01])
def test_missing_chunks_are_found_however_far_the_clock_has_drifted(pace):
    assert gaps(np.delete(STEADY * pace, [100, 390, 391])) == {100: 10, 389: 20}


def test_one_missing_frame_is_found_when_frames_come_singly():
    assert gaps([0, 60, 121, 240], frames=1, rate=1 / 60) == {3: 1}
