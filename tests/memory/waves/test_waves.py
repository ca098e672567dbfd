"""`Classifier` on motion and other waveforms."""

import numpy as np
import pytest

from rtsnn import Classifier
from rtsnn.memory.waves import network
from tests.recordings import GESTURES, amid, clips, gesture


def tooth(label, rng):
    """A sawtooth or its mirror image, anywhere in noise. Their spectra are the same."""
    clip, at = rng.normal(0, 0.1, 150), rng.integers(100)
    clip[at : at + 50] += np.linspace(0, 1, 50)[:: {"rising": 1, "falling": -1}[label]]
    return clip


def test_shapes_with_one_spectrum_are_told_apart_whatever_the_kind():
    lesson, (queries, truth) = clips(tooth, ["rising", "falling"]), clips(tooth, ["rising", "falling"], 30, seed=1)
    models = [Classifier(sample_rate=100, kind=kind).fit(*lesson) for kind in ("events", "states")]
    assert models[0].score(queries, truth) >= 0.95
    assert np.array_equal(*(model.predict_proba(queries) for model in models))


@pytest.mark.parametrize(("gain", "offset"), [(1e-30, 0), (1e30, 0), (1, 1e6)])
def test_any_unit_and_offset_serve(gain, offset):
    (lesson, labels), (queries, truth) = clips(gesture, GESTURES), clips(gesture, GESTURES, seed=1)
    model = Classifier(sample_rate=100).fit([gain * clip + offset for clip in lesson], labels)
    assert model.score([gain * clip + offset for clip in queries], truth) == 1


def test_holes_other_rates_and_long_rests_do_not_change_the_answer():
    model = Classifier(sample_rate=100).fit(*clips(gesture, GESTURES))
    (clip,), (fast,) = (clips(gesture, ["lift"], 1, seed=2, rate=rate)[0] for rate in (100, 333))
    holed = np.where(np.arange(len(clip))[:, None] % 7 == 0, np.nan, clip)
    matches = [*model.classify_many([holed, amid([clip], 1000, 0.02)[0]]), model.classify(fast, sample_rate=333)]
    assert [match.label for match in matches] == ["lift"] * 3
    assert not any(match.known for match in model.classify_many([np.zeros((90, 3)), np.full((1, 3), 1e99)]))


def test_examples_can_come_one_at_a_time_and_a_label_can_be_corrected():
    model, (lesson, labels) = Classifier(sample_rate=100), clips(gesture, GESTURES, each=3)
    for clip, label in zip([*lesson, lesson[0]], [*labels, "lift"], strict=True):
        model.partial_fit([clip], [label])
    assert model.predict(lesson[:1]) == ["lift"]
    assert model.partial_fit(lesson[:1], labels[:1]).score(*clips(gesture, GESTURES, seed=1)) == 1


def test_one_recording_may_hold_several_movements():
    takes = [amid(clips(gesture, [label])[0], 150, 0.05)[0] for label in GESTURES]
    model = Classifier(sample_rate=100, kind="events").fit(takes, list(GESTURES))
    assert [len(pool.codes) for pool in model._fitted.network.pools] == [5] * 4
    assert model.score(*clips(gesture, GESTURES, seed=1)) == 1


def test_when_memory_is_full_a_rare_class_keeps_its_examples(monkeypatch):
    monkeypatch.setattr(network, "_MOST_EXAMPLES", 20)
    model = Classifier(sample_rate=100).fit(*clips(gesture, ["left"], each=3))
    model.partial_fit(*clips(gesture, ["right"], each=40))
    assert [len(pool.codes) for pool in model._fitted.network.pools] == [3, 17]
