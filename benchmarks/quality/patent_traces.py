"""Membrane traces of the patent's memory layer: a passive neuron, and excitation rings."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from benchmarks import mnist
from rtsnn.memory import lif
from rtsnn.plots.figures import ACCENT, AFTER, picture

OUT = Path(__file__).parents[1] / "out/patent_traces.png"
COLOURS = AFTER, ACCENT, "#2b8a3e"
PEAK_MV = -45  # a spike is drawn up to here


def draw(axes: Axes, layer: lif.LifEncoder, input_ms: np.ndarray, names: dict[int, str], title: str) -> None:
    voltages = np.empty((lif.DURATION_MS, lif.NEURONS), np.float32)
    spikes = layer.simulate(input_ms, voltages)
    voltages[spikes.times_ms, spikes.neurons] = PEAK_MV
    for (neuron, name), colour in zip(names.items(), COLOURS, strict=False):
        axes.plot(voltages[:, neuron], color=colour, label=name)
    axes.axhline(lif.THRESHOLD_MV, color="grey", linestyle=":", label="threshold")
    axes.set(title=title, xlabel="time (ms)", ylabel="membrane potential (mV)", ylim=(-71, -40))


def pattern(inputs: dict[int, int]) -> np.ndarray:
    input_ms = np.full(lif.NEURONS, lif.SILENT, np.int16)
    input_ms[list(inputs)] = list(inputs.values())
    return input_ms


def busiest_pair(layer: lif.LifEncoder, images: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """The input, and the two neurons linked both ways, that ring longest. Such pairs are most of the rings grown."""
    links = layer.links.tolist()
    pairs = np.array([link for link in links if link[::-1] in links])
    counts = np.array([np.bincount(train.neurons, minlength=lif.NEURONS) for train in layer.spikes(images)])
    beats = counts[:, pairs].min(axis=2)
    print(f"{len(pairs) // 2} pairs grew; one rings on {np.mean(beats.max(axis=1) > 3):.0%} of {len(images)} images")
    image, pair = np.unravel_index(beats.argmax(), beats.shape)
    return lif.input_times(images)[image], pairs[pair].tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    mnist.add_data_argument(parser)
    images, labels = (part[:10_000] for part in mnist.load(parser.parse_args().data, "train"))
    layer = lif.LifEncoder(images.shape[1:]).grown(images, labels, np.random.default_rng(0))
    active, passive = next(link for link in layer.links.tolist() if not layer.passive[link[0]])
    cases = {
        "A passive neuron with its input alone: silent": {passive: 5},
        "With a link's spike alone: silent": {active: 15},
        "With both: it fires": {passive: 5, active: 15},
    }
    OUT.parent.mkdir(exist_ok=True)
    triangle = lif.LifEncoder(layer.shape, np.array([(0, 1), (1, 2), (2, 3), (3, 1)], np.uint16))
    rings = {
        "A ring of three, wired as the patent draws it, oscillates and dies out": (
            triangle,
            pattern({0: 8, 1: 0, 2: 0, 3: 0}),
            [1, 2, 3],
        ),
        "So does a ring of two that grew on MNIST, after one image": (layer, *busiest_pair(layer, images[:1000])),
    }
    with picture(OUT, 11, 9) as figure:
        panels = figure.subplot_mosaic("ABC;RRR;SSS")
        for key, (title, inputs) in zip("ABC", cases.items(), strict=True):
            draw(panels[key], layer, pattern(inputs), {active: "active neuron", passive: "passive neuron"}, title)
            panels[key].set_xlim(0, 80)
        for key, (title, (wired, input_ms, ring)) in zip("RS", rings.items(), strict=True):
            draw(panels[key], wired, input_ms, {neuron: f"neuron {neuron}" for neuron in ring}, title)
            panels[key].set_xlim(0, 180)
        for key in "ARS":
            panels[key].legend(loc="upper right")
    print(f"saved {OUT}")


if __name__ == "__main__":
    main()
