"""Folders of recordings, a folder for each speaker or kind of noise, split into training and held-out parts."""

import zlib
from pathlib import Path

import numpy as np
import soundfile
import soxr

RATE = 16_000
SUFFIXES = ".wav", ".flac", ".ogg", ".mp3"
HELD_OUT = 10  # one folder in this many, by a hash of its name, so that adding folders moves none
_FRAME, _MARGIN = RATE // 50, 8  # a recording is trimmed to within this many frames of its sound


class Corpus:
    def __init__(self, root: Path, held_out: bool) -> None:
        folders = [folder for folder in sorted(root.iterdir()) if folder.is_dir()]
        folders = [folder for folder in folders if (zlib.crc32(folder.name.encode()) % HELD_OUT == 0) == held_out]
        self.folders = {folder.name: sounds for folder in folders if (sounds := _read_folder(folder))}
        if not self.folders:
            part = "held-out" if held_out else "training"
            raise SystemExit(f"{root} has no {part} part: it needs more subfolders of {', '.join(SUFFIXES)} files")
        self._sounds = list(self.folders.values())
        self._edges = [np.cumsum([len(sound) for sound in sounds]) for sounds in self._sounds]
        self.hours = sum(edges[-1] for edges in self._edges) / RATE / 3600
        shares = (
            np.array([edges[-1] for edges in self._edges]) ** 0.6
        )  # so that one long folder does not drown the rest
        self._shares = np.cumsum(shares / shares.sum())

    def folder(self, random: np.random.Generator) -> int:
        return min(int(np.searchsorted(self._shares, random.random())), len(self._shares) - 1)

    def sound(self, folder: int, random: np.random.Generator) -> np.ndarray:
        """One of a folder's recordings, the longer the likelier, scaled so that its louder parts have unit power."""
        edges = self._edges[folder]
        return self._sounds[folder][np.searchsorted(edges, random.integers(edges[-1]), "right")]


def active_level(sound: np.ndarray) -> float:
    """The root mean square of the frames within 20 dB of the mean."""
    powers = _powers(sound)
    return float(np.sqrt(powers[powers >= 0.01 * powers.mean()].mean())) + 1e-20


def _powers(sound: np.ndarray) -> np.ndarray:
    frames = sound[: len(sound) // _FRAME * _FRAME].reshape(-1, _FRAME)
    return np.einsum("ij,ij->i", frames, frames) / _FRAME


def _read_folder(folder: Path) -> list[np.ndarray]:
    sounds = []
    for path in sorted(path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES):
        samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
        sound = soxr.resample(samples[:, 0], rate, RATE) if rate != RATE else samples[:, 0]
        if len(sound) >= _FRAME and (powers := _powers(sound := sound - sound.mean())).any():
            first, last = np.flatnonzero(powers > 1e-3 * powers.mean())[[0, -1]]
            sound = sound[max(first - _MARGIN, 0) * _FRAME : (last + _MARGIN) * _FRAME]
            sounds.append(sound / np.float32(active_level(sound)))
    return sounds
