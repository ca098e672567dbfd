import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn import datasets
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from rtsnn import Classifier, InputError
from rtsnn.memory.examples import Examples
from tests.examples import blobs, digits

IMAGES, LABELS = digits()
TRAIN, TEST = (IMAGES[:1000], LABELS[:1000]), (IMAGES[1000:], LABELS[1000:])


@pytest.fixture(scope="module")
def model():
    return Classifier().fit(*TRAIN)


def test_it_learns_images(model):
    assert model.score(*TEST) > 0.97


@pytest.mark.parametrize(
    "change",
    [
        lambda images: 255 - images,
        lambda images: images * 1e-9 + 3,
        lambda images: images[:, ::3, ::3],
        lambda images: images.repeat(3, axis=1).repeat(2, axis=2).astype(">u2") * 200,
        lambda images: images > 100,
    ],
    ids=["inverted", "faint", "small", "large", "binary"],
)
def test_any_size_polarity_and_range(change):
    images = change(IMAGES[:600])
    assert Classifier().fit(images[:400], LABELS[:400]).score(images[400:], LABELS[400:600]) > 0.9


@pytest.mark.parametrize("shape", [(1,), (3000,), (50, 3), (6, 6), (6, 2000), (33, 31), (300, 200)])
@pytest.mark.parametrize("scale", [0, 1e-200, 1e100])
def test_odd_shapes_and_values_give_a_sound_model(tmp_path, shape, scale):
    examples = np.random.default_rng(0).normal(size=(4, *shape)) * scale
    Classifier().fit(examples, [0, 0, 1, 1]).save(tmp_path / "model")
    matches = Classifier.load(tmp_path / "model").classify_many(examples)
    assert all(0 <= match.confidence <= 1 for match in matches)
    assert scale < 1 or shape == (1,) or [match.label for match in matches] == [0, 0, 1, 1]


def test_fine_textures_in_large_images():
    rng = np.random.default_rng(0)
    labels, phases = rng.integers(2, size=60), rng.uniform(0, 7, (60, 1, 1))
    along = np.where(labels[:, None, None], *np.mgrid[:96, :96])
    images = np.sin(along * 2.1 + phases) + rng.normal(0, 1, along.shape)
    assert Classifier().fit(images[:30], labels[:30]).score(images[30:], labels[30:]) == 1


def test_tables_are_within_a_point_of_a_scaled_svc():
    tables = [
        getattr(datasets, f"load_{name}")(return_X_y=True) for name in ("iris", "wine", "breast_cancer", "digits")
    ]
    folds = StratifiedKFold(5, shuffle=True, random_state=1)
    ours, theirs = (
        np.mean([cross_val_score(estimator, *table, cv=folds).mean() for table in tables])
        for estimator in (Classifier(), make_pipeline(StandardScaler(), SVC()))
    )
    assert ours > theirs - 0.01


def test_useless_features_do_not_drown_the_useful():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1000, 100))
    labels = np.abs(rows[:, 0]) > 0.67
    assert Classifier().fit(rows[:700], labels[:700]).score(rows[700:], labels[700:]) > 0.75


def test_probabilities_follow_sorted_classes_whatever_the_order_taught():
    rows, labels = blobs()
    model = Classifier().partial_fit(rows[80:], labels[80:]).partial_fit(rows[:80], labels[:80])
    probabilities = model.predict_proba(rows)
    assert model.classes_[probabilities.argmax(axis=1)].tolist() == labels.tolist()
    assert np.allclose(probabilities.sum(axis=1), 1)


def test_answers_do_not_depend_on_the_batch_the_threads_or_a_copy(model):
    expected = model.predict_proba(IMAGES)
    for other in copy.copy(model).set_params(n_jobs=1), pickle.loads(pickle.dumps(model)).set_params(n_jobs=3):
        assert np.array_equal(other.predict_proba(IMAGES), expected)
    assert [model.classify(image) for image in TEST[0][:100]] == model.classify_many(TEST[0])[:100]


def test_queries_from_several_threads_do_not_disturb_each_other(model):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model.classify, IMAGES)) == model.classify_many(IMAGES)


def test_the_seed_decides_the_model():
    first, again, other = (Classifier(seed=seed).fit(*blobs()).predict_proba(blobs()[0]) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_new_classes_do_not_push_out_old_ones():
    model = Classifier()
    for label in range(10):
        model.partial_fit(TRAIN[0][TRAIN[1] == label], TRAIN[1][TRAIN[1] == label])
    assert model.score(*TEST) > 0.97


def test_a_mature_model_takes_a_class_without_regrowing():
    rows, labels = blobs(("a", "b", "c"), each=3000)
    model = Classifier().fit(rows[labels != "b"], labels[labels != "b"])
    model.partial_fit(rows[labels == "b"][:5], ["b"] * 5)
    assert model.score(rows, labels) > 0.95


def test_classes_far_outside_the_first_ones_are_told_apart():
    rows, labels = blobs(("a", "b"), each=3000)
    model = Classifier().fit(rows, labels)
    for name, offset in ("far", 1e8), ("farther", 2e8):
        model.partial_fit(rows[:10] + offset, [name] * 10)
    assert model.predict(rows[20] + np.array([[0], [1e8], [2e8]])).tolist() == ["a", "far", "farther"]


def test_teaching_one_example_at_a_time_from_nothing():
    model, (rows, labels) = Classifier(), blobs(each=6)
    for row, label in zip(rows, labels, strict=True):
        model.partial_fit([row], [label])
    assert model.score(*blobs(seed=1)) > 0.95


def test_a_corrected_label_replaces_the_old_one(model):
    wrong = (LABELS[0] + 1) % 10
    corrected = copy.copy(model).partial_fit(IMAGES[:1], [wrong])
    assert corrected.classify(IMAGES[0]).label == corrected.recall(IMAGES[0]).label == wrong
    assert model.classify(IMAGES[0]).label == LABELS[0]


def test_confidence_separates_untaught_digits():
    rows = datasets.load_digits().data[np.random.default_rng(0).permutation(len(LABELS))]
    taught = TRAIN[1] < 8
    matches = Classifier().fit(rows[:1000][taught], TRAIN[1][taught]).classify_many(rows[1000:])
    assert roc_auc_score(TEST[1] < 8, [match.confidence for match in matches]) > 0.95


def test_confidence_is_low_when_labels_are_guesswork():
    rng = np.random.default_rng(0)
    model = Classifier().fit(rng.normal(size=(800, 6)), rng.integers(2, size=800))
    assert np.mean([match.confidence for match in model.classify_many(rng.normal(size=(200, 6)))]) < 0.62


def test_noise_and_blanks_are_unknown(model):
    assert np.mean([match.known for match in model.classify_many(TEST[0])]) > 0.95
    for stranger in np.random.default_rng(0).random((28, 28)), np.zeros((28, 28)):
        match = model.classify(stranger)
        assert not match.known
        assert match.confidence < 0.05


def test_one_class_is_known_or_not():
    rows, labels = blobs()
    model = Classifier().fit(rows[:30], labels[:30])
    assert [model.classify(row).known for row in (rows[:30].mean(axis=0), rows[-1])] == [True, False]
    assert model.classify(rows[0]).runners_up == ()


def test_association_helps_under_speckle(model):
    draw = np.random.default_rng(0).random(TEST[0].shape)
    speckled = np.where(draw < 0.4, 255 * (draw < 0.2), TEST[0])
    assert model.score(speckled, TEST[1]) > copy.copy(model).set_params(association=False).score(speckled, TEST[1])


@pytest.mark.parametrize("hidden", [np.s_[14:], np.s_[:, :14]])
@pytest.mark.parametrize("filling", [0, np.nan])
def test_half_an_image_recalls_it(model, hidden, filling):
    recalled = 0
    for image in IMAGES[:100]:
        cue = image.astype(float)
        cue[hidden] = filling
        recalled += np.array_equal(model.recall(cue).spikes, model.recall(image).cue_spikes)
    assert recalled >= 99


def test_half_a_spike_pattern_recalls_it(model):
    rng = np.random.default_rng(0)
    for image, label in zip(IMAGES[:100], LABELS, strict=False):
        pattern = model.recall(image).spikes
        memory = model.recall(pattern & (rng.random(len(pattern)) < 0.5))
        assert memory.label == label
        assert np.array_equal(memory.spikes, pattern)


def test_a_row_with_holes_is_completed():
    rows, labels = datasets.load_wine(return_X_y=True)
    model = Classifier().fit(rows, labels)
    assert all(np.array_equal(model.recall(np.where(np.arange(13) % 2, row, np.nan)).example, row) for row in rows)


def test_named_columns_are_matched_by_name():
    rows, labels = blobs()
    model = Classifier().fit(Examples(rows, tuple("vwxyz")), labels)
    assert model.score(Examples(rows[:, ::-1], tuple("zyxwv")), labels) == 1
    with pytest.raises(InputError, match="column named 'z'"):
        model.predict(Examples(rows, tuple("vwxyq")))


@pytest.mark.parametrize(
    ("examples", "labels", "complaint"),
    [
        (np.ones((2, 4)), ["ant", "bee"], r"shape \(5,\), not \(4,\)"),
        (np.ones((0, 5)), [], "no examples"),
        ([[1, 2, 3, 4, np.nan]], ["ant"], "example 0 holds NaN"),
        (np.full((1, 5), -np.inf, np.float32), ["ant"], "holds -inf"),
        ([[1, 2], [3]], ["ant", "bee"], "all of one shape; for recordings, .* sample_rate"),
        (np.ones((2, 8, 8, 3)), ["ant", "bee"], "grey"),
        ([list("abcde")], ["ant"], "real numbers"),
        (np.ones((2, 5)), ["ant"], "one label for each"),
        (np.ones((2, 5)), ["ant", None], "none missing"),
        (np.ones((1, 5)), [0.5], "integers or strings"),
        (np.ones((1, 5)), [7], "labels are strings"),
        (np.ones((1, 5)), [""], "characters"),
        (np.ones((1001, 5)), [f"class {n}" for n in range(1001)], "limit of 1000"),
    ],
)
def test_a_bad_lesson_is_refused_and_changes_nothing(examples, labels, complaint):
    model = Classifier().fit(*blobs())
    before = model.predict_proba(blobs()[0])
    with pytest.raises(InputError, match=complaint):
        model.partial_fit(examples, labels)
    assert np.array_equal(model.predict_proba(blobs()[0]), before)


def test_bad_queries_and_settings(model):
    for call, complaint in (
        (lambda: model.predict(IMAGES[0]), "use classify"),
        (lambda: model.classify(IMAGES[:3]), "use predict"),
        (lambda: model.classify(np.ones((28, 28, 3))), "grey"),
        (lambda: model.classify(np.full((28, 28), np.nan)), "NaN"),
        (lambda: model.recall(np.zeros((28, 28))), "fires no neuron"),
        (lambda: Classifier().predict(IMAGES), "learnt nothing"),
        (lambda: Classifier("deep").fit(*TRAIN), "unknown preset"),
        (lambda: Classifier(k=2).fit(*TRAIN), "k must be at most 1"),
        (lambda: Classifier("patent").fit(*blobs()), "takes grey images"),
    ):
        with pytest.raises(InputError, match=complaint):
            call()
