"""Pictures saved to a file: no window, no global state, and users' text drawn as it was typed."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rtsnn.atomic import replacing
from rtsnn.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BEFORE, AFTER, ACCENT = "#b0b7c0", "#0b5cad", "#d9480f"

_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
_STYLE: Any = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 1,
    "legend.frameon": False,
    "savefig.dpi": 120,
}


def check_picture_path(path: str | os.PathLike[str]) -> None:
    """Refuse a path that `picture` could not save to, before any long work."""
    if Path(path).suffix.lower() not in _SUFFIXES:
        raise InputError(f"cannot save a picture as {path}; end its name with .png, .svg, .pdf or .jpg")
    if not Path(path).resolve().parent.is_dir():
        raise InputError(f"cannot save {path}: its folder does not exist")


@contextmanager
def picture(path: str | os.PathLike[str], width: float, height: float) -> Iterator["Figure"]:
    """Yield a figure, sized in inches, and save it whole if the block succeeds.

    Mathtext is off, so a logarithmic axis needs a plain formatter such as `"{x:g}"`.
    """
    from matplotlib import style
    from matplotlib.figure import Figure

    check_picture_path(path)
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure
        with replacing(path) as scratch:
            figure.savefig(scratch)
