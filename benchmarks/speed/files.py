"""Tables against pandas, and how time and memory grow with a file: `python -m benchmarks.speed.files`."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from benchmarks.report import duration, heading, one_core, row, seconds, times
from rtsnn.io.formats.export import own_writer
from rtsnn.io.opening import open_source

TABLE_ROWS = 1_000_000
AUDIO_RATE, AUDIO_MINUTES = 16_000, 6
DENOISE = [sys.executable, "-m", "rtsnn", "denoise", "--quiet"]
BARE_NUMBA = "import numba\n\n@numba.njit(cache=True)\ndef one():\n    return 1\n\none()\n"
# A child's peak memory starts at its parent's, so a small interpreter stands in between.
PEAK_MEMORY = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


@dataclass(frozen=True)
class Form:
    """How a table is written, and what pandas must be told of it."""

    channels: int = 3
    cell: str = "%.5f"
    dated: bool = False
    aside: str = ""
    """A line that follows every 500th row."""
    pandas: dict = field(default_factory=dict)


FORMS = {
    "Plain": Form(),
    "17 digits": Form(cell="%r"),
    "Date-times": Form(dated=True, pandas={"parse_dates": [0]}),
    "500 channels": Form(channels=500),
    "Scattered blank lines": Form(aside="\n"),
    "Scattered comments": Form(aside="# paused\n", pandas={"comment": "#"}),
    "Quoted cells": Form(cell='"%.5f"'),
}


def save_table(path: Path, rows: int, form: Form = FORMS["Plain"]) -> None:
    """A time and some noisy channels."""
    rng = np.random.default_rng(0)
    line = "%s" + f",{form.cell}" * form.channels + "\n"
    with path.open("w") as file:
        file.write(",".join(["time (s)", *(f"x{number}" for number in range(form.channels))]) + "\n")
        for first in range(0, rows, 500):
            ms = np.arange(first, min(first + 500, rows))
            waves = np.sin(ms[:, None] / 1000 * np.resize([1, 5, 20], form.channels))
            values = waves + rng.normal(0, 0.2, waves.shape)
            dates = np.datetime64("2024-05-01", "ms") + ms
            stamps = dates.astype(str) if form.dated else np.char.mod("%.3f", ms / 1000)
            file.writelines(line % (stamp, *cells) for stamp, cells in zip(stamps, values.tolist(), strict=True))
            file.write(form.aside)


def save_sound(path: Path, minutes: int) -> None:
    """Bursts of tone in noise."""
    rng = np.random.default_rng(0)
    clock = np.arange(60 * AUDIO_RATE) / AUDIO_RATE
    bursts = 0.3 * np.sin(2 * np.pi * 300 * clock) * (clock % 0.6 < 0.2)
    with soundfile.SoundFile(path, "w", AUDIO_RATE, 1) as file:
        for _ in range(minutes):
            file.write(bursts + rng.normal(0, 0.02, len(clock)))


def command(*words: object) -> partial:
    return partial(subprocess.run, list(map(str, words)), check=True)


def read(path: Path) -> None:
    with open_source(path) as source:
        for _ in source.blocks():
            pass


def against_pandas(path: Path, name: str, form: Form) -> None:
    save_table(path, 4 * TABLE_ROWS // (1 + form.channels), form)
    frame = pd.read_csv(path, comment="#")  # dates stay text, which pandas writes faster
    with one_core(), open_source(path) as source, Path(os.devnull).open("wb") as nowhere:
        blocks, write = list(source.blocks()), own_writer(nowhere, path, source)
        reading = seconds(partial(read, path), partial(pd.read_csv, path, **form.pandas), rounds=5)
        writing = seconds(
            lambda: [write(replace(block, samples=block.samples * 0.99)) for block in blocks],
            partial(frame.to_csv, os.devnull, index=False),
            rounds=1,
        )
    works = reading, writing, reading + writing
    row(name, *(f"{duration(ours)}, {times(theirs / ours)}" for ours, theirs in works))


def growth(name: str, path: Path, save: Callable[[Path, int], None], size: int) -> None:
    figures = []
    for scale in (1, 10):
        save(path, size * scale)
        path.with_stem("out").unlink(missing_ok=True)
        start = time.perf_counter()
        kilobytes = subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, *DENOISE, path, path.with_stem("out")])
        figures.append((time.perf_counter() - start, int(kilobytes) / 1024))
    (short_s, short_mb), (long_s, long_mb) = figures
    row(name, f"{short_s:.1f} s, {short_mb:.0f} MB", f"{long_s:.1f} s, {long_mb:.0f} MB", long_s / short_s)


def start_up(folder: Path) -> None:
    (folder / "bare.py").write_text(BARE_NUMBA)
    save_table(folder / "small.csv", 2000)
    save_sound(folder / "minute.wav", 1)
    (folder / "small.wav").write_bytes((folder / "minute.wav").read_bytes()[: 4 * AUDIO_RATE])
    np.save(folder / "small.npy", np.random.default_rng(0).normal(size=2000))
    for name, flags in (("small.csv", []), ("small.wav", []), ("small.npy", ["--rate", 1000])):
        denoise = command(*DENOISE, "--overwrite", folder / name, folder / f"out-{name}", *flags)
        ours, bare = seconds(denoise, command(sys.executable, folder / "bare.py"), rounds=5)
        row(name, duration(ours), duration(bare), ours / bare)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("start-up", "pandas", "growth"))
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if only in (None, "start-up"):
            heading("rtsnn denoise on", "Time", "import numba and one cached call", "Ratio")
            start_up(folder)
        if only in (None, "pandas"):
            heading(f"{4 * TABLE_ROWS:,} cells, one core", "Read, and speed over pandas", "Write", "Both")
            for title, form in FORMS.items():
                against_pandas(folder / "table.csv", title, form)
        if only in (None, "growth"):
            heading("rtsnn denoise on", "A tenth", "The whole", "Ratio of times")
            growth("10 million rows", folder / "table.csv", save_table, TABLE_ROWS)
            growth("An hour of audio", folder / "sound.wav", save_sound, AUDIO_MINUTES)


if __name__ == "__main__":
    main()
