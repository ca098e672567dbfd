"""What `train` and `evaluate` say of listening, and teaching what to ignore."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.recordings import RATE, amid, call, call_model, clips, machine, machine_model

PARTS, LABELS = clips(call, ["up", "down", "high"], each=2, seed=1)
STREAM, PLACES = amid(PARTS)


def write_clips(parts, labels):
    for number, (clip, label) in enumerate(zip(parts, labels, strict=True)):
        Path("data", label).mkdir(parents=True, exist_ok=True)
        soundfile.write(f"data/{label}/{number}.wav", amid([clip])[0], RATE)


@pytest.fixture
def recording(rtsnn):
    call_model().save("m")
    soundfile.write("long.wav", STREAM, RATE)


def test_clips_that_listen_would_pass_over_are_counted_as_rejected(rtsnn):
    call_model().save("m")
    write_clips(PARTS, ["up", "up", "down", "up", "down", "high"])
    figures = json.loads(rtsnn("evaluate m data --json"))["listening"]
    assert (figures["heard"], figures["wrong"], figures["rejected"]) == (3, 1, 1)
    assert sum(bool(rtsnn(f"listen {path} --model m")) for path in Path("data").glob("*/*")) == 4
    printed = rtsnn("evaluate m data").splitlines()
    assert printed[1] == "listening: 60.00% heard (3 of 5), 1 wrong, 1 rejected"
    assert printed[-1].split()[-3:] == ["2", "1", "0"]


def test_train_reports_listening_and_learns_what_to_ignore(rtsnn):
    write_clips(*clips(call, ["up", "down"]))
    nearly = [clip[: len(clip) * 4 // 5] for clip in clips(call, ["up"], each=8, seed=2)[0]]
    soundfile.write("none.wav", amid(nearly[:5])[0], RATE)
    soundfile.write("other.wav", amid(nearly[5:])[0], RATE)
    assert "listening: 100.00% heard (2 of 2)" in rtsnn("train data --out m")
    assert rtsnn("listen other.wav --model m --sensitivity 1")
    assert "learnt to ignore 1 recording; the model knows down, up" in rtsnn("teach --none none.wav --model m")
    assert json.loads(rtsnn("train data --out n --none none.wav --json"))["held_out"]["listening"]["heard"] == 2
    assert rtsnn("listen other.wav --model m --sensitivity 1") == rtsnn("listen other.wav --model n") == ""
    for line, complaint in (
        ("teach --model m", "either"),
        ("teach up --none none.wav --model m", "either"),
        ("teach --none --model m", "needs recordings"),
        ("teach --none none.wav --model new", "first"),
        ("train data --out none.wav --none none.wav --overwrite", "would overwrite"),
        ("listen other.wav --model m --sensitivity 7", "from 0 to 1"),
    ):
        assert complaint in rtsnn(line, fails=True)


@pytest.mark.parametrize(
    ("header", "separator", "point", "encoding"),
    [("", "\t", ".", "utf-8"), ("start,end,label\n", ",", ".", "utf-8-sig"), ("von;bis;was\n", ";", ",", "utf-16")],
)
def test_a_long_recording_gives_hits_false_events_and_delay(rtsnn, recording, header, separator, point, encoding):
    marked = {0: "up", 2: "down", 3: "up", 4: "down"}  # the second "up" is left out, and two are mislabelled
    lines = (separator.join([*(f"{at / RATE:.3f}".replace(".", point) for at in PLACES[n]), marked[n]]) for n in marked)
    Path("marks").write_text(header + "\r\n".join(lines), encoding)
    figures = json.loads(rtsnn("evaluate m long.wav --annotations marks --json"))["listening"]
    assert [figures[name] for name in ("heard", "wrong", "rejected", "false_events")] == [2, 1, 1, 2]
    assert figures["false_an_hour"] == pytest.approx(2 * 3600 * RATE / len(STREAM))
    assert 0.05 < figures["median_delay_s"] <= figures["longest_delay_s"] < 0.3
    assert "false events: 2, or" in rtsnn("evaluate m long.wav --annotations marks")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("1,2", "line 1 is not"),
        ("1,2,up\n3,x,up", "line 2 is not"),
        ("2,1,up", "from 2 to 1"),
        ("8000,9000,up", "of 9"),
    ],
)
def test_bad_annotations_are_refused_by_line(rtsnn, recording, text, complaint):
    Path("marks").write_text(text)
    assert complaint in rtsnn("evaluate m long.wav --annotations marks", fails=True)


def test_a_header_may_put_the_columns_in_another_order(rtsnn, recording):
    Path("marks").write_text("Label,note,End (s),Start (s)\nUP,the first,1.5,1\n")
    assert "heard (1 of 1)" in rtsnn("evaluate m long.wav --annotations marks")


def test_a_recording_with_nothing_marked_gives_false_events_alone(rtsnn, recording):
    Path("marks").touch()
    assert "false events: 4, or" in rtsnn("evaluate m long.wav --annotations marks")


def test_a_log_with_a_label_column_is_played_whole(rtsnn):
    machine_model().save("m")
    rng, order = np.random.default_rng(1), ["healthy", "rattling", "off", "healthy"]
    runs = [(np.zeros(4000) if label == "off" else machine(label, rng), label) for label in order]
    Path("log.csv").write_text("x,label\n" + "".join(f"{x:.4f},{label}\n" for run, label in runs for x in run))
    figures = json.loads(rtsnn("evaluate m log.csv --json"))["listening"]
    assert [figures[name] for name in ("heard", "wrong", "rejected", "false_events")] == [3, 0, 0, 0]
    assert 0.2 < figures["longest_delay_s"] < 1
    assert rtsnn("listen log.csv --model m --columns x").splitlines()[2].endswith("(no known state)")
