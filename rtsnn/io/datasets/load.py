"""Pick the reader for a path, and bring what it reads into the form that a model expects.

Arrow and Pillow are slow to import, so they wait until a table or an image is met.
"""

import re
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Literal

import numpy as np

from rtsnn.errors import InputError
from rtsnn.io.datasets import arrays, folders, recordings
from rtsnn.io.datasets.dataset import Dataset, NoLabelsError, Wanted, form_of
from rtsnn.io.opening import find_format
from rtsnn.io.reading import naming
from rtsnn.memory.examples import Examples, as_examples, as_labels, is_image
from rtsnn.memory.recordings import Recordings

Part = Literal["train", "test"]
_PART_NAMES: dict[Part, tuple[str, ...]] = {"train": ("train", "training"), "test": ("test", "testing", "t10k", "val")}
_SHORTEST_WINDOW = 16  # frames


def load_dataset(path: Path, wanted: Wanted, part: Part) -> Dataset:
    """The labelled examples at `path`: this part of them, if they come in parts."""
    return load_part(path, wanted, part) or _checked(path, wanted, ())


def load_part(path: Path, wanted: Wanted, part: Part) -> Dataset | None:
    """The training or test part of a set that comes in parts."""
    with naming(path):
        if path.suffix.lower() == ".npz":
            return _checked(path, wanted, _PART_NAMES[part]) if arrays.has_part(path, _PART_NAMES[part]) else None
        entries = folders.listing(path) if path.is_dir() else []
    sets = [entry for entry in entries if folders.holds_labels(entry) or arrays.is_idx_images(entry)]
    found = [entry for entry in sets if set(re.split(r"[-_.]", entry.name.lower())) & set(_PART_NAMES[part])]
    return _checked(found[0], wanted, ()) if found else None


def load_examples(path: Path, wanted: Wanted) -> tuple[list[str], Examples | Recordings]:
    """The unlabelled examples in a file or a folder, and a name for each."""
    with naming(path):
        if clips := _recordings_at(path, wanted):
            return list(map(str, clips)), recordings.read_clips(clips, wanted)
        if wanted.sample_rate and path.suffix.lower() != ".npz":
            raise InputError("is no recording, which the model takes; give sound files, sensor tables or .npy arrays")
        if path.is_dir() or folders.is_image_file(path):
            files = list(filter(folders.is_image_file, folders.files_under(path)))
            return list(map(str, files)), _shaped(_images(files, wanted), wanted)
        if path.suffix.lower() in (".npy", ".npz") or arrays.is_idx_images(path):
            examples = Examples(arrays.read_examples(path, () if wanted.sample_rate else wanted.shape))
            names = [f"{path}[{index}]" for index in range(len(examples))] if len(examples) > 1 else [str(path)]
        else:
            from rtsnn.io.datasets import tables

            lines, examples = tables.read_unlabelled(path, wanted)
            names = [f"{path}:{line}" for line in lines]
        return names, _shaped(examples, wanted)


def load_files(paths: list[Path], wanted: Wanted) -> Examples | Recordings:
    """The examples at several paths as one batch. For a model that has learnt nothing, the first sets the form."""
    with naming(paths[0]):
        are_recordings = bool(_recordings_at(paths[0], wanted))
    if are_recordings:
        clips = [clip for path in paths for clip in (_recordings_at(path, wanted) if path.is_dir() else [path])]
        return recordings.read_clips(clips, wanted)
    batches = []
    for path in paths:
        if isinstance(examples := load_examples(path, wanted)[1], Recordings):
            if len(paths) > 1:
                raise InputError(f"{path} holds recordings of its own; teach it by itself")
            return examples
        batches.append(examples)
        wanted = replace(wanted, shape=examples.shape[1:], features=wanted.features or examples.columns or ())
    return Examples(np.concatenate([batch.values for batch in batches]), batches[0].columns)


def like(labels: np.ndarray, classes: tuple[int | str, ...]) -> np.ndarray:
    """Labels in the type of a model's classes, since a file cannot say whether 7 is a number or a name."""
    if classes and isinstance(classes[0], str):
        return labels.astype(str)
    if classes and all(re.fullmatch(r"-?\d{1,18}", str(label)) for label in np.unique(labels)):
        numbers = labels.astype(np.int64)
        return numbers if len(np.unique(numbers)) == len(np.unique(labels)) else labels  # 007 is not 7
    return labels


def _recordings_at(path: Path, wanted: Wanted) -> list[Path]:
    """The files that are recordings. A lone table or array holds rows of features, unless something says otherwise."""
    files = folders.files_under(path)
    if sounds := list(filter(recordings.is_sound, files)):
        return sounds  # any tables beside them are notes
    if path.is_dir():
        return [] if any(map(folders.is_image_file, files)) else list(filter(find_format, files))
    if path.suffix.lower() == ".npz" or folders.is_image_file(path):
        return []
    return files if wanted.recordings or (not wanted.shape and recordings.is_timed_table(path, wanted)) else []


def _checked(path: Path, wanted: Wanted, part_names: tuple[str, ...]) -> Dataset:
    with naming(path):
        dataset = _read(path, wanted, part_names)
        labels = like(as_labels(dataset.labels, len(dataset.examples)), wanted.classes)
        return replace(dataset, examples=_shaped(dataset.examples, wanted), labels=labels)


def _read(path: Path, wanted: Wanted, part_names: tuple[str, ...]) -> Dataset:
    if path.is_dir():
        packed = [entry for entry in folders.listing(path) if arrays.is_idx_images(entry)]
        return arrays.read_idx_pair(packed[0]) if packed else _read_folders(path, wanted)
    if path.suffix.lower() == ".npz":
        return arrays.read_npz(path, part_names)
    if arrays.is_idx_images(path):
        return arrays.read_idx_pair(path)
    if path.suffix.lower() == ".npy" or folders.is_image_file(path) or recordings.is_sound(path) or "idx1" in path.name:
        raise NoLabelsError("is not a labelled set; give a folder per label, a table, an .npz or an IDX file of images")
    if wanted.recordings:
        return recordings.read_labelled_log(path, wanted)
    from rtsnn.io.datasets import tables

    return tables.read_labelled(path, wanted)


def _read_folders(root: Path, wanted: Wanted) -> Dataset:
    clips = set(_recordings_at(root, wanted))
    files, labels, notes = folders.by_label(root, clips.__contains__ if clips else folders.is_image_file)
    said = list(notes)
    examples = recordings.read_clips(files, wanted, said) if clips else _images(files, wanted)
    return Dataset(examples, labels, tuple(said))


def _images(files: list[Path], wanted: Wanted) -> Examples:
    from rtsnn.io.datasets.images import read_images

    return Examples(read_images(files, wanted.shape))


def _shaped(examples: Examples | Recordings, wanted: Wanted) -> Examples | Recordings:
    if isinstance(examples, Recordings):
        return examples
    values = examples.values
    are_windows = values.ndim == 3 and values.shape[1] >= _SHORTEST_WINDOW and not is_image(values.shape[1:])
    if wanted.recordings or (are_windows and not wanted.shape):
        return recordings.from_windows(values, wanted)
    if values.ndim == 4 and values.shape[-1] == 1:
        examples = Examples(values[..., 0])
    elif values.ndim == 2 and len(wanted.shape) == 2 and values.shape[1] == prod(wanted.shape):
        examples = Examples(values.reshape(-1, *wanted.shape))
    if wanted.shape and examples.shape[1:] != wanted.shape:
        raise InputError(f"holds {form_of(examples.shape[1:])}, where the model takes {form_of(wanted.shape)}")
    return as_examples(examples)
