"""Deciding where each input's result goes, without losing a file."""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from rtsnn.errors import InputError
from rtsnn.io.opening import check_output_name, output_name, scheme
from rtsnn.io.reading import PathLike
from rtsnn.plots.figures import check_picture_path
from rtsnn.printing import printable


def plan_outputs(inputs: list[str], output: str, overwrite: bool, plot: str | None) -> list[tuple[str, str]]:
    """Pair each input with its output: `output` itself, or a file of the same name if that is a folder."""
    if plot:
        if len(inputs) > 1:
            raise InputError("--plot draws one file; give one input")
        check_picture_path(plot)
    new_folder = not Path(output).exists() and (
        output.endswith(os.sep) or (len(inputs) > 1 and not Path(output).suffix)
    )
    if output != "-" and (new_folder or Path(output).is_dir()):
        jobs = [(origin, str(Path(output, output_name(origin)))) for origin in inputs]
        if "-" in inputs or any(map(scheme, inputs)):
            raise InputError(f"{output} is a folder, and a stream has no name to save under; name the output file")
    elif len(inputs) == 1:
        jobs = [(inputs[0], output)]
    else:
        raise InputError(f"with several inputs the last name must be a folder, not {output}; add one, such as clean/")

    target, count = Counter(target for _, target in jobs).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} inputs would be saved as {target}; clean them into separate folders")
    for origin, target in jobs:
        if origin != "-" and Path(origin).is_dir():
            raise InputError(f"{origin} is a folder; name the files in it, as in {Path(origin, '*.csv')}")
        check_output_name(target, origin)
    check_replacing([plot, *(target for _, target in jobs)], inputs, overwrite)
    if new_folder and output != "-":
        Path(output).mkdir(parents=True)
    return jobs


def check_replacing(targets: Iterable[PathLike | None], inputs: Sequence[PathLike], overwrite: bool) -> None:
    """Refuse to replace a file without `overwrite` or a yes at the terminal. Only `overwrite` replaces an input."""
    existing = [Path(target) for target in targets if target and target != "-" and Path(target).is_file()]
    if overwrite or not existing:
        return
    piped = "-" in map(str, inputs)
    read = {_identity(str(origin)) for origin in inputs if str(origin) == "-" or Path(origin).exists()}
    for target in existing:
        if _identity(str(target)) in read:
            raise InputError(f"{target} is an input; name another output, or pass --overwrite to replace it")
    # `rtsnn denoise *.csv` on two files looks just like an input and an output.
    names = printable(existing[0]) + (f" and {len(existing) - 1} more" if len(existing) > 1 else "")
    if not piped and sys.stdin and sys.stdin.isatty() and sys.stderr.isatty():
        print(f"Replace {names}? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() in ("y", "yes"):
            return
    raise InputError(f"{names} would be replaced, so nothing was written; name another output, or pass --overwrite")


def _identity(name: str) -> tuple[int, int]:
    found = os.fstat(0) if name == "-" else Path(name).stat()
    return found.st_dev, found.st_ino
