"""Membrane traces of the patent's memory layer: a passive neuron, and an excitation ring, as grown on MNIST."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from benchmarks import mnist
from rtsnn.io.figures import ACCENT, AFTER, picture
from rtsnn.memory import lif

OUT = Path(__file__).with_name("out") / "patent_traces.png"
COLOURS = AFTER, ACCENT, "#2b8a3e"
PEAK_MV = -45  # a spike is drawn up to here


def draw(axes: Axes, layer: lif.LifEncoder, input_ms: np.ndarray, names: dict[int, str], title: str) -> lif.Spikes:
    voltages = np.empty((lif.DURATION_MS, lif.NEURONS), np.float32)
    spikes = layer.simulate(input_ms, voltages)
    voltages[spikes.times_ms, spikes.neurons] = PEAK_MV
    for (neuron, name), colour in zip(names.items(), COLOURS, strict=False):
        axes.plot(voltages[:, neuron], color=colour, label=name)
    axes.axhline(lif.THRESHOLD_MV, color="grey", linestyle=":", label="threshold")
    axes.set(title=title, xlabel="time (ms)", ylabel="membrane potential (mV)", ylim=(-71, -40))
    return spikes


def busiest_ring(layer: lif.LifEncoder, images: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """The input, and the three neurons linked in a circle, of which even the quietest fires most."""
    linked = np.zeros((lif.NEURONS, lif.NEURONS), bool)
    linked[tuple(layer.links.T)] = True
    rings = np.array([(a, b, c) for a, b in layer.links for c in np.flatnonzero(linked[b] & linked[:, a])])
    counts = np.array([np.bincount(train.neurons, minlength=lif.NEURONS) for train in layer.spikes(images)])
    image, ring = np.unravel_index(counts[:, rings].min(axis=2).argmax(), (len(images), len(rings)))
    return lif.input_times(images)[image], rings[ring].tolist()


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
    with picture(OUT, 12, 7) as figure:
        panels = figure.subplot_mosaic("ABC;RRR")
        for key, (title, inputs) in zip("ABC", cases.items(), strict=True):
            input_ms = np.full(lif.NEURONS, lif.SILENT, np.int16)
            input_ms[list(inputs)] = list(inputs.values())
            draw(panels[key], layer, input_ms, {active: "active neuron", passive: "passive neuron"}, title)
            panels[key].set_xlim(0, 80)
        input_ms, ring = busiest_ring(layer, images[:100])
        names = {neuron: f"neuron {neuron}" for neuron in ring}
        spikes = draw(
            panels["R"], layer, input_ms, names, "Three neurons in a ring oscillate after one image, then stop"
        )
        panels["R"].set_xlim(0, 180)
        for key in "AR":
            panels[key].legend(loc="upper right")
    times_ms = spikes.times_ms[np.isin(spikes.neurons, ring)]
    print(f"The ring fired {len(times_ms)} times, from {times_ms[0]} to {times_ms[-1]} ms. Saved {OUT}")


if __name__ == "__main__":
    main()
