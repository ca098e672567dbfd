"""The audio kernel against its equations, written out in plain NumPy for a stream with no mute in it."""

import numpy as np
import pytest
from scipy.special import expit, softmax

from rtsnn import Denoiser
from rtsnn.fhn.audio import bank, channel, floor, gate, pitch
from rtsnn.fhn.graph import REWIRING, link_weights
from tests.fhn.test_audio import voice


def evidence(ratio):
    return np.log1p(np.minimum(ratio, 1e4))


def split(samples, rate, hop):
    """Each sample's offset and limited deviation from it, and the level as each hop ends."""
    offset = np.median(samples[:3])
    offsets, deviations, levels, level = [offset] * 3, [0] * 3, [], abs(samples[3] - offset)
    for n in range(3, len(samples)):
        deviation = samples[n] - offset
        offsets.append(offset)
        deviations.append(np.clip(deviation, -8 * level, 8 * level))
        level += np.clip(abs(deviation) - level, 0, 8 * level) / (0.001 * rate)
        offset += deviations[-1] / min(n, 0.3 * rate)
        if (n + 1) % hop == 0:
            levels.append(level := level * np.exp(-hop / rate))
    return np.array(offsets), np.array(deviations), levels


def gates(hz, neighbours, hop_s):
    """Takes each hop's window power and newest power, and yields the gates."""
    weights = {cue: np.interp(np.log(hz), np.log(gate.ANCHORS_HZ), row) for cue, row in gate.WEIGHTS.items()}
    keep = {name: np.exp(-hop_s / seconds) for name, seconds in gate.MEMORY_S.items()}
    voiced, hissing = ((hz > low) & (hz < high) for low, high in (gate.VOICE_HZ, gate.HISS_HZ))
    combs, span = pitch.combs(hz), round(floor.SPAN_S / hop_s)
    noise = opened = lasting = crest = np.zeros(len(hz))
    powers, lately, peak, fits = [], 0, 0, 0
    while True:
        power, newest = yield opened
        hops = len(powers)
        powers = [power] * (hops + 1) if hops <= gate.SLOTS else [*powers, power]
        youth = np.exp(-hops * hop_s / gate.YOUTH_S)
        least = np.min(powers[max(hops // span - floor.SPANS + 1, 0) * span :], axis=0) * np.exp(-gate.DOUBT * youth)
        following = -np.expm1(-hop_s / floor.FOLLOW_S) * (1 - opened) ** 2 * (hops > gate.SLOTS)
        noise = noise + following * (np.minimum(power, floor.STEP_UP * noise) - noise)
        noise = np.clip(noise, floor.LEAST * least, floor.MOST * least)
        fresh = evidence(newest / noise)
        contrast, bounded = fresh - neighbours @ fresh, np.minimum(fresh, 3)
        fits += -np.expm1(-hop_s / pitch.MEMORY_S) * (combs @ contrast[: pitch.BANDS] - fits)
        lately += (1 - keep["voice"]) * (bounded[voiced].mean() - lately)
        peak = min(max(keep["peak"] * peak, (opened * power)[voiced].mean(), 1e-24), 1e4 * noise[voiced].mean())
        lasting = lasting + (1 - keep["lasting"]) * (np.minimum(power / noise, 1e3) - lasting)
        crest = np.maximum(keep["crest"] * crest, newest / noise)
        cues = {
            "window": evidence(power / noise),
            "fresh": fresh,
            "lasting": evidence(lasting),
            "crest": evidence(crest),
            "gate": opened,
            "neighbours": neighbours @ fresh,
            "harmonic": np.pad(softmax(pitch.SHARPNESS * np.log(2) * fits) @ combs, (0, len(hz) - pitch.BANDS)),
            "loudness": evidence(newest / peak),
            "headroom": evidence(peak / noise),
            "voice": bounded[voiced].mean(),
            "voice_lately": lately,
            "hiss": bounded[hissing].mean(),
            "roughness": abs(contrast[voiced]).mean(),
            "youth": youth * np.exp(-hop_s / gate.YOUTH_S),
            "bias": 1,
        }
        opened = expit(sum(weights[cue] * cues[cue] for cue in weights))


def reference(samples, rate, hop):
    """The output, and the last correlations and gates."""
    hz, constants, lags, latency = bank.design(rate)
    fixed, lags = {name: constants[name].ravel().astype(float) for name in constants.dtype.names}, lags.repeat(8)
    neighbours = link_weights(len(hz), REWIRING, seed=0)
    neighbours /= neighbours.sum(axis=1, keepdims=True)
    offsets, x, levels = split(samples, rate, hop)
    x, offsets = np.pad(x, (0, latency)), np.pad(offsets, (0, latency))  # so that earlier times read as zero
    y, output = np.zeros((len(x), len(hz))), []
    (v, w, kept), cubic, voter = np.zeros((3, 2, len(hz))), 0, gates(hz, neighbours, hop / rate)
    before = opened = next(voter)
    for n in range(len(samples)):
        y[n] = fixed["read_v"] * v[1] + fixed["read_w"] * w[1]
        drive = np.array([np.full(len(hz), x[n]), v[0]])
        next_kept = np.maximum(fixed["retain"] - cubic * v**2, fixed["least"])
        v, w, kept = kept * v - w + fixed["gain"] * drive, w + fixed["recovery"] * v, next_kept
        gain = before + (opened - before) * (n % hop + 1) / hop
        output.append(offsets[n - latency] + gain @ y[n - latency + lags, np.arange(len(hz))])
        if (n + 1) % hop == 0:
            window = np.arange(max(n + 1 - gate.SLOTS * hop, 0), n + 1)
            pairs = [x[window[:, None] - lags], y[window]]
            xx, xy, yy = ((pairs[i] * pairs[j]).sum(axis=0) / (gate.SLOTS * hop) for i, j in ((0, 0), (0, 1), (1, 1)))
            power = np.clip(fixed["to_power"] * xy, 0.4 * yy, 2 * yy)
            before, opened = opened, voter.send((power, (y[window[-hop:]] ** 2).mean(axis=0)))
            cubic = channel.CUBIC * fixed["damping"] / levels[n // hop] ** 2
            if n // hop % gate.SLOTS == 0:
                v[0] += bank.COUPLING * (neighbours @ v[0] - v[0])
    return np.array(output), xy / np.sqrt(xx * yy), opened


@pytest.mark.parametrize(("rate", "hop", "seconds"), [(8_000, 48, 2), (44_100, 264, 0.4)])
def test_the_kernel_follows_the_equations(rate, hop, seconds):
    samples = (3 + voice(rate=rate) + np.random.default_rng(0).normal(0, 0.03, 4 * rate))[: int(seconds * rate)]
    samples[rate // 4] = 100
    denoiser = Denoiser(rate, "audio")
    output, correlation, opened = reference(samples, rate, hop)
    error = (denoiser.process(samples) - output)[denoiser.latency :]
    assert error.std() < 0.003 * output[denoiser.latency :].std()  # the kernel's logarithms are rough
    np.testing.assert_allclose(denoiser.nodes().correlation[0], correlation, atol=1e-4)
    np.testing.assert_allclose(denoiser.nodes().gate[0], opened, atol=0.02)
