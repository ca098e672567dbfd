import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from rtsnn.io.datasets.dataset import Dataset
from rtsnn.io.datasets.overlap import Spans
from rtsnn.memory.examples import Examples
from rtsnn.memory.recordings import Recordings
from tests.examples import blobs, digits

FORMS = {
    "floats": lambda noise: noise,
    "slow counts": lambda noise: np.cumsum(2 * noise[:, :1], axis=0).astype(np.int16),
    "flat rows": lambda noise: noise.astype(np.float32),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(8))
def test_no_frame_is_on_both_sides_of_a_split(form, seed):
    rng = np.random.default_rng(seed)
    stride, recordings = rng.choice([1, 7, 32, 64]), rng.choice([2, 4, 12])
    signal = FORMS[form](rng.normal(size=(recordings * 2000, 3)))
    frames = sliding_window_view(np.arange(len(signal)).reshape(recordings, -1), 128, axis=1)[:, ::stride]
    frames = rng.permutation(frames.reshape(-1, 128))
    windows, labels = signal[frames], frames[:, 0] // 2000 % 2
    if form == "flat rows":
        windows = windows.reshape(len(windows), -1)
    learnt, held = Spans.of(list(windows)).hold_out(labels, 0.2, seed)
    assert not np.intersect1d(frames[learnt], frames[held]).size
    assert held.mean() == pytest.approx(0.2, abs=0.02)
    assert learnt.mean() > 0.7


def test_copies_and_excerpts_stay_with_their_recording():
    long = np.random.default_rng(0).normal(size=(6, 500, 1))
    clips = [*long, long[0].copy(), long[1, 100:200], long[1, 300:350]]
    assert Spans.of(clips).recordings.tolist() == [0, 1, 2, 3, 4, 5, 0, 1, 1]


def test_a_periodic_signal_ends_the_search():
    wave = np.tile(np.random.default_rng(0).normal(size=50), 9)
    assert Spans.of(list(sliding_window_view(wave, 100)[::10])).overlapping == 36


def test_separate_examples_do_not_overlap_by_chance():
    rng = np.random.default_rng(0)
    answers = rng.integers(1, 6, (3000, 30))
    same_start = np.hstack([np.tile(rng.normal(size=99), (50, 1)), rng.normal(size=(50, 9))])
    for examples in digits()[0], blobs()[0], answers % 2, answers, np.zeros((9, 99)), same_start:
        assert Spans.of(list(examples)).overlapping == 0


def test_the_split_says_that_examples_overlap_or_that_none_can_be_held_out():
    windows = sliding_window_view(np.random.default_rng(0).normal(size=(2, 999)), 100, axis=1)[:, ::10].reshape(-1, 100)
    _, held = Dataset(Recordings(list(windows[..., None]), 50), np.repeat([0, 1], 90)).split(0.2, 0, "states")
    assert held.notes[0].startswith("180 examples overlap")
    assert Dataset(Examples(windows[[0, 1, 2, 90, 91, 92]]), np.repeat([0, 1], 3)).split(0.2, 0, None) is None


def test_a_given_test_part_that_overlaps_the_training_part_is_called_out():
    windows = sliding_window_view(np.random.default_rng(0).normal(size=999), 100)[::50, :, None]
    data = Dataset(Recordings(list(windows), 50), np.zeros(18))
    assert data[np.r_[9:18]].as_test_of(data[np.r_[:9]]).notes[0].startswith("the training part overlaps 1 of")
    assert data[np.r_[10:18]].as_test_of(data[np.r_[:9]]).notes == ()
