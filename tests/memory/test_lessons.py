"""What a lesson may change in a model, and what it may cost."""

import copy

import numpy as np
import pytest
from msgspec.structs import replace

from rtsnn import Classifier
from rtsnn.memory import outputs
from tests.recordings import CALLS, RATE, call, clips


def faults(count, seed):
    """Rows of which a twentieth are faults, which overlap the good ones widely."""
    rng = np.random.default_rng(seed)
    labels = (rng.random(count) < 0.05).astype(int)
    return rng.normal(size=(count, 6)) + 0.8 * labels[:, None], labels


ROWS, LABELS = faults(5000, seed=1)
MORE, MORE_LABELS = faults(2000, seed=2)


@pytest.fixture(scope="module")
def fitted():
    return Classifier().fit(*faults(20_000, seed=0))


@pytest.fixture(params=["format 2", "format 1"])
def model(fitted, request):
    model = copy.copy(fitted)
    if request.param == "format 1":  # which has no count of each class
        model._model = replace(fitted._model, network=replace(fitted._model.network, counts=[]))
    return model


def false_faults(model):
    return np.mean(model.predict(ROWS[LABELS == 0]) == 1)


def test_a_right_answer_changes_almost_nothing_even_at_the_boundary(model):
    before, doubt = model.predict(ROWS), model.predict_proba(MORE)[:, 1]
    for row in np.argsort(np.where(doubt < 0.5, -doubt, 0))[[0, 1, 10, 1000]]:
        assert np.mean(copy.copy(model).partial_fit(MORE[[row]], [0]).predict(ROWS) != before) < 0.002


@pytest.mark.parametrize(
    "lessons",
    [
        [(MORE[MORE_LABELS == 1][:1], [1])],
        [(MORE, MORE_LABELS)],
        [(MORE[[row]], MORE_LABELS[[row]]) for row in range(50)],
        [(MORE[:20] + 12, [2] * 20)],
    ],
    ids=["one fault", "a batch", "one at a time", "a class that makes it regrow"],
)
def test_lessons_keep_the_classes_real_proportions(model, lessons):
    """Rehearsing each class's memories alike called a fifth of the good rows faults."""
    for lesson in lessons:
        model.partial_fit(*lesson)
    assert false_faults(model) < 0.03
    assert np.mean(model.predict(ROWS[LABELS == 1]) == 1) > 0.2


def test_a_very_rare_class_outlasts_a_regrowth(fitted):
    rare = np.random.default_rng(3).normal([3, -3, 3, -3, 0, 0], 0.5, (105, 6))
    model = copy.copy(fitted).partial_fit(rare[:5], [2] * 5).partial_fit(MORE[:20] + 12, [3] * 20)
    assert np.mean(model.predict(rare[5:]) == 2) > 0.9


def test_the_proportions_outlast_a_save(fitted, tmp_path):
    fitted.save(tmp_path / "m.rtsnn")
    assert Classifier.load(tmp_path / "m.rtsnn")._fitted.network.counts == np.bincount(faults(20_000, 0)[1]).tolist()


def encoded_by(teach):
    """How many examples and variants go through the layers."""
    totals = []
    teach(lambda stage, done, total: totals.append(total) if stage == "encoding" and done == total else None)
    return sum(totals)


def test_one_more_word_costs_a_fraction_of_a_fit_and_is_learnt():
    model, (*known, new) = Classifier(sample_rate=RATE), CALLS
    fit = encoded_by(lambda progress: model.fit(*clips(call, known, each=100), progress=progress))
    lesson = encoded_by(lambda progress: model.partial_fit(*clips(call, [new]), progress=progress))
    assert lesson < fit / 4
    assert model.score(*clips(call, CALLS, seed=1)) == 1


def test_a_word_with_a_longer_pause_inside_is_not_heard_as_two():
    model = Classifier(sample_rate=RATE).fit(*clips(call, ["up", "down"], each=60))
    pause = model._fitted.network.encoder.pause
    twice = [np.concatenate([clip, np.zeros(RATE // 3), clip]) for clip in clips(call, ["high"])[0]]
    assert model.partial_fit(twice, ["twice"] * len(twice))._fitted.network.encoder.pause > 1.5 * pause


def test_among_very_many_classes_a_sample_of_the_spikes_finds_the_rival():
    rng = np.random.default_rng(0)
    for rival in rng.choice(np.arange(1, 500), 10):
        weights = rng.uniform(1, 3, (1024, 500)).astype(np.float32)
        weights[:, rival] += 0.4  # under half a margin
        trainer = outputs.Trainer(weights, np.arange(500), 1.0, steps=1)
        trainer.present(np.full((1, 16), 2**64 - 1, np.uint64), np.array([0]))
        assert np.flatnonzero((trainer.weights() != weights).any(axis=0)).tolist() == [0, rival]


def test_hundreds_of_classes_are_learnt():
    rng = np.random.default_rng(0)
    centres, labels = rng.normal(size=(300, 20)), np.arange(1200) % 300
    rows, others = centres[labels] + rng.normal(0, 0.3, (2, 1200, 20))
    assert Classifier().fit(rows, labels).score(others, labels) > 0.99
