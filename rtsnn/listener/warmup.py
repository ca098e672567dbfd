"""Compiling every kernel of the classifier and the listener ahead of their first use."""

import numpy as np

from rtsnn.listener.listener import Listener
from rtsnn.memory.classifier import Classifier


def warm_up() -> None:
    images = np.random.default_rng(0).integers(256, size=(4, 28, 28), dtype=np.uint8)
    clips = images.reshape(len(images), -1)
    for model, examples in (
        (Classifier(), images),
        (Classifier(), images[:, 0]),
        (Classifier("patent"), images),
        (Classifier(sample_rate=8000, kind="events"), clips),
        (Classifier(sample_rate=8000, kind="states"), clips),
    ):
        model.fit(examples, [0, 0, 1, 1]).classify(examples[0])
        model.recall(examples[0])
    listener = Listener(model)
    listener.restore(listener.checkpoint())
