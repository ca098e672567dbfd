"""`rtsnn train`, `evaluate`, `classify` and `teach`, on each kind of data."""

import gzip
import io
import json
import struct
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from rtsnn import Classifier
from rtsnn.io.datasets.dataset import Wanted
from rtsnn.io.datasets.load import load_dataset
from tests.daemons import Daemon
from tests.examples import blobs, digits
from tests.tables import save_table

IMAGES, LABELS = (part[:300] for part in digits())
ROWS, NAMES = blobs()


def write_table(name, columns, separator=","):
    lines = [columns, *zip(*columns.values(), strict=True)]
    Path(name).write_text("".join(separator.join(map(str, line)) + "\n" for line in lines))


def features():
    return dict(zip("vwxyz", ROWS.T, strict=True))


def write_folders():
    for number, (image, label) in enumerate(zip(IMAGES, LABELS, strict=True)):
        Path(f"pictures/n{label}").mkdir(parents=True, exist_ok=True)
        ink = Image.fromarray(image)
        on_glass = Image.merge("LA", [Image.new("L", ink.size), ink])
        deep = Image.fromarray((255 - image).astype(np.uint16) * 257)
        coloured = Image.fromarray(255 - image).convert("RGB").resize((50, 60))
        (on_glass, deep, coloured)[number % 3].save(f"pictures/n{label}/{number}.PNG")
    Path("pictures/n0/._0.PNG").write_text("not a picture")
    return "pictures"


def write_idx():
    for part, rows in ("train", np.s_[:200]), ("t10k", np.s_[200:]):
        for name, values in ("images-idx3", IMAGES[rows]), ("labels-idx1", LABELS[rows].astype(np.uint8)):
            header = struct.pack(f">HBB{values.ndim}I", 0, 8, values.ndim, *values.shape)
            Path(f"{part}-{name}-ubyte.gz").write_bytes(gzip.compress(header + values.tobytes()))
    return "."


def write_npz():
    np.savez("set.npz", X=IMAGES, y=LABELS)
    return "set.npz"


def write_split_npz():
    np.savez("set.npz", x_train=IMAGES[:200], y_train=LABELS[:200], x_test=IMAGES[200:], y_test=LABELS[200:])
    return "set.npz"


def write_pixel_table():
    write_table("set.csv", {"label": LABELS} | {f"p{n}": row for n, row in enumerate(IMAGES.reshape(300, -1).T)})
    return "set.csv"


@pytest.mark.parametrize("write", [write_folders, write_idx, write_npz, write_split_npz, write_pixel_table])
def test_train_then_evaluate(rtsnn, write):
    data = write()
    trained = json.loads(rtsnn(f"train {data} --out m --shape 28x28 --json"))
    assert trained["held_out"]["accuracy"] > 0.85
    assert trained["examples"] == (200 if write in (write_idx, write_split_npz) else 300)
    scored = json.loads(rtsnn(f"evaluate m {data} --json"))
    assert scored["accuracy"] == np.trace(scored["confusion"]) / np.sum(scored["confusion"]) > 0.85


def test_a_table_trains_in_one_command_and_its_columns_are_found_by_name(rtsnn):
    write_table("a.csv", {"Id": range(120), **features(), "animal": NAMES}, ";")
    assert "held-out accuracy: 100.00% (24 of 24)" in rtsnn("train a.csv --out m")
    assert Classifier.load("m").feature_names_in_.tolist() == list("vwxyz")
    write_table("b.csv", {name.upper(): column for name, column in reversed(features().items())})
    answers = [json.loads(line) for line in rtsnn("classify b.csv --model m --json").splitlines()]
    assert [answer["label"] for answer in answers] == NAMES.tolist()
    assert answers[0]["source"] == "b.csv:2"
    assert rtsnn("evaluate m a.csv").splitlines()[3].split() == ["ant", "40", "100.0%", "100.0%"]


def test_a_column_of_words_is_a_feature(rtsnn):
    write_table("a.csv", {"size": ROWS[:, 4], "colour": ["red", "Red.", "blue"] * 40, "class": [1, 1, 2] * 40})
    assert "100.00%" in rtsnn("train a.csv --out m")
    write_table("b.csv", {"colour": ["blue", "RED"], "size": [0.1, 0.2]})
    assert [line.split()[1] for line in rtsnn("classify b.csv --model m").splitlines()] == ["2", "1"]


def test_a_note_that_never_changes_is_not_taken_for_the_label(rtsnn):
    write_table("a.csv", features() | {"animal": NAMES, "note": ["checked"] * len(NAMES)})
    assert json.loads(rtsnn("train a.csv --out m --json"))["classes"] == ["ant", "bee", "cat"]


def test_a_label_that_the_locale_cannot_spell_is_escaped(rtsnn, monkeypatch):
    Classifier().fit([[0.5], [1.5]], ["rosé", "red"]).save("m")
    np.save("one.npy", [0.5])
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(printed := io.BytesIO(), "ascii", write_through=True))
    rtsnn("classify one.npy --model m")
    assert rb"ros\xe9" in printed.getvalue()


def test_a_label_in_another_letter_case_is_the_same_label(rtsnn):
    write_table("a.csv", features() | {"label": ["ANT", "ant.", *NAMES[2:-2], "a", "A"]})
    assert json.loads(rtsnn("train a.csv --out m --json"))["classes"] == ["A", "a", "ant", "bee", "cat"]


@pytest.mark.parametrize(
    "labels", [["007", "010", "7"], ["#1", "b", "c"], ["#00f", "#0f0", "#f00"], ["1 g", "1 kg", "1 mg"], [1, 2, 30]]
)
@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_labels_are_kept_as_they_were_typed(rtsnn, labels, suffix):
    save_table(f"a.{suffix}", {"label": labels * 40} | features())
    trained = json.loads(rtsnn(f"train a.{suffix} --out m --holdout 0 --json"))
    assert (trained["classes"], trained["examples"]) == (labels, 120)


@pytest.mark.parametrize("suffix", ["csv.gz", "jsonl", "jsonl.gz", "parquet", "xlsx"])
def test_each_format_trains_the_model_that_csv_does(rtsnn, suffix):
    for name in "a.csv", f"a.{suffix}":
        save_table(name, {name: row.round(6) for name, row in features().items()} | {"animal": NAMES})
        rtsnn(f"train {name} --out {name}.m --holdout 0")
    plain, other = Classifier.load("a.csv.m"), Classifier.load(f"a.{suffix}.m")
    assert other.feature_names_in_.tolist() == list("vwxyz")
    np.testing.assert_array_equal(other.predict_proba(ROWS), plain.predict_proba(ROWS))


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp1252", ["sétosa", "versicolor", "virginica"]),
        ("cp1251", ["покой", "прыжки", "ходьба"]),
        ("cp932", ["止まる", "歩く", "走る"]),
        ("utf-16", ["Äpfel", "ходьба", "走る"]),
    ],
)
def test_labels_saved_by_windows_are_read_as_typed(rtsnn, encoding, labels):
    write_table("a.csv", features() | {"label": labels * 40})
    Path("a.csv").write_bytes(Path("a.csv").read_text().encode(encoding))
    assert json.loads(rtsnn("train a.csv --out m --holdout 0 --json"))["classes"] == labels


@pytest.mark.parametrize("odd", ["run/0.csv", "walk/1.csv"])
def test_a_column_that_is_empty_in_one_log_is_left_out_of_all(rtsnn, odd):
    for number in range(4):
        name = Path("logs", ("run", "walk")[number // 2], f"{number % 2}.csv")
        name.parent.mkdir(parents=True, exist_ok=True)
        bearing, force = np.random.default_rng(number).normal(size=(2, 200))
        write_table(
            name, {"time": np.arange(200) / 50, "bearing": [""] * 200 if name.match(odd) else bearing, "f": force}
        )
    rtsnn("train logs --out m")
    assert Classifier.load("m").feature_names_in_.tolist() == ["f"]
    notes = load_dataset(Path("logs"), Wanted(), "train").notes
    assert notes == (f"left out 'bearing', since logs/{odd} has no numbers there",)


def test_pictures_are_drawn_with_labels_as_typed(rtsnn):
    np.savez("set.npz", x=IMAGES, y=[f"$\\bad{label}$" for label in LABELS])
    np.save("one.npy", IMAGES[0])
    rtsnn("train set.npz --out m --holdout 0")
    rtsnn("evaluate m set.npz --plot confusion.svg")
    rtsnn("classify one.npy --model m --plot recall.svg")
    for name in "confusion.svg", "recall.svg":
        assert f"$\\bad{LABELS[0]}$" in Path(name).read_text()
    model = Classifier().fit(ROWS, NAMES)
    for cue in ROWS[0], model.recall(ROWS[0]).spikes:
        model.recall(cue).draw("row.svg")
        assert "label: ant" in Path("row.svg").read_text()


def test_teaching_a_file_and_a_daemon_from_nothing(rtsnn):
    write_folders()
    with Daemon("classifier") as daemon:
        for where in "--model m", f"--connect {daemon.endpoint}":
            rtsnn(f"teach zero pictures/n0 {where}")
            assert rtsnn(f"teach one pictures/n1 {where}").endswith("knows one, zero\n")
            assert all(": one (" in line for line in rtsnn(f"classify pictures/n1 {where}").splitlines())
            assert "n9" in rtsnn(f"teach pictures {where}")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("a,b,label\n1,2,x\n3,,y\n", "line 3 has no number in 'b'"),
        ("a,b,label\n1,2,x\n3,4,\n", "line 3 has no label"),
        ("a,b\n1.5,2\n3,4\n5,6\n", "--label"),
        ("a,label\n", "a.csv"),
        ("a,b,label\n<0.5,2,x\n" + "3,4,x\n5,6,y\n" * 3, "line 2 has no number in 'a', but '<0.5'"),
        ("a,b,label\nbad,2,x\n" + "3,4,x\n5,6,y\n" * 3, "line 2 has no number in 'a', but 'bad'"),
        ("a,b,label\nbad,2.5,0\n" + "3,4,0\n5,6,1\n" * 3, "'bad,2.5,0' is neither a header"),
        ("a,c,label\n" + "3,red,x\n5,red,y\n" * 9 + "4,dark, red,x\n", "line 20 has more cells"),
        ("a,c,label\n" + "3,red,x\n5,dark, red,y\n" * 9, "line 3 has more cells"),
        ("a,b,label\n" + "3,4,0\n5,6,1\n" * 9 + "3,4,5,1\n", "line 20 has more cells"),
    ],
)
def test_a_bad_table_is_refused_and_nothing_is_written(rtsnn, text, complaint):
    Path("a.csv").write_text(text)
    assert complaint in rtsnn("train a.csv --out m", fails=True)
    assert [path.name for path in Path().iterdir()] == ["a.csv"]


def test_bad_files_are_named(rtsnn):
    rtsnn(f"train {write_npz()} --out m --holdout 0")
    np.savez("objects.npz", x=np.array([{}]), y=[1])
    np.save("narrow.npy", ROWS)
    for name in "cut.npz", "cut.png", "cut-images-idx3-ubyte":
        Path(name).write_bytes(b"PK\3\4")
    for name in "objects.npz", "narrow.npy", "cut.npz", "cut.png", "cut-images-idx3-ubyte", "absent.png":
        assert name in rtsnn(f"classify {name} --model m", fails=True)
        assert name in rtsnn(f"train {name} --out other", fails=True)
    assert "not an rtsnn model" in rtsnn("evaluate set.npz set.npz", fails=True)
