import numba
import numpy as np
import pytest

from rtsnn.compiler.lanes import store
from rtsnn.compiler.records import WIDTH
from rtsnn.fhn.graph import by_block, link_weights, neighbour_sum, ring_distances, watts_strogatz


@pytest.mark.parametrize("nodes", [1, 2, 3, 5, 6, 13, 20, 100])
@pytest.mark.parametrize("rewiring", [0, 0.2, 1])
def test_rewiring_keeps_the_number_of_links(nodes, rewiring):
    links = watts_strogatz(nodes, rewiring, seed=nodes)
    assert (links == links.T).all()
    assert not links.diagonal().any()
    assert links.sum() == nodes * min(4, nodes - 1)


def test_the_seed_decides_the_graph():
    assert (watts_strogatz(20, 0.2, 1) == watts_strogatz(20, 0.2, 1)).all()
    assert (watts_strogatz(20, 0.2, 1) != watts_strogatz(20, 0.2, 2)).any()


def test_a_little_rewiring_shortens_paths_and_keeps_clusters():
    def measure(rewiring):
        links = watts_strogatz(200, rewiring, 0).astype(float)
        reach = np.linalg.matrix_power(links + np.eye(200), 6) > 0
        return reach.mean(), np.trace(links @ links @ links)

    (ring_reach, ring_triangles), (reach, triangles) = measure(0), measure(0.2)
    assert reach > 3 * ring_reach
    assert triangles > 0.4 * ring_triangles


def test_coupling_falls_with_distance():
    weights = link_weights(20, 0.5, 0)
    np.testing.assert_allclose((weights * ring_distances(20))[weights > 0], 1)


@numba.njit
def multiply(links, values, result):
    for block in range(len(links)):
        store(result, block * WIDTH, neighbour_sum(links[block], values))


@pytest.mark.parametrize("nodes", [1, 7, 20, 64])
def test_neighbour_sum_is_the_matrix_product(nodes):
    random = np.random.default_rng(nodes)
    weights = link_weights(nodes, 0.2, 0) * random.normal(size=(nodes, nodes))
    values, result = random.normal(size=nodes).astype(np.float32), np.zeros(nodes + WIDTH, np.float32)
    multiply(by_block(weights), values, result)
    np.testing.assert_allclose(result[:nodes], weights @ values, atol=1e-5)
