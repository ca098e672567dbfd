"""A progress bar, for a terminal only."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[str, int, int], None]
"""Takes the name of a stage, how much of it is done, and its total."""


@contextmanager
def progress_bar(unit: str, wanted: bool) -> Iterator[Progress]:
    if not (wanted and sys.stderr.isatty()):
        yield lambda *_: None
        return
    from tqdm import tqdm

    def show(stage: str, done: int, total: int) -> None:
        if (bar.desc, bar.total) != (stage, total):
            bar.set_description_str(stage, refresh=False)
            bar.reset(total)
        bar.update(done - bar.n)

    with tqdm(unit=f" {unit}", unit_scale=True, leave=False) as bar:
        yield show
