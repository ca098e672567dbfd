"""The small-world graph that couples the nodes."""

from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import Lanes, lanes, splat
from rtsnn.compiler.records import WIDTH, aligned, blocks_for, record

NEIGHBOURS = 4
REWIRING = 0.2
LINKS = record("weight", source=np.uint32)


def watts_strogatz(nodes: int, rewiring: float, seed: int) -> np.ndarray:
    """Link each node of a ring to its nearest four, then move each link's far end with probability `rewiring`."""
    random = np.random.RandomState(seed)  # its sequence is frozen, so every NumPy version builds the same graph
    links = ring_distances(nodes) <= NEIGHBOURS // 2
    for step in range(1, NEIGHBOURS // 2 + 1):
        for node in np.flatnonzero(random.random_sample(nodes) < rewiring):
            old, strangers = (node + step) % nodes, np.flatnonzero(~links[node])
            if len(strangers):
                new = strangers[random.randint(len(strangers))]
                links[node, old] = links[old, node] = False
                links[node, new] = links[new, node] = True
    np.fill_diagonal(links, False)
    return links


def ring_distances(nodes: int) -> np.ndarray:
    apart = np.abs(np.subtract.outer(np.arange(nodes), np.arange(nodes)))
    return np.minimum(apart, nodes - apart)


def link_weights(nodes: int, rewiring: float, seed: int) -> np.ndarray:
    """The symmetric coupling matrix: one over the distance around the ring where there is a link, else zero."""
    return watts_strogatz(nodes, rewiring, seed) / np.maximum(ring_distances(nodes), 1)


def by_block(weights: np.ndarray, row_length: int = 0) -> np.ndarray:
    """For each block of nodes, the nodes that feed it and with what weights, in rows padded to a multiple of four."""
    rows = np.pad(weights, ((0, -len(weights) % WIDTH), (0, 0))).reshape(blocks_for(len(weights)), WIDTH, -1)
    sources = [np.flatnonzero(block.any(axis=0)) for block in rows]
    longest = max(row_length, *map(len, sources))
    links = aligned((len(rows), longest + -longest % 4), LINKS)
    for block, feeding in enumerate(sources):
        links["source"][block, : len(feeding)] = feeding
        links["weight"][block, : len(feeding)] = rows[block][:, feeding].T
    return links


@helper
def neighbour_sum(links: np.ndarray, values: np.ndarray) -> Lanes:
    """sum_j weight_ij values_j for the nodes i of one block, given its row of `by_block`."""
    first = second = third = fourth = splat(0)  # four sums, so that none waits for the last
    for quad in range(len(links) >> 2):
        first += _weighted(links[4 * quad], values)
        second += _weighted(links[4 * quad + 1], values)
        third += _weighted(links[4 * quad + 2], values)
        fourth += _weighted(links[4 * quad + 3], values)
    return (first + second) + (third + fourth)


@helper
def _weighted(link: Any, values: np.ndarray) -> Lanes:
    return lanes(link).weight * values[link.source]
