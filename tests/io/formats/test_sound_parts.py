"""Sound files that hold more than their first header says, and surround sound."""

import io
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

from rtsnn import InputError
from rtsnn.io.formats.sound import write_sound
from rtsnn.io.opening import open_sink, open_source
from rtsnn.io.presets import comes_and_goes
from rtsnn.stream.block import Block
from rtsnn.stream.loop import run_stream
from tests.streams import Given, load_recording

RATE = 48_000
TIME = np.arange(4 * RATE) / RATE
# The loud noise at the start takes a high bit rate, from which a length is guessed that is far too short.
SPEECH = 0.3 * np.sin(2 * np.pi * 300 * TIME) * (TIME % 0.6 < 0.2)
SPEECH += np.random.default_rng(0).normal(0, 0.1, len(TIME)) * (TIME < 0.3)

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def encoded(container, subtype=None, samples=SPEECH, rate=RATE, **options):
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, rate, subtype, format=container, **options)
    return buffer.getvalue()


def read(name, data):
    Path(name).write_bytes(data)
    with open_source(name) as source:
        assert any(comes_and_goes(samples, source.sample_rate) for samples in source.excerpts(24, 4))
        return source.read()[:, 0], "; ".join(source.remarks())


def decoded(data):
    return soundfile.read(io.BytesIO(data), dtype="float32")[0]


@pytest.mark.parametrize(
    "tail", [b"", b"TAG" + bytes(125), b"\xff\xfb\x94\xc4 half a frame", b"APETAGEX" * 9000], ids=len
)
def test_a_vbr_mp3_with_no_count_of_frames_is_read_whole(tail):
    whole = encoded("MP3", bitrate_mode="VARIABLE", compression_level=0.1)
    bare = whole[whole.index(b"\xff\xfb", whole.index(b"LAME")) :]
    assert len(decoded(bare)) < 0.6 * len(SPEECH)
    samples, _ = read("a.mp3", bare + tail)
    delay = 1105  # the encoder's and the decoder's, which only the missing header would have told
    np.testing.assert_allclose(samples[delay:][: len(SPEECH)], decoded(whole), atol=1e-4)


@pytest.mark.parametrize(
    ("name", "container", "subtype", "between"),
    [
        ("a.mp3", "MP3", None, b""),
        ("a.mp3", "MP3", None, b"TAG" + bytes(125) + b"ID3\3\0\0\0\x20\0\0" + np.random.default_rng(0).bytes(2**19)),
        ("a.opus", "OGG", "OPUS", b""),
        ("a.ogg", "OGG", "VORBIS", b""),
        ("a.flac", "FLAC", None, b""),
    ],
    ids=["mp3", "tagged mp3", "opus", "vorbis", "flac"],
)
def test_files_joined_end_to_end_are_read_whole_unless_their_rates_differ(name, container, subtype, between):
    first, second = encoded(container, subtype), encoded(container, subtype, SPEECH[::-1][:100_000])
    samples, remarks = read(name, first + between + second)
    np.testing.assert_allclose(samples, np.concatenate([decoded(first), decoded(second)]), atol=1e-4)
    assert "2 files joined" in remarks
    with pytest.raises(InputError, match="changes its rate"):
        read(name, first + between + encoded(container, subtype, rate=16_000))


@pytest.mark.parametrize("stated", [0, 6000])
@pytest.mark.parametrize(
    ("name", "subtype", "endian"),
    [("a.wav", "PCM_16", "FILE"), ("a.wav", "FLOAT", "FILE"), ("a.wav", "PCM_24", "BIG"), ("a.au", "PCM_16", "FILE")],
)
def test_a_length_that_was_never_brought_up_to_date_cuts_nothing(name, subtype, endian, stated):
    whole = encoded(name[2:].upper(), subtype, endian=endian)
    data, order = bytearray(whole), "<I" if whole.startswith(b"RIFF") else ">I"
    struct.pack_into(order, data, 8 if name == "a.au" else whole.index(b"data") + 4, stated)
    np.testing.assert_array_equal(read(name, data)[0], decoded(whole))


@pytest.mark.parametrize("tail", [b"LIST\4\0\0\0INFO", b"cue \4\0\0\0\0\0\0\0", b"TAG" + b"x" * 125, bytes(300)])
@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_U8"])
def test_chunks_tags_and_padding_after_the_samples_are_not_sound(tail, subtype):
    whole = encoded("WAV", subtype, SPEECH[:-1])
    samples, remarks = read("a.wav", whole + tail)
    assert (len(samples), remarks) == (len(SPEECH) - 1, "")


@pytest.mark.parametrize("name", ["a.wav", "a.aiff"])
def test_uncompressed_files_joined_end_to_end_are_refused(name):
    with pytest.raises(InputError):
        read(name, 2 * encoded(name[2:].upper()))


def test_what_may_or_may_not_be_sound_is_refused():
    with pytest.raises(InputError, match="past the length"):
        read("a.wav", encoded("WAV") + b"cue \4\0\0\0\0\0\0\0" + b"\1" * 5000)


def test_an_mp3_that_was_cut_off_says_so():
    whole = encoded("MP3")
    assert "lacks" in read("a.mp3", whole[: len(whole) * 9 // 10])[1]


def test_a_hole_in_an_ogg_file_is_refused():
    data = bytearray(encoded("OGG", "OPUS"))
    data[len(data) // 2] ^= 0xFF
    with pytest.raises(InputError, match="is damaged"):
        read("a.opus", data)


def test_a_flac_stream_that_states_no_length_is_read_whole():
    data = bytearray(whole := encoded("FLAC"))
    data[22:26] = bytes(4)
    np.testing.assert_array_equal(read("a.flac", data)[0], decoded(whole))


def convert(origin, target):
    with open_source(origin) as source, open_sink(target, source) as sink:
        run_stream(source, [], [sink])


def ffmpeg(line):
    return subprocess.run(["ffmpeg", "-v", "error", *line.split()], check=True, stdout=subprocess.PIPE).stdout


def save_surround(layout, channels):
    """Each channel has its own pitch: 40 Hz, 45 Hz and so on, which a subwoofer's channel can carry too."""
    (0.2 * np.sin(2 * np.pi * TIME[:RATE, None] * (40 + 5 * np.arange(channels)))).astype("<f4").tofile("tones.raw")
    ffmpeg(f"-f f32le -ar {RATE} -ac {channels} -channel_layout {layout} -i tones.raw a.wav")


def heard_by_ffmpeg(name, channels):
    samples = np.frombuffer(ffmpeg(f"-i {name} -f f32le -"), "<f4").reshape(-1, channels)
    return ((np.abs(np.fft.rfft(samples, RATE, axis=0)).argmax(axis=0) - 40) / 5).tolist()


def layout_of(name):
    return subprocess.check_output(f"ffprobe -v error -show_entries stream=channel_layout -of csv=p=0 {name}".split())


@needs_ffmpeg
@pytest.mark.parametrize("ogg", ["b.ogg", "b.opus"])
@pytest.mark.parametrize(("layout", "channels"), [("3.0", 3), ("quad", 4), ("5.1", 6), ("6.1", 7), ("7.1", 8)])
def test_surround_channels_keep_their_speakers_between_wav_and_ogg(layout, channels, ogg):
    save_surround(layout, channels)
    convert("a.wav", ogg)
    convert(ogg, "c.wav")
    assert heard_by_ffmpeg(ogg, channels) == heard_by_ffmpeg("c.wav", channels) == list(range(channels))
    assert layout_of("c.wav") == layout_of("a.wav")


@needs_ffmpeg
@pytest.mark.parametrize("target", ["b.wav", "stream"])
def test_an_unusual_layout_is_kept_in_wav_and_refused_for_ogg(target):
    save_surround("2.1", 3)
    convert("a.wav", target)
    assert layout_of(target) == b"2.1\n"
    with pytest.raises(InputError, match="FL FR LFE"):
        convert("a.wav", "b.ogg")


def test_a_live_wav_goes_on_past_4_gb(tmp_path):
    source = Given([], is_live=True)
    source.sample_rate = RATE
    with (tmp_path / "a.wav").open("w+b") as file, write_sound(file, tmp_path / "a.wav", source) as sink:
        sink(Block(np.full((10, 1), 0.25)))
        assert load_recording("a.wav").samples.tolist() == [[0.25]] * 10
        file.seek(2**32, 1)  # a hole stands in for six hours of silence
        sink(Block(np.full((10, 1), 0.5)))
        with soundfile.SoundFile("a.wav") as sound:
            assert (sound.frames, sound.read(1)[0]) == (2**30 + 20, 0.25)
            sound.seek(-11, 2)
            assert sound.read().tolist() == [0] + [0.5] * 10
