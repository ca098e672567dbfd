"""The `audio` preset: a gated bank of resonators, for speech."""

from rtsnn.fhn.audio.preset import Audio

build = Audio
