"""Finding the memory that a cue excites most."""

import numpy as np

from rtsnn.compiler.kernel import kernel
from rtsnn.memory.assemblies import Pool

_TOLERANCE = 0.02  # of a value, within which a trace repeats it


def recall(pools: list[Pool], code: np.ndarray, trace: np.ndarray | None) -> tuple[int, int, float]:
    """The memory's class, its assembly in that pool, and its similarity.

    The cut edge of a fragment fires false spikes, but its values stay true, so a trace that repeats them is favoured.
    """
    bounds, best = None if trace is None else _bounds(trace.ravel()), []
    for target, pool in enumerate(pools):
        excitation = similarity = pool.similarity(code)
        if bounds:
            excitation = np.empty(len(similarity))
            _favour_repeats(similarity, pool.traces.reshape(len(similarity), -1), *bounds, excitation)
        assembly = int(excitation.argmax())
        best.append((excitation[assembly], target, assembly, float(similarity[assembly])))
    return max(best)[1:]


def _bounds(cue: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """The least and the greatest value that repeat each of a cue's, and how many it shows. Nothing repeats the rest."""
    shown = ~np.isnan(cue)
    levels, counts = np.unique(cue[shown], return_counts=True)
    if counts.max() >= len(cue) / 3:  # the background, or what the hidden part was filled with
        shown &= cue != levels[counts.argmax()]
    slack = _TOLERANCE * np.abs(cue)
    low, high = np.where(shown, cue - slack, 1), np.where(shown, cue + slack, 0)
    if cue.dtype == np.uint8:
        low, high = np.ceil(low).astype(np.uint8), high.clip(max=255).astype(np.uint8)
    return low, high, max(int(shown.sum()), 1)


@kernel
def _favour_repeats(
    similarity: np.ndarray, traces: np.ndarray, low: np.ndarray, high: np.ndarray, shown: int, excitation: np.ndarray
) -> None:
    for row in range(len(traces)):
        repeated = np.int32(0)
        for at in range(len(low)):
            repeated = np.int32(repeated + ((low[at] <= traces[row, at]) & (traces[row, at] <= high[at])))
        excitation[row] = similarity[row] + (repeated / shown) ** 4
