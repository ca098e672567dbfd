"""Samples as people hold them."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from rtsnn import Denoiser, InputError, denoise
from tests.fhn.signals import noise, tones

NOISY = 60 + 30 * tones(2000) + noise(2000, 4)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "uint16", "uint32", "int64", "uint64", ">u2"])
def test_any_integer_type_comes_back_rounded(dtype):
    counts = np.rint(NOISY).clip(0, 127)
    cleaned = denoise(counts.astype(dtype), 100)
    np.testing.assert_array_equal(
        cleaned, np.rint(denoise(counts, 100)).astype(np.dtype(dtype).newbyteorder("=")), strict=True
    )


def test_integers_that_float64_cannot_hold_are_refused_in_any_chunk():
    denoiser = Denoiser(100)
    denoiser.process(np.arange(5))
    with pytest.raises(InputError, match=r"2\*\*53"):
        denoiser.process(np.arange(5) + 2**60)


@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_a_mask_means_missing(dtype):
    values = NOISY.astype(dtype)
    values[500:520] = -9999
    cleaned = denoise(np.ma.masked_equal(values, -9999), 100)
    assert cleaned.dtype == dtype
    np.testing.assert_array_equal(cleaned.mask, values == -9999)
    expected = denoise(np.where(values == -9999, np.nan, values), 100)
    np.testing.assert_allclose(cleaned.astype(float).filled(np.nan), expected, atol=0.5)


@pytest.mark.parametrize("dtype", ["float64", "float32", "Float64", "Int32"])
def test_a_series_keeps_its_index_name_and_type(dtype):
    series = pd.Series(np.rint(NOISY), pd.date_range("2026-01-01", periods=2000, freq="s"), name="level").astype(dtype)
    series.iloc[700] = None
    cleaned = denoise(series, 1)
    assert (cleaned.name, cleaned.dtype) == ("level", series.dtype)
    assert cleaned.index.equals(series.index)
    np.testing.assert_allclose(
        *(x.to_numpy(float, na_value=np.nan) for x in (cleaned, denoise(series.astype(float), 1))), atol=0.5
    )
    assert cleaned.isna().tolist() == series.isna().tolist()
    assert (cleaned - series).std() > 3


def log():
    columns = {"time_s": np.arange(2000) / 100 + noise(2000, 1e-4), "x": NOISY, "note": "ok", "index": np.arange(2000)}
    return pd.DataFrame(
        columns | {"status": np.random.default_rng(0).integers(100, 200, 2000), "y": NOISY[::-1].astype("f4")}
    )


def test_only_a_frames_signal_columns_are_cleaned():
    frame = log()
    cleaned = denoise(frame, 100)
    pd.testing.assert_frame_equal(frame, log())
    pd.testing.assert_frame_equal(cleaned, frame.assign(x=denoise(frame.x, 100), y=denoise(frame.y, 100)))


def test_a_stream_takes_frames_too():
    denoiser, frame = Denoiser(100, channels=2), log()
    pieces = [denoiser.process(frame[start : start + 500]) for start in range(0, 2000, 500)]
    pd.testing.assert_frame_equal(pd.concat(pieces), denoise(frame, 100, lookahead_s=0))
    with pytest.raises(InputError, match="expected 3 signal columns, not 2"):
        Denoiser(100, channels=3).process(frame)
    with pytest.raises(InputError, match="no column of numbers"):
        denoise(frame[["note"]], 100)


def test_pandas_is_never_imported():
    program = "import sys, rtsnn; rtsnn.denoise([1.0, 2], 1); assert 'pandas' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)
