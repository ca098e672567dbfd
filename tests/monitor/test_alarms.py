"""What raises an alarm, what it says, and what does not."""

import re

import numpy as np
import pytest

from rtsnn import Monitor
from rtsnn.demo.pump import RATE, ringing
from rtsnn.demo.sensors import heartbeats
from tests.machines import NORMAL, pump, pump_monitor, raised, troubled, watch

TIME = np.arange(RATE) / RATE
TROUBLES = {
    r"1\.5 to 3 kHz is \d+ dB above": lambda x: x + ringing(RATE),
    r"the swings are [5-7] dB above": lambda x: 2 * x,
    r"the swings are 1\d dB below": lambda x: x / 4,
    r"the level is \d.* above": lambda x: x + 6,
    r"46\.9 to 93\.8 Hz is \d+ dB above": lambda x: x + 2 * np.sin(2 * np.pi * 70 * TIME),
    r"flat at 0$": np.zeros_like,
    r"railed at 10$": lambda x: np.full_like(x, 10),
    r"samples are missing": lambda x: x * np.nan,
    r"a spike is": lambda x: x + 20 * (np.arange(RATE) == 20),
}


def ecg(frames, seed):
    random = np.random.default_rng(seed)
    return heartbeats(frames, random)[0] + random.normal(0, 0.02, frames)


def trio(frames, seed):
    """Three sensors on one slow, random swing."""
    random = np.random.default_rng(seed)
    swing = np.convolve(random.normal(size=frames + 19), np.hanning(20), "valid")
    return swing[:, None] * [1, 2, -1] + random.normal(0, 0.2, (frames, 3))


@pytest.mark.parametrize("reason", TROUBLES)
def test_a_trouble_is_raised_once_named_and_cleared_once(reason):
    samples = pump(4)
    samples[RATE : 2 * RATE] = TROUBLES[reason](samples[RATE : 2 * RATE])
    monitor = pump_monitor()
    first, last = watch(monitor, samples)
    assert re.search(reason, first.reason), first
    assert (first.end, first.channel, last.start, last.reason) == (None, 0, first.start, first.reason)
    assert -monitor.latency < first.start - RATE < 0.1 * RATE
    assert first.start < last.end <= 2 * RATE + 2 * monitor.latency
    assert last.score >= first.score >= 1
    assert monitor.flush() == []


def test_an_odd_heartbeat_and_a_missing_one_are_found():
    monitor, samples = Monitor(360).learn(ecg(20_000, 0)), ecg(30_000, 1)
    peaks = heartbeats(30_000, np.random.default_rng(1))[1]
    samples[peaks[30] + 50 : peaks[30] + 130] *= -1
    samples[peaks[70] - 100 : peaks[70] + 150] = np.random.default_rng(2).normal(0, 0.02, 250)
    starts = [alarm.start for alarm in raised(watch(monitor, samples))]
    np.testing.assert_allclose(starts, peaks[[30, 70]], atol=600)
    assert abs(monitor.score(samples[:15_000]).argmax() - peaks[30] - 90) < 60


@pytest.mark.parametrize("broken", range(3))
def test_the_channel_that_stops_agreeing_is_the_one_named(broken):
    monitor, samples = Monitor(100, 3, names="abc").learn(trio(8000, 0)), trio(6000, 1)
    samples[3000:, broken] = trio(3000, 2)[:, broken]
    (alarm,) = watch(monitor, samples)
    assert (alarm.channel, alarm.reason[:-1]) == (broken, "it no longer agrees with ")
    assert abs(alarm.start - 3000) < 50


def test_a_second_trouble_is_not_hidden_by_the_first():
    samples = trio(6000, 1)
    samples[2000:, 0], samples[4000:, 2] = 0, np.nan
    alarms = watch(Monitor(100, 3).learn(trio(8000, 0)), samples)
    assert [(alarm.channel, alarm.start // 100) for alarm in alarms] in ([(0, 20), (2, 40)], [(0, 19), (2, 40)])


@pytest.mark.parametrize("seed", range(3))
def test_a_healthy_machine_is_quiet_through_lost_samples(seed):
    samples, random = pump(20, seed + 1), np.random.default_rng(seed)
    samples[random.integers(len(samples), size=200)] = np.nan
    for start in random.integers(len(samples), size=10):
        samples[start : start + 8] = np.nan
    assert watch(pump_monitor(), samples) == []


def test_a_lasting_fault_stays_raised_and_flush_ends_it():
    monitor = pump_monitor()
    (alarm,) = watch(monitor, 2 * pump(30))
    assert [(each.start, each.end) for each in monitor.flush()] == [(alarm.start, 30 * RATE)]
    assert len(watch(monitor, 2 * pump(1))) == 1


def test_a_trouble_at_the_very_end_is_told_by_flush():
    monitor = pump_monitor()
    assert watch(monitor, np.r_[pump(1), np.zeros(50)]) == []
    assert [alarm.end for alarm in monitor.flush()] == [None, RATE + 50]


def test_a_fault_that_comes_and_goes_does_not_chatter():
    samples = pump(40) + np.tile(np.r_[3 * ringing(RATE // 20), np.zeros(RATE - RATE // 20)], 40)
    assert 1 <= len(raised(watch(pump_monitor(), samples))) <= 4


def test_sensitivity_moves_the_limit_both_ways():
    def count(samples, sensitivity):
        monitor = pump_monitor()
        monitor.sensitivity = sensitivity
        return len(raised(watch(monitor, samples)))

    assert (count(1.05 * pump(3), 0.5), count(1.05 * pump(3), 0.9) > 0) == (0, True)
    assert (count(1.5 * pump(3), 0.5), count(1.5 * pump(3), 0)) == (1, 0)


def test_a_learnt_false_alarm_stays_quiet_and_others_are_still_raised():
    def knocked(seed):
        samples = pump(3, seed)
        samples[RATE : RATE + 600] += 3 * ringing(600)
        return samples

    monitor = pump_monitor()
    _, alarm = watch(monitor, knocked(1))
    monitor.learn(knocked(1)[alarm.start : alarm.end])
    for samples, alarms in (knocked(1), 0), (knocked(2), 0), (1.5 * pump(2), 1), (pump(2) + 3, 1):
        monitor.reset()
        assert len(raised(watch(monitor, samples))) == alarms


def test_two_regimes_and_the_changes_between_them_are_normal_but_a_third_is_not():
    monitor = pump_monitor().learn(3 * pump(3, seed=5))
    assert watch(monitor, np.r_[pump(2), 3 * pump(4, seed=6), pump(2, seed=7)]) == []
    assert len(watch(monitor, 9 * pump(1))) == 1


def test_one_glitch_in_the_normal_data_does_not_deafen_it():
    glitched = NORMAL + 30 * (np.arange(len(NORMAL)) == 9000)
    assert len(watch(Monitor(RATE).learn(glitched), 1.5 * pump(2))) == 1


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (1e-3, 1e6)])
def test_units_and_offset_do_not_matter(scale, offset):
    alarms = watch(Monitor(RATE).learn(NORMAL * scale + offset), troubled() * scale + offset)
    np.testing.assert_allclose([a.start for a in alarms], [a.start for a in watch(pump_monitor(), troubled())], atol=64)


def test_a_constant_is_normal_if_it_was_learnt():
    monitor = Monitor(1).learn(np.full(200, 5))
    assert watch(monitor, np.full(5000, 5)) == []
    assert "above normal" in watch(monitor, np.arange(6, 40))[0].reason


def test_lessons_cannot_grow_the_memory_past_its_bound():
    monitor, sizes = Monitor(1).learn(pump(0.1)), []
    for number in range(1, 16):
        monitor.learn(pump(0.2, number) + 10 * number)
        sizes.append(len(monitor._normal.channels[0].memories[0].windows))
    assert sizes[-1] == sizes[-5] == max(sizes)
