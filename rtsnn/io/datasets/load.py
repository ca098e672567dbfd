"""Pick the reader for a path, and bring what it reads into the form that a model expects."""

import re
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Literal

import numpy as np

from rtsnn.errors import InputError
from rtsnn.io.datasets import arrays, images
from rtsnn.io.datasets.dataset import Dataset, Wanted
from rtsnn.io.recording import naming
from rtsnn.memory.examples import Examples, as_examples, as_labels

Part = Literal["train", "test"]
_PART_NAMES: dict[Part, tuple[str, ...]] = {"train": ("train", "training"), "test": ("test", "testing", "t10k", "val")}


def load_dataset(path: Path, wanted: Wanted, part: Part) -> Dataset:
    """The labelled examples at `path`: this part of them, if they come in parts."""
    return load_part(path, wanted, part) or _checked(path, wanted, ())


def load_part(path: Path, wanted: Wanted, part: Part) -> Dataset | None:
    """The training or test part of a set that comes in parts."""
    with naming(path):
        if path.suffix.lower() == ".npz":
            return _checked(path, wanted, _PART_NAMES[part]) if arrays.has_part(path, _PART_NAMES[part]) else None
        entries = images.listing(path) if path.is_dir() else []
    sets = [entry for entry in entries if images.holds_labels(entry) or arrays.is_idx_images(entry)]
    found = [entry for entry in sets if set(re.split(r"[-_.]", entry.name.lower())) & set(_PART_NAMES[part])]
    return _checked(found[0], wanted, ()) if found else None


def load_examples(path: Path, wanted: Wanted) -> tuple[list[str], Examples]:
    """The unlabelled examples in a file or a folder of images, and a name for each."""
    with naming(path):
        if path.is_dir() or images.is_image_file(path):
            files = images.images_under(path) if path.is_dir() else [path]
            return list(map(str, files)), _shaped(Examples(images.read_images(files, wanted.shape)), wanted)
        if path.suffix.lower() in (".npy", ".npz") or arrays.is_idx_images(path):
            examples = Examples(arrays.read_examples(path, wanted.shape))
            names = [f"{path}[{index}]" for index in range(len(examples))] if len(examples) > 1 else [str(path)]
        else:
            from rtsnn.io.datasets import tables

            lines, examples = tables.read_unlabelled(path, wanted)
            names = [f"{path}:{line}" for line in lines]
        return names, _shaped(examples, wanted)


def like(labels: np.ndarray, classes: tuple[int | str, ...]) -> np.ndarray:
    """Labels in the type of a model's classes, since a file cannot say whether 7 is a number or a name."""
    if classes and isinstance(classes[0], str):
        return labels.astype(str)
    if classes and all(re.fullmatch(r"-?\d{1,18}", str(label)) for label in np.unique(labels)):
        return labels.astype(np.int64)
    return labels


def _checked(path: Path, wanted: Wanted, part_names: tuple[str, ...]) -> Dataset:
    with naming(path):
        dataset = _read(path, wanted, part_names)
        labels = like(as_labels(dataset.labels, len(dataset.examples)), wanted.classes)
        return replace(dataset, examples=_shaped(dataset.examples, wanted), labels=labels)


def _read(path: Path, wanted: Wanted, part_names: tuple[str, ...]) -> Dataset:
    if path.is_dir():
        packed = [entry for entry in images.listing(path) if arrays.is_idx_images(entry)]
        return arrays.read_idx_pair(packed[0]) if packed else images.read_folders(path, wanted.shape)
    if path.suffix.lower() == ".npz":
        return arrays.read_npz(path, part_names)
    if arrays.is_idx_images(path):
        return arrays.read_idx_pair(path)
    if path.suffix.lower() == ".npy" or images.is_image_file(path) or "idx1" in path.name:
        raise InputError("is not a labelled set; give a folder per label, a table, an .npz or an IDX file of images")
    from rtsnn.io.datasets import tables

    return tables.read_labelled(path, wanted)


def _shaped(examples: Examples, wanted: Wanted) -> Examples:
    values = examples.values
    if values.ndim == 4 and values.shape[-1] == 1:
        examples = Examples(values[..., 0])
    elif values.ndim == 2 and len(wanted.shape) == 2 and values.shape[1] == prod(wanted.shape):
        examples = Examples(values.reshape(-1, *wanted.shape))
    if wanted.shape and examples.shape[1:] != wanted.shape:
        raise InputError(f"holds examples of shape {examples.shape[1:]}, where the model takes {wanted.shape}")
    return as_examples(examples)
