"""What examples and labels may be, for local and remote classifiers alike. No Numba here."""

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rtsnn.errors import InputError
from rtsnn.results import Label

MAX_CLASSES = 1000
MAX_LABEL_LENGTH = 200
MAX_FEATURES = 100_000
MIN_IMAGE_SIDE = 6
_LARGEST_VALUE = 1e150  # its square is still finite


@dataclass(frozen=True)
class Examples:
    """An array of examples, and for a table the names of its columns. It passes for an array, like a data frame."""

    values: np.ndarray
    columns: tuple[str, ...] | None = None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice | np.ndarray) -> "Examples":
        return Examples(self.values[rows], self.columns)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def arranged(self, shape: tuple[int, ...], columns: tuple[str, ...] | None) -> np.ndarray:
        """The values as a model of this shape and these columns expects them."""
        if columns and self.columns and columns != self.columns:
            places = {name: place for place, name in enumerate(self.columns)}
            if missing := [name for name in columns if name not in places]:
                raise InputError(f"the model needs a column named {missing[0]!r}; add or rename it")
            return self.values[:, [places[name] for name in columns]]
        if self.shape[1:] != shape:
            remedy = "for one example, use classify" if self.shape == shape else "reshape them, or fit a new model"
            raise InputError(f"the model takes examples of shape {shape}, not {self.shape[1:]}; {remedy}")
        return self.values


def is_image(shape: tuple[int, ...]) -> bool:
    """Whether examples of this shape are images; any others are feature vectors."""
    return len(shape) == 2 and min(shape) >= MIN_IMAGE_SIDE


def as_examples(examples: ArrayLike, shape: tuple[int, ...] | None = None, *, hidden: bool = False) -> Examples:
    """Check a batch of examples. `shape`, a model's, only sharpens an error; `hidden` lets NaN through."""
    return _checked(_as_numbers(examples), getattr(examples, "columns", None), shape, hidden)


def as_example(example: ArrayLike, *, hidden: bool = False) -> Examples:
    """Check one example, and make a batch of it."""
    values = _as_numbers(example)
    if hasattr(example, "columns") and len(values) == 1:
        return as_examples(example, hidden=hidden)
    if values.ndim not in (1, 2):
        remedy = "make a colour image grey" if values.shape[2:] in ((3,), (4,)) else "for several, use predict"
        raise InputError(f"one example has one or two axes, not the shape {values.shape}; {remedy}")
    names = getattr(example, "keys", None)  # a row of a data frame
    return _checked(values[None], names() if names else None, None, hidden)


def is_binary(cue: Any) -> bool:
    """Whether a cue is an array of bools, as a spike pattern is."""
    try:
        return np.asarray(cue).dtype == bool
    except (ValueError, TypeError):
        return False


def _checked(values: np.ndarray, columns: Any, shape: tuple[int, ...] | None, hidden: bool) -> Examples:
    if values.size == 0:
        raise InputError(f"there are no examples, or they are empty (shape {values.shape}); give at least one")
    if values.ndim < 2:
        remedy = "(1, -1), or use classify" if values.shape == shape else "(-1, 1) if it has one feature"
        raise InputError(
            f"examples must be rows of features or images, not of shape {values.shape}. Reshape your data to {remedy}"
        )
    if values.ndim > 3:
        raise InputError(f"an example has one or two axes, not {values.shape[1:]}; make colour images grey")
    if not is_image(values.shape[1:]) and prod(values.shape[1:]) > MAX_FEATURES:
        raise InputError(f"an example has {prod(values.shape[1:])} features; the limit is {MAX_FEATURES}")
    if values.dtype.kind == "f" and not max(float(values.max()), -float(values.min())) <= _LARGEST_VALUE:
        _refuse_wild(values, hidden)
    if columns is None:
        return Examples(values)
    named = values.shape[1:] == (len(set(columns)),) and all(isinstance(name, str) for name in columns)
    return Examples(values, tuple(columns) if named else None)


def _as_numbers(examples: ArrayLike) -> np.ndarray:
    if hasattr(examples, "toarray"):
        raise InputError("sparse examples are not supported; pass their .toarray()")
    try:
        values = np.asarray(examples)
        if values.dtype.kind == "O":
            values = values.astype(np.float64)
    except (ValueError, TypeError):
        raise InputError(
            "examples must be numbers in a dense array, all of one shape; for recordings, set sample_rate"
        ) from None
    if values.dtype.kind == "c":
        raise InputError("Complex data not supported; give its magnitudes, or its real and imaginary parts")
    if values.dtype.kind not in "biuf":
        raise InputError(f"examples must be real numbers, not {values.dtype}; encode text as numbers first")
    return values


@np.errstate(invalid="ignore")  # a signalling NaN
def _refuse_wild(values: np.ndarray, hidden: bool) -> None:
    for number, example in enumerate(values):
        absent = np.isnan(example)
        wild = (absent if absent.all() or not hidden else False) | (np.abs(example) > np.float64(_LARGEST_VALUE))
        if wild.any():
            value = example[wild][0]
            raise InputError(f"example {number} holds {'NaN' if np.isnan(value) else value}; drop it or fill it in")


def as_labels(labels: ArrayLike, count: int) -> np.ndarray:
    """Check one label an example, and return them as int64, as bools or as strings."""
    if labels is None:
        raise InputError("each example needs a label: this requires y to be passed, but the target y is None")
    given = np.asarray(labels) if hasattr(labels, "dtype") else np.asarray(labels, object)
    if given.shape not in ((count,), (count, 1)):
        raise InputError(f"give one label for each of the {count} examples, not labels of shape {given.shape}")
    given = given.reshape(count)
    if given.dtype.kind in "OT":
        items = given.tolist()
        if len({isinstance(item, str) for item in items}) > 1:
            raise InputError("labels must be all integers or all strings, with none missing")
        given = np.array(items)
    if given.dtype.kind == "U":
        lengths = np.char.str_len(given)
        if lengths.min() == 0 or lengths.max() > MAX_LABEL_LENGTH:
            raise InputError(f"each label must have from 1 to {MAX_LABEL_LENGTH} characters")
        return given
    if given.dtype.kind not in "biuf" or not (np.all(np.abs(given) < 2.0**63) and np.all(given % 1 == 0)):
        raise InputError("labels must be integers or strings; for a continuous quantity, sort it into classes first")
    return given if given.dtype == bool else given.astype(np.int64)


def as_classes(classes: Any) -> list[Label]:
    """Check the labels that are named ahead of their examples."""
    named = [] if classes is None else list(classes)
    return as_labels(named, len(named)).tolist()


def check_same_kind(labels: np.ndarray, classes: np.ndarray) -> None:
    if len(classes) and isinstance(classes[0], str) != (labels.dtype.kind == "U"):
        kind = "strings" if isinstance(classes[0], str) else "integers"
        raise InputError(f"this model's labels are {kind}, so {labels[0].item()!r} cannot be one; convert the labels")


def accuracy(predicted: np.ndarray, labels: ArrayLike, weights: Any = None) -> float:
    truth = as_labels(labels, len(predicted))
    check_same_kind(truth, predicted)
    if weights is not None and (np.shape(weights) != truth.shape or not np.sum(weights) > 0):
        raise InputError(f"give one sample_weight for each of the {len(truth)} examples, with a sum above 0")
    return float(np.average(predicted == truth, weights=weights))
