"""Parquet, JSON lines, workbooks, gzip and Windows text."""

import gzip
import json
import subprocess
import sys
import zipfile
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rtsnn import InputError
from rtsnn.io.datasets.loaded import LoadedTable
from rtsnn.io.opening import check_output_name, open_sink, open_source, output_name
from rtsnn.io.reading import ReadOptions
from tests.streams import load_recording
from tests.tables import load_table, save_table, save_workbook

ROWS = 200
SAMPLES = np.random.default_rng(0).normal([1500, 0], [300, 2], (ROWS, 2)).round(3)
TABLE = {
    "time (s)": (np.arange(ROWS) / 50).tolist(),
    "n": list(range(ROWS)),
    "a": SAMPLES[:, 0].tolist(),
    "note": ["é, so", "two\nlines"] * (ROWS // 2),
    "b": SAMPLES[:, 1].tolist(),
}
WRITTEN = ["csv", "csv.gz", "jsonl", "jsonl.gz", "parquet"]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def convert(origin, target, change=lambda samples: samples + 1, **options):
    with open_source(origin, ReadOptions(**options)) as source, open_sink(target, source) as sink:
        for block in source.blocks():
            sink(replace(block, samples=change(block.samples)))
    return source


@pytest.mark.parametrize("target", WRITTEN)
@pytest.mark.parametrize("origin", [*WRITTEN, "xlsx"])
def test_any_table_converts_to_any_other_with_only_its_signals_changed(origin, target):
    save_table(f"in.{origin}", TABLE)
    source = convert(f"in.{origin}", f"out.{target}")
    assert (source.names, source.sample_rate) == (["a", "b"], 50)
    result = load_table(f"out.{target}")
    np.testing.assert_allclose(np.transpose([result["a"], result["b"]]), SAMPLES + 1, rtol=1e-6)
    assert list((result | {"a": TABLE["a"], "b": TABLE["b"]}).items()) == list(TABLE.items())


@pytest.mark.parametrize("target", WRITTEN)
@pytest.mark.parametrize("rows", [0, ROWS])
def test_an_array_becomes_a_table_with_a_time(target, rows):
    np.save("in.npy", SAMPLES[:rows, 0])
    convert("in.npy", f"out.{target}", rate=50)
    if rows or "json" not in target:
        assert load_table(f"out.{target}") == {
            "time (s)": TABLE["time (s)"][:rows],
            "channel 1": (SAMPLES[:rows, 0] + 1).tolist(),
        }


def test_a_rate_from_a_preamble_goes_on_as_a_time_column(tmp_path):
    (tmp_path / "in.csv").write_text("Sample rate: 50 Hz\na,b\nV,mV\n" + "".join(f"{a},{b}\n" for a, b in SAMPLES))
    convert("in.csv", "out.parquet")
    assert list(load_table("out.parquet")) == ["time (s)", "a (V)", "b (mV)"]
    assert load_recording("out.parquet").sample_rate == 50


def test_long_and_padded_whole_numbers_are_converted_exactly():
    exact = {"time": [1_700_000_000_000_000_001 + n * 10**7 for n in range(ROWS)], "id": ["007"] * ROWS}
    save_table("in.csv", exact | {"a": TABLE["a"]})
    convert("in.csv", "out.parquet")
    assert exact.items() <= load_table("out.parquet").items()


@pytest.mark.parametrize("origin", ["jsonl", "parquet"])
def test_text_that_a_spreadsheet_would_run_stays_text(origin):
    notes = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "a=b"] * (ROWS // 5)
    save_table(f"in.{origin}", {"time": TABLE["time (s)"], "=b": TABLE["b"], "note": notes})
    convert(f"in.{origin}", "out.csv", lambda samples: samples)
    result = load_table("out.csv")
    assert result["note"][:5] == ["'=1+1", "'+cmd", "'-2+3", "'@SUM(A1)", "a=b"]
    assert result["'=b"] == TABLE["b"]


def test_parquet_keeps_its_schema_its_nulls_and_all_other_columns():
    count = np.where(np.arange(ROWS) % 2, 32_767, 100 * SAMPLES[:, 1]).astype(np.int16)
    columns = {
        "when": pa.array(np.datetime64("2024-01-01", "ns") + np.arange(ROWS) * 20_000_001, pa.timestamp("ns", "UTC")),
        "count": count,
        "single": pa.array(SAMPLES[:, 1].astype(np.float32), mask=np.arange(ROWS) == 7),
        "money": [Decimal(f"{value:.3f}") for value in SAMPLES[:, 0]],
        "site": pa.array(["x", "y"] * (ROWS // 2)).dictionary_encode(),
        "on": SAMPLES[:, 1] > 0,
        "list": [[1, 2]] * ROWS,
        "nothing": pa.nulls(ROWS),
        "uuid": pa.array([bytes(16)] * ROWS, pa.uuid()),
        "took": pa.array(range(ROWS), pa.duration("ms")),
        "day": pa.array([19_000] * ROWS, pa.date32()),
        "blob": [b"\xff"] * ROWS,
        "view": pa.array(["=a"] * ROWS, pa.string_view()),
        "pair": [{"k": 1.5}] * ROWS,
    }
    pq.write_table(before := pa.table(columns, metadata={"made by": "me"}), "in.parquet", row_group_size=64)
    assert convert("in.parquet", "out.parquet").sample_rate == pytest.approx(50, rel=1e-4)
    after = pq.read_table("out.parquet")
    assert after.schema.equals(pq.read_schema("in.parquet"), check_metadata=True)
    kept = ["when", "site", "on", "list", "nothing", "uuid", "took", "day", "blob", "pair"]
    assert after.select(kept).cast(before.select(kept).schema).equals(before.select(kept))
    assert after["count"].to_pylist() == np.minimum(count.astype(int) + 1, 32_767).tolist()
    assert after["single"].null_count == 1
    np.testing.assert_allclose(np.array(after["money"].to_pylist(), float), SAMPLES[:, 0] + 1, atol=1e-3)
    convert("in.parquet", "out.csv")
    assert [load_table("out.csv")[name][0] for name in ("list", "view")] == ["[1,2]", "'=a"]
    convert("in.parquet", "out.jsonl")
    assert load_table("out.jsonl")["pair"][0] == {"k": 1.5}


def test_a_pipe_whose_clock_starts_on_a_whole_number_is_recorded_as_json():
    command = [sys.executable, "-m", "rtsnn", "denoise", "-", "out.jsonl", "--rate", "50", "--lookahead-s", "0"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(b"time,a\n0,1.5\n")
        process.stdin.flush()
        assert b"1 channel" in process.stderr.readline()
        process.communicate(b"0.02,2.5\n")
    assert load_table("out.jsonl")["time"] == [0, 0.02]


def test_a_long_parquet_file_is_judged_by_more_than_its_start():
    adc = np.random.default_rng(1).integers(0, 1024, 600_000) * (np.arange(600_000) > 200_000)
    pq.write_table(pa.table({"t": np.arange(len(adc)) / 1e3, "adc": adc, "x": adc / 7}), "in.parquet")
    np.testing.assert_array_equal(load_recording("in.parquet").samples, np.transpose([adc, adc / 7]))


def test_json_keeps_its_nesting_its_spelling_and_its_odd_lines(tmp_path):
    lines = [
        f'{{"t":{n / 50:.3f},"acc":{{"x":{a}}},"v":[{b},"ok"],"temp":"{b}","big":{2**70},"id":1.50e0}}'
        for n, (a, b) in enumerate(SAMPLES)
    ]
    lines[5] = '{"temp":"unavailable","t":0.100,"extra":{},"acc":{"x":NaN}}'
    lines[9:9] = ["", '{"t":0.17,"ac']
    (tmp_path / "in.log").write_text(text := "\n".join(lines) + "\n")
    columns = ["acc.x", "v.0", "temp"]
    source = convert("in.log", "same.log", lambda samples: samples, columns=columns)
    assert (tmp_path / "same.log").read_text() == text
    assert source.remarks() == ["1 line not taken as samples, the first being line 11"]
    convert("in.log", "out.jsonl", lambda samples: np.full_like(samples, 7), columns=columns)
    first, *others = (tmp_path / "out.jsonl").read_text().splitlines()
    assert first == f'{{"t":0.000,"acc":{{"x":7}},"v":[7,"ok"],"temp":"7","big":{2**70},"id":1.50e0}}'
    assert [others[4], *others[8:10]] == [lines[5], *lines[9:11]]


def test_a_field_that_is_too_rare_to_be_a_column_is_named(tmp_path):
    rows = [{"t": n / 50, "x": n % 7 / 3} for n in range(40_000)]
    rows[4700]["fault"] = 3
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert "'fault'" in convert("in.jsonl", "out.jsonl").remarks()[0]
    assert '"fault":3' in (tmp_path / "out.jsonl").read_text()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_a_pipe_is_answered_in_its_own_form(suffix, encoding, tmp_path):
    save_table(f"in.{suffix}", {"time": TABLE["time (s)"], "a": TABLE["a"]})
    text = (tmp_path / f"in.{suffix}").read_text()
    command = [sys.executable, "-m", "rtsnn", "denoise", "-", "-"]
    answer = subprocess.run(command, input=text.encode(encoding), capture_output=True, check=True).stdout
    (tmp_path / f"out.{suffix}").write_text(answer.decode(encoding))
    result = load_table(f"out.{suffix}")
    assert result["time"] == TABLE["time (s)"]
    assert np.std(result["a"]) < 0.9 * np.std(TABLE["a"])


def test_a_workbook_is_read_from_its_largest_sheet_or_the_one_named():
    times = [datetime(2024, 1, 1, 23) + timedelta(minutes=n) for n in range(ROWS)]
    log = [["Bench 3"], [], ["when", "a", "b"], [None, "V", "mV"], *zip(times, *SAMPLES.T.tolist(), strict=True)]
    save_workbook("in.xlsx", {"About": [["t", "x"], [0.1, 5.5], [0.2, 4.5], [0.3, 6.5]], "Log": log, "Empty": []})
    samples, rate = load_recording("in.xlsx")
    np.testing.assert_array_equal(samples, SAMPLES)
    assert rate == pytest.approx(1 / 60)
    assert "sheet 'About' of 3" in convert("in.xlsx", "out.csv", sheet="about").describe()
    for sheet, complaint in ("Other", "'About', 'Log'"), ("Empty", "is empty"):
        with pytest.raises(InputError, match=complaint):
            convert("in.xlsx", "out.csv", sheet=sheet)
    assert output_name("logs/in.xlsx") == "in.csv"


@pytest.mark.parametrize(
    ("encoding", "mark", "name"),
    [
        ("utf-16-le", "\ufeff", "温度"),
        ("utf-16-be", "\ufeff", "温度"),
        ("utf-16-le", "", "Température"),
        ("cp1252", "", "Température"),
        ("cp1251", "", "Температура"),
        ("cp932", "", "温度センサー"),
    ],
)
def test_windows_text_comes_back_as_it_was_saved(encoding, mark, name, tmp_path):
    text = f"{mark}time in seconds (s)\t{name}\r\n" + "".join(f"{n / 50}\t{a}\r\n" for n, a in enumerate(SAMPLES[:, 0]))
    (tmp_path / "in.txt").write_bytes(text.encode(encoding))
    assert convert("in.txt", "same.txt", lambda samples: samples).names == [name]
    assert (tmp_path / "same.txt").read_bytes() == text.encode(encoding)
    convert("in.txt", "out.txt")
    np.testing.assert_allclose(load_recording("out.txt").samples[:, 0], SAMPLES[:, 0] + 1)


def test_an_encoding_can_be_named(tmp_path):
    (tmp_path / "in.csv").write_bytes("t,Größe\n0.1,1.5\n0.2,2.5\n".encode("cp850"))
    assert convert("in.csv", "out.csv", encoding="cp850").names == ["Größe"]


@pytest.mark.parametrize("suffix", ["csv.gz", "parquet", "xlsx"])
def test_a_file_that_is_cut_short_is_refused(suffix, tmp_path):
    save_table(path := tmp_path / f"in.{suffix}", TABLE)
    path.write_bytes(path.read_bytes()[:-99])
    with pytest.raises(InputError, match=f"in.{suffix}: is not a whole"):
        convert(path, "out.csv")
    assert not (tmp_path / "out.csv").exists()


def test_a_small_file_that_unpacks_to_a_huge_one_is_refused(tmp_path):
    (tmp_path / "line.csv.gz").write_bytes(gzip.compress(b"1" * 2**24) * 999)
    with pytest.raises(InputError, match="line of over 16 MB"):
        load_recording("line.csv.gz")
    (tmp_path / "rows.csv.gz").write_bytes(gzip.compress(b"1.5,2.5,a\n" * 2**20) * 999)
    with pytest.raises(InputError, match="200,000,000 cells"):
        LoadedTable(tmp_path / "rows.csv.gz", ReadOptions())

    column = pa.chunked_array([pa.nulls(2**20, pa.int8())] * 10)
    pq.write_table(pa.table({str(n): column for n in range(20)}), "nulls.parquet")
    with pytest.raises(InputError, match="200,000,000 cells"):
        LoadedTable(tmp_path / "nulls.parquet", ReadOptions())

    with zipfile.ZipFile("copies.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", f"<si><t>{'x' * 30_000}</t></si>")
        archive.writestr("xl/worksheets/sheet1.xml", '<c t="s"><v>0</v></c>' * 400_000)
    with pytest.raises(InputError, match="400,000 cells of text"):
        load_recording("copies.xlsx")
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save("far.xlsx")
    with pytest.raises(InputError, match="1,048,576 rows by 16,384 columns"):
        load_recording("far.xlsx")
    with zipfile.ZipFile("big.xlsx", "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", "")
        archive.filelist[0].file_size = 2 * 10**9
    with pytest.raises(InputError, match="unpacks to 2,000 MB"):
        load_recording("big.xlsx")


@pytest.mark.parametrize("name", ["out.xlsx", "out.wav.gz", "out.parquet.gz"])
def test_what_cannot_be_written_is_refused_by_its_name(name):
    with pytest.raises(InputError, match="cannot write"):
        check_output_name(name, name)


def test_a_missing_library_is_named_with_its_extra(monkeypatch):
    save_table("in.xlsx", TABLE)
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    monkeypatch.delitem(sys.modules, "rtsnn.io.formats.workbook", raising=False)
    with pytest.raises(InputError, match=r"in.xlsx: .*python_calamine.*pip install 'rtsnn\[xlsx\]'"):
        load_recording("in.xlsx")
