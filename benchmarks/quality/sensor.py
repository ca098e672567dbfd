"""Score `sensor` and `levels`, untuned, beside filters tuned for each case on its clean signal; then take parts out."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

import rtsnn
from benchmarks.peers.sensor import CAUSAL, LOOKING_AHEAD, Peer
from benchmarks.quality import ablation
from benchmarks.quality.sensor_cases import Case, level_cases, sensor_cases, snr
from benchmarks.report import heading, row
from rtsnn.fhn.population import Parts
from rtsnn.fhn.sensor.preset import Sensor
from rtsnn.settings import parse_settings

RATE = 1000
ABLATIONS = {
    "the whole gate": Parts(window=False, weighing=False),
    "only the gate's window": Parts(window=False),
    "the coupling": Parts(coupling=False),
    "the cubic term": Parts(cubic=False),
}


def tuned(peer: Peer, case: Case) -> float:
    centre, size = case.noisy.mean(), case.noisy.std()
    return max(snr(case.clean, centre + size * output) for output in peer((case.noisy - centre) / size))


def untuned(case: Case, **settings: Any) -> float:
    return snr(case.clean, rtsnn.denoise(case.noisy, RATE, **case.settings, **settings))


def ablated(case: Case, parts: Parts) -> float:
    population = Sensor(parse_settings({"sample_rate": RATE, **case.settings}), parts)
    return snr(case.clean, ablation.run(population, case.noisy, RATE))


def causal_table(cases: list[Case]) -> None:
    heading("Signal", "Input", "Best tuned filter", "rtsnn", "Lead")
    leads = []
    for case in cases:
        (best, name), ours = max((tuned(peer, case), name) for name, peer in CAUSAL.items()), untuned(case)
        leads.append(ours - best)
        row(case.name, snr(case.clean, case.noisy), f"{best:.1f} ({name})", ours, f"{leads[-1]:+.1f}")
    row("**mean**", "", "", "", f"**{np.mean(leads):+.1f}**")


def lookahead_table(cases: list[Case]) -> None:
    heading("Signal", "No lookahead", "100 samples", *LOOKING_AHEAD)
    scores = [
        [untuned(case), untuned(case, lookahead_s=100 / RATE), *(tuned(peer, case) for peer in LOOKING_AHEAD.values())]
        for case in cases
    ]
    for case, cells in zip(cases, scores, strict=True):
        row(case.name, *cells)
    row("**mean**", *np.mean(scores, axis=0))


def ablation_table(*presets: list[Case]) -> None:
    heading("Without", "`sensor`", "`levels`")
    for name, parts in ABLATIONS.items():
        row(name, *(f"{np.mean([ablated(case, parts) - untuned(case) for case in cases]):+.2f}" for cases in presets))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, metavar="DIR", help="adds the recordings in DIR/ecg and DIR/bearing")
    signals, levels = list(sensor_cases(parser.parse_args().data)), list(level_cases())
    causal_table(signals)
    causal_table(levels)
    lookahead_table(signals)
    ablation_table(signals, levels)


if __name__ == "__main__":
    main()
