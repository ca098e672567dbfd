"""Score `sensor` and `levels`, untuned, beside filters tuned for each case on its clean signal; then take parts out."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from scipy import signal

import rtsnn
from benchmarks.peers.sensor import CAUSAL, LOOKING_AHEAD, Peer
from benchmarks.quality import ablation
from benchmarks.quality.sensor_cases import (
    Case,
    generated_cases,
    level_cases,
    real_noise_cases,
    recorded_cases,
    snr,
    standard,
)
from benchmarks.report import heading, row
from rtsnn.fhn.population import Parts
from rtsnn.fhn.sensor.preset import Sensor
from rtsnn.settings import WHOLE_LOOKAHEAD_FRAMES, parse_settings

RATE = 1000
ABLATIONS = {
    "the whole gate": Parts(window=False, weighing=False, perceptron=False),
    "only the gate's window": Parts(window=False),
    "only the perceptron": Parts(perceptron=False),
    "the recall nodes": Parts(recall=False),
    "the resonator bank's vote": Parts(bank=False),
    "the phase-locked loops": Parts(loops=False),
    "the bistable nodes": Parts(wells=False),
    "the coupling": Parts(coupling=False),
    "the cubic term": Parts(cubic=False),
}


def tuned(peer: Peer, case: Case) -> float:
    centre, size = case.noisy.mean(), case.noisy.std()
    return max(snr(case.clean, centre + size * output) for output in peer((case.noisy - centre) / size))


def untuned(case: Case, **settings: Any) -> float:
    return snr(case.clean, rtsnn.denoise(case.noisy, RATE, **case.settings | {"lookahead_s": 0} | settings))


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
    heading("Signal", "Live", "Whole recording", *LOOKING_AHEAD)
    scores = [
        [
            untuned(case),
            untuned(case, lookahead_s=WHOLE_LOOKAHEAD_FRAMES / RATE),
            *(tuned(peer, case) for peer in LOOKING_AHEAD.values()),
        ]
        for case in cases
    ]
    for case, cells in zip(cases, scores, strict=True):
        row(case.name, *cells)
    row("**mean**", *np.mean(scores, axis=0))


def real_noise_table(data: Path) -> None:
    heading("Noise", "Input", "Best tuned filter", "rtsnn", "With `noise_sample`")
    for case, sample in real_noise_cases(data):
        best = max(tuned(peer, case) for peer in CAUSAL.values())
        row(case.name, snr(case.clean, case.noisy), best, untuned(case), untuned(case, noise_sample=sample))


def related_table(data: Path) -> None:
    heading("Channels", "Apart", "`related`", "Apart, whole recording", "`related`, whole recording")
    strangers = np.column_stack([np.load(data / f"ecg/mitdb_{record}.npy")[:20_000] for record in (106, 119, 212)])
    for name, samples in {
        "12-lead ECG": np.load(data / "body/ecg_12_lead.npy"),
        "32 of EEG": np.load(data / "body/eeg_32.npy"),
        "3 axes of a phone": np.load(data / "series/activity/exp20_user10.npz")["x"],
        "3 people's ECGs": strangers,
    }.items():
        clean = standard(samples)
        noisy = clean + np.random.default_rng(2027).normal(0, 0.5, clean.shape)
        outputs = (
            rtsnn.denoise(noisy, RATE, related=on, **way) for way in ({"lookahead_s": 0}, {}) for on in (False, True)
        )
        row(name, *(np.mean(list(map(snr, clean.T, output.T))) for output in outputs))


def band_power_table() -> None:
    """What becomes of a random band's power, by how far it stands above the noise in that band."""
    heading("Band over the noise", "Input", "Live", "Whole recording")
    random = np.random.default_rng(2027)
    band, noise = (
        signal.lfilter(*signal.butter(4, (0.1, 0.2), "band"), random.normal(size=60_000)),
        random.normal(size=60_000),
    )
    for level in 20, 10, 3, 0, -6:
        clean = band * 10 ** (level / 20)
        outputs = (
            clean,
            clean + noise,
            rtsnn.denoise(clean + noise, RATE, lookahead_s=0),
            rtsnn.denoise(clean + noise, RATE),
        )
        true, *found = (10 * np.log10(signal.welch(x, nperseg=200)[1][11:20].sum()) for x in outputs)
        row(f"{level} dB", *(f"{power - true:+.1f}" for power in found))


def ablation_table(*groups: list[Case]) -> None:
    heading("Without", "Generated", "Recorded", "`levels`")
    whole = [np.mean(list(map(untuned, cases))) for cases in groups]
    for name, parts in ABLATIONS.items():
        scores = (np.mean([ablated(case, parts) for case in cases]) for cases in groups)
        row(name, *(f"{score - usual:+.2f}" for score, usual in zip(scores, whole, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, type=Path, metavar="DIR", help="the public data; see docs/speed.md")
    data = parser.parse_args().data
    generated, recorded, levels = list(generated_cases()), list(recorded_cases(data)), list(level_cases())
    for cases in recorded, generated, levels:
        causal_table(cases)
    lookahead_table(recorded + generated)
    real_noise_table(data)
    related_table(data)
    band_power_table()
    ablation_table(generated, recorded, levels)


if __name__ == "__main__":
    main()
