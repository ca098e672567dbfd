import hashlib
import json
import subprocess
import sys
from pathlib import Path

import msgspec
import numpy as np
import pytest

from rtsnn import Classifier, InputError, Listener
from tests.examples import blobs, digits
from tests.recordings import amid, call, clips, gait, gesture, hear, machine

CALLS, CALL_LABELS = clips(call, ["up", "down"], each=3)
KINDS = {
    "image": ({}, digits()[0][:30], digits()[1][:30]),
    "features": ({}, *blobs(each=5)),
    "lif": ({"preset": "patent"}, digits()[0][:30], digits()[1][:30]),
    "events": ({"sample_rate": 8000}, np.array([clip[:2400] for clip in CALLS]), CALL_LABELS),
    "states": ({"sample_rate": 2000}, *map(np.array, clips(machine, ["healthy", "rattling"], each=3, seconds=0.5))),
    "waves": ({"sample_rate": 50}, *map(np.array, clips(gait, ["walking", "lying"], each=3))),
}
HEADER_BYTES = 44


@pytest.fixture(params=KINDS)
def saved(request, tmp_path):
    settings, examples, labels = KINDS[request.param]
    model = Classifier(**settings, passes=3).fit(examples, labels)
    if model.sample_rate:
        model.ignore([np.random.default_rng(0).normal(size=examples.shape[1:])])
    model.save(path := tmp_path / "model.rtsnn")
    return path, model, examples, labels


def test_scores_are_identical_in_a_new_process(saved, tmp_path):
    _, model, examples, _ = saved
    np.save(tmp_path / "examples.npy", examples)
    script = (
        "import numpy, rtsnn; print(rtsnn.Classifier.load('model.rtsnn').classify_many(numpy.load('examples.npy')))"
    )
    printed = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert printed.stdout.strip() == str(model.classify_many(examples))


def test_a_loaded_model_goes_on_learning_as_the_original_would(saved):
    path, model, examples, labels = saved
    both = [one.partial_fit(examples[:5] // 2, labels[:5]) for one in (model, Classifier.load(path))]
    assert np.array_equal(*(one.predict_proba(examples) for one in both))


@pytest.mark.parametrize("kind", ["image", "features", "lif", "events", "states", "gestures"])
def test_models_of_format_1_still_give_their_answers_and_learn(kind, tmp_path):
    folder = Path(__file__).with_name("models")
    recorded = json.loads((folder / "answers.json").read_text())[kind]
    model = Classifier.load(folder / f"{kind}.rtsnn")
    for pool in model._fitted.network.pools:  # today's encoder must fire the spikes that were stored
        codes = model._fitted.network.encoder.encode(pool.traces)
        assert min(pool.similarity(code)[row] for row, code in enumerate(codes)) > 0.98
    match = model.classify(np.array(recorded["example"]))
    assert (match.label, match.confidence) == (recorded["label"], pytest.approx(recorded["confidence"], abs=0.02))
    model.partial_fit(np.array([recorded["example"]]), [match.label]).save(tmp_path / "taught")
    assert Classifier.load(tmp_path / "taught").classify(np.array(recorded["example"])).label == match.label


def test_a_model_of_gestures_in_format_1_still_listens_and_learns_a_new_one():
    model, gravity = Classifier.load(Path(__file__).with_name("models") / "gestures.rtsnn"), np.array([0, 0, 9.81])
    parts, labels = clips(gesture, ["left", "lift", "drop"], each=2, seed=1)
    stream, _ = amid(parts, 100, 0.1, gravity)
    assert [event.label for event in hear(Listener(model), stream)] == list(labels[:4])
    model.partial_fit([clip + gravity for clip in clips(gesture, ["drop"])[0]], ["drop"] * 5)
    assert [event.label for event in hear(Listener(model), stream)] == list(labels)


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda content: content[:-1], "truncated"),
        (lambda content: content[:5], "truncated"),
        (lambda content: content[:-99] + bytes([content[-99] ^ 1]) + content[-98:], "damaged"),
        (lambda content: content[:8] + b"\4" + content[9:], "newer version"),
        (lambda content: b"", "not an rtsnn model"),
        (lambda content: b"label,x\n", "not an rtsnn model"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, damage, complaint):
    Classifier().fit(*blobs()).save(path := tmp_path / "bad.rtsnn")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=f"bad.rtsnn is .*{complaint}"):
        Classifier.load(path)


def corruptions(node):
    """Change one field of a decoded model at a time, in place; yield whether that must be refused."""
    for key in list(node) if isinstance(node, dict) else range(min(len(node), 2)):
        value = node[key]
        if key == "strangers" and not value["data"]:
            continue
        if isinstance(value, dict) and "data" in value:
            rows, *rest = value["shape"]
            changes = [(value | {"shape": [len(value["data"])], "dtype": "uint8"}, True)]
            changes += [(value | {"shape": [0, *rest], "data": b""}, rows > 0 and key not in ("links", "strangers"))]
            changes += [(value | {"data": b"\xff" * len(value["data"])}, key not in ("traces", "codes", "strangers"))]
        elif isinstance(value, dict | list):
            yield from corruptions(value)
            changes = [(type(value)(), False)]
        else:
            changes = [(-1, False), (10**9, False), ("?", False)]
        for node[key], must_refuse in changes:
            yield must_refuse
        node[key] = value


def test_a_wrong_field_with_a_good_checksum_is_refused_or_harmless(saved):
    path, _, examples, _ = saved
    content = path.read_bytes()
    fields, refused = msgspec.msgpack.decode(content[HEADER_BYTES:]), 0
    for must_refuse in corruptions(fields):
        body = msgspec.msgpack.encode(fields)
        path.write_bytes(content[:12] + hashlib.sha256(body).digest() + body)
        try:
            model = Classifier.load(path)
            assert not must_refuse
            assert np.isfinite(model.predict_proba(examples)).all()
        except InputError:
            refused += 1
    assert refused > 40
