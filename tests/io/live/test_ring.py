import numpy as np

from rtsnn.io.live.ring import FrameRing


def test_frames_come_out_in_order_and_a_full_ring_takes_only_what_fits():
    random, ring, queued, sent = np.random.default_rng(0), FrameRing(17, 2), [], 0
    for offered, wanted in random.integers(0, 25, (500, 2)):
        frames = (sent + np.arange(offered))[:, None] * [1, -1]
        fitting = min(offered, 17 - len(queued))
        assert ring.write(frames) == fitting
        queued, sent = queued + frames[:fitting].tolist(), sent + fitting
        space = np.empty((wanted, 2), np.float32)
        assert space[: ring.read_into(space)].tolist() == queued[:wanted]
        queued = queued[wanted:]
    assert ring.read().tolist() == queued
    assert len(ring) == 0
