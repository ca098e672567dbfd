"""Where a stream of unit vectors follows a template: subsequence dynamic time warping, with every start open.

A step of the stream takes half, one or two steps of a template, so a match is at most twice its template's length.
"""

from collections.abc import Sequence

import numpy as np

from rtsnn.compiler.kernel import kernel
from rtsnn.compiler.lanes import largest, load, maximum, splat, store, where
from rtsnn.compiler.records import WIDTH, aligned
from rtsnn.compiler.rows import ROW, product

_WARP_COST = 0.08
_UNFINISHED = 6  # steps that a template must have left for a listener to wait for it
_NEVER = 1e9


def in_strips(weights: np.ndarray, multiple: int = 1) -> np.ndarray:
    """`(inputs, outputs)` weights as `product` takes them, with zeros to fill a strip and a `multiple` of inputs."""
    padded = np.pad(weights, ((0, -len(weights) % multiple), (0, -weights.shape[1] % ROW)))
    strips = aligned((padded.shape[1] // ROW, len(padded), ROW), np.float32)
    strips[:] = np.hsplit(padded, len(strips))
    return strips


class Templates:
    """Laid end to end in cells, each after two that a match starts from. A limit is a mean cosine distance."""

    def __init__(self, templates: Sequence[np.ndarray], limits: Sequence[float]) -> None:
        self.longest = max(map(len, templates))
        self.strips = in_strips(np.concatenate([np.pad(one, ((2, 0), (0, 0))) for one in templates]).T)
        self.ends = np.cumsum([len(one) + 2 for one in templates]) - 1
        self.allowed = np.array([len(one) * limit for one, limit in zip(templates, limits, strict=True)])
        self.cells = np.full((2, len(self.strips) * ROW), -_NEVER, np.float32)
        for end, one, limit in zip(self.ends, templates, limits, strict=True):
            self.cells[0, end - len(one)] = 1  # marks the cell just before a template
            self.cells[0, end - len(one) - 1] = -1
            allowed = limit * np.arange(1, len(one) + 1 - _UNFINISHED)  # by each cell of a match that is under way
            self.cells[1, end + 1 - len(one) :][: len(allowed)] = allowed


class Matcher:
    """The cheapest path to each cell, in one stream."""

    def __init__(self, templates: Templates) -> None:
        self._templates, cells = templates, templates.cells.shape[1]
        self._paths = np.full((3, 3, WIDTH + cells), _NEVER, np.float32)  # of three steps: sums, lengths, cells' costs
        self._pair, self._steps = np.zeros((2, templates.strips.shape[1]), np.float32), 0
        self._likeness = np.full((len(templates.strips) + 1, 2, ROW), -1, np.float32)  # less 1; the last never changes

    def follow(self, vectors: np.ndarray, ratios: np.ndarray | None = None) -> np.ndarray:
        """A row for each step. A match's gain is what its limit allows, less what it costs.

        The row holds the best match that ends there (gain, length, template, and cost over allowed), the lowest such
        ratio of any, and the best match that is under way (gain and length). `ratios` takes every template's.
        """
        own, found = self._templates, np.empty((len(vectors), 7))
        ratios = np.empty((1, len(own.ends))) if ratios is None else ratios
        wiring = own.strips, own.cells, own.ends, own.allowed
        _follow(vectors, wiring, self._steps, self._paths, self._pair, self._likeness, ratios, found)
        self._steps += len(vectors)
        return found


@kernel
def _follow(
    vectors: np.ndarray,
    wiring: tuple,
    steps: int,
    paths: np.ndarray,
    pair: np.ndarray,
    likeness: np.ndarray,
    ratios: np.ndarray,
    found: np.ndarray,
) -> None:
    strips, cells, ends, allowed = wiring
    for step in range(len(found)):
        if step % 2 == 0:
            for at, value in enumerate(vectors[step : step + 2].flat):
                pair.flat[at] = value
            for strip in range(len(strips)):
                product(likeness[strip], likeness[-1], pair, strips[strip])
        now, last, before = paths[(steps + step) % 3], paths[(steps + step + 2) % 3], paths[(steps + step + 1) % 3]
        for at in range(0, cells.shape[1], WIDTH):
            store(now[2], WIDTH + at, 0 - load(likeness[at // ROW, step % 2], at % ROW))
        gains, lengths = splat(-_NEVER), splat(0)
        for at in range(WIDTH, now.shape[1], WIDTH):
            cost, mark = load(now[2], at), load(cells[0], at - WIDTH)
            least, length = load(last[0], at - 1) + cost, load(last[1], at - 1) + 1
            slow = load(before[0], at - 1) + 0.5 * (load(last[2], at) + cost) + _WARP_COST
            least, length = where(slow < least, slow, least), where(slow < least, load(before[1], at - 1) + 2, length)
            fast = load(last[0], at - 2) + load(now[2], at - 1) + cost + _WARP_COST
            least, length = where(fast < least, fast, least), where(fast < least, load(last[1], at - 2) + 1, length)
            store(now[0], at, where(mark > 0, 0, where(mark > -2, _NEVER, least)))
            store(now[1], at, where(mark > 0, 0, length))
            gain = load(cells[1], at - WIDTH) - least
            gains, lengths = maximum(gain, gains), where(gain > gains, length, lengths)
        row, best = found[step], largest(gains)
        row[0], row[4], row[5], row[6] = -np.inf, np.inf, best, largest(where(gains < best, 0, lengths))
        for template, end in enumerate(ends):
            spent = now[0, WIDTH + end]
            ratios[min(step, len(ratios) - 1), template] = ratio = spent / allowed[template]
            row[4] = min(row[4], ratio)
            if allowed[template] - spent > row[0]:
                row[0], row[1], row[2], row[3] = allowed[template] - spent, now[1, WIDTH + end], template, ratio
