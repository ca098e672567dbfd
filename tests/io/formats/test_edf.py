import gzip
import json
from dataclasses import replace

import edfio
import numpy as np
import pytest

from rtsnn import InputError
from rtsnn.cli.main import main
from rtsnn.io.opening import open_sink, open_source
from tests.streams import load_recording

SECONDS = 40
NOISE = np.random.default_rng(0).normal(0, 20, (3, SECONDS * 200))
KINDS = {"edf": (edfio.Edf, edfio.EdfSignal, edfio.read_edf), "bdf": (edfio.Bdf, edfio.BdfSignal, edfio.read_bdf)}
every_kind = pytest.mark.parametrize("suffix", KINDS)


def save(path, noise=NOISE):
    kind, signal, _ = KINDS[path.suffix[1:]]
    scale = {"physical_range": (-200, 200), "physical_dimension": "uV"}
    signals = [
        signal(noise[0], 200, label="Fp1", **scale),
        signal(noise[1, ::20], 10, label="Resp", **scale),
        signal(np.arange(noise.shape[1]) // 777 * 1.0, 200, label="Status"),
        signal(noise[2], 200, label="Fp2", **scale),
    ]
    kind(signals, annotations=[edfio.EdfAnnotation(3.5, 1, "eyes shut")]).write(path)
    return path


def copy(origin, target, change=lambda samples: samples):
    with open_source(origin) as source, open_sink(target, source) as sink:
        for block in source.blocks():
            sink(replace(block, samples=change(block.samples)))
    return source


@every_kind
def test_every_rate_is_cleaned_and_all_else_is_kept(suffix, tmp_path, capsys):
    origin, target = save(tmp_path / f"in.{suffix}"), tmp_path / f"out.{suffix}"
    assert not main(["denoise", str(origin), str(target)])
    assert (
        "200 Hz, 2 channels: 'Fp1', 'Fp2'; 10 Hz, 1 channel: 'Resp'; left as they are: 'Status'"
        in capsys.readouterr().err
    )
    before, after = map(KINDS[suffix][2], (origin, target))
    assert target.read_bytes()[: 256 * 6] == origin.read_bytes()[: 256 * 6]
    assert after.annotations == before.annotations
    np.testing.assert_array_equal(after.signals[2].digital, before.signals[2].digital)
    assert all(np.std(after.get_signal(name).data) < 12 for name in ("Fp1", "Resp", "Fp2"))


@every_kind
def test_a_long_file_is_read_in_blocks_and_copied_exactly(suffix, tmp_path):
    origin = save(tmp_path / f"in.{suffix}", noise := np.tile(NOISE, 50))
    np.testing.assert_allclose(load_recording(origin).samples, noise[[0, 2]].T, atol=0.004)
    copy(origin, packed := tmp_path / f"out.{suffix}.gz")
    assert gzip.decompress(packed.read_bytes()) == origin.read_bytes()
    np.testing.assert_array_equal(load_recording(packed).samples, load_recording(origin).samples)


def test_samples_saturate_at_their_stated_range(tmp_path):
    copy(save(tmp_path / "in.edf"), tmp_path / "out.edf", lambda samples: samples + 999)
    np.testing.assert_allclose(load_recording(tmp_path / "out.edf").samples, 200)


def test_a_recording_that_was_never_closed_is_read_to_its_end_and_kept_whole(tmp_path):
    whole = save(tmp_path / "in.edf").read_bytes()
    (tmp_path / "in.edf").write_bytes(content := whole[:236] + b"-1      " + whole[244:-100])
    assert copy(tmp_path / "in.edf", tmp_path / "out.edf").remarks() == ["the file is cut short after 39 whole records"]
    assert (tmp_path / "out.edf").read_bytes() == content


def test_a_pause_in_a_discontinuous_file_is_a_gap(tmp_path):
    content = save(tmp_path / "in.edf").read_bytes().replace(b"EDF+C", b"EDF+D").replace(b"+39\x14", b"+42\x14")
    (tmp_path / "in.edf").write_bytes(content)
    with open_source(tmp_path / "in.edf") as source:
        (block,) = source.blocks()
    assert (block.gaps[39 * 200], block.gaps.sum(), block.others[0].gaps.sum()) == (600, 600, 30)


@every_kind
@pytest.mark.parametrize(("frames", "rate"), [(1000, 250), (1009, 256), (700, 99.7), (30, 1 / 60)])
def test_a_table_becomes_a_new_file_of_the_same_length_and_rate(suffix, frames, rate, tmp_path):
    rows = "".join(f"{n / rate},{value}\n" for n, value in enumerate(NOISE[0, :frames]))
    (tmp_path / "in.csv").write_text(f"time (s),Tête (µV)\n{rows}")
    copy(tmp_path / "in.csv", tmp_path / f"out.{suffix}")
    (signal,) = KINDS[suffix][2](tmp_path / f"out.{suffix}").signals
    assert (signal.label, signal.physical_dimension) == ("Tete", "uV")
    assert signal.sampling_frequency == pytest.approx(rate, rel=1e-4)
    np.testing.assert_allclose(signal.data, NOISE[0, :frames], atol=0.002)


def test_what_a_format_cannot_hold_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"200 Hz and 10 Hz.*--columns"):
        copy(save(tmp_path / "in.edf"), tmp_path / "out.csv")
    (tmp_path / "in.csv").write_text("time,x\n0.1,1.5\n0.2,\n0.3,2.5\n")
    with pytest.raises(InputError, match="missing samples"):
        copy(tmp_path / "in.csv", tmp_path / "out.edf")


@pytest.mark.parametrize("seed", range(40))
def test_a_damaged_header_is_read_or_refused_by_name(seed, tmp_path):
    rng, content = np.random.default_rng(seed), bytearray(save(tmp_path / "in.edf").read_bytes())
    for place in rng.integers(184, 256 * 6, 12):
        content[place] = rng.choice(list(b"-09 x"))
    (tmp_path / "in.edf").write_bytes(content[: rng.choice([100, 1000, len(content), len(content), len(content)])])
    try:
        copy(tmp_path / "in.edf", tmp_path / "out.edf")
    except InputError as error:
        assert "in.edf: " in str(error)
    else:
        assert (tmp_path / "out.edf").read_bytes() == content


def test_a_folder_of_recordings_trains_on_its_main_rate(tmp_path, capsys):
    for number in range(4):
        (folder := tmp_path / "set" / ("calm", "wild")[number % 2]).mkdir(parents=True, exist_ok=True)
        save(folder / f"{number}.edf", NOISE[:, number * 2000 :][:, :2000] * (0.1, 1)[number % 2])
    assert not main(["train", str(tmp_path / "set"), "--out", str(tmp_path / "m"), "--json"])
    printed = capsys.readouterr()
    assert json.loads(printed.out)["classes"] == ["calm", "wild"]
    assert "other rates, 'Resp'" in printed.err
