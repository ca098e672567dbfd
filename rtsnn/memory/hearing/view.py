"""Pictures as grey images for the edge detectors: blurred levels, and under them each course drawn as a line."""

import numpy as np

from rtsnn.compiler.kernel import helper, kernel
from rtsnn.compiler.lanes import load, minimum, splat, store
from rtsnn.compiler.records import WIDTH
from rtsnn.memory.hearing.pictures import COLUMNS

_STRIP = 12  # rows in which a course is drawn
_LINES = (255 * np.exp(-0.5 * np.square(np.linspace(0, _STRIP - 1, 256) - np.arange(_STRIP)[:, None]))).astype("f4")
_VOICE_SHARE = 0.5  # of each band's mean, which is put down to the voice or the microphone
_REACH = 3  # pixels that the blur takes in, each way
_BLUR = np.exp(-0.5 * np.square(np.arange(-_REACH, _REACH + 1))).astype(np.float32)
_WITHIN = np.convolve(np.ones(COLUMNS), _BLUR, "same").astype(np.float32)  # how much of it is inside, at each column


def view_rows(bands: int, channels: int, signed: bool) -> int:
    rows = channels * (bands + signed * _STRIP)
    return max(rows + rows % 2, 8)


def view(pictures: np.ndarray, bands: int, channels: int, signed: bool) -> np.ndarray:
    images = np.empty((len(pictures), view_rows(bands, channels, signed), COLUMNS), np.uint8)
    sharp, line = np.zeros(images.shape[1:], np.float32), np.zeros((2, COLUMNS + 2 * _REACH), np.float32)
    _view(pictures, channels * bands, channels * signed, sharp, line, images)
    return images


@kernel
def _view(
    pictures: np.ndarray, levels: int, courses: int, sharp: np.ndarray, line: np.ndarray, images: np.ndarray
) -> None:
    for index in range(len(pictures)):
        picture = pictures[index]
        _centre(picture[:levels], sharp)
        for row in range(courses * _STRIP):
            for column in range(COLUMNS):
                sharp[levels + row, column] = _LINES[row % _STRIP, picture[levels + row // _STRIP, column]]
        for row in range(len(sharp)):
            _blur(sharp, row, line[0], line[1])
            for column in range(COLUMNS):
                images[index, row, column] = np.int32(line[1, column])


@helper
def _centre(levels: np.ndarray, sharp: np.ndarray) -> None:
    """Take a share of its mean out of each band, and raise the lowest level to 0."""
    lowest = np.float32(np.inf)
    for row in range(len(levels)):
        whole, least = 0, np.uint8(255)
        for column in range(COLUMNS):
            whole, least = whole + levels[row, column], min(least, levels[row, column])
        voice = np.float32(_VOICE_SHARE * whole / COLUMNS)
        lowest = min(lowest, np.float32(least) - voice)
        for column in range(COLUMNS):
            sharp[row, column] = np.float32(levels[row, column]) - voice
    for at in range(0, levels.size, WIDTH):
        store(sharp, at, load(sharp, at) - lowest)


@helper
def _blur(sharp: np.ndarray, row: int, padded: np.ndarray, blurred: np.ndarray) -> None:
    """One row, blurred down and then across."""
    for column in range(0, COLUMNS, WIDTH):
        sums, within = splat(0), np.float32(0)
        for other in range(max(row - _REACH, 0), min(row + _REACH + 1, len(sharp))):
            weight = _BLUR.flat[other - row + _REACH]
            sums, within = sums + load(sharp, other * COLUMNS + column) * weight, within + weight
        store(padded, _REACH + column, sums / within)
    for column in range(0, COLUMNS, WIDTH):
        sums = splat(0)
        for step in range(len(_BLUR)):
            sums += load(padded, column + step) * _BLUR[step]
        store(blurred, column, minimum(sums / load(_WITHIN, column), 255))
