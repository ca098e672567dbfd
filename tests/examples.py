"""Small labelled sets for the classifier's tests."""

from functools import cache

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits


@cache
def digits(side=28):
    """scikit-learn's 1,797 digits as shuffled uint8 images, enlarged and given a margin."""
    bundle = load_digits()
    order = np.random.default_rng(0).permutation(len(bundle.target))
    small = np.pad((bundle.images[order] * 255 / 16).astype(np.uint8), ((0, 0), (1, 1), (1, 1)))
    images = np.stack([np.asarray(Image.fromarray(image).resize((side, side))) for image in small])
    return images, bundle.target[order]


def blobs(names=("ant", "bee", "cat"), each=40, seed=0):
    """Five features in unlike units, with one well-separated cluster a name."""
    rng = np.random.default_rng(seed)
    centres = np.repeat(np.arange(len(names)), each)[:, None] * [6, -6, 3, 0, 0]
    return (centres + rng.normal(size=centres.shape)) * [1, 1e-6, 1e6, 1, 1], np.repeat(names, each)
