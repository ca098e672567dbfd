import numpy as np
import pytest

from rtsnn.columns import column_roles

ROWS = np.arange(400)
NOISE = np.random.default_rng(0).normal(size=400)


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("when", np.datetime64("2024-01-01") + ROWS, "clock"),
        ("SampleTimeFine", ROWS * 16_667 % 2**22, "clock"),
        ("X_Value.1", ROWS / 1000, "clock"),
        ("timestamp", ROWS + 2 * NOISE, "clock"),
        ("seconds since boot", ROWS / 10, "clock"),
        ("unix", 1.7e9 + ROWS, "clock"),
        (3, ROWS / 1000, "clock"),
        ("n", ROWS % 256, "counter"),
        ("index", ROWS * 3, "counter"),
        ("on", NOISE > 0, "flag"),
        ("gear", ROWS // 100, "flag"),
        ("status", np.rint(NOISE * 100), "flag"),
        ("note", np.array(["a"] * 400, object), "text"),
        ("level", ROWS // 100 * 1.0, "signal"),
        ("response time (ms)", 20 + NOISE, "signal"),
        ("skin (uS)", ROWS + NOISE / 9, "signal"),
        ("T", ROWS + NOISE / 9, "signal"),
        ("mostly missing", np.where(ROWS % 50, np.nan, NOISE), "signal"),
    ],
)
def test_a_column_is_judged_by_its_name_and_values(name, values, role):
    assert column_roles(["x", name], [NOISE, values]) == ["signal", role]


def test_only_a_first_column_is_a_clock_for_rising_unevenly():
    rising = ROWS + NOISE / 9
    assert column_roles(["a", "b"], [rising, rising]) == ["clock", "signal"]
    assert column_roles(["height", "time"], [rising, ROWS / 9]) == ["signal", "clock"]
    assert column_roles(["X", "a", "X", "b"], [ROWS / 9, NOISE, ROWS / 7, NOISE]) == ["clock", "signal"] * 2
    assert column_roles(["a"], [rising]) == ["signal"]


def test_a_table_of_nothing_but_flags_is_a_logic_trace_and_one_of_clocks_has_no_signal():
    assert column_roles(["time", "d0", "d1"], [ROWS / 9, NOISE > 0, NOISE < 1]) == ["clock", "signal", "signal"]
    assert column_roles(["time", "timer"], [ROWS / 9, ROWS * 7]) == ["clock", "clock"]
