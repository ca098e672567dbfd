"""The memory that a cue brings back, and its picture. No Numba here."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rtsnn.plots.classifier import RECORDING_AXES, draw_example, draw_match, draw_spikes, short, tail
from rtsnn.plots.figures import picture
from rtsnn.results import Label, Match


@dataclass(frozen=True, eq=False)
class Recollection:
    """The memory that a cue brought back."""

    label: Label
    similarity: float
    """From 0 to 1: how many spikes the cue and the memory share."""
    spikes: np.ndarray
    """The completed pattern: one bool a memory neuron."""
    cue_spikes: np.ndarray
    """The neurons that the cue fired by itself."""
    example: np.ndarray
    """The remembered example, as the model stored it; for a recording, a grey picture of it."""
    cue: np.ndarray | None
    """The cue in the same form, unless it was a spike pattern."""

    def draw(self, path: str | os.PathLike[str]) -> None:
        """Save a picture of the cue, its spikes and the memory."""
        draw_recollections(path, [("Cue", None, self)])


def draw_recollections(
    path: str | os.PathLike[str],
    rows: Sequence[tuple[str, Match | None, Recollection]],
    features: Sequence[str] = (),
    kind: str | None = None,
) -> None:
    """For each named cue: itself, the spikes, the memory that it recalled and, if given, its match."""
    widths = [1, 1.9, 1, 1.1] if rows[0][1] else [1, 1.9, 1]
    with picture(path, 2.6 * sum(widths), 3.3 * len(rows)) as figure:
        grid = figure.subplots(len(rows), len(widths), squeeze=False, width_ratios=widths, gridspec_kw={"hspace": 0.08})
        for panels, (name, match, memory) in zip(grid, rows, strict=True):
            draw_example(panels[0], memory.cue, memory.example, features)
            panels[0].set_title(f"1. The input\n{tail(name)}")
            draw_spikes(panels[1], memory.cue_spikes, memory.spikes)
            draw_example(panels[2], memory.example, memory.cue, features)
            panels[2].set_title(f"3. The memory recalled\n{memory.similarity:.0%} alike, label: {short(memory.label)}")
            if kind:
                for panel in panels[0], panels[2]:
                    panel.set_axis_on()
                    panel.set(xticks=[], yticks=[], **RECORDING_AXES[kind])
            if match:
                draw_match(panels[3], match)
