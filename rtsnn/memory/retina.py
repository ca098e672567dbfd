"""Grey images to input spikes: scaling, edge filters and latency coding."""

import numpy as np

from rtsnn.compiler.kernel import helper, kernel
from rtsnn.compiler.lanes import Lanes, largest, load, maximum, minimum, splat, store
from rtsnn.compiler.records import WIDTH
from rtsnn.memory.scratch import reused

DIRECTIONS = WIDTH
LATENCY_STEPS = 15
_WEAKEST_EDGE = 0.08  # as a share of the image's strongest

# Each direction answers the gradients between its two neighbours: the smaller of two dot products, if positive.
_BEFORE, _AFTER = (np.arange(DIRECTIONS) - 1) * np.pi / 4, (np.arange(DIRECTIONS) + 1) * np.pi / 4
_TUNING = np.array([-np.sin(_BEFORE), np.cos(_BEFORE), np.sin(_AFTER), -np.cos(_AFTER)], np.float32)


def project(images: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Images as uint8 of the given shape. Only contrast matters later, so each may be stretched to 0..255."""
    if images.dtype == np.uint8 and images.shape[1:] == shape:
        return images.copy()  # kernels would be compiled again for a read-only array
    projected = np.empty((len(images), *shape), np.uint8)
    step = max(1, 2**17 // images[0].size)
    for start in range(0, len(images), step):
        levels = _stretched(images[start : start + step])
        projected[start : start + step] = np.rint(levels if levels.shape[1:] == shape else _resized(levels, shape))
    return projected


def _stretched(images: np.ndarray) -> np.ndarray:
    levels = images.astype(np.float64)
    if (hidden := np.isnan(levels)).any():
        levels = np.where(hidden, np.nanmedian(levels, axis=(1, 2), keepdims=True), levels)
    levels -= levels.min(axis=(1, 2), keepdims=True)
    peak = levels.max(axis=(1, 2), keepdims=True)
    return (levels / np.where(peak > 0, peak, 1) * 255).astype(np.float32)


def _resized(images: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    from PIL import Image

    height, width = shape
    resized = (Image.fromarray(image).resize((width, height), Image.Resampling.BILINEAR) for image in images)
    return np.stack([np.asarray(image) for image in resized])


def edge_leads(images: np.ndarray, grid: tuple[int, int], shrink: int) -> np.ndarray:
    """Latency-code the edges in each cell of a grid, after averaging squares of `shrink` pixels.

    The result is `(images, *grid, DIRECTIONS)`. A lead L is a spike at step `LATENCY_STEPS - L`; 0 is no spike.
    """
    leads = np.empty((len(images), *grid, DIRECTIONS), np.uint8)
    _code_edges(images, shrink, *_scratch(images.shape[1] // shrink, images.shape[2] // shrink, grid), leads)
    return leads


@reused
def _scratch(height: int, width: int, grid: tuple[int, int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    padded = np.empty((height + 2, width + 2), np.float32)
    return padded, np.empty((2, padded.size), np.float32), np.empty(grid[0] * grid[1] * DIRECTIONS, np.float32)


@kernel
def _code_edges(
    images: np.ndarray,
    shrink: int,
    padded: np.ndarray,
    slopes: np.ndarray,
    strengths: np.ndarray,
    leads: np.ndarray,
) -> None:
    """lead = LATENCY_STEPS * sqrt(strength / strongest), so that strong edges spike first."""
    _, rows, columns, _ = leads.shape
    cell, width = (len(padded) - 2) // rows, padded.shape[1]
    for index in range(len(images)):
        _shrink_and_pad(images[index], shrink, padded)
        _sobel(padded, slopes[0], slopes[1])
        peak = splat(1e-6)
        for row in range(rows):
            for column in range(columns):
                strength = _pool_cell(slopes, (row * width + column) * cell, cell, width)
                store(strengths, (row * columns + column) * DIRECTIONS, strength)
                peak = maximum(peak, strength)
        scale, lead = np.float32(1) / largest(peak), leads[index].flat
        for neuron in range(len(strengths)):
            share = strengths[neuron] * scale
            steps = np.int32(np.float32(LATENCY_STEPS) * np.sqrt(share) + np.float32(0.5))
            lead[neuron] = steps if share > np.float32(_WEAKEST_EDGE) else 0


@helper
def _shrink_and_pad(image: np.ndarray, shrink: int, padded: np.ndarray) -> None:
    """The border repeats its neighbours, so that a bright background has no edge there."""
    height, width = padded.shape
    for y in range(height):
        row, top = padded[y], min(max(y - 1, 0), height - 3) * shrink
        row[:] = 0
        for dy in range(shrink):
            for dx in range(shrink):
                pixels = image[top + dy, dx:]
                for x in range(width - 2):
                    row[np.uint64(x + 1)] += np.float32(pixels[np.uint64(x * shrink)])
        row[0], row[-1] = row[1], row[-2]


@helper
def _sobel(padded: np.ndarray, across: np.ndarray, down: np.ndarray) -> None:
    pixels, width = padded.flat, padded.shape[1]
    for at in range(padded.size - 2 * width - 2):
        middle, below = at + width, at + 2 * width
        falling, rising = pixels[below + 2] - pixels[at], pixels[at + 2] - pixels[below]
        across[at] = falling + rising + np.float32(2) * (pixels[middle + 2] - pixels[middle])
        down[at] = falling - rising + np.float32(2) * (pixels[below + 1] - pixels[at + 1])


@helper
def _pool_cell(slopes: np.ndarray, corner: int, cell: int, width: int) -> Lanes:
    strength = splat(0)
    for dy in range(cell):
        for dx in range(cell):
            at = np.uint64(corner + dy * width + dx)
            across, down = slopes[0, at], slopes[1, at]
            past_before = load(_TUNING, 0) * across + load(_TUNING, WIDTH) * down
            short_of_after = load(_TUNING, 2 * WIDTH) * across + load(_TUNING, 3 * WIDTH) * down
            strength += maximum(minimum(past_before, short_of_after), 0)
    return strength
