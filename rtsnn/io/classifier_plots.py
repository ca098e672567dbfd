"""Pictures of a classifier at work: what a cue recalls, and which classes are confused."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from rtsnn.io.figures import ACCENT, AFTER, BEFORE, picture
from rtsnn.memory.examples import is_image
from rtsnn.memory.scores import Confusion
from rtsnn.results import Label, Match, Recollection

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMED_FEATURES = 16
_MOST_NUMBERED_CLASSES, _MOST_NAMED_CLASSES = 25, 70


def draw_recollections(
    path: str | os.PathLike[str],
    rows: Sequence[tuple[str, Match | None, Recollection]],
    features: Sequence[str] = (),
) -> None:
    """For each named cue: itself, the spikes, the memory that it recalled and, if given, its match."""
    widths = [1, 1.9, 1, 1.1] if rows[0][1] else [1, 1.9, 1]
    with picture(path, 2.6 * sum(widths), 3.3 * len(rows)) as figure:
        grid = figure.subplots(len(rows), len(widths), squeeze=False, width_ratios=widths)
        for panels, (name, match, memory) in zip(grid, rows, strict=True):
            _draw_example(panels[0], memory.cue, memory.example, features)
            panels[0].set_title(f"1. The input\n{_tail(name)}")
            _draw_spikes(panels[1], memory)
            _draw_example(panels[2], memory.example, memory.cue, features)
            panels[2].set_title(f"3. The memory it recalled\nlearnt as {_short(memory.label)}")
            if match:
                _draw_match(panels[3], match)


def _draw_example(axes: "Axes", trace: np.ndarray | None, other: np.ndarray | None, features: Sequence[str]) -> None:
    if trace is None:
        axes.text(0.5, 0.5, "given as spikes", ha="center")
        axes.set_axis_off()
    elif is_image(trace.shape):
        axes.imshow(trace, cmap="gray", vmin=0, vmax=max(trace.max(), 1))
        axes.set_axis_off()
    else:
        # Features have their own units, so each is drawn against the larger of its two values.
        largest = np.fmax(np.abs(trace), np.abs(trace if other is None else other))
        bars = axes.barh(np.arange(len(trace)) + 1, trace / np.where(largest > 0, largest, 1), color=BEFORE)
        if len(trace) <= _MOST_NAMED_FEATURES:
            names = [_short(name) for name in features] or [f"feature {place + 1}" for place in range(len(trace))]
            axes.set_yticks(np.arange(len(trace)) + 1, names)
            axes.bar_label(bars, ["" if np.isnan(value) else f"{value:.4g}" for value in trace], label_type="center")
        else:
            axes.set_ylabel("feature")
        axes.set(xticks=[], xlim=(-1 if np.any(trace < 0) else 0, 1), ylim=(len(trace) + 0.6, 0.4))
        axes.spines["bottom"].set_visible(False)


def _draw_spikes(axes: "Axes", memory: Recollection) -> None:
    across = int(np.sqrt(2 * len(memory.spikes)))
    kinds = (
        ("input and memory", memory.cue_spikes & memory.spikes, AFTER),
        ("added by memory", ~memory.cue_spikes & memory.spikes, ACCENT),
        ("input only", memory.cue_spikes & ~memory.spikes, BEFORE),
    )
    for name, fired, colour in kinds:
        row, column = np.divmod(np.flatnonzero(fired), across)
        axes.scatter(column, row, s=(290 / across) ** 2, c=colour, marker="s", lw=0, label=f"{name} ({len(row)})")
    axes.set(xticks=[], yticks=[], xlim=(-1, across), ylim=(len(memory.spikes) / across + 1, -1))
    axes.spines[:].set(visible=True, color=BEFORE)
    axes.set_title(f"2. Spikes in the memory layer\none dot for each of its {len(memory.spikes):,} neurons that fired")
    style = {"fontsize": 8, "columnspacing": 0.6, "handletextpad": 0, "markerscale": across / 45}
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, **style)


def _draw_match(axes: "Axes", match: Match) -> None:
    labels, confidences = zip((match.label, match.confidence), *match.runners_up, strict=True)
    bars = axes.barh(range(len(labels)), confidences, color=[AFTER] + [BEFORE] * len(match.runners_up))
    axes.bar_label(bars, [f"{confidence:.0%}" for confidence in confidences], padding=3)
    axes.set_yticks(range(len(labels)), [_short(label) for label in labels])
    axes.set(xlim=(0, 1.2), xticks=[], xlabel="confidence")
    axes.invert_yaxis()
    axes.set_title(f"4. The answer\n{_short(match.label) if match.known else 'like nothing it has learnt'}")


def draw_confusion(path: str | os.PathLike[str], confusion: Confusion) -> None:
    from matplotlib.colors import LinearSegmentedColormap
    from matplotlib.patches import Patch

    counts, size = confusion.counts, len(confusion.classes)
    right = np.eye(size, dtype=bool)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    # Mistakes have a scale of their own, or a good model's would all look blank.
    depth = np.where(right, shares, shares / max(shares[~right].max(initial=0), 0.02) * 0.8)
    side = min(4.5 + 0.25 * size, 14)
    with picture(path, side, side) as figure:
        axes = figure.subplots()
        for hidden, colour in (~right, AFTER), (right, ACCENT):
            shades = LinearSegmentedColormap.from_list("", ["white", colour])
            axes.imshow(np.ma.array(depth, mask=hidden), cmap=shades, vmin=0, vmax=1, interpolation="nearest")
        if size <= _MOST_NUMBERED_CLASSES:
            for row, column in np.argwhere((counts > 0) | right):
                ink = "white" if depth[row, column] > 0.6 else "black"
                axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=ink)
        if size <= _MOST_NAMED_CLASSES:
            names = [_short(label) for label in confusion.classes]
            wordy = max(map(len, names)) > 3
            axes.set_xticks(range(size), names, rotation=45 * wordy, ha="right" if wordy else "center")
            axes.set_yticks(range(size), names)
        axes.set(xlabel="What the model answered", ylabel="The true label", title=f"Accuracy {confusion}")
        key = [Patch(color=AFTER, label="examples answered rightly"), Patch(color=ACCENT, label="mistakes")]
        figure.legend(handles=key, loc="outside lower center", ncols=2)


def _short(label: Label) -> str:
    text = " ".join(str(label).split())
    return text if len(text) <= 24 else text[:23] + "…"


def _tail(name: str) -> str:
    return name if len(name) <= 30 else "…" + name[-29:]
