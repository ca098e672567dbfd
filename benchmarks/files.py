"""Tables against pandas, and how time and memory grow with a file: `python -m benchmarks.files`."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from rtsnn.io.formats import open_source
from rtsnn.io.sound import sound_sink

TABLE_ROWS = 1_000_000
AUDIO_RATE, AUDIO_MINUTES = 16_000, 6
DENOISE = [sys.executable, "-m", "rtsnn", "denoise", "--quiet"]
BARE_NUMBA = "import numba\n\n@numba.njit(cache=True)\ndef one():\n    return 1\n\none()\n"
# A child's peak memory starts at its parent's, so a small interpreter stands in between.
PEAK_MEMORY = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def save_table(path: Path, rows: int, form: str = "plain") -> None:
    """A time and three noisy channels."""
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        file.write("time (s),x,y,z\n")
        for first in range(0, rows, 100_000):
            times = np.arange(first, min(first + 100_000, rows)) / 1000
            values = np.sin(times[:, None] * [1, 5, 20]) + rng.normal(0, 0.2, (len(times), 3))
            if form == "date-times":
                stamps = np.datetime_as_string(np.datetime64("2024-05-01") + np.rint(times * 1000).astype("m8[ms]"))
            else:
                stamps = [f"{time:.3f}" for time in times.tolist()]
            row = "%s,%r,%r,%r\n" if form == "17 digits" else "%s,%.5f,%.5f,%.5f\n"
            file.writelines(row % (stamp, *cells) for stamp, cells in zip(stamps, values.tolist(), strict=True))


def save_sound(path: Path, minutes: int) -> None:
    """Bursts of tone in noise."""
    rng = np.random.default_rng(0)
    times = np.arange(60 * AUDIO_RATE) / AUDIO_RATE
    bursts = 0.3 * np.sin(2 * np.pi * 300 * times) * (times % 0.6 < 0.2)
    with sound_sink(path, AUDIO_RATE, 1) as write:
        for _ in range(minutes):
            write((bursts + rng.normal(0, 0.02, len(times)))[:, None])


def best_time(action: Callable[[], object], repeats: int = 3, clock: Callable[[], float] = time.process_time) -> float:
    def once() -> float:
        start = clock()
        action()
        return clock() - start

    return min(once() for _ in range(repeats))


def read(path: Path) -> None:
    with open_source(path) as source:
        for _ in source.blocks():
            pass


def against_pandas(path: Path, form: str) -> None:
    save_table(path, TABLE_ROWS, form)
    dates = [0] if form == "date-times" else None
    reading = np.array([best_time(lambda: read(path)), best_time(lambda: pd.read_csv(path, parse_dates=dates))])
    frame = pd.read_csv(path)
    with open_source(path) as source, Path(os.devnull).open("wb") as nowhere:
        blocks, write = list(source.blocks()), source.rewriter(nowhere)
        our_writing = best_time(lambda: [write(block, block.samples * 0.99) for block in blocks])
    writing = np.array([our_writing, best_time(lambda: frame.to_csv(os.devnull, index=False), repeats=1)])
    for work, (ours, theirs) in {"read": reading, "write": writing, "both": reading + writing}.items():
        print(f"| {form}: {work} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.1f} |")


def growth(name: str, path: Path, save: Callable[[Path, int], None], size: int) -> None:
    figures = []
    for scale in (1, 10):
        save(path, size * scale)
        start = time.perf_counter()
        kilobytes = subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, *DENOISE, path, path.with_stem("out")])
        figures.append((time.perf_counter() - start, int(kilobytes) / 1024))
    (short_s, short_mb), (long_s, long_mb) = figures
    print(
        f"| {name} | {short_s:.1f} s, {short_mb:.0f} MB | {long_s:.1f} s, {long_mb:.0f} MB | {long_s / short_s:.1f} |"
    )


def start_up(folder: Path) -> None:
    (folder / "bare.py").write_text(BARE_NUMBA)
    save_table(folder / "small.csv", 2000)
    save_sound(folder / "minute.wav", 1)
    (folder / "small.wav").write_bytes((folder / "minute.wav").read_bytes()[: 4 * AUDIO_RATE])
    np.save(folder / "small.npy", np.random.default_rng(0).normal(size=2000))

    def timed(*command: object) -> float:
        return best_time(lambda: subprocess.run(list(map(str, command)), check=True), 5, time.perf_counter)

    bare = timed(sys.executable, folder / "bare.py")
    for name, flags in (("small.csv", []), ("small.wav", []), ("small.npy", ["--rate", 1000])):
        ours = timed(*DENOISE, "--overwrite", folder / name, folder / f"out-{name}", *flags)
        print(f"| {name} | {ours:.2f} | {bare:.2f} | {ours / bare:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("start-up", "pandas", "growth"))
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if only in (None, "start-up"):
            print("| rtsnn denoise on | s | import numba and one cached call, s | Ratio |\n| --- | --- | --- | --- |")
            start_up(folder)
        if only in (None, "pandas"):
            print(f"\n| {TABLE_ROWS:,} rows | rtsnn, CPU s | pandas, CPU s | Times faster |\n| --- | --- | --- | --- |")
            for form in ("plain", "17 digits", "date-times"):
                against_pandas(folder / "table.csv", form)
        if only in (None, "growth"):
            print("\n| rtsnn denoise on | A tenth | The whole | Ratio of times |\n| --- | --- | --- | --- |")
            growth("10 million rows", folder / "table.csv", save_table, TABLE_ROWS)
            growth("An hour of audio", folder / "sound.wav", save_sound, AUDIO_MINUTES)


if __name__ == "__main__":
    main()
