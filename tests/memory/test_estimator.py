"""The classifier as scikit-learn meets it."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import sklearn
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from rtsnn import Classifier, InputError
from tests.examples import blobs

ROWS, LABELS = blobs()
EXCUSED = {
    "check_n_features_in_after_fitting": "refused, but in terms of shapes, since an example may be an image",
    "check_estimators_empty_data_messages": "refused, but in terms of shapes, since an example may be an image",
    "check_dtype_object": "wants a TypeError for a dict among the numbers, where all bad input is an InputError",
    "check_supervised_y_2d": "wants scikit-learn's own warning for a column of labels, which is simply accepted",
}


@pytest.mark.filterwarnings("ignore:.*does not inherit from")
def test_scikit_learns_own_checks():
    results = check_estimator(Classifier(), expected_failed_checks=EXCUSED, on_skip=None)
    assert {result["check_name"] for result in results if result["status"] == "xfail"} == EXCUSED.keys()


def test_it_clones_and_works_in_a_pipeline():
    original = Classifier(seed=3).set_params(passes=2)
    assert is_classifier(original)
    assert repr(clone(original)) == "Classifier(passes=2, seed=3)"
    assert not hasattr(original, "classes_")
    assert make_pipeline(StandardScaler(), original).fit(ROWS, LABELS).score(*blobs(seed=1)) == 1


@pytest.mark.parametrize(("examples", "labels"), [("X", "y"), ("examples", "labels")])
def test_arguments_go_by_either_name(examples, labels):
    model, rows = Classifier().fit(ROWS, **{labels: LABELS}), {examples: ROWS}
    assert model.partial_fit(**rows, **{labels: LABELS}).score(**rows, **{labels: LABELS}) == 1
    assert model.classes_[model.predict_proba(**rows).argmax(axis=1)].tolist() == model.predict(**rows).tolist()
    with pytest.raises(TypeError, match="once"):
        model.fit(ROWS, y=LABELS, labels=LABELS)


def test_named_classes_have_their_columns_before_their_examples(tmp_path):
    Classifier().partial_fit(ROWS[-5:], LABELS[-5:], classes=np.unique(LABELS)).save(tmp_path / "m.rtsnn")
    model = Classifier.load(tmp_path / "m.rtsnn")
    assert model.classes_.tolist() == sorted(set(LABELS))
    assert model.predict_proba(ROWS[:1]).tolist() == [[0, 0, 1]]
    model.partial_fit(ROWS[:5], LABELS[:5])
    assert model.predict_proba(ROWS[[0, -1]]).round().tolist() == [[1, 0, 0], [0, 0, 1]]
    with pytest.raises(InputError, match="labels are integers"):
        model.partial_fit(ROWS[:5], LABELS[:5], classes=[1, 2])


def test_boolean_labels_come_back_as_booleans(tmp_path):
    faulty = LABELS[0] == LABELS
    Classifier().fit(ROWS, faulty.tolist()).save(tmp_path / "m.rtsnn")
    model = Classifier.load(tmp_path / "m.rtsnn").partial_fit(ROWS[:1], [1])
    np.testing.assert_array_equal(model.predict(ROWS), faulty, strict=True)
    assert (model.classes_.dtype, model.classify(ROWS[0]).label is True) == (bool, True)
    assert repr(model.partial_fit(ROWS[:1] + 50, [2]).classes_.tolist()) == "[0, 1, 2]"


def test_an_unfitted_classifier_raises_an_error_of_both_libraries_without_importing_the_other():
    with pytest.raises(NotFittedError) as raised:
        Classifier().predict(ROWS)
    copy = pickle.loads(pickle.dumps(raised.value))
    assert isinstance(copy, InputError) and isinstance(copy, NotFittedError)
    script = "import sys, rtsnn; exit(hasattr(rtsnn.Classifier(), 'classes_') or 'sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_metadata_is_routed():
    wrong, stages = np.where(np.arange(len(ROWS)) % 10, LABELS, "other"), set()
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), Classifier())
        assert cross_val_score(pipeline, ROWS, LABELS, cv=2, error_score="raise").tolist() == [1, 1]
        assert GridSearchCV(pipeline, {"classifier__k": [0.5, 1]}, cv=2).fit(ROWS, LABELS).score(ROWS, LABELS) == 1
        model = Classifier().set_fit_request(progress=True).set_score_request(sample_weight="trust")
        params = {"progress": lambda stage, *_: stages.add(stage), "trust": wrong == LABELS}
        scores = cross_validate(model, ROWS, wrong, cv=2, params=params)["test_score"]
    assert scores.min() > 0.92  # a tenth of the labels are wrong, and count for nothing
    assert "learning" in stages
