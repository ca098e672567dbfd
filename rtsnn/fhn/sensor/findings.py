"""A channel's tally in words: its noise, its outliers, why it was left alone, and what might help."""

from typing import Any

import numpy as np

from rtsnn.fhn.sensor import mains, outliers, reasons
from rtsnn.report import percent
from rtsnn.settings import MeasurementSettings

_WHY = {
    reasons.OPENING: "there were too few samples to measure any noise",
    reasons.FLAT: "it holds exact values, as counts, codes and idle sensors do",
    reasons.ONE_WAY: "it moves only one way, as a total does",
    reasons.STEPPED: "it moves in clean steps, as counts and codes do",
    reasons.UNEXPLAINED: "it moves more than its noise explains",
}
_LEAST_HUM = 0.02  # of the power


def findings(tally: np.void, variance: float, settings: MeasurementSettings) -> dict[str, Any]:
    """Fields of a `ChannelReport`, for a channel whose input had this variance."""
    counts, removed = tally["reasons"], int(tally["outliers_removed"])
    kept, advice = max(int(tally["outliers"]) - removed, 0), []
    left, main_reason = float(1 - counts[reasons.NOISY] / max(counts.sum(), 1)), max(_WHY, key=counts.__getitem__)
    is_noiseless = left > 0.5 and main_reason != reasons.UNEXPLAINED

    why = _WHY[main_reason] if tally["noise"] or main_reason != reasons.UNEXPLAINED else "it shows no noise"
    hz, hum = mains.strongest_line(tally["mains"], settings.sample_rate)
    if settings.mains_hz is None and hum > _LEAST_HUM * variance > 0:
        share = percent(min(hum / variance, 1))
        advice.append(f"a steady {hz:g} Hz line is {share} of the power; if it is hum, pass mains_hz={hz:g}")
    if kept and settings.outliers == "auto" and not removed and tally["sharp"] > outliers.LEAST_SHARP / 2:
        advice.append(f'if {"those are glitches" if kept > 1 else "that is a glitch"}, pass outliers="remove"')
    if removed and settings.outliers == "auto":
        advice.append('if the outliers are real, pass outliers="keep"')
    if tally["unproven"] and settings.noise_profile is None and not is_noiseless:
        advice.append("if the steady ripple that is left is noise too, pass noise_sample")
    return {
        "noise": None
        if main_reason == reasons.OPENING and left > 0.5
        else float(tally["noise"]) * (left < 1 or not is_noiseless),
        "outliers_kept": kept * (not is_noiseless),
        "outliers_removed": removed,
        "unchanged": f"{percent(left)} left alone, since {why}" if counts.any() and left > 0.5 else None,
        "advice": tuple(advice),
    }
