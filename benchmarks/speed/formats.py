"""`rtsnn denoise` on each type of file and with each preset, beside a script that loads, cleans and saves it whole."""

import shlex
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from benchmarks.report import duration, heading, row, seconds, times
from benchmarks.speed.files import AUDIO_RATE, DENOISE, command, save_sound, save_table
from rtsnn.settings import PRESETS
from tests.daemons import Daemon

SOUND = "import soundfile as s; x, r = s.read(IN); s.write(OUT, rtsnn.denoise(x, r, PRESET), r)"
CLEAN_FRAME = "t.iloc[:, 1:] = rtsnn.denoise(t.values[:, 1:], RATE)"
SCRIPTS = {
    **dict.fromkeys((".wav", ".flac", ".ogg", ".mp3"), SOUND),
    ".raw": "sys.stdout.buffer.write(rtsnn.denoise(numpy.frombuffer(sys.stdin.buffer.read(), 'i2'), RATE, PRESET))",
    ".npy": "numpy.save(OUT, rtsnn.denoise(numpy.load(IN), RATE, PRESET))",
    ".csv": "import pandas as p; t = p.read_csv(IN, index_col=0); t[:] = rtsnn.denoise(t.values, RATE); t.to_csv(OUT)",
    ".parquet": f"import pandas as p; t = p.read_parquet(IN); {CLEAN_FRAME}; t.to_parquet(OUT)",
    ".jsonl": f"import pandas as p; t = p.read_json(IN, lines=True); {CLEAN_FRAME}; "
    "t.to_json(OUT, orient='records', lines=True)",
}
MINUTE = 60 * AUDIO_RATE
CASES = [
    (".wav", 2000, 1, "audio"),
    *((suffix, 30 * MINUTE, 1, "audio") for suffix in (".wav", ".flac", ".raw")),
    *((suffix, MINUTE, 1, "audio") for suffix in (".ogg", ".mp3")),
    *((suffix, frames, 3, "sensor") for suffix in (".npy", ".csv") for frames in (2000, 900_000)),
    *((suffix, 900_000, 3, "sensor") for suffix in (".parquet", ".jsonl")),
    *((".npy", 65_536, 8, preset) for preset in PRESETS),
]


def save(path: Path, frames: int, channels: int) -> None:
    if path.suffix == ".csv":
        save_table(path, frames)
    elif path.suffix in (".parquet", ".jsonl"):
        save_table(text := path.with_suffix(".csv"), frames)
        table = pd.read_csv(text)
        table.to_parquet(path) if path.suffix == ".parquet" else table.to_json(path, orient="records", lines=True)
    elif path.suffix == ".npy":
        np.save(path, np.random.default_rng(0).normal(size=(frames, channels)))
    else:
        save_sound(whole := path.with_name("whole.wav"), -(-frames // MINUTE))
        subtype = "PCM_16" if path.suffix == ".raw" else None
        soundfile.write(path, soundfile.read(whole, frames)[0], AUDIO_RATE, subtype)


def compare(source: Path, target: Path, preset: str, endpoint: str) -> np.ndarray:
    """The times of the command, the script, and the command with a daemon. Raw samples go through pipes."""
    piped = source.suffix == ".raw"
    names = ["-", "-", "--format", "s16le"] if piped else [source, target, "--overwrite"]
    ours = [*DENOISE, *names, "--preset", preset, "--rate", AUDIO_RATE]
    given = f"IN, OUT, RATE, PRESET = {(str(source), str(target), AUDIO_RATE, preset)}"
    theirs = [sys.executable, "-c", f"import sys, numpy, rtsnn; {given}; {SCRIPTS[source.suffix]}"]
    lines = [ours, theirs, [*ours, "--connect", endpoint]]
    if piped:
        lines = [["sh", "-c", f'cat "$0" | {shlex.join(map(str, words))} > "$1"', source, target] for words in lines]
    return seconds(*(command(*words) for words in lines))


def main() -> None:
    heading("Input", "Frames", "Channels", "Preset", "Command", "Speed over a script", "With `--connect`")
    with tempfile.TemporaryDirectory() as folder, Daemon() as daemon:
        for suffix, frames, channels, preset in CASES:
            source, target = (Path(folder, name + suffix) for name in ("in", "out"))
            save(source, frames, channels)
            local, scripted, served = compare(source, target, preset, daemon.endpoint)
            name = "Raw PCM, piped" if suffix == ".raw" else f"`{suffix}`"
            figures = duration(local), times(scripted / local), duration(served)
            row(name, f"{frames:,}", channels, f"`{preset}`", *figures)


if __name__ == "__main__":
    main()
