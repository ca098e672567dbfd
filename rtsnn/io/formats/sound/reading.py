"""A sound file as a source: every part of it, with surround channels in WAV's order."""

import operator
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import soundfile

from rtsnn.errors import InputError
from rtsnn.io.formats.sound import mp3, speakers
from rtsnn.io.formats.sound.encoding import Encoding, SoundSource
from rtsnn.io.formats.sound.parts import Part, Window, find_parts
from rtsnn.io.reading import ReadOptions
from rtsnn.printing import plural
from rtsnn.stream.block import Block, block_frames, numbered_channels

_UNKNOWN_FRAMES = 2**62  # libsndfile gives more than this where a header has no count
_MAX_LACKING_S = 0.1  # encoders differ by a packet in how they count
_MAX_UNREAD_BYTES = 2**17  # the largest Ogg page, and what a decoder reads ahead


class _Sequential(soundfile.SoundFile):
    def seekable(self) -> bool:
        return False  # or soundfile seeks after every read, and each seek makes the MP3 decoder drop its state


class _Decoder(NamedTuple):
    sound: soundfile.SoundFile
    call: Callable[..., Any]
    """Runs one of the sound's methods."""
    position: Callable[[], int]
    """How far into the file it has read."""

    def read(self, frames: int, dtype: str) -> np.ndarray:
        return self.call(self.sound.read, frames, dtype, True)


@contextmanager
def _whole_file(name: str) -> Iterator[_Decoder]:
    with Path(name).open("rb", buffering=0) as file, _Sequential(file.fileno(), closefd=False) as sound:
        yield _Decoder(sound, operator.call, file.tell)


@contextmanager
def _through_window(window: Window, *form: Any) -> Iterator[_Decoder]:
    """libsndfile calls back into Python for the bytes, where a Ctrl-C would be taken for the end of the file.

    So it runs on another thread, which signals never interrupt.
    """

    def call(function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return worker.submit(function, *arguments).result()
        finally:
            if window.fault:
                raise window.fault

    with ThreadPoolExecutor(1) as worker:
        sound = call(_Sequential, window, "r", *form)
        try:
            yield _Decoder(sound, call, lambda: window.position)
        finally:
            worker.submit(sound.close)


class SoundFileSource(SoundSource):
    def __init__(self, file: BinaryIO) -> None:
        self._descriptor, self._name = file.fileno(), file.name
        # By name, libsndfile also knows an MP3 that starts with junk; by descriptor, it shows where samples start.
        is_mp3 = file.name.lower().endswith(".mp3")
        with _Sequential(os.fsencode(file.name) if is_mp3 else self._descriptor, closefd=False) as sound:
            self.sample_rate, self.names = sound.samplerate, numbered_channels(sound.channels)
            self._is_mpeg = sound.subtype.startswith("MPEG")
            if self._is_mpeg:
                self._parts = [mp3.first_part(self._descriptor)]
            else:
                self._parts = find_parts(self._descriptor, sound, os.lseek(self._descriptor, 0, os.SEEK_CUR))
            stored = speakers.declared_speakers(sound) or self._ogg_speakers(sound)
            order = speakers.in_wav_order(stored)
            self._order = speakers.places(order, stored) if order != stored else None
            self.encoding = Encoding(sound.subtype, sound.format, sound.endian, sound.copy_metadata(), order)
            self._lengths = [sound.frames]
        if len(self._parts) > 1:
            self._lengths = [self._length(part) for part in self._parts]
        self.frames = sum(self._lengths) if max(self._lengths) < _UNKNOWN_FRAMES else None
        self.is_counted = self.frames is not None and not self._is_mpeg
        self._joined = self._lacking = 0

    def blocks(self) -> Iterator[Block]:
        for part in (parts := list(self._parts)):
            with self._decoding(part) as decoder:
                count, stated = 0, decoder.sound.frames
                while len(samples := decoder.read(block_frames(len(self.names)), self.encoding.dtype)):
                    count += len(samples)
                    yield Block(samples if self._order is None else samples[:, self._order])
                position = decoder.position()
            lacking = max(stated - count, 0) if stated < _UNKNOWN_FRAMES and part.stretch == 1 else 0
            self._lacking += lacking
            if self._is_mpeg:
                parts += filter(None, [mp3.next_part(self._descriptor, max(position, part.start + 1))])
            elif lacking > _MAX_LACKING_S * self.sample_rate:
                raise InputError(
                    f"is damaged: {lacking / self.sample_rate:.3g} s cannot be decoded; copy or export it again"
                )
            elif stated >= _UNKNOWN_FRAMES and part.end - position > _MAX_UNREAD_BYTES:
                raise InputError(f"cannot be decoded past byte {position:,} of {part.end:,}; copy or export it again")
        self._joined = len(parts)

    def remarks(self) -> list[str]:
        remarks = [f"lacks {plural(self._lacking, 'frame')} of the length that it states"] if self._lacking else []
        if self._parts[-1].byte_order:
            return [*remarks, "read to its end, past the length that it states"]
        return remarks + ([f"read as {self._joined} files joined end to end"] if self._joined > 1 else [])

    def excerpts(self, count: int, seconds: float) -> Iterator[np.ndarray]:
        """Up to about `count` stretches, evenly spread, that do not disturb `blocks`."""
        length = int(seconds * self.sample_rate)
        for part, frames in zip(self._parts, self._lengths, strict=True):
            share = min(-(-count * frames // max(sum(self._lengths), 1)), -(-frames // length))
            with self._decoding(part._replace(stretch=1)) as decoder:
                can_seek = self.frames and soundfile.SoundFile.seekable(decoder.sound)
                for start in np.linspace(0, max(frames - length, 0), share):
                    if start and can_seek:
                        decoder.call(decoder.sound.seek, int(start))
                    yield decoder.read(length, "float32")

    @contextmanager
    def _decoding(self, part: Part) -> Iterator[_Decoder]:
        form = self.sample_rate, len(self.names)
        bare = (*form, self.encoding.subtype, part.byte_order, "RAW") if part.byte_order else ()
        is_whole = len(self._parts) == part.stretch == 1 and part.start == 0
        opened = _whole_file(self._name) if is_whole else _through_window(Window(self._descriptor, part), *bare)
        with _explaining(), opened as decoder:
            if (decoder.sound.samplerate, decoder.sound.channels) != form:
                raise InputError(f"changes its rate or channels at byte {part.start:,}; give each part on its own")
            yield decoder

    def _length(self, part: Part) -> int:
        with self._decoding(part) as decoder:
            return decoder.sound.frames

    def _ogg_speakers(self, sound: soundfile.SoundFile) -> speakers.Speakers:
        opus_head = os.pread(self._descriptor, 512, 0).partition(b"OpusHead")[2]
        has_layout = sound.subtype == "VORBIS" or (sound.subtype == "OPUS" and opus_head[10:11] == b"\1")
        return speakers.ogg_speakers(sound.channels) if has_layout else ()


def read_sound(file: BinaryIO, options: ReadOptions) -> SoundFileSource:
    with _explaining():
        return SoundFileSource(file).checked(options)


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except soundfile.LibsndfileError as error:
        raise InputError(f"cannot be read as sound ({error.error_string.rstrip('.')}); export it again") from None
