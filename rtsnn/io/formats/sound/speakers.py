"""Which speaker each channel is for. libsndfile leaves Ogg's surround channels in Ogg's order, which is not WAV's."""

from array import array

import soundfile

from rtsnn.errors import InputError
from rtsnn.io.formats.sound.encoding import command

Speakers = tuple[str, ...]

# In WAV's order, which is that of the bits in its channel mask, with libsndfile's code for each.
_NAMES = "FL FR FC LFE BL BR FLC FRC BC SL SR TC TFL TFC TFR TBL TBC TBR"
_CODES = dict(zip(_NAMES.split(), (2, 3, 4, 11, 9, 10, 12, 13, 8, 14, 15, 16, 17, 19, 18, 20, 22, 21), strict=True))
_OGG_ORDERS = {  # Vorbis I, section 4.3.9, which Opus follows
    3: "FL FC FR",
    4: "FL FR BL BR",
    5: "FL FC FR BL BR",
    6: "FL FC FR BL BR LFE",
    7: "FL FC FR SL SR BC LFE",
    8: "FL FC FR SL SR BL BR LFE",
}
_STAND_INS = {"BL": "SL", "BR": "SR", "SL": "FLC", "SR": "FRC"}  # 5.1 and 7.1 are each labelled in two ways
_GET_CHANNEL_MAP, _SET_CHANNEL_MAP = 0x1100, 0x1101


def declared_speakers(sound: soundfile.SoundFile) -> Speakers:
    """Empty unless the file names one for each of more than two channels."""
    codes, names = array("i", [0] * sound.channels), {code: name for name, code in _CODES.items()}
    command(sound, _GET_CHANNEL_MAP, codes)
    return tuple(names[code] for code in codes) if sound.channels > 2 and set(codes) <= set(names) else ()


def declare_speakers(sound: soundfile.SoundFile, speakers: Speakers) -> None:
    command(sound, _SET_CHANNEL_MAP, array("i", map(_CODES.__getitem__, speakers)))


def channel_mask(speakers: Speakers) -> int:
    return sum(1 << bit for bit, name in enumerate(_CODES) if name in speakers)


def ogg_speakers(channels: int) -> Speakers:
    return tuple(_OGG_ORDERS.get(channels, "").split())


def in_wav_order(speakers: Speakers) -> Speakers:
    return tuple(name for name in _CODES if name in speakers)


def places(wanted: Speakers, among: Speakers) -> list[int]:
    """Where to find each wanted speaker's channel."""
    found = [name if name in among else _STAND_INS.get(name, name) for name in wanted]
    if sorted(found) != sorted(among):
        raise InputError(f"its speakers are {' '.join(among)}, and the output's are {' '.join(wanted)}; write a .wav")
    return [among.index(name) for name in found]
