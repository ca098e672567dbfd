import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from rtsnn.stream.block import BLOCK_SAMPLES, Block
from rtsnn.stream.denoising import Denoising
from tests.streams import through

LONGEST_BRIDGED_GAP = 32


class Delay:
    """Doubles its input, `latency` frames late, and notes what it was fed."""

    settings = None

    def __init__(self, latency):
        self.latency, self.line, self.calls = latency, np.zeros((latency, 1)), []

    def process(self, chunk):
        self.calls.append(chunk[:, 0].tolist())
        output, self.line = np.split(np.concatenate([self.line, 2 * chunk]), [len(chunk)])
        return output

    def flush(self):
        self.calls.append("flush")
        tail, self.line = self.line, np.zeros_like(self.line)
        return tail


def column(*values):
    return np.array(values, float)[:, None]


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.sampled_from([0, 0, 0, 1, 5, 1e9, np.inf]), max_size=9)), st.integers(0, 12) | st.just(5000)
)
def test_each_block_gets_its_own_samples_back_whatever_the_latency_and_gaps(all_gaps, latency):
    rng = np.random.default_rng(0)
    blocks = [
        Block(rng.random((len(gaps), 1)), np.array(gaps) if any(gaps) else None, origin=object()) for gaps in all_gaps
    ]
    answers = through(Denoising(Delay(latency)), blocks)
    for block, answer in zip(blocks, answers, strict=True):
        assert answer.origin is block.origin
        np.testing.assert_array_equal(answer.samples, 2 * block.samples)


def test_a_short_gap_goes_in_as_missing_samples_and_a_long_one_starts_afresh():
    delay = Delay(0)
    through(Denoising(delay), [Block(column(1, 2, 3), np.array([0, 2, LONGEST_BRIDGED_GAP + 1]))])
    assert str(delay.calls) == "[[1.0, nan, nan, 2.0], 'flush', [3.0], 'flush']"


def test_many_gaps_do_not_swell_a_block():
    delay = Delay(0)
    through(Denoising(delay), [Block(np.ones((20_000, 1)), np.full(20_000, LONGEST_BRIDGED_GAP))])
    assert max(map(len, delay.calls)) <= BLOCK_SAMPLES + LONGEST_BRIDGED_GAP


def test_bare_samples_come_out_without_waiting_for_the_next_block():
    (answer,) = Denoising(Delay(1)).push(Block(column(1, 2, 3, 4), timestamps=np.arange(4)))
    assert (answer.samples[:, 0].tolist(), answer.timestamps.tolist()) == ([2, 4, 6], [0, 1, 2])
