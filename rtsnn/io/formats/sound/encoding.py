"""How sound is stored, and what each kind of file can hold."""

from array import array
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import soundfile

from rtsnn.errors import InputError
from rtsnn.io.reading import TABLE_OPTIONS, ReadOptions
from rtsnn.stream.block import Source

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
WAV_FAMILY = ("WAV", "WAVEX", "RF64")
_READ_ONLY_SUBTYPES = ("MPEG_LAYER_I", "MPEG_LAYER_II")


class BareSubtype(NamedTuple):
    bytes: int
    wav_tag: int | None
    spellings: str
    """Its names in arecord, ffmpeg and NumPy."""


BARE_SUBTYPES = {
    "PCM_U8": BareSubtype(1, 1, "u8|uint8"),
    "PCM_S8": BareSubtype(1, None, "s8|int8"),
    "PCM_16": BareSubtype(2, 1, "s16|int16"),
    "PCM_24": BareSubtype(3, 1, "s243|s24|int24"),
    "PCM_32": BareSubtype(4, 1, "s32|int32"),
    "FLOAT": BareSubtype(4, 3, "f32|float|float32"),
    "DOUBLE": BareSubtype(8, 3, "f64|float64"),
    "ALAW": BareSubtype(1, 6, "alaw"),
    "ULAW": BareSubtype(1, 7, "mulaw|ulaw"),
}


@dataclass(frozen=True)
class Encoding:
    """How samples are stored, in libsndfile's terms."""

    subtype: str = "PCM_16"
    container: str = "RAW"
    endian: str = "FILE"
    tags: dict[str, str] = field(default_factory=dict)
    speakers: tuple[str, ...] = ()
    """Where each channel of surround sound belongs, if that is known."""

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
    is_counted = False
    """Whether `frames` is exact."""

    def describe(self) -> str:
        return f"{super().describe()}, {self.encoding.subtype}"

    def checked(self, options: ReadOptions) -> Self:
        options.refuse("sound", "columns", *TABLE_OPTIONS)
        for flag, found in ("rate", self.sample_rate), ("channels", len(self.names)):
            if (given := getattr(options, flag)) not in (None, found):
                raise InputError(f"its header gives {found:g} for --{flag}, not {given:g}; leave the flag out")
        return self


def command(sound: soundfile.SoundFile, number: int, data: array | int) -> int:
    """libsndfile's `sf_command`, which soundfile does not offer."""
    if isinstance(data, int):
        return soundfile._snd.sf_command(sound._file, number, soundfile._ffi.NULL, data)
    return soundfile._snd.sf_command(sound._file, number, soundfile._ffi.from_buffer(data), len(data) * data.itemsize)


def nearest_encoding(path: Path, like: Encoding) -> Encoding:
    container = _CONTAINERS[path.suffix.lower()]
    opus = path.suffix.lower() == ".opus"
    same = container == like.container or (container == "WAV" and like.container in WAV_FAMILY)
    if same and not opus and like.subtype not in _READ_ONLY_SUBTYPES:
        # libsndfile reads big-endian WAVEX but writes only plain WAV that way.
        writable = soundfile.check_format(like.container, like.subtype, like.endian)
        return like if writable else replace(like, container=container)
    nearest = "PCM_24" if like.subtype in ("PCM_32", *_FLOAT_SUBTYPES) else "PCM_16"
    choices = ["OPUS"] if opus else []
    choices += [like.subtype] if like.subtype in (*_SAMPLE_BITS, *_FLOAT_SUBTYPES) else []
    choices += [nearest, soundfile.default_subtype(container)]
    subtype = next(subtype for subtype in choices if soundfile.check_format(container, subtype))
    return Encoding(subtype, "WAVEX" if container == "WAV" and like.speakers else container, speakers=like.speakers)
