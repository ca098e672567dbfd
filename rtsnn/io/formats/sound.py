"""Sound files, in every format that libsndfile knows."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np
import soundfile

from rtsnn.errors import InputError, RtsnnError
from rtsnn.io.reading import TABLE_OPTIONS, ReadOptions
from rtsnn.stream.block import Block, Sink, Source, block_frames, numbered_channels

_CONTAINERS = {
    ".wav": "WAV",
    ".wave": "WAV",
    ".rf64": "RF64",
    ".w64": "W64",
    ".aif": "AIFF",
    ".aiff": "AIFF",
    ".aifc": "AIFF",
    ".au": "AU",
    ".caf": "CAF",
    ".flac": "FLAC",
    ".ogg": "OGG",
    ".oga": "OGG",
    ".opus": "OGG",
    ".mp3": "MP3",
}
SUFFIXES = frozenset(_CONTAINERS)

_FLOAT_SUBTYPES = ("FLOAT", "DOUBLE")
_SAMPLE_BITS = {"PCM_S8": 8, "PCM_U8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32, "ULAW": 16, "ALAW": 16}
_WAV_FAMILY = ("WAV", "WAVEX", "RF64")
_READ_ONLY_SUBTYPES = ("MPEG_LAYER_I", "MPEG_LAYER_II")
_WRITE_FRAMES = 2**14  # libsndfile's Vorbis encoder overflows the stack on long writes


@dataclass(frozen=True)
class Encoding:
    """How samples are stored, in libsndfile's terms."""

    subtype: str = "PCM_16"
    container: str = "RAW"
    endian: str = "FILE"
    tags: dict[str, str] = field(default_factory=dict)

    @property
    def dtype(self) -> str:
        """The narrowest float type that holds the samples exactly."""
        return "float64" if self.subtype in ("PCM_32", "DOUBLE") else "float32"

    def quantise(self, samples: np.ndarray) -> np.ndarray:
        """Round and saturate, since libsndfile would truncate, and wrap in some formats."""
        if self.subtype in _FLOAT_SUBTYPES:
            return samples
        full_scale = 2.0 ** (_SAMPLE_BITS.get(self.subtype, 24) - 1)
        lowest = -full_scale + (self.subtype in ("ULAW", "ALAW"))
        steps = np.rint(samples * full_scale).clip(lowest, full_scale - 1)
        steps[np.isnan(steps)] = 0
        return steps / full_scale


class SoundSource(Source):
    """Samples from -1 to 1, with an encoding that the output should keep."""

    sample_rate: float
    encoding: Encoding

    def describe(self) -> str:
        return f"{super().describe()}, {self.encoding.subtype}"

    def checked(self, options: ReadOptions) -> Self:
        options.refuse("sound", "columns", *TABLE_OPTIONS)
        for flag, found in ("rate", self.sample_rate), ("channels", len(self.names)):
            if (given := getattr(options, flag)) not in (None, found):
                raise InputError(f"its header gives {found:g} for --{flag}, not {given:g}; leave the flag out")
        return self


class _Sequential(soundfile.SoundFile):
    def seekable(self) -> bool:
        return False  # or soundfile seeks after every read, and each seek makes the MP3 decoder drop its state


class SoundFileSource(SoundSource):
    def __init__(self, file: soundfile.SoundFile) -> None:
        self._file = file
        self.path = file.name
        self.sample_rate, self.frames, self.names = file.samplerate, file.frames, numbered_channels(file.channels)
        self.encoding = Encoding(file.subtype, file.format, file.endian, file.copy_metadata())

    def blocks(self) -> Iterator[Block]:
        frames = block_frames(len(self.names))
        with _reading():
            while len(samples := self._file.read(frames, self.encoding.dtype, always_2d=True)):
                yield Block(samples)

    def excerpts(self, count: int, seconds: float) -> Iterator[np.ndarray]:
        """Up to `count` stretches, evenly spread, that do not disturb `blocks`."""
        length = int(seconds * self.sample_rate)
        with _reading(), soundfile.SoundFile(self.path) as file:
            starts = np.linspace(0, max(file.frames - length, 0), min(count, -(-file.frames // length)))
            for start in starts if file.seekable() else starts[:1]:
                if start:
                    file.seek(int(start))
                yield file.read(length, "float32", always_2d=True)


def read_sound(file: BinaryIO, options: ReadOptions) -> Source:
    with _reading():
        return SoundFileSource(_Sequential(os.fsencode(file.name))).checked(options)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except soundfile.LibsndfileError as error:
        raise InputError(f"cannot be read as sound ({error.error_string.rstrip('.')}); export it again") from None


@contextmanager
def write_sound(file: BinaryIO, name: Path, source: Source) -> Iterator[Sink]:
    """The suffix picks the container; the encoding is the input's, or the nearest that the container offers."""
    rate, channels = max(round(source.sample_rate or 0), 1), len(source.names)
    encoding = _nearest_encoding(name, source.encoding if isinstance(source, SoundSource) else Encoding("FLOAT"))
    if not isinstance(source, SoundSource) and encoding.subtype != "FLOAT":
        raise InputError(f"{name} would clip any value beyond 1; write a .wav, a .npy or a .csv")
    try:
        shape = rate, channels, encoding.subtype, encoding.endian, encoding.container
        sound = soundfile.SoundFile(file.fileno(), "w", *shape, closefd=False)
    except soundfile.LibsndfileError:
        raise InputError(f"{name} cannot hold {channels} channels at {rate} Hz; write a .wav") from None

    def write(block: Block) -> None:
        try:
            for start in range(0, len(block.samples), _WRITE_FRAMES):
                sound.write(encoding.quantise(block.samples[start : start + _WRITE_FRAMES]))
        except (soundfile.LibsndfileError, AssertionError):  # soundfile asserts that a write was whole
            raise RtsnnError(f"could not write all of {name}; check the free space") from None

    with sound:
        for tag, value in encoding.tags.items():
            setattr(sound, tag, value)
        yield write
    if encoding.container in ("WAV", "WAVEX", "AIFF") and os.fstat(file.fileno()).st_size >= 2**32:
        raise InputError(f"{name} would pass its format's limit of 4 GB; write .rf64 or .flac")


def _nearest_encoding(path: Path, like: Encoding) -> Encoding:
    container = _CONTAINERS[path.suffix.lower()]
    opus = path.suffix.lower() == ".opus"
    same = container == like.container or (container == "WAV" and like.container in _WAV_FAMILY)
    if same and not opus and like.subtype not in _READ_ONLY_SUBTYPES:
        # libsndfile reads big-endian WAVEX but writes only plain WAV that way.
        writable = soundfile.check_format(like.container, like.subtype, like.endian)
        return like if writable else replace(like, container=container)
    nearest = "PCM_24" if like.subtype in ("PCM_32", *_FLOAT_SUBTYPES) else "PCM_16"
    choices = ["OPUS"] if opus else []
    choices += [like.subtype] if like.subtype in (*_SAMPLE_BITS, *_FLOAT_SUBTYPES) else []
    choices += [nearest, soundfile.default_subtype(container)]
    return Encoding(next(subtype for subtype in choices if soundfile.check_format(container, subtype)), container)
