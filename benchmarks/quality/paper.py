"""Reproduce the results of the paper behind the `paper` preset, beside a tuned low-pass filter, and draw them."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy import signal

import rtsnn
from benchmarks.report import heading, row
from rtsnn.plots.figures import ACCENT, AFTER, BEFORE, picture

RATE = 1000
TIME = np.arange(60 * RATE) / RATE
PUBLISHED = {"sine": 0.987, "three tones": 0.966, "chirp": 0.957, "two levels": 0.961}
SIZES = (1, 5, 9, 13, 20)
NOISES = (0, 0.5, 1, 1.5, 2, 2.5, 3, 4, 5)
RASTER_NOISES = (0.05, 0.3, 1.5)
PULSE = 0.22  # too weak to fire a node without help from noise
PULSE_S, PULSE_EVERY_S = 0.2, 5

BISTABLE = {"a": 1, "beta": 0.1, "read": "v"}
EXCITABLE = {"a": 1, "beta": 1, "gamma": 0.5, "bias": -1.2, "read": "v", "coupling": 0.2, "stimulated": [0]}
FAULTY = {"nodes": 13, "stimulated": range(9), "noise": [0.3] * 9 + [15] * 4}  # four nodes hear only loud noise


def signals() -> dict[str, np.ndarray]:
    tones = ((0.3, 0.2), (0.2, 0.4), (0.25, 0.8))
    return {
        "sine": 0.5 * np.sin(2 * np.pi * 0.2 * TIME),
        "three tones": sum(size * np.sin(2 * np.pi * hz * TIME) for size, hz in tones),
        "chirp": 0.5 * signal.chirp(TIME, 0.05, 60, 1.0, "quadratic"),
        "two levels": np.random.default_rng(1).choice([-0.5, 0.5], 60).repeat(RATE),
    }


def noisy(clean: np.ndarray) -> np.ndarray:
    return clean + np.random.default_rng(2).normal(0, np.sqrt(0.1), len(clean))


def run(clean: np.ndarray, **settings: Any) -> np.ndarray:
    return rtsnn.denoise(noisy(clean), RATE, "paper", **settings)


def correlation(clean: np.ndarray, output: np.ndarray) -> float:
    return float(np.corrcoef(clean, output)[0, 1])


def resonance(nodes: int) -> list[float]:
    """The sine's correlation at each of `NOISES`."""
    sine = signals()["sine"]
    return [correlation(sine, run(sine, nodes=nodes, noise=noise, **BISTABLE)) for noise in NOISES]


def spikes(noise: float, seconds: int = 41) -> np.ndarray:
    """Which nodes fire at each 10 ms, while a pulse every five seconds reaches node 0 alone."""
    denoiser = rtsnn.Denoiser(RATE, "paper", noise=noise, **EXCITABLE)
    stimulus = PULSE * (TIME[: seconds * RATE] % PULSE_EVERY_S > PULSE_EVERY_S - PULSE_S)
    excited, firing = np.zeros(denoiser.nodes().output.size, bool), []
    for chunk in stimulus.reshape(-1, 10):
        denoiser.process(chunk)
        v = denoiser.nodes().output[0]
        firing.append(~excited & (v > 0.5))
        excited = (excited | firing[-1]) & (v > -0.5)
    return np.array(firing)


def synchrony(firing: np.ndarray) -> float:
    """The share of spikes, other than node 0's, within 0.7 s of a pulse's start."""
    others = firing[:, 1:].sum(axis=1)
    return float(others[(np.arange(len(firing)) / 100 + PULSE_S) % PULSE_EVERY_S < 0.7].sum() / max(others.sum(), 1))


def print_table() -> None:
    heading("Signal", "Published", "13 nodes", "Tuned low-pass", "4 of 13 faulty, gate on", "gate off")
    for name, clean in signals().items():
        filters = (signal.butter(1, hz, fs=RATE) for hz in np.geomspace(0.5, 50, 20))
        low_pass = max(correlation(clean, signal.lfilter(*design, noisy(clean))) for design in filters)
        ours, gated, ungated = (
            correlation(clean, run(clean, **settings))
            for settings in ({"nodes": 13}, FAULTY, FAULTY | {"gate_ratio": 0})
        )
        row(name, *(f"{score:.3f}" for score in (PUBLISHED[name], ours, low_pass, gated, ungated)))


def draw_resonance(axes: Axes) -> None:
    for nodes in SIZES:
        curve = resonance(nodes)
        axes.plot(NOISES, curve, marker=".", label=f"{nodes} node" + "s" * (nodes > 1))
        print(f"{nodes} nodes: {curve[0]:.3f} without noise, peak {max(curve):.3f} at {NOISES[np.argmax(curve)]}")
    axes.set(title="Stochastic resonance (bistable nodes)", xlabel="each node's noise", ylabel="correlation")
    axes.legend()


def draw_spectra(axes: Axes) -> None:
    clean = signals()["three tones"]
    hz = np.fft.rfftfreq(len(clean), 1 / RATE)
    for label, samples, colour in ("input", noisy(clean), BEFORE), ("output", run(clean, nodes=13), AFTER):
        axes.loglog(hz[1:], 2 * np.abs(np.fft.rfft(samples))[1:] / len(clean), color=colour, linewidth=0.7, label=label)
    axes.set(title="The three tones keep their frequencies", xlabel="Hz", ylabel="amplitude", ylim=(1e-5, 1))
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter("{x:g}")
    axes.legend()


def draw_traces(axes: Axes, title: str, traces: dict[str, np.ndarray]) -> None:
    shown = slice(10 * RATE, 25 * RATE)
    for (label, samples), colour in zip(traces.items(), (BEFORE, AFTER, ACCENT), strict=True):
        axes.plot(TIME[shown], samples[shown], color=colour, linewidth=0.8, label=label)
    axes.set(title=title, xlabel="seconds")
    axes.margins(y=0.15)
    axes.legend(loc="upper center", ncols=3)


def main() -> None:
    print_table()
    sine, out = signals()["sine"], Path("benchmarks/out/paper.png")
    larger = run(sine, nodes=13, noise=2, **BISTABLE)
    gain = larger @ sine / (sine @ sine)
    print(f"\ngain of the bistable network: {gain:.2f}")
    out.parent.mkdir(exist_ok=True)
    with picture(out, 13, 11) as figure:
        panels = figure.subplot_mosaic("aaabbb;cccddd;eeffgg")
        draw_resonance(panels["a"])
        draw_spectra(panels["b"])
        traces = {"input": noisy(sine), "output": larger, "signal": sine}
        draw_traces(panels["c"], f"Bistable nodes amplify the signal {gain:.1f} times", traces)
        traces = {"gate off": run(sine, gate_ratio=0, **FAULTY), "gate on": run(sine, **FAULTY), "signal": sine}
        draw_traces(panels["d"], "Four of 13 nodes are faulty", traces)
        for name, noise in zip("efg", RASTER_NOISES, strict=True):
            firing = spikes(noise)
            title = f"noise {noise:g}: {firing[:, 1:].sum()} spikes, {synchrony(firing):.0%} in step"
            ticks, nodes = np.nonzero(firing)
            panels[name].scatter(ticks / 100, nodes, marker="|", c=np.where(nodes, AFTER, ACCENT), linewidths=1)
            panels[name].set(
                title=title, xlabel="seconds", ylabel="node (0 gets the shaded pulses)", yticks=range(0, 20, 5)
            )
            for pulse_s in np.arange(PULSE_EVERY_S, 41, PULSE_EVERY_S):
                panels[name].axvspan(pulse_s - 2 * PULSE_S, pulse_s + PULSE_S, color=ACCENT, alpha=0.12, linewidth=0)
            panels[name].set(xlim=(0, 41), ylim=(-1, 20))
            print(title)
    print(f"drew {out}")


if __name__ == "__main__":
    main()
