import numba
import numpy as np
import pytest

from rtsnn.compiler import lanes as L  # noqa: N812
from rtsnn.compiler.records import WIDTH, aligned, pack, record
from rtsnn.fhn import nodes

FIELDS = record("a b mixed chosen bounded", sums=(np.float32, (2,)))


@numba.njit
def exercise(records, flat):
    node = L.lanes(records[0])
    node.mixed = (node.a + 2) * node.b - L.sqrt(L.absolute(node.a)) / node.b
    node.chosen = L.where(node.a > node.b, 1.5, L.load(flat, 3))
    node.bounded = L.clip(node.a, -0.5, L.maximum(node.b, 0))
    records[0].sums[0], records[0].sums[1] = L.total(node.a), L.largest(node.b)
    L.store(flat, 12, node.a)


@pytest.mark.parametrize("seed", range(5))
def test_operations_match_numpy(seed):
    random = np.random.default_rng(seed)
    records, flat = aligned(1, FIELDS), random.normal(size=24).astype(np.float32)
    a, b = records["a"][0], records["b"][0] = random.normal(size=(2, WIDTH)).astype(np.float32)
    before = flat.copy()
    exercise(records, flat)
    np.testing.assert_allclose(records["mixed"][0], (a + 2) * b - np.sqrt(abs(a)) / b, rtol=1e-5, atol=1e-6)
    np.testing.assert_array_equal(records["chosen"][0], np.where(a > b, 1.5, before[3:11]))
    np.testing.assert_array_equal(records["bounded"][0], np.clip(a, -0.5, np.maximum(b, 0)))
    np.testing.assert_allclose(records["sums"][0], [a.sum(), b.max()], atol=1e-6)
    np.testing.assert_array_equal(flat, np.r_[before[:12], a, before[20:]])


def test_arithmetic_is_on_whole_vectors():
    @numba.njit
    def advance(records, constants):
        node = L.lanes(records[0])
        node.a, node.b = nodes.step(node.a, node.b, node.mixed, L.lanes(constants[0]))

    advance(aligned(1, FIELDS), pack(**nodes.discretise(np.ones(3), -1, 1, 1, 1, 1, 1)))
    assert "fdiv contract <8 x float>" in advance.inspect_llvm(advance.signatures[0])


def test_packing_pads_with_zeros_and_starts_on_a_cache_line():
    records = pack(rank=np.arange(1, 11), same=7)
    assert records["rank"].ravel().tolist() == [*range(1, 11), *[0] * 6]
    assert records["same"].sum() == 70
    assert records.ctypes.data % 64 == 0
