"""Examples stored as arrays: IDX (the format of MNIST), .npy and .npz."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from rtsnn.errors import InputError
from rtsnn.io.datasets.dataset import Dataset
from rtsnn.memory.examples import Examples

_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_EXAMPLE_KEYS = ("x", "examples", "images", "data", "features", "arr_0")
_LABEL_KEYS = ("y", "labels", "label", "target", "targets", "arr_1")


def is_idx_images(path: Path) -> bool:
    return bool(re.search(r"images.*(idx|ubyte)|idx[23]", path.name, re.IGNORECASE)) and not path.is_dir()


def read_idx_pair(images: Path) -> Dataset:
    """An IDX file of images, with the labels from the file beside it."""
    labels = images.with_name(re.sub("idx[23]", "idx1", images.name.replace("images", "labels")))
    if images.exists() and (labels == images or not labels.exists()):
        raise InputError(f"has no labels beside it; put them in {labels.name}, with 'labels' in place of 'images'")
    return Dataset(Examples(_read_idx(images)), _read_idx(labels))


def has_part(path: Path, part_names: tuple[str, ...]) -> bool:
    with _reading(path), zipfile.ZipFile(path) as archive:
        return _find([name.removesuffix(".npy") for name in archive.namelist()], _EXAMPLE_KEYS, part_names) is not None


def read_npz(path: Path, part_names: tuple[str, ...]) -> Dataset:
    with _reading(path), path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        examples, labels = (_find(archive.files, keys, part_names) for keys in (_EXAMPLE_KEYS, _LABEL_KEYS))
        if examples is None or labels is None:
            raise InputError(f"holds {', '.join(archive.files)}; save it with numpy.savez(path, x=examples, y=labels)")
        return Dataset(Examples(np.atleast_1d(archive[examples])), archive[labels])


def read_examples(path: Path, shape: tuple[int, ...]) -> np.ndarray:
    """A batch, from a file of one example or many. With no `shape` to go by, two axes are rows of features."""
    if is_idx_images(path):
        return _read_idx(path)
    with _reading(path):
        values = np.load(path)
        if not isinstance(values, np.ndarray):
            with values as archive:
                if (key := _find(archive.files, _EXAMPLE_KEYS, ())) is None:
                    raise InputError(f"holds {', '.join(archive.files)}; save it with numpy.savez(path, x=examples)")
                values = archive[key]
    return values[None] if values.shape == shape or values.ndim < 2 else values


def _find(names: list[str], keys: tuple[str, ...], part_names: tuple[str, ...]) -> str | None:
    spellings = [f"{a}_{b}" for key in keys for part in part_names for a, b in ((key, part), (part, key))] or keys
    return next((name for spelling in spellings for name in names if name.lower() == spelling), None)


def _read_idx(path: Path) -> np.ndarray:
    with _reading(path):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        if len(content) < 4 or content[:2] != b"\0\0" or content[2] not in _IDX_TYPES or not content[3]:
            raise ValueError("it has no IDX header")
        shape = np.frombuffer(content, ">u4", content[3], offset=4)
        return np.frombuffer(content, _IDX_TYPES[content[2]], offset=4 + shape.nbytes).reshape(shape).copy()


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, EOFError, MemoryError, zlib.error, zipfile.BadZipFile, gzip.BadGzipFile) as error:
        reason = "it holds Python objects" if "pickle" in str(error).lower() else str(error)
        raise InputError(f"cannot read {path.name} as plain arrays ({reason}); save or copy it again") from None
