"""`Monitor` and `RemoteMonitor` behave alike, and the daemon keeps its promises."""

import subprocess
import sys
from contextlib import ExitStack

import msgspec
import numpy as np
import pandas as pd
import pytest

from rtsnn import EventSubscriber, InputError, Monitor, RemoteMonitor
from rtsnn.demo.pump import RATE
from rtsnn.fhn.checkpoint import StaleCheckpointError
from rtsnn.monitor.model import FILE
from rtsnn.protocol.arrays import Array
from rtsnn.protocol.classifier import MonitorSettings
from rtsnn.protocol.streams import Chunk
from rtsnn.server.monitor import _HostedMonitor
from tests.daemons import Daemon, wait_until
from tests.machines import NORMAL, pump, pump_monitor, troubled, watch

STREAM = troubled()


@pytest.fixture(scope="module")
def daemon():
    with Daemon("classifier") as daemon:
        yield daemon


@pytest.fixture(params=["local", "remote"])
def make(request):
    if request.param == "local":
        yield Monitor
        return
    endpoint = request.getfixturevalue("daemon").endpoint
    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(RemoteMonitor(endpoint, *args, **options))


@pytest.fixture(scope="module")
def expected():
    alarms = watch(pump_monitor(), STREAM)
    assert [alarm.end is None for alarm in alarms] == [True, False] * 2
    return alarms


@pytest.mark.parametrize("seed", range(3))
def test_any_cuts_and_checkpoints_give_the_same_alarms(make, expected, seed):
    cuts = np.sort(
        [0, 0, 1, 2, *np.random.default_rng(seed).integers(len(STREAM), size=6**seed), *range(12_100, 12_110)]
    )
    monitors, alarms = [make(RATE).learn(NORMAL), pump_monitor()], []
    for chunk in np.split(STREAM, cuts):
        alarms += monitors[0].process(chunk)
        monitors[0].score(chunk)
        monitors[1].restore(monitors[0].checkpoint())
        monitors.reverse()
    assert alarms == expected
    np.testing.assert_array_equal(monitors[0].scores, monitors[1].scores)


@pytest.mark.parametrize("ending", ["flush", "reset"])
def test_a_stream_starts_afresh(make, expected, ending):
    monitor = make(RATE).learn(NORMAL)
    monitor.process(STREAM[:20_000])
    getattr(monitor, ending)()
    assert monitor.process(STREAM) == expected


def test_a_lesson_or_another_sensitivity_mid_stream_clears_an_alarm(make):
    for change in lambda monitor: monitor.learn(1.5 * pump(2)), lambda monitor: setattr(monitor, "sensitivity", 0):
        monitor = make(RATE).learn(NORMAL)
        (alarm,) = monitor.process(1.5 * pump(1, seed=2))
        change(monitor)
        (cleared,) = monitor.process(1.5 * pump(2, seed=3))
        assert alarm.start == cleared.start < RATE <= cleared.end


def test_refusals_name_the_cause_and_change_nothing(make, expected):
    monitor = make(RATE)
    for call, given, complaint in (
        (monitor.process, STREAM, "learnt nothing"),
        (monitor.learn, NORMAL[:63], "too little normal data; give at least 64"),
        (monitor.learn, np.full(1000, np.nan), "missing samples"),
        (monitor.learn, NORMAL[None], "transpose"),
    ):
        with pytest.raises(InputError, match=complaint):
            call(given)
    alarms = monitor.learn(NORMAL).process(STREAM[:20_000])
    for call, given, complaint in (
        (monitor.process, np.zeros((10, 2)), "shape"),
        (monitor.learn, [], "no frames"),
        (monitor.restore, b"junk", "not a monitor's checkpoint"),
        (monitor.restore, Monitor(RATE).learn(2 * NORMAL).checkpoint(), "other settings"),
        (lambda value: setattr(monitor, "sensitivity", value), 2, "from 0 to 1"),
    ):
        with pytest.raises(InputError, match=complaint):
            call(given)
    assert alarms + monitor.process(STREAM[20_000:]) == expected


def test_a_data_frame_gives_its_signal_columns(make, expected):
    def frame(samples):
        return pd.DataFrame({"time": np.arange(len(samples)) / RATE, "x": samples, "note": "ok"})

    assert make(RATE).learn(frame(NORMAL)).process(frame(STREAM)) == expected


def test_each_alarm_comes_once_across_kills_to_the_sender_and_a_subscriber(expected):
    with (
        Daemon("classifier") as daemon,
        EventSubscriber(daemon.endpoint, "pump") as subscriber,
        RemoteMonitor.of(pump_monitor(), daemon.endpoint, name="pump") as monitor,
    ):
        alarms, noticed = [], []
        for part in np.split(STREAM, [18_000, 52_000]):
            alarms += watch(monitor, part, 600)
            while news := subscriber.receive(0.5):
                noticed.append(news.event)
            daemon.restart()
            wait_until(
                lambda: (
                    monitor.process([]) == [] and not subscriber.receive(0.1) and daemon.status().named[0].subscribers
                )
            )
    assert alarms == noticed == expected


def test_an_alarm_stands_through_an_upgrade(expected):
    first = pump_monitor()
    first.process(STREAM[:18_000])
    older = msgspec.msgpack.encode([b"older", *msgspec.msgpack.decode(first.checkpoint())[1:]])
    hosted = _HostedMonitor(MonitorSettings(sample_rate=RATE), FILE.encode(first._normal))
    with pytest.raises(StaleCheckpointError):
        hosted.restore(older)
    alarms = hosted.apply(Chunk(samples=Array.pack(STREAM[18_000:]))).alarms
    assert [(alarm.start, alarm.end is None) for alarm in alarms] == [(a.start, a.end is None) for a in expected[1:]]


def test_alarms_are_counted_and_watched(daemon, expected):
    before = daemon.status().counts
    with RemoteMonitor.of(pump_monitor(), daemon.endpoint, name="pump") as monitor:
        command = [sys.executable, "-m", "rtsnn", "watch", "--classifier", daemon.endpoint, "--seconds", "3"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watcher:
            wait_until(lambda: daemon.status().named[0].subscribers, 60)
            monitor.process(STREAM[:52_000])
            shown = watcher.communicate()[0]
    after = daemon.status().counts
    assert [after[name] - before[name] for name in ("alarms_raised", "alarms_cleared")] == [2, 1]
    assert f"{expected[0].reason}: ended" in shown
    assert f"{expected[2].reason}: ALARM" in shown
