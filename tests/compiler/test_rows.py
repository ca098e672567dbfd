import numba
import numpy as np
import pytest

from rtsnn.compiler.rows import ROW, product


@numba.njit
def multiply(result, start, factors, rows):
    product(result, start, factors, rows)


@pytest.mark.parametrize("shape", [(1,), (56,), (2, 1), (6, 37)])
def test_a_product_matches_numpy_and_leaves_later_rows_alone(shape):
    random, height = np.random.default_rng(0), shape[0] if len(shape) == 2 else 1
    factors, rows, start = (random.standard_normal(size, np.float32) for size in (shape, (shape[-1], ROW), (8, ROW)))
    result = np.zeros_like(start)
    multiply(result, start, factors, rows)
    np.testing.assert_allclose(result[:height], start[:height] + factors @ rows, atol=1e-5)
    assert not result[height:].any()
