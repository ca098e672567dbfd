"""How far each band is open: a small recurrent network, trained by `python -m training.audio`.

Every band has the same weights, and its own biases and memory. One gated recurrent unit (GRU; Cho et al., 2014) hears
all bands, and tells each of them what it has found:

    embedded = relu(embed cues)                                  in each band
    summary  = relu(summarise [squeeze (memory, embedded)])      from all bands
    overall  = GRU(overall, summary)
    context  = expand overall                                    to each band
    memory  += sigmoid(update x) (softsign(propose x) - memory)  x = (context, memory, embedded)
    gate     = sigmoid(read relu(hide (adjacent memory, context, memory)))

Activations are rows with a column for each band, so every layer is a weighted sum of rows. A band above 8 kHz is
beyond the network: it takes the mean of the top eight gates, times its own Wiener gain.
"""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.lanes import Lanes, absolute, clip, load, maximum, rough_exp2, splat, store, total
from rtsnn.compiler.records import WIDTH, aligned, record
from rtsnn.compiler.rows import ROW, product
from rtsnn.fhn.audio.bank import MAX_BLOCKS, SPEECH_BANDS
from rtsnn.fhn.audio.cues import NAMES, SPEECH_BLOCKS, floor_share

CUES, EMBEDDED, MEMORY, CONTEXT, ADJACENT, HIDDEN, SQUEEZED = len(NAMES), 16, 16, 4, 8, 16, 2
"""Rows in each layer. The summary and the overall memory are one row each."""
_CONTEXT, _MEMORY, _EMBEDDED = ADJACENT, ADJACENT + CONTEXT, ADJACENT + CONTEXT + MEMORY  # first rows in `x`

SHAPES = {
    "embed": (EMBEDDED, CUES),
    "embed_bias": (EMBEDDED, ROW),
    "squeeze": (SQUEEZED, MEMORY + EMBEDDED),
    "summarise": (SQUEEZED, SPEECH_BANDS, ROW),
    "summarise_bias": (ROW,),
    "from_summary": (3, ROW, ROW),
    "from_summary_bias": (3, ROW),
    "from_overall": (3, ROW, ROW),
    "expand": (CONTEXT, ROW, ROW),
    "remember": (2 * MEMORY, CONTEXT + MEMORY + EMBEDDED),
    "remember_bias": (2 * MEMORY, ROW),
    "hide": (HIDDEN, ADJACENT + CONTEXT + MEMORY),
    "hide_bias": (HIDDEN, ROW),
    "read": (HIDDEN, ROW),
    "read_bias": (ROW,),
}
"""A GRU's three parts are its update gate, reset gate and proposal; `remember` is `update`, then `propose`."""
WEIGHTS = record("", **{name: (np.float32, shape) for name, shape in SHAPES.items()})
WEIGHTS_FILE = Path(__file__).with_name("gate.npy")


def _rows(count: int) -> tuple[type, tuple[int, int]]:
    return np.float32, (count, ROW)


STATE = record("", overall=_rows(1), memory=_rows(MEMORY))
SCRATCH = record(
    "",
    zeros=_rows(SQUEEZED),
    x=_rows(_EMBEDDED + EMBEDDED),
    sums=_rows(2 * MEMORY),
    summary=_rows(1),
    gates=(np.float32, MAX_BLOCKS * WIDTH),
)
_LOG2_E = np.float32(np.log2(np.e))
_NOISE_OVER_FLOOR = 2.0  # in a wide band, noise alone has about this many times the power of its minimum


@cache
def trained() -> np.ndarray:
    weights = aligned(1, WEIGHTS)
    weights.view(np.float32)[:] = np.load(WEIGHTS_FILE)
    return weights


@helper
def decide(state: Any, weights: Any, cues: np.ndarray, blocks: int, scratch: Any) -> None:
    """Fill `scratch.gates` from a hop's `cues`, which are a record for each block."""
    x, sums, by_block = scratch.x, scratch.sums, cues.view(np.float32)
    for cue in range(CUES):
        for block in range(SPEECH_BLOCKS):
            store(sums[cue], block * WIDTH, load(by_block, (block * CUES + cue) * WIDTH))
        store(sums[cue], SPEECH_BANDS, splat(0))
    product(x[_EMBEDDED:], weights.embed_bias, weights.embed, sums)
    _rectify(x[_EMBEDDED:])
    for start in range(0, MEMORY * ROW, WIDTH):
        store(x[_MEMORY:], start, load(state.memory, start))
    _hear_all(state.overall, weights, scratch)
    for row in range(CONTEXT):
        product(x[_CONTEXT + row], scratch.zeros, state.overall[0], weights.expand[row])
    product(sums, weights.remember_bias, weights.remember, x[_CONTEXT:])
    for start in range(0, MEMORY * ROW, WIDTH):
        memory = _move(load(state.memory, start), load(sums, start), load(sums, MEMORY * ROW + start))
        store(state.memory, start, memory)
        store(x[_MEMORY:], start, memory)
    for row in range(ADJACENT):
        side = -1 if row < ADJACENT // 2 else 1
        for start in range(0, SPEECH_BANDS, WIDTH):
            store(x[row], start, load(x, (_MEMORY + row) * ROW + start + side))
        x[row, 0 if side < 0 else SPEECH_BANDS - 1] = 0
    product(sums, weights.hide_bias, weights.hide, x)
    for start in range(0, SPEECH_BANDS, WIDTH):
        vote = load(weights.read_bias, start)
        for row in range(HIDDEN):
            vote += load(weights.read[row], start) * maximum(load(sums[row], start), 0)
        store(scratch.gates, start, _sigmoid(vote))
    top = total(load(scratch.gates, SPEECH_BANDS - WIDTH)) / WIDTH
    for block in range(SPEECH_BLOCKS, blocks):
        store(scratch.gates, block * WIDTH, top * maximum(1 - _NOISE_OVER_FLOOR * floor_share(cues[block]), 0))


@helper
def _hear_all(overall: np.ndarray, weights: Any, scratch: Any) -> None:
    sums, summary = scratch.sums, scratch.summary
    product(sums, scratch.zeros, weights.squeeze, scratch.x[_MEMORY:])
    product(summary, weights.summarise_bias, sums[0, :SPEECH_BANDS], weights.summarise[0])
    for row in range(1, SQUEEZED):
        product(summary, summary, sums[row][:SPEECH_BANDS], weights.summarise[row])
    _rectify(summary)
    for part in range(3):
        product(sums[part], weights.from_summary_bias[part], summary[0], weights.from_summary[part])
        product(sums[3 + part], scratch.zeros, overall[0], weights.from_overall[part])
    for start in range(0, ROW, WIDTH):
        update, reset = load(sums[0], start) + load(sums[3], start), load(sums[1], start) + load(sums[4], start)
        proposal = load(sums[2], start) + _sigmoid(reset) * load(sums[5], start)
        store(overall, start, _move(load(overall, start), update, proposal))


@helper
def _rectify(rows: np.ndarray) -> None:
    for start in range(0, rows.size, WIDTH):
        store(rows, start, maximum(load(rows, start), 0))


@helper
def _sigmoid(values: Lanes) -> Lanes:
    return 1 / (1 + rough_exp2(-_LOG2_E * values))


@helper
def _move(memory: Lanes, update: Lanes, proposal: Lanes) -> Lanes:
    """memory + sigmoid(update) (softsign(proposal) - memory), in one division. The bounds mend a bad checkpoint."""
    size = 1 + absolute(proposal)
    return clip(memory + (proposal - memory * size) / (size * (1 + rough_exp2(-_LOG2_E * update))), -1, 1)
