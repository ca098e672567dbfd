"""The standard encoder for grey images of any size."""

from functools import cached_property
from math import prod, sqrt
from typing import Self

import numpy as np
from msgspec.structs import replace

from rtsnn.memory import detectors, retina
from rtsnn.memory.encoder import Encoder, require
from rtsnn.memory.growth import grow_detectors

_FEWEST_CELLS, _MOST_CELLS, _LONGEST_GRID = 12 * 12, 16 * 16, 64
_MAX_DETAIL = 4
_MOST_ZONES = 12
_GROWTH_IMAGES = 5000


class ImageEncoder(Encoder, frozen=True, tag="image"):
    """Edges in a grid of cells, then detectors.

    A coarse view has two pixels a cell and sees shapes. Large images also get a fine view, with `detail` times as
    many pixels a side and detectors of its own, which sees textures.
    """

    grid: tuple[int, int]
    detail: int
    zones: tuple[int, int]
    weights: list[np.ndarray] = []  # noqa: RUF012 - msgspec copies it; the detectors of each view

    @classmethod
    def for_shape(cls, shape: tuple[int, ...]) -> Self:
        cells = prod(shape) / 4
        scale = sqrt(min(max(cells, _FEWEST_CELLS), _MOST_CELLS) / cells)
        rows, columns = (min(max(round(side * scale / 2), detectors.WINDOW), _LONGEST_GRID) for side in shape)
        down, across = (min(max(round((side - 3) / 2.3), 1), _MOST_ZONES) for side in (rows, columns))
        return cls(shape, (rows, columns), min(max(int(1 / scale + 0.75), 1), _MAX_DETAIL), (down, across))

    @property
    def neurons(self) -> int:
        return len(self._views) * prod(self.zones) * detectors.DETECTORS

    @property
    def trace_form(self) -> tuple[type, tuple[int, ...]]:
        return np.uint8, tuple(2 * self.detail * side for side in self.grid)

    def trace(self, examples: np.ndarray) -> np.ndarray:
        return retina.project(examples, self.trace_form[1])

    def grown(self, traces: np.ndarray, targets: np.ndarray, rng: np.random.Generator) -> Self:
        sample = traces[rng.permutation(len(traces))[:_GROWTH_IMAGES]]
        views = (retina.edge_leads(sample, self.grid, shrink) for shrink in self._views)
        return replace(self, weights=[grow_detectors(grids, rng) for grids in views])

    def encode(self, traces: np.ndarray) -> np.ndarray:
        codes = [
            detectors.fire(retina.edge_leads(traces, self.grid, shrink), banks, self.zones)
            for shrink, banks in zip(self._views, self._banks, strict=True)
        ]
        return np.concatenate(codes, axis=1)

    def check(self) -> None:
        require(len(self.shape) == 2 and 1 <= self.detail <= _MAX_DETAIL, "image size")
        require(all(detectors.WINDOW <= side <= _LONGEST_GRID for side in self.grid), "grid")
        require(all(1 <= count <= _MOST_ZONES for count in self.zones), "zones")
        require(len(self.weights) == len(self._views), "number of views")
        for weights in self.weights:
            detectors.check(weights)

    @property
    def _views(self) -> tuple[int, ...]:
        """By how much each view shrinks a trace."""
        return (self.detail, 1) if self.detail > 1 else (1,)

    @cached_property
    def _banks(self) -> list[np.ndarray]:
        return [detectors.in_banks(weights) for weights in self.weights]
