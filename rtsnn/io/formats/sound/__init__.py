"""Sound files, in every format that libsndfile knows."""

from rtsnn.io.formats.sound.encoding import SUFFIXES, Encoding, SoundSource
from rtsnn.io.formats.sound.reading import SoundFileSource, read_sound
from rtsnn.io.formats.sound.writing import write_sound

__all__ = ["SUFFIXES", "Encoding", "SoundFileSource", "SoundSource", "read_sound", "write_sound"]
