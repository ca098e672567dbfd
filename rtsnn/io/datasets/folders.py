"""Folders of example files, named for their labels."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rtsnn.io.datasets.dataset import NoLabelsError
from rtsnn.printing import plural, printable

_IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".pbm", ".ppm"}


class Labelled(NamedTuple):
    files: list[Path]
    labels: np.ndarray
    notes: tuple[str, ...]


def is_image_file(path: Path) -> bool:
    return path.suffix.lower() in _IMAGE_SUFFIXES and not path.is_dir()


def listing(folder: Path) -> list[Path]:
    """A folder's entries in order, without those that systems and tools hide there."""
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "__MACOSX")))


def holds_labels(path: Path) -> bool:
    return path.is_dir() and any(entry.is_dir() for entry in listing(path))


def files_under(path: Path) -> list[Path]:
    """Every file in a folder and those below it; or a file by itself."""
    return [file for entry in listing(path) for file in files_under(entry)] if path.is_dir() else [path]


def by_label(root: Path, is_example: Callable[[Path], bool]) -> Labelled:
    present = {entry.name: files_under(entry) for entry in listing(root) if entry.is_dir()}
    folders = {name: list(filter(is_example, files)) for name, files in present.items()}
    if not any(folders.values()):
        raise NoLabelsError("has no folders of images or recordings; make one folder a label, as in words/yes/1.wav")
    labels = np.repeat(list(folders), [len(files) for files in folders.values()])
    notes = [f"the folder {name!r} has no examples" for name, files in folders.items() if not files]
    if others := [file for files in present.values() for file in files if not is_example(file)]:
        notes.append(f"left out {plural(len(others), 'file')} of another kind, such as {printable(others[0])}")
    return Labelled([file for files in folders.values() for file in files], labels, tuple(notes))
