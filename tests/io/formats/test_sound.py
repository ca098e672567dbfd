import numpy as np
import pytest
import soundfile

from rtsnn import InputError
from rtsnn.io.opening import open_sink, open_source
from rtsnn.io.presets import default_preset
from rtsnn.stream.block import Block
from tests.streams import load_recording

RATE = 16_000
TIME = np.arange(3 * RATE) / RATE
NOISE = np.random.default_rng(0).normal(size=len(TIME))
TONE = 0.5 * np.sin(2 * np.pi * 440 * TIME)


def copy(origin, target):
    with open_source(origin) as source, open_sink(target, source) as write:
        for block in source.blocks():
            write(block)


def form(path):
    info = soundfile.info(path)
    return info.format, info.subtype, info.endian, info.samplerate, info.channels, info.frames


@pytest.mark.parametrize(
    ("name", "container", "subtype", "endian"),
    [
        *[("a.wav", "WAV", kind, "FILE") for kind in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "ULAW", "ALAW")],
        ("a.WAV", "WAV", "PCM_24", "BIG"),
        ("a.wav", "WAVEX", "DOUBLE", "FILE"),
        ("a.wav", "RF64", "PCM_32", "FILE"),
        ("a.aiff", "AIFF", "PCM_16", "FILE"),
        ("a.flac", "FLAC", "PCM_24", "FILE"),
    ],
)
def test_a_lossless_file_keeps_its_form_and_every_sample(name, container, subtype, endian, tmp_path):
    samples = np.random.default_rng(0).uniform(-1, 1, (30_000, 3))
    samples[:2] = [[-1], [1]]
    soundfile.write(tmp_path / name, samples, 1234, subtype, endian, container)
    copy(tmp_path / name, tmp_path / f"copy-{name}")
    assert form(tmp_path / f"copy-{name}") == form(tmp_path / name)
    np.testing.assert_array_equal(soundfile.read(tmp_path / f"copy-{name}")[0], soundfile.read(tmp_path / name)[0])


@pytest.mark.parametrize(("name", "subtype"), [("a.ogg", "VORBIS"), ("a.ogg", "OPUS"), ("a.mp3", "MPEG_LAYER_III")])
def test_a_lossy_file_keeps_its_form_and_alignment(name, subtype, tmp_path):
    sweep = 0.5 * np.sin(2 * np.pi * (200 + 150 * TIME) * TIME)
    soundfile.write(tmp_path / name, np.stack([sweep, -sweep], axis=1), RATE, subtype)
    copy(tmp_path / name, tmp_path / f"copy-{name}")
    assert form(tmp_path / f"copy-{name}") == form(tmp_path / name)
    assert np.corrcoef(soundfile.read(tmp_path / f"copy-{name}")[0][:, 0], sweep)[0, 1] > 0.995


def test_tags_are_kept(tmp_path):
    with soundfile.SoundFile(tmp_path / "a.flac", "w", RATE, 1) as file:
        file.title = "Take 3"
        file.write(TONE)
    copy(tmp_path / "a.flac", tmp_path / "b.flac")
    with soundfile.SoundFile(tmp_path / "b.flac") as file:
        assert file.title == "Take 3"


@pytest.mark.parametrize("name", ["b.flac", "b.npy", "b.csv"])
def test_sound_converts_to_other_formats(name, tmp_path):
    soundfile.write(tmp_path / "a.wav", TONE, RATE, "PCM_24")
    copy(tmp_path / "a.wav", tmp_path / name)
    samples, rate = load_recording(tmp_path / name)
    np.testing.assert_allclose(samples[:, 0], TONE, atol=2**-22)
    assert rate == (None if name == "b.npy" else RATE)


def test_integers_round_and_saturate(tmp_path):
    soundfile.write(tmp_path / "in.wav", TONE, RATE, "PCM_16")
    with open_source(tmp_path / "in.wav") as source, open_sink(tmp_path / "a.wav", source) as write:
        write(Block(np.array([[1.5], [-1.5], [0.6 / 32768], [-0.4 / 32768], [np.nan]])))
    assert soundfile.read(tmp_path / "a.wav", dtype="int16")[0].tolist() == [32767, -32768, 1, 0, 0]


def test_a_damaged_file_is_refused_by_name(tmp_path):
    (tmp_path / "a.wav").write_bytes(b"RIFF and then nothing")
    with pytest.raises(InputError, match=r"a\.wav: cannot be read as sound"):
        load_recording(tmp_path / "a.wav")


def syllables():
    voice = sum(np.sin(2 * np.pi * 140 * harmonic * TIME) / harmonic for harmonic in range(1, 12))
    return 0.2 * voice * (TIME % 0.6 < 0.2)


def chirps():
    since = TIME % 0.7
    return 0.3 * np.sin(np.pi * since / 0.12) ** 2 * (since < 0.12) * np.sin(2 * np.pi * (2500 + 4000 * since) * since)


@pytest.mark.parametrize(
    ("samples", "rate", "preset"),
    [
        pytest.param(syllables() + 0.05 * NOISE, RATE, "audio", id="speech in noise"),
        pytest.param(syllables() / 4 + 0.7 * np.sin(2 * np.pi * 50 * TIME), RATE, "audio", id="speech under hum"),
        pytest.param(np.concatenate([0.01 * NOISE] * 5 + [syllables()]), RATE, "audio", id="speech after a wait"),
        pytest.param(TONE + 0.05 * NOISE, RATE, "sensor", id="steady tone"),
        pytest.param(TONE * (TIME > 1.5) + 0.01 * NOISE, RATE, "sensor", id="tone that starts late"),
        pytest.param(0.2 * NOISE * np.exp(-300 * (TIME % 0.03)), RATE, "sensor", id="rattling bearing"),
        pytest.param(chirps() + 0.01 * NOISE, RATE, "sensor", id="a bird"),
        pytest.param(syllables(), 1000, "sensor", id="low rate"),
        pytest.param(TONE[:5], RATE, "sensor", id="five samples"),
        pytest.param(0 * TONE, RATE, "sensor", id="silence"),
    ],
)
def test_audio_is_the_default_only_for_sound_that_it_keeps(samples, rate, preset, tmp_path):
    soundfile.write(tmp_path / "a.wav", samples, rate)
    with open_source(tmp_path / "a.wav") as source:
        chosen, reason = default_preset(source)
    assert (chosen, bool(reason)) == (preset, preset == "sensor")
