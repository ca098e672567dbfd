"""`rtsnn denoise` on each type of file, beside a script that loads it whole, calls `rtsnn.denoise` and saves it."""

import subprocess
import sys
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.files import AUDIO_RATE, DENOISE, save_sound, save_table
from benchmarks.report import duration, heading, row, seconds, times
from tests.daemons import Daemon

SOUND = "import soundfile as s; x, r = s.read(IN); s.write(OUT, rtsnn.denoise(x, r, 'audio'), r)"
SCRIPTS = {
    **dict.fromkeys((".wav", ".flac", ".ogg", ".mp3"), SOUND),
    ".npy": "import numpy as n; n.save(OUT, rtsnn.denoise(n.load(IN), 1000))",
    ".csv": "import pandas as p; t = p.read_csv(IN, index_col=0); t[:] = rtsnn.denoise(t.values, 1000); t.to_csv(OUT)",
}
SIZES = 2000, 900_000


def save(path: Path, frames: int) -> list[str]:
    """Write an input, and return the flags that it needs."""
    if path.suffix == ".csv":
        save_table(path, frames)
        return []
    if path.suffix == ".npy":
        np.save(path, np.random.default_rng(0).normal(size=(frames, 3)))
        return ["--rate", "1000"]
    save_sound(minute := path.with_name("minute.wav"), 1)
    soundfile.write(path, soundfile.read(minute, frames)[0], AUDIO_RATE)
    return ["--preset", "audio"]


def main() -> None:
    heading("File", "Frames", "Command", "Speed over a script", "With `--connect`")
    with tempfile.TemporaryDirectory() as folder, Daemon() as daemon:
        for (suffix, script), frames in product(SCRIPTS.items(), SIZES):
            source, target = (str(Path(folder, name + suffix)) for name in ("in", "out"))
            ours = [*DENOISE, source, target, "--overwrite", *save(Path(source), frames)]
            theirs = [sys.executable, "-c", f"import sys, rtsnn; IN, OUT = sys.argv[1:]; {script}", source, target]
            commands = ours, theirs, [*ours, "--connect", daemon.endpoint]
            local, scripted, served = seconds(*(partial(subprocess.run, words, check=True) for words in commands))
            row(f"`{suffix}`", f"{frames:,}", duration(local), times(scripted / local), duration(served))


if __name__ == "__main__":
    main()
