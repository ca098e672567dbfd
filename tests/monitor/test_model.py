import pickle
import tracemalloc

import numpy as np
import pytest
from msgspec.structs import replace

from rtsnn import Classifier, InputError, Monitor
from rtsnn.monitor.model import FILE
from tests.machines import pump_monitor, troubled, watch


def test_a_saved_or_pickled_monitor_gives_the_same_alarms(tmp_path):
    monitor, samples = pump_monitor(), troubled()
    monitor.save(tmp_path / "pump.rtsnn")
    loaded = Monitor.load(tmp_path / "pump.rtsnn")
    assert watch(loaded, samples[:20_000]) == watch(monitor, samples[:20_000]) != []
    assert watch(pickle.loads(pickle.dumps(loaded)), samples[20_000:]) == watch(monitor, samples[20_000:])
    np.testing.assert_array_equal(loaded.score(samples), monitor.score(samples))


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda content: content[:-9], "truncated or damaged"),
        (lambda content: content[:500] + b"\xff" + content[500:], "truncated or damaged"),
        (lambda content: content[:8] + b"\x09" + content[9:], "newer version"),
        (lambda content: b"RTSNNMDL" + content[8:], "not an rtsnn monitor"),
        (lambda content: b"", "not an rtsnn monitor"),
    ],
)
def test_a_damaged_file_is_refused_by_name(tmp_path, spoil, complaint):
    (path := tmp_path / "pump.rtsnn").write_bytes(spoil(FILE.encode(pump_monitor()._normal)))
    with pytest.raises(InputError, match=f"pump.rtsnn is .*{complaint}"):
        Monitor.load(path)


def test_a_monitor_is_not_taken_for_a_classifier(tmp_path):
    pump_monitor().save(tmp_path / "pump.rtsnn")
    with pytest.raises(InputError, match="not an rtsnn model"):
        Classifier.load(tmp_path / "pump.rtsnn")


@pytest.mark.parametrize(
    "change",
    [
        {"level": 12},
        {"view": 2},
        {"spread": 0.0},
        {"usual": np.nan},
        {"reaches": np.zeros(128, np.float32)},
        {"windows": np.full((128, 16), np.inf, np.float32)},
        {"windows": np.zeros((0, 16), np.float32), "reaches": np.zeros(0, np.float32)},
    ],
    ids=lambda change: ", ".join(change),
)
def test_a_whole_file_with_impossible_contents_is_refused(change):
    normal = pump_monitor()._normal
    first, *others = normal.channels[0].memories
    spoilt = replace(normal, channels=[replace(normal.channels[0], memories=[replace(first, **change), *others])])
    with pytest.raises(InputError, match="not a valid monitor"):
        FILE.decode(FILE.encode(spoilt), "it")


@pytest.mark.parametrize("seed", range(3))
def test_wild_samples_leave_scores_finite_and_checkpoints_sound(seed):
    random, monitor = np.random.default_rng(seed), pump_monitor()
    for size in random.choice([0, 1e-300, 1, 1e30, 1e307, np.nan, np.inf], 30):
        chunk = size * np.ones(random.integers(3000)) * random.choice([-1, 1, 0.5])
        monitor.process(chunk)
        monitor.restore(monitor.checkpoint())
        assert np.isfinite(monitor.score(chunk)).all()


def test_memory_does_not_grow_with_the_stream():
    monitor, chunk = pump_monitor(), troubled()[::30].copy()
    monitor.process(chunk)
    tracemalloc.start()
    for _ in range(200):
        monitor.process(chunk)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300_000
