from dataclasses import replace

import numpy as np
import pytest

from rtsnn import InputError
from rtsnn.io.opening import open_sink, open_source
from rtsnn.io.reading import ReadOptions
from tests.streams import load_recording

SAMPLES = np.random.default_rng(0).uniform(0, 200, (50_000, 3))


def convert(tmp_path, array, change):
    np.save(tmp_path / "a.npy", array)
    with open_source(tmp_path / "a.npy", ReadOptions(rate=1)) as source, open_sink(tmp_path / "b.npy", source) as write:
        for block in source.blocks():
            write(replace(block, samples=change(block.samples)))
    return np.load(tmp_path / "b.npy")


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "u1", "i2", "i4", "i8"])
@pytest.mark.parametrize("array", [SAMPLES, np.asfortranarray(SAMPLES), SAMPLES[:, 0], SAMPLES[:, :1], SAMPLES[:0]])
def test_an_array_keeps_its_shape_type_and_values(array, dtype, tmp_path):
    array = array.astype(dtype)
    np.testing.assert_array_equal(convert(tmp_path, array, lambda samples: samples), array, strict=True)


@pytest.mark.parametrize("dtype", ["i2", "i4", "u1"])
def test_integers_saturate(dtype, tmp_path):
    limits = np.iinfo(dtype)
    extremes = convert(tmp_path, np.array([0, 2], dtype), lambda samples: (samples - 1) * 1e12)
    assert extremes.tolist() == [limits.min, limits.max]


def test_columns_are_chosen_by_number(tmp_path):
    np.save(tmp_path / "a.npy", SAMPLES)
    np.testing.assert_array_equal(load_recording(tmp_path / "a.npy", columns=["3", "1"]).samples, SAMPLES[:, [2, 0]])


@pytest.mark.parametrize(
    ("array", "size", "message"),
    [
        (SAMPLES.T, None, "transpose"),
        (np.zeros((4, 3, 2)), None, r"\(frames, channels\)"),
        (np.zeros(4, complex), None, "real numbers"),
        (np.array([{}]), None, "real numbers"),
        (SAMPLES, 1000, "cut short"),
        (SAMPLES, 20, "not a .npy array"),
    ],
)
def test_an_unusable_array_is_refused_with_a_remedy(array, size, message, tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, array)
    path.write_bytes(path.read_bytes()[:size])
    with pytest.raises(InputError, match=message):
        load_recording(path)
