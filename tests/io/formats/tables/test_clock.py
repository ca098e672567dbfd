import numpy as np
import pytest

from rtsnn.io.formats.tables.clock import Clock
from rtsnn.io.opening import open_source
from rtsnn.io.reading import ReadOptions

EVEN = np.arange(2000) / 100


@pytest.fixture
def read(tmp_path):
    def read(times, heading="time (s)", **options):
        noise = np.random.default_rng(0).normal(size=len(times))
        rows = "".join(f"{time},{value:.3f}\n" for time, value in zip(times, noise, strict=True))
        (tmp_path / "log.csv").write_text(f"{heading},x\n{rows}")
        with open_source(tmp_path / "log.csv", ReadOptions(**options)) as source:
            (block,) = source.blocks()
            gaps = {} if block.gaps is None else {row: block.gaps[row] for row in np.flatnonzero(block.gaps)}
            return source, gaps

    return read


@pytest.mark.parametrize(
    ("times", "rate"),
    [
        pytest.param(EVEN + np.random.default_rng(1).uniform(-0.003, 0.003, 2000), 100, id="jitter"),
        pytest.param(np.round(np.arange(2000) / 360, 3), 360, id="rounded to milliseconds"),
        pytest.param(np.floor(EVEN), 100, id="a clock that ticks once a second"),
        pytest.param(np.arange(2000) // 10 / 10 + np.arange(2000) % 10 * 1e-4, 100, id="packets"),
        pytest.param(EVEN + np.random.default_rng(1).uniform(-0.03, 0.03, 200).repeat(10), 100, id="jittery packets"),
        pytest.param(EVEN + np.random.default_rng(1).normal(0, 0.02, 2000), 100, id="jitter of several steps"),
        pytest.param(np.arange(2000) * 100 % 2**16, 0.01, id="a timer that wraps"),
        pytest.param(EVEN - np.arange(2000) // 12 % 8 * 0.005, 100, id="packets that drift and then catch up"),
        pytest.param(EVEN[::-1], 100, id="newest first"),
        pytest.param(np.where(np.arange(2000) % 7 == 3, np.nan, EVEN), 100, id="rows without a time"),
    ],
)
def test_uneven_times_give_the_true_rate_and_no_gaps(times, rate, read):
    source, gaps = read(times)
    assert source.sample_rate == pytest.approx(rate, rel=0.06 if times[1] == times[0] else 0.01)
    assert gaps == {}


def test_lost_rows_and_a_restarted_clock_are_gaps(read):
    source, gaps = read(np.concatenate([np.delete(EVEN, [100, *range(501, 901)]), EVEN[:50]]))
    assert source.sample_rate == 100
    assert gaps == {100: 1, 500: 400, 1599: np.inf}


def test_a_gap_is_seen_through_jitter(read):
    times = EVEN + np.random.default_rng(1).uniform(-0.02, 0.02, 200).repeat(10)
    assert read(np.delete(times, range(505, 535)))[1] == {505: pytest.approx(30, abs=4)}


@pytest.mark.parametrize(
    ("step", "rate"), [(20, 50), (2000, 0.5), (3906, 256), (10_000, 100), (5e6, 200), (600, 1 / 600)]
)
def test_a_clock_with_no_unit_gets_the_likeliest(step, rate, read):
    source, _ = read(np.arange(100) * step, "timer")
    assert (source.sample_rate, source.rate_is_guess) == (pytest.approx(rate, rel=1e-3), True)


def test_a_gap_between_two_blocks_is_seen():
    clock = Clock.fitting(EVEN)
    assert clock.gaps(EVEN[:100]) is None
    assert clock.gaps(EVEN[105:107]).tolist() == [5, 0]


@pytest.mark.parametrize(
    ("heading", "options", "rate", "guess"),
    [
        ("time", {}, 200, True),
        ("time", {"time_unit": "s"}, 0.2, False),
        ("time", {"rate": 7}, 7, False),
        ("Time [µs]", {}, 200_000, False),
        ("t/min", {}, 1 / 300, False),
        ("micros", {}, 200_000, False),
        ("elapsedMs", {}, 200, False),
    ],
)
def test_the_unit_comes_from_a_flag_the_heading_or_a_declared_guess(heading, options, rate, guess, read):
    source, _ = read(np.arange(100) * 5, heading, **options)
    assert (source.sample_rate, source.rate_is_guess) == (pytest.approx(rate), guess)


def test_a_spreadsheets_serial_dates_are_days(read):
    assert read(45_353 + np.arange(100) / 1440, "time")[0].sample_rate == pytest.approx(1 / 60)


@pytest.mark.parametrize("heading", ["T", "response time (ms)", "speed (m/s)", "level"])
def test_a_measurement_is_not_time_whatever_its_name(heading, read):
    source, _ = read(np.round(np.random.default_rng(2).normal(20, 1, 100), 2), heading)
    assert (source.names, source.sample_rate) == ([heading, "x"], None)


def test_a_counter_gives_no_rate_and_time_none_makes_a_ramp_a_signal(read):
    source, _ = read(np.arange(600) % 256, "X")
    assert (source.names, source.sample_rate) == (["x"], None)
    assert read(EVEN, "position", time="none")[0].names == ["position", "x"]
