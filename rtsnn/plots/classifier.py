"""Pictures of a classifier at work: what a cue recalls, and which classes are confused."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from rtsnn.plots.figures import ACCENT, AFTER, BEFORE, picture
from rtsnn.results import Label, Match

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMED_FEATURES = 16
_MOST_NUMBERED_CLASSES, _MOST_NAMED_CLASSES = 25, 70
RECORDING_AXES = {
    "events": {"xlabel": "time", "ylabel": "pitch, then any motion"},
    "states": {"xlabel": "bands, from low to high", "ylabel": "level, over 60 dB"},
}


def draw_example(axes: "Axes", trace: np.ndarray | None, other: np.ndarray | None, features: Sequence[str]) -> None:
    if trace is not None and trace.ndim == 1 and len(trace) > _MOST_NAMED_FEATURES:
        # Features have their own units, so each is drawn against the larger of its two values.
        largest = np.fmax(np.abs(trace), np.abs(trace if other is None else other))
        axes.stairs(np.nan_to_num(trace) / np.where(largest > 0, largest, 1), fill=True, color=BEFORE)
        axes.set(xlabel="feature", ylabel="relative value", yticks=[], ylim=(-1 if np.any(trace < 0) else 0, 1))
        return
    axes.set_axis_off()
    if trace is None:
        axes.text(0, 0.9, "given as spikes")
    elif trace.ndim == 2:
        axes.imshow(trace, cmap="gray", vmin=0, vmax=max(trace.max(), 1))
    else:
        names = [short(name) for name in features] or [f"feature {place + 1}" for place in range(len(trace))]
        axes.text(0, 0.97, "\n".join(names), va="top", linespacing=1.3)
        values = ("missing" if np.isnan(value) else f"{value:.4g}" for value in trace)
        axes.text(0.92, 0.97, "\n".join(values), va="top", ha="right", linespacing=1.3)


def draw_spikes(axes: "Axes", cue_spikes: np.ndarray, spikes: np.ndarray) -> None:
    across = int(np.sqrt(2 * len(spikes)))
    kinds = (
        ("input and memory", cue_spikes & spikes, AFTER),
        ("added by memory", ~cue_spikes & spikes, ACCENT),
        ("input only", cue_spikes & ~spikes, BEFORE),
    )
    for name, fired, colour in kinds:
        row, column = np.divmod(np.flatnonzero(fired), across)
        axes.scatter(column, row, s=(290 / across) ** 2, c=colour, marker="s", lw=0, label=f"{name} ({len(row)})")
    axes.set(xticks=[], yticks=[], xlim=(-1, across), ylim=(len(spikes) / across + 1, -1))
    axes.spines[:].set(visible=True, color=BEFORE)
    axes.set_title(f"2. Spikes in the memory layer\na dot for each neuron that fired, of {len(spikes):,}")
    style = {"fontsize": 8, "columnspacing": 0.6, "handletextpad": 0, "markerscale": across / 45}
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, **style)


def draw_match(axes: "Axes", match: Match) -> None:
    labels, confidences = zip((match.label, match.confidence), *match.runners_up, strict=True)
    bars = axes.barh(range(len(labels)), confidences, color=[AFTER] + [BEFORE] * len(match.runners_up))
    axes.bar_label(bars, [f"{confidence:.0%}" for confidence in confidences], padding=3)
    axes.set_yticks(range(len(labels)), [short(label) for label in labels])
    axes.set(xlim=(0, 1.2), xticks=[], xlabel="confidence in each label")
    axes.invert_yaxis()
    axes.set_title(
        "4. The answer\n" + (f"label: {short(match.label)}" if match.known else "unknown: unlike what it learnt")
    )


def draw_confusion(path: str | os.PathLike[str], classes: Sequence[Label], counts: np.ndarray, title: str) -> None:
    from matplotlib.colors import LinearSegmentedColormap
    from matplotlib.patches import Patch

    size = len(classes)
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
            names = [short(label) for label in classes]
            wordy = max(map(len, names)) > 3
            axes.set_xticks(range(size), names, rotation=45 * wordy, ha="right" if wordy else "center")
            axes.set_yticks(range(size), names)
        axes.set(xlabel="What the model answered", ylabel="The true label", title=title)
        key = [Patch(color=AFTER, label="examples answered rightly"), Patch(color=ACCENT, label="mistakes")]
        figure.legend(handles=key, loc="outside lower center", ncols=2)


def short(label: Label) -> str:
    text = " ".join(str(label).split())
    return text if len(text) <= 24 else text[:23] + "…"


def tail(name: str) -> str:
    return name if len(name) <= 30 else "…" + name[-29:]
