"""The denoiser's settings, declared once for Python callers, the command line and the wire."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args

import msgspec
import numpy as np
from msgspec import Meta

from rtsnn.errors import InputError
from rtsnn.noise_profile import check_profile, profile_of

MAX_CHANNELS = 1024
MAX_NODES = 256
MAX_LOOKAHEAD_FRAMES = 16_384
WHOLE_LOOKAHEAD_FRAMES = 128
MAX_RELATED, MAX_REFERENCES = 128, 6
DRIFT_CYCLES, MAX_DRIFT_FRAMES = 3, 2**21
LOWEST_AUDIO_HZ, HIGHEST_AUDIO_HZ = 8_000, 192_000
_BOUNDS = {">=": "at least", "<=": "at most", ">": "above", "<": "below"}

OutlierPolicy = Literal["auto", "keep", "remove"]
OUTLIER_POLICIES = get_args(OutlierPolicy)
Share = Annotated[float, Meta(ge=0, le=1)]
Positive = Annotated[float, Meta(ge=1e-12, le=1e12)]
Constant = Annotated[float, Meta(ge=0, le=1e4)]
Signed = Annotated[float, Meta(ge=-1e4, le=1e4)]
TimeConstant = Annotated[float, Meta(ge=1e-6, le=1e4)]


class StreamSettings(
    msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True, tag_field="preset"
):
    """What every preset takes."""

    sample_rate: Positive
    channels: Annotated[int, Meta(ge=1, le=MAX_CHANNELS)] = 1
    strength: Share = 1.0
    window_s: Positive | None = None
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0

    @property
    def preset(self) -> str:
        return str(self.__struct_config__.tag)


class MeasurementSettings(StreamSettings, frozen=True, kw_only=True):
    """What `sensor` and `levels` both take."""

    mains_hz: Positive | None = None
    lookahead_s: Annotated[float, Meta(ge=0, le=1e12)] = 0.0
    outliers: OutlierPolicy = "auto"
    noise_profile: bytes | None = None
    """What is kept of `noise_sample`: a `PROFILE` record for each channel."""
    related: bool = False
    reference: tuple[Annotated[int, Meta(ge=0)], ...] = ()
    drift_hz: Positive | None = None

    def __post_init__(self) -> None:
        if self.drift_hz and not 1 / MAX_DRIFT_FRAMES <= self.drift_hz / self.sample_rate / DRIFT_CYCLES <= 0.1:
            lowest, highest = (DRIFT_CYCLES * self.sample_rate * share for share in (1 / MAX_DRIFT_FRAMES, 0.1))
            raise ValueError(f"drift_hz must be from {lowest:.2g} to {highest:g} at this rate")
        if self.lookahead_frames > (longest := MAX_LOOKAHEAD_FRAMES + self.drift_frames):
            raise ValueError(f"lookahead_s may be at most {longest / self.sample_rate:g} at this rate")
        if self.related and self.channels > MAX_RELATED:
            raise ValueError(f"related takes at most {MAX_RELATED} channels; split them into groups of neighbours")
        if len(set(self.reference)) < len(self.reference) or len(self.reference) > MAX_REFERENCES:
            raise ValueError(f"reference must list at most {MAX_REFERENCES} channels, once each")
        if self.reference and (max(self.reference) >= self.channels or len(self.reference) == self.channels):
            raise ValueError(
                f"reference must list some of the channels 0 to {self.channels - 1}, and leave one to clean"
            )
        if self.noise_profile is not None:
            check_profile(self.noise_profile, self.channels)

    @property
    def lookahead_frames(self) -> int:
        return round(self.lookahead_s * self.sample_rate)

    @property
    def keeps_time(self) -> bool:
        """Whether it follows hum or drift, which a gap of unknown length would throw out of step."""
        return bool(self.mains_hz or self.drift_hz or self.noise_profile)

    @property
    def drift_frames(self) -> int:
        """The lookahead with which drift is removed without phase distortion."""
        return 2 * round(DRIFT_CYCLES / 2 * self.sample_rate / self.drift_hz) if self.drift_hz else 0


class SensorSettings(MeasurementSettings, frozen=True, kw_only=True, tag="sensor"):
    bandwidth_hz: Positive | None = None


class LevelsSettings(MeasurementSettings, frozen=True, kw_only=True, tag="levels"):
    pass


class AudioSettings(StreamSettings, frozen=True, kw_only=True, tag="audio"):
    sample_rate: Annotated[float, Meta(ge=LOWEST_AUDIO_HZ, le=HIGHEST_AUDIO_HZ)]
    related: bool = True
    """The channels are of one recording, and share their gates."""


class PaperSettings(StreamSettings, frozen=True, kw_only=True, tag="paper"):
    nodes: Annotated[int, Meta(ge=1, le=MAX_NODES)] = 20
    rewiring: Share = 0.2
    coupling: Constant = 0.01
    noise: Constant | tuple[Constant, ...] = 0.3
    a: Signed = -1.0
    b: Annotated[float, Meta(ge=1e-3, le=1e4)] = 1.0
    beta: Constant = 30.0
    gamma: Constant = 1.0
    eps_v: TimeConstant = 0.01
    eps_w: TimeConstant = 1.0
    bias: Signed = 0.0
    read: Literal["v", "w"] = "w"
    stimulated: tuple[Annotated[int, Meta(ge=0)], ...] | None = None
    gate_ratio: Share = 0.7

    def __post_init__(self) -> None:
        if isinstance(self.noise, tuple) and len(self.noise) != self.nodes:
            raise ValueError(f"noise must be one number, or one for each of the {self.nodes} nodes")
        if self.stimulated and (len(self.stimulated) > self.nodes or max(self.stimulated) >= self.nodes):
            raise ValueError(f"stimulated must list nodes from 0 to {self.nodes - 1}, once each")


Settings = SensorSettings | LevelsSettings | AudioSettings | PaperSettings
PRESETS = ("sensor", "levels", "audio", "paper")


def parse_settings(given: Mapping[str, Any]) -> Settings:
    """Check keyword settings against their preset, which is `sensor` unless named."""
    plain = {"preset": "sensor"} | {name: _plain(value) for name, value in given.items() if name != "noise_sample"}
    if plain["preset"] not in PRESETS:
        raise InputError(f"unknown preset {plain['preset']!r}; choose one of {', '.join(PRESETS)}")
    try:
        settings: Settings = msgspec.convert(plain, Settings)
    except msgspec.ValidationError as error:
        raise InputError(f"bad setting for the {plain['preset']} preset: {in_words(error)}") from None
    if (sample := given.get("noise_sample")) is None:
        return settings
    if not isinstance(settings, MeasurementSettings):
        raise InputError(f"the {settings.preset} preset takes no noise_sample; use the sensor preset")
    return msgspec.structs.replace(settings, noise_profile=profile_of(sample, settings.channels))


def for_whole_recording(given: Mapping[str, Any]) -> Settings:
    """As `parse_settings`, but looking ahead unless told otherwise, since nobody waits on a recording's latency."""
    settings = parse_settings(given)
    if isinstance(settings, MeasurementSettings) and "lookahead_s" not in given:
        frames = WHOLE_LOOKAHEAD_FRAMES + settings.drift_frames
        return msgspec.structs.replace(settings, lookahead_s=min(frames / settings.sample_rate, 1e12))
    return settings


def in_words(error: Exception) -> str:
    """What msgspec found wrong with a setting, without its notation."""
    if bound := re.fullmatch(r"Expected `(?:int|float)` ([<>]=?) (\S+) - at `\$\.(.*)`", str(error)):
        return f"{bound[3]} must be {_BOUNDS[bound[1]]} {bound[2].removesuffix('.0')}"
    return str(error).replace("$.", "")


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value
