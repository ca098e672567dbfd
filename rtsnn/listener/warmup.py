"""Work that a daemon does ahead, so that no request has to wait for it."""

from typing import get_args

import numpy as np

from rtsnn.listener.listener import Listener
from rtsnn.memory.classifier import Classifier
from rtsnn.memory.recordings import Kind


def warm_up() -> None:
    """Compile every kernel of the classifier and the listener."""
    images = np.random.default_rng(0).integers(256, size=(4, 28, 28), dtype=np.uint8)
    clips = images.reshape(len(images), -1)
    for model, examples in (
        (Classifier(), images),
        (Classifier(), images[:, 0]),
        (Classifier("patent"), images),
        *((Classifier(sample_rate=rate, kind=kind), clips) for rate in (100, 8000) for kind in get_args(Kind)),
    ):
        model.fit(examples, [0, 0, 1, 1]).classify(examples[0])
        model.recall(examples[0])
        if model.sample_rate:
            listener = Listener(model)
            listener.restore(listener.checkpoint())


def prepare(model: Classifier) -> None:
    """Work out what a model caches: its limits and, for recordings, what a listener matches and asks."""
    _ = model._fitted.network.familiarity
    if model.sample_rate:
        Listener(model)
