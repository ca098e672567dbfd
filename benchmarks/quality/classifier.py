"""The accuracy figures of docs/classifier.md."""

import argparse
from unittest import mock

import numpy as np
from sklearn import datasets
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks import mnist
from benchmarks.report import heading, row
from rtsnn import Classifier
from rtsnn.memory import lif

Labelled = tuple[np.ndarray, np.ndarray]
HALVES = {"bottom": np.s_[..., 14:, :], "top": np.s_[..., :14, :], "right": np.s_[..., 14:], "left": np.s_[..., :14]}
LEFT_OUT = (0, 1), (2, 3), (4, 5), (6, 7), (8, 9)


def percentages(name: str, *shares: float) -> None:
    row(name, *(f"{share:.2%}" for share in shares))


def hide(images: np.ndarray, half: str) -> np.ndarray:
    hidden = images.copy()
    hidden[HALVES[half]] = 0
    return hidden


def in_lessons(train: Labelled, classes_a_lesson: int) -> Classifier:
    (images, labels), model = train, Classifier()
    for lesson in range(10 // classes_a_lesson):
        chosen = labels // classes_a_lesson == lesson
        model.partial_fit(images[chosen], labels[chosen])
    return model


def report_patent(train: Labelled, test: Labelled) -> None:
    model = Classifier("patent").fit(*train)
    percentages("`patent`, first 10,000", model.score(*test))
    with mock.patch.object(lif.LifEncoder, "grown", lambda unlinked, *_: unlinked):
        percentages("`patent` with no links grown", Classifier("patent").fit(*train).score(*test))
    network = model._fitted.network
    print(f"\n`patent`: {len(network.encoder.links)} links, {network.encoder.passive.sum()} passive neurons, ", end="")
    print(f"{np.mean(network.weights > 0):.0%} of the possible output synapses")


def report_association(model: Classifier, test: Labelled) -> None:
    images, labels = test
    draw = np.random.default_rng(0).random(images.shape)
    speckled = np.where(draw < 0.2, 255 * (draw >= 0.1), images).astype(np.uint8)
    heading("Test images", "Association off", "On")
    for name, shown in ("Clean", images), ("20% speckle", speckled), ("Bottom half hidden", hide(images, "bottom")):
        percentages(name, *(model.set_params(association=on).score(shown, labels) for on in (False, True)))


def report_recall(model: Classifier) -> None:
    stored = np.concatenate([pool.traces for pool in model._fitted.network.pools])[::6]
    heading("Half hidden", f"Very image recalled, of {len(stored)}")
    for half in HALVES:
        percentages(half, np.mean([np.array_equal(model.recall(hide(image, half)).example, image) for image in stored]))
    rng, patterns = np.random.default_rng(0), [model.recall(image).spikes for image in stored]
    recalled = (model.recall(spikes & (rng.random(len(spikes)) < 0.5)).spikes for spikes in patterns)
    percentages("of its spikes", np.mean([np.array_equal(*pair) for pair in zip(recalled, patterns, strict=True)]))


def report_confidence(model: Classifier, test: Labelled) -> None:
    matches = model.classify_many(test[0])
    confidence = np.array([match.confidence for match in matches])
    right = np.array([match.label for match in matches]) == test[1]
    heading("Confidence", "Share of images", "Right")
    for low, high in (0, 0.5), (0.5, 0.9), (0.9, 0.99), (0.99, 1):
        within = (confidence >= low) & (confidence <= high)
        percentages(f"{low} to {high}", within.mean(), right[within].mean())


def report_novelty(name: str, train: Labelled, test: Labelled) -> None:
    scores = []
    for left_out in LEFT_OUT:
        taught, familiar = ~np.isin(train[1], left_out), ~np.isin(test[1], left_out)
        matches = Classifier().fit(train[0][taught], train[1][taught]).classify_many(test[0])
        known = np.array([match.known for match in matches])
        auroc = roc_auc_score(familiar, [match.confidence for match in matches])
        scores.append((auroc, 1 - known[~familiar].mean(), 1 - known[familiar].mean()))
    auroc, caught, doubted = np.array(scores).T
    row(name, f"{auroc.mean():.3f}", f"{auroc.min():.3f}", f"{caught.mean():.0%}", f"{doubted.mean():.1%}")


def report_tables() -> None:
    heading("Table", "rtsnn", "Scaled SVC")
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    models = Classifier(), make_pipeline(StandardScaler(), SVC())
    scores = []
    for name in "iris", "wine", "breast_cancer", "digits":
        examples, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
        scores.append([cross_val_score(model, examples, labels, cv=folds).mean() for model in models])
        percentages(name, *scores[-1])
    percentages("mean", *np.mean(scores, axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    mnist.add_data_argument(parser)
    data = parser.parse_args().data
    train, test = mnist.load(data, "train"), mnist.load(data, "test")
    first = train[0][:10_000], train[1][:10_000]
    once = Classifier(passes=1).fit(*first)

    heading("MNIST", "Accuracy")
    percentages("All 60,000", Classifier().fit(*train).score(*test))
    percentages("First 10,000, seen once", once.score(*test))
    percentages("First 10,000, two classes a lesson", in_lessons(first, 2).score(*test))
    percentages("First 10,000, one class a lesson", in_lessons(first, 1).score(*test))
    report_patent(first, test)
    report_association(once, test)
    report_recall(once)
    report_confidence(once, test)
    heading("Two digits left out", "Mean AUROC", "Lowest", "Untaught called unknown", "Taught called unknown")
    report_novelty("MNIST", first, test)
    rows, test_rows, labels, test_labels = train_test_split(*datasets.load_digits(return_X_y=True), random_state=0)
    report_novelty("digits table", (rows, labels), (test_rows, test_labels))
    report_tables()


if __name__ == "__main__":
    main()
