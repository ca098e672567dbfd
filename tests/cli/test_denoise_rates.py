"""Files whose channels have different rates."""

from pathlib import Path

import numpy as np
import pytest

from tests.tables import load_table, save_table

FAST, SLOW = np.arange(4000) / 400, np.delete(np.arange(2100) / 150, range(900, 1000))
NOISE = np.random.default_rng(0).normal(0, 0.1, (2, 4000))
PARTS = (
    {"Time (s)": FAST, "force": np.sin(2 * np.pi * 50 * FAST) + NOISE[0]},
    {"Time 2 (s)": SLOW, "height": np.sin(2 * np.pi * 50 * SLOW) + NOISE[1, :2000]},
)


def save_both(name):
    save_table(name, PARTS[0] | {key: [*values.tolist(), *[None] * 2000] for key, values in PARTS[1].items()})


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_each_channel_is_cleaned_by_its_own_clock_as_it_would_be_alone(rtsnn, suffix):
    save_both(f"both.{suffix}")
    rtsnn(f"denoise both.{suffix} out.{suffix} --mains-hz 50 --lookahead-s 0")
    together = load_table(f"out.{suffix}")
    for number, part in enumerate(PARTS):
        save_table(f"{number}.{suffix}", part)
        rtsnn(f"denoise {number}.{suffix} alone{number}.{suffix} --mains-hz 50 --lookahead-s 0")
        (clock, times), (signal, alone) = load_table(f"alone{number}.{suffix}").items()
        assert together[clock][: len(times)] == part[clock].tolist()
        assert together[signal][: len(alone)] == alone
        assert np.std(alone[-500:]) < 0.2


def test_a_frequency_too_high_for_a_slow_channel_applies_only_to_the_others(rtsnn):
    save_table("both.csv", PARTS[0] | {"Time 2 (s)": FAST * 400, "height": NOISE[1]})
    rtsnn("denoise both.csv out.csv --mains-hz 50")
    assert np.std(load_table("out.csv")["height"]) < 0.05


@pytest.mark.parametrize("flag", ["--drift-hz 0.4", "--set drift_hz=0.4", "--set drift_hz=2", "--set mains_hz=50"])
def test_a_slow_channel_is_cleaned_as_if_a_frequency_that_it_cannot_take_had_not_been_given(rtsnn, flag):
    save_table("both.csv", PARTS[0] | {"Time 2 (s)": FAST * 400, "height": NOISE[1] + np.sin(FAST)})
    rtsnn("denoise both.csv plain.csv")
    rtsnn(f"denoise both.csv out.csv {flag}")
    plain, out = load_table("plain.csv"), load_table("out.csv")
    assert out["height"] == plain["height"]
    assert out["force"] != plain["force"]


def test_a_format_of_one_rate_takes_the_channels_of_one(rtsnn):
    save_both("both.csv")
    assert "400 Hz and 150 Hz" in rtsnn("denoise both.csv out.npy", fails=True)
    assert not Path("out.npy").exists()
    rtsnn("denoise both.csv out.npy --columns force")
    assert np.load("out.npy").shape == (4000, 1)
