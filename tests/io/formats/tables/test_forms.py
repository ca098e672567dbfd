"""One table, saved in the many ways that instruments and spreadsheets do."""

import io
import re
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import zip_longest

import numpy as np
import pytest

from rtsnn import InputError
from rtsnn.io.datasets.loaded import LoadedTable
from rtsnn.io.formats.export import own_writer
from rtsnn.io.opening import open_source
from rtsnn.io.reading import ReadOptions
from tests.streams import load_recording

ROWS, RATE = 60, 50
SAMPLES = np.round(np.random.default_rng(0).normal([1500, 0], [300, 2], (ROWS, 2)), 3)
START = datetime(2024, 1, 31, 23, 59, 59, 500_000)  # so that a day and a month end among the rows


def table(header="time (s),a,b\n", row="{t},{a},{b}\n", footer=""):
    rows = [
        row.format(n=n, t=n / RATE, ms=n * 1000 // RATE, when=START + timedelta(seconds=n / RATE), a=a, b=b, on=n // 40)
        for n, (a, b) in enumerate(SAMPLES.tolist())
    ]
    return header + "".join(rows) + footer


def with_line(text, line, at=20):
    lines = text.splitlines(keepends=True)
    return "".join([*lines[:at], line, *lines[at:]])


def beside(settings):
    rows = table("").splitlines()
    return "".join(f"{setting},,{row},\n" for setting, row in zip_longest(settings, rows, fillvalue=","))


CLEAN = table()
SEGMENT = "Channels\t2\t\nSamples\t30\t30\nX0\t0\t0\nY0\t1\t1\nDelta_X\t0.02\t0.02\n***\t\t\nX_Value\ta\tb\tComment\n"
FORMS = {
    "clean": CLEAN,
    "no header": table(""),
    "preamble": table('Logger 7\n"Points =",60,\n"Scale =",0.1,2\n"Inverted =","NO","NO"\n\ntime (s),a,b\n'),
    "comments": with_line(table("# run 12, bench 3\n% gain = 2\ntime,a,b\n"), "# paused, 5\n"),
    "commented header": table("# t a b\n", "{t:.18e} {a:.18e} {b:.18e}\n"),
    "units row": table("time,a,b\nms,mV,°C\n", "{ms},{a},{b}\n"),
    "data frame header": table("0,1,2\n"),
    "repeated header": with_line(CLEAN, "time (s),a,b\n"),
    "trailing separators": table("time (s),a,b,\n", "{t},{a},{b},\n", ",,,\n,,,\n"),
    "empty rows": with_line(with_line(CLEAN, "\n"), "   \n", 30) + "\n\n",
    "totals": table(footer="Total,90000,3\n"),
    "no last line end": CLEAN.rstrip(),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 25),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "one column with points": re.sub(r"\.(?=.*;)", ",", CLEAN.replace(",", ";")),
    "quoted decimal commas": re.sub(r"(\d)\.", r"\1,", table(row='"{t}","{a}","{b}"\n')),
    "thousands": table(row='{t},"{a:,}",{b}\n'),
    "thousands points": table("t;a;b\n", "{t};{a:,};{b}\n").translate(str.maketrans(",.", ".,")),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": table("    time         a         b\n", "{t:8}{a:10}{b:10}\n"),
    "padded": table(row="{t}, {a} , {b}\n"),
    "byte-order mark": "\ufeff" + CLEAN,
    "byte-order mark, no header": "\ufeff" + table(""),
    "all quoted": table('"time (s)","a","b"\n', '"{t}","{a}","{b}"\n'),
    "labels in cells": table("", "t:{t},a:{a},b:{b}\n"),
    "units in cells": table("time,a,b\n", "{ms} ms,{a}mV,{b} °C\n"),
    "text columns": table("site,time,a,note,b\n", 'north,{t},{a},"ok, ""fine""",{b}\n'),
    "line breaks in text": table("time,a,note,b\n", '{t},{a},"two\nlines",{b}\n'),
    "inch marks": table("time,a,pipe,b\n", '{t},{a},3/4" steel,{b}\n'),
    "counter and flag": table("n,time,a,b,on\n", "{n},{t},{a},{b},{on}\n"),
    "time last": table("a,b,time\n", "{a},{b},{t}\n"),
    "milliseconds": table("Time_ms,a,b\n", "{ms},{a},{b}\n"),
    "unnamed unit": table("timer,a,b\n", "{ms},{a},{b}\n"),
    "epoch milliseconds": table("", "{a},{b},170000000{ms:04}\n"),
    "quoted dates": table('"date","a","b"\n', '"{n}","{when}",{a},{b}\n'),
    "iso dates with a zone": table(row="{when:%Y-%m-%dT%H:%M:%S.%f}+01:00,{a},{b}\n"),
    "iso dates in utc": table(row="{when:%Y-%m-%dT%H:%M:%S.%f}Z,{a},{b}\n"),
    "day first": table(row="{when:%d.%m.%Y %H:%M:%S.%f},{a},{b}\n"),
    "month first": table(row="{when:%m/%d/%y %I:%M:%S.%f %p},{a},{b}\n"),
    "month names": table(row="{when:%d %b %Y %H:%M:%S.%f},{a},{b}\n"),
    "time of day": table(row="{when:%H:%M:%S.%f},{a},{b}\n"),
    "date beside time": table("date,time,a,b\n", "{when:%Y-%m-%d,%H:%M:%S.%f},{a},{b}\n"),
    "serial monitor": table("", "{when:%H:%M:%S.%f} -> {a} {b}\n"),
    "rate in a comment": table("%Sample Rate = 50.0 Hz\n", "{n}, {a}, {b}\n"),
    "rate in kilohertz": table('"Sampling Frequency (kHz)=",0.05\na,b\n', "{a},{b}\n"),
    "increment under its label": table("X,A,B,Start,Increment,\nSequence,Volt,Volt,-1,2e-2,\n", "{n},{a},{b},\n"),
    "interval as a duration": table("Logging interval (hh:mm:ss) 00:00:00.02\na,b\n", "{a},{b}\n"),
    "rate in a sentence": table("--- Made by Logger v6.1 at 50 Hz, filter normal ---\na,b\n", "{a},{b}\n"),
    "rate under each name": table("a (mV), b (mV)\n50 Hz, 50 Hz\n", "{a}, {b}\n"),
    "step under each name": table(SEGMENT, "\t{a}\t{b}\n"),
    "header before each segment": with_line(table(SEGMENT, "\t{a}\t{b}\n"), SEGMENT, 40),
    "four header rows": table(
        'L5,Site,77,x\nSTAMP,RECORD,a,b\nTS,RN,Volts,none\n"","","Avg","Smp"\n', "{when},{n},{a},{b}\n"
    ),
    "settings beside the samples": beside(["Record Length,60", "Sample Interval,2e-2", ",", "Source,CH1", "Zero,0.5"]),
    "a clock for each channel": table("X_Value,a,X_Value,b,Comment\n", "{t},{a},{t},{b}\n"),
    "unnamed clocks": table("", "{t},{a},{t},{b}\n"),
    "microseconds that look like a date": table("Fine Time,a,b\n", "310{ms:04}000,{a},{b}\n"),
    "microseconds by the stated rate": table("OutputRate:,50Hz\n\nticks,a,b\n", "{ms}000,{a},{b}\n"),
    "settings padded to the width": table("version=1,,\nrows=60,,\n,,\nNote,,\n,,\nend,,\ntime,a,b\n"),
    "rate far into a long line": table(f'# {{"note": "{"x" * 300}", "sampling rate": 50}}\n', "{a},{b}\n"),
    "stopwatch": table(row="{when:%M:%S.%f},{a},{b}\n"),
    "labels that start with a hash": table("tag,time,a,b\n", "#f{on},{t},{a},{b}\n"),
}
every_form = pytest.mark.parametrize("form", FORMS)


@pytest.fixture
def save(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "log.csv").write_bytes(text.encode(encoding))
        return tmp_path / "log.csv"

    return save


def rewritten(path, change):
    output = io.BytesIO()
    with open_source(path) as source:
        write = own_writer(output, path, source)
        for block in source.blocks():
            assert block.gaps is None
            write(replace(block, samples=change(block.samples)))
    return output.getvalue()


@every_form
def test_each_form_gives_the_clean_forms_samples_and_rate(form, save):
    samples, rate = load_recording(save(FORMS[form]))
    np.testing.assert_array_equal(samples, SAMPLES)
    assert rate == pytest.approx(RATE, rel=1e-5)


@every_form
def test_only_the_signal_cells_change(form, save):
    text = FORMS[form]
    assert rewritten(save(text), lambda samples: samples) == text.encode()

    changed = rewritten(save(text), lambda samples: np.full_like(samples, 7777)).decode()
    around_signals = changed.split("7777")
    assert len(around_signals) == SAMPLES.size + 1
    assert re.fullmatch("[-\N{MINUS SIGN}+0-9.,e]+".join(map(re.escape, around_signals)), text)

    shifted = rewritten(save(text), lambda samples: samples + 1 / 3).decode()
    np.testing.assert_allclose(load_recording(save(shifted)).samples, SAMPLES + 1 / 3, rtol=1e-6)


@pytest.mark.parametrize(
    ("form", "names"),
    [
        ("four header rows", ["a", "b"]),
        ("step under each name", ["a", "b"]),
        ("rate under each name", ["a (mV)", "b (mV)"]),
    ],
)
def test_the_names_are_found_among_several_header_rows(form, names, save):
    with open_source(save(FORMS[form])) as source:
        assert source.names == names


@pytest.mark.parametrize("preamble", ["Notch at 60 Hz", "Baud rate,9600", "Range,100 Hz"])
def test_other_figures_in_a_preamble_are_no_rate(preamble, save):
    assert load_recording(save(table(f"{preamble}\n\na,b\n", "{a},{b}\n"))).sample_rate is None


def test_a_sensor_that_stops_early_beside_a_column_of_text_is_no_list_of_settings(save):
    rows = "".join(f"{n / RATE},north,{a if n < 9 else ''},{b}\n" for n, (a, b) in enumerate(SAMPLES))
    with open_source(save(f"time,site,a,b\n{rows}")) as source:
        assert source.names == ["a", "b"]


def test_a_first_row_with_a_bad_cell_is_no_header(save):
    with open_source(save(table("a,b\n<0.5,3.5\n", "{a},{b}\n"))) as source:
        assert (source.names, len(source.read())) == (["a", "b"], ROWS + 1)


def test_text_in_another_encoding_passes_through(save):
    text = table("time,a (°C),b,où\n", "{t},{a},{b},déjà\n")
    changed = rewritten(save(text, "latin-1"), lambda samples: samples + 1).decode("latin-1")
    assert changed.startswith("time,a (°C),b,où\n")
    assert changed.count("déjà") == ROWS


@pytest.mark.parametrize("hole", ["", "NaN", "n/a", "#DIV/0!", "ovf", '""'])
@pytest.mark.parametrize("row", [0, 30])
def test_a_cell_without_a_number_is_missing_and_stays_as_it_was(hole, row, save):
    path = save(CLEAN.replace(f",{SAMPLES[row, 0]},", f",{hole},"))
    expected = SAMPLES.copy()
    expected[row, 0] = np.nan
    np.testing.assert_array_equal(load_recording(path).samples, expected)
    assert rewritten(path, lambda samples: samples + 1).decode().splitlines()[row + 1].split(",")[1] == hole


@pytest.mark.parametrize("last", ["1.2,15", '1.2,15,"0.'])
def test_a_log_that_stops_in_mid_row_keeps_its_last_bytes(last, save):
    assert rewritten(save(CLEAN + last), lambda samples: samples).decode() == CLEAN + last


def test_a_line_of_noise_and_the_zeros_of_a_power_cut_do_not_make_a_log_binary(save):
    text = with_line(table() + table("") * 3, "\1\2x\3\n") + "\0" * 999
    assert len(load_recording(save(text)).samples) == 4 * ROWS


def test_a_large_offset_keeps_its_small_changes(save):
    path = save(table(row="{t},90000000{a:08.3f},{b}\n").replace("90000000", "50000"))
    shifted = rewritten(path, lambda samples: samples + 0.0004).decode()
    np.testing.assert_allclose(load_recording(save(shifted)).samples[:, 0], SAMPLES[:, 0] + 5e8 + 0.0004, 0, 1e-5)


def test_lines_that_are_not_samples_are_reported(save):
    with open_source(save(with_line(with_line(CLEAN, "sensor reset\n"), "0.5,1,20.52,3,4\n", 40))) as source:
        assert sum(len(block.samples) for block in source.blocks()) == ROWS
        assert source.remarks() == ["2 lines not taken as samples, the first being line 21"]


def test_line_numbers_count_the_line_breaks_in_cells(save):
    with open_source(save(with_line(FORMS["line breaks in text"], "sensor reset\n", 21))) as source:
        list(source.blocks())
        assert source.remarks() == ["1 line not taken as samples, the first being line 22"]


def test_a_comment_in_another_encoding_is_no_sample(save):
    path = save(with_line(CLEAN, "# arrêt,5,7\n"), "latin-1")
    np.testing.assert_array_equal(load_recording(path).samples, SAMPLES)


def test_row_names_without_a_heading_do_not_shift_the_header_when_comments_repeat(save):
    with open_source(save(with_line(with_line(FORMS["quoted dates"], "# pause\n"), "# pause\n", 40))) as source:
        assert source.names == ["a", "b"]


def test_short_lines_in_a_wide_table_do_not_swell_a_block(save):
    wide = "".join(f"{n / 10}{',1.5,2.5' * 250}\n" for n in range(100))
    with open_source(save(wide * 3 + "7\n" * 30_000 + wide * 20), ReadOptions(rate=10, time="1")) as source:
        assert max(block.samples.size for block in source.blocks()) < 2**22


def test_a_long_file_is_judged_by_more_than_its_start(save):
    noise = np.random.default_rng(1).integers(0, 1024, 150_000)
    noise[:50_000] = 0
    text = "time,adc,on,note\n" + "".join(f'{n / 1000},{v},{n // 140_000},"a\nb"\n' for n, v in enumerate(noise))
    np.testing.assert_array_equal(load_recording(save(text)).samples, noise[:, None])
    assert rewritten(save(text), lambda samples: samples) == text.encode()


@pytest.mark.parametrize("columns", [["b"], ["B"], ["b (V)"], ["3"]])
def test_columns_are_chosen_by_name_or_number(columns, save):
    samples, rate = load_recording(save(table("time,a (V),b (V)\n")), columns=columns)
    np.testing.assert_array_equal(samples, SAMPLES[:, 1:])
    assert rate == RATE


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "is empty"),
        ("time,a\n", {}, "no rows of numbers"),
        ("\0\1\2" * 50, {}, "no format that rtsnn reads; convert"),
        ("1 2 3 " * 900 + "\n" + "\1\0" * 900, {}, "no format that rtsnn reads; convert"),
        ("%DOC\n" + "xyzw\1" * 9 * 3 + "abc" * 99 + "\n" + "0017 00000 n\n" * 60, {}, "no format that rtsnn reads"),
        ("volts\n1,5\n2,25\n3,5\n", {}, "one number or two.*--separator"),
        (CLEAN, {"columns": ["c"]}, "no column 'c'.*'a', 'b'"),
        (FORMS["text columns"], {"columns": ["note"]}, "'note' is text"),
        (FORMS["text columns"], {"time": "site"}, "'site' holds no numbers or dates"),
        (re.sub(r"-([\d.]+)", r"(\1)", CLEAN), {}, r"'b' has many cells like '\(.*--columns"),
        (table("time,sensor,x\n", "{t},left,{a}\n{t},right,{b}\n"), {}, "takes turns .* 'sensor'"),
        (",".join(["1.5", "2.5"] * 50), {}, "transpose"),
        (with_line(CLEAN, '0.38,"1,2\n'), {}, "line 21 opens a quote"),
    ],
)
def test_what_cannot_be_read_is_refused_with_a_remedy(text, options, message, save):
    with (
        pytest.raises(InputError, match=f"log.csv: .*{message}"),
        open_source(save(text), ReadOptions(**options)) as source,
    ):
        list(source.blocks())


def test_a_separator_settles_one_number_or_two(save):
    with open_source(save("volts\n1,5\n2,25\n3,5\n"), ReadOptions(separator=";")) as source:
        assert next(source.blocks()).samples.tolist() == [[1.5], [2.25], [3.5]]


def test_a_whole_table_offers_its_numbers_and_its_text(save):
    loaded = LoadedTable(save('Flowers\n\nwidth;Label\n1,5;"iris; blue"\n\n;rosé\n2,5; rosé \n'), ReadOptions())
    assert (loaded.names, loaded.numeric, loaded.find("label")) == (["width", "Label"], {0}, [1])
    np.testing.assert_array_equal(loaded.values[0], [1.5, np.nan, 2.5])
    assert loaded.texts(1) == ["iris; blue", "rosé", "rosé"]
    assert loaded.lines.tolist() == [4, 6, 7]
