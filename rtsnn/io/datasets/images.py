"""Image files as grey arrays."""

import re
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from rtsnn.errors import InputError
from rtsnn.io.datasets.dataset import form_of

_LONGEST_SIDE = 256  # the classifier sees no finer than this, so photographs are reduced as they are read


def read_images(files: list[Path], shape: tuple[int, ...]) -> np.ndarray:
    """Grey images, scaled to `shape`, or else to the commonest size among them."""
    if not files:
        raise InputError("has no images; give PNG, JPEG, TIFF or similar files")
    if len(shape) == 1:
        raise InputError(f"the model takes {form_of(shape)}, not images; give a table")
    greys = [_read_grey(file) for file in files]
    size = (shape[1], shape[0]) if shape else Counter(grey.size for grey in greys).most_common(1)[0][0]
    return np.stack([np.asarray(grey.resize(size, Image.Resampling.BILINEAR)) for grey in greys])


def _read_grey(path: Path) -> Image.Image:
    try:
        # Given a name, Pillow maps an uncompressed file into memory, and then turns a grey one wrongly.
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"), Image.open(file) as stored:
            grey = _as_grey(ImageOps.exif_transpose(stored))
    except FileNotFoundError:
        raise
    except Image.DecompressionBombError as error:
        size, limit = (int(pixels) // 10**6 for pixels in re.findall(r"(\d+) pixels", str(error)))
        raise InputError(f"{path} has {size} megapixels, and the limit is {limit}; scale it down") from None
    except (OSError, ValueError, SyntaxError):
        raise InputError(f"cannot read {path} as an image; save it again, or remove it") from None
    grey.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    return grey


def _as_grey(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # more than eight bits, which "L" would clip
        return image.convert("F")
    if not image.has_transparency_data:
        return image.convert("L")
    drawing = image.convert("RGBA")
    on_white, on_black = (Image.new("RGBA", image.size, paper) for paper in ("white", "black"))
    greys = [Image.alpha_composite(paper, drawing).convert("L") for paper in (on_white, on_black)]
    return greys[0] if np.ptp(np.asarray(greys[0])) else greys[1]
