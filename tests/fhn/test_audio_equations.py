"""The audio kernel against its equations, written out in plain NumPy for a stream with no mute in it."""

import numpy as np
import pytest
from scipy.special import expit

from rtsnn import Denoiser
from rtsnn.fhn.audio import bank, channel, cues, gate, pitch
from rtsnn.fhn.graph import REWIRING, link_weights
from tests.fhn.test_audio import voice

BANDS, SLOTS = bank.SPEECH_BANDS, 4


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


def pitches(x, hop):
    """After each hop: the period in frames, and the autocorrelation there."""
    edges = np.rint(np.arange(len(x) // hop * pitch.POINTS + 1) % pitch.POINTS * hop / pitch.POINTS).astype(int)
    edges += np.arange(len(edges)) // pitch.POINTS * hop
    coarse = np.add.reduceat(x[: edges[-1]], edges[:-1]) / np.diff(edges)
    points = np.convolve(coarse, np.repeat([1, -1], pitch.SPAN))[: len(coarse)]
    points, lags, sums = np.pad(points, (pitch.LONGEST, 0)), pitch.LONGEST - np.arange(pitch.LAGS), 0
    for now in np.arange(pitch.LONGEST, len(points)).reshape(-1, pitch.POINTS):
        sums = pitch.KEEP * sums + np.array([np.vdot(points[now], points[now - lag]) for lag in (*lags, 0)])
        best = np.clip(np.argmax(np.maximum(sums[:-1] * (1 - pitch.TILT * lags / pitch.LONGEST), 0)), 1, len(lags) - 2)
        before, at, after = sums[best - 1 : best + 2]
        shift = (after - before) / (4 * at - 2 * before - 2 * after) if at > max(before, after) else 0
        yield int((lags[best] - shift) * hop / pitch.POINTS + 0.5), np.clip(at / sums[-1], 0, 1)


def describer(neighbours):
    """Takes each hop's statistics, and yields the cues and each band's floor as a share of its power."""
    powers, level, usual, found = [], 0, 0, None
    while True:
        power, fresh, periodic, voicing, nothing = yield found
        hops, periodic = len(powers), periodic / (power + nothing)
        overall, power, fresh = (np.log2(value + nothing) for value in (power[:BANDS].mean(), power, fresh))
        rate = 1 / np.clip(hops - cues.SETTLING_HOPS + 1, 1, cues.MEAN_HOPS)
        level = overall + (1 - rate) * np.clip(level - overall, -cues.REACH, cues.REACH)
        usual = power + (1 - rate) * np.clip(usual - power, -cues.REACH, cues.REACH)
        powers = [power] * (hops + 1) if hops <= cues.SETTLING_HOPS else [*powers, power]
        starts = (max(hops // cues.SPAN_HOPS - spans + 1, 0) * cues.SPAN_HOPS for spans in (cues.SPANS, 2))
        floor, lull = (np.min(powers[start:], axis=0) for start in starts)
        over_floor, over_lull, evidence = np.clip(
            0.3 * np.array([power - floor, power - lull, fresh - floor]) - 1, -2, 5
        )
        edged = np.pad(fresh[:BANDS], 1, "edge")
        named = {
            "power": np.clip((power - level + 4) / 4, -5, 5),
            "fresh": np.clip(0.7 * (fresh - power), -4, 4),
            "over_floor": over_floor,
            "over_lull": over_lull,
            "usual": np.clip((usual - level + 4) / 4, -5, 5),
            "periodic": np.clip(periodic, -1.5, 1.5),
            "evidence": evidence,
            "neighbours": np.pad(neighbours @ evidence[: len(neighbours)], (0, BANDS)),
            "below": np.clip(0.7 * (edged[:-2] - edged[1:-1]), -4, 4),
            "above": np.clip(0.7 * (edged[2:] - edged[1:-1]), -4, 4),
            "voicing": np.full(BANDS, 4 * voicing - 2),
            "youth": np.full(BANDS, np.exp(-hops / cues.YOUTH_HOPS)),
        }
        found = np.array([named[name][:BANDS] for name in cues.NAMES]), 2 ** (floor - power)


def network():
    """Takes each hop's cues, and yields the gates of the speech bands."""
    w = {name: gate.trained()[0][name].astype(float) for name in gate.SHAPES}
    overall, memory, gates = np.zeros(64), np.zeros((gate.MEMORY, BANDS)), None

    def layer(name, *rows):
        return w[name] @ np.vstack(rows) + w[f"{name}_bias"][:, :BANDS]

    def moved(old, update, proposal):
        return old + expit(update) * (proposal / (1 + abs(proposal)) - old)

    while True:
        embedded = layer("embed", (yield gates)).clip(0)
        squeezed = w["squeeze"] @ np.vstack([memory, embedded])
        summary = (np.tensordot(squeezed, w["summarise"]) + w["summarise_bias"]).clip(0)
        new, old = summary @ w["from_summary"] + w["from_summary_bias"], overall @ w["from_overall"]
        overall = moved(overall, new[0] + old[0], new[2] + expit(new[1] + old[1]) * old[2])
        context = (overall @ w["expand"])[:, :BANDS]
        memory = moved(memory, *np.split(layer("remember", context, memory, embedded), 2))
        below, above = np.split(np.pad(memory[: gate.ADJACENT], ((0, 0), (1, 1))), 2)
        hidden = layer("hide", below[:, :-2], above[:, 2:], context, memory).clip(0)
        gates = expit((w["read"][:, :BANDS] * hidden).sum(axis=0) + w["read_bias"][:BANDS])


def reference(samples, rate, hop):
    """The output, and the last correlations and gates."""
    hz, constants, lags, latency = bank.design(rate)
    bands, padding = len(hz), 3 * latency
    fixed = {name: constants[name].ravel()[:bands].astype(float) for name in constants.dtype.names}
    lags, neighbours = lags.repeat(8)[:bands], link_weights(bands, REWIRING, seed=0)
    neighbours /= neighbours.sum(axis=1, keepdims=True)
    offsets, x, levels = split(samples, rate, hop)
    periods, describe, decide = pitches(x, hop), describer(neighbours), network()
    next(describe), next(decide)
    x, offsets = np.pad(x, (0, padding)), np.pad(offsets, (0, padding))  # so that earlier times read as zero
    (y, echoes), output = np.zeros((2, len(x), bands)), []
    (v, w, kept), cubic, period = np.zeros((3, 2, bands)), 0, 0
    before = opened = np.zeros(bands)
    for n in range(len(samples)):
        y[n] = fixed["read_v"] * v[1] + fixed["read_w"] * w[1]
        echoes[n] = y[n] * x[n - lags - period]
        drive = np.array([np.full(bands, x[n]), v[0]])
        next_kept = np.maximum(fixed["retain"] - cubic * v**2, fixed["least"])
        v, w, kept = kept * v - w + fixed["gain"] * drive, w + fixed["recovery"] * v, next_kept
        gain = before + (opened - before) * (n % hop + 1) / hop
        output.append(offsets[n - latency] + gain @ y[n - latency + lags, np.arange(bands)])
        if (n + 1) % hop == 0:
            window, level = np.arange(max(n + 1 - SLOTS * hop, 0), n + 1), levels[n // hop]
            pairs = [x[window[:, None] - lags], y[window]]
            xx, xy, yy = ((pairs[i] * pairs[j]).sum(axis=0) / (SLOTS * hop) for i, j in ((0, 0), (0, 1), (1, 1)))
            power, fresh = np.clip(fixed["to_power"] * xy, 0.4 * yy, 2 * yy), (y[window[-hop:]] ** 2).mean(axis=0)
            periodic = fixed["to_power"] * echoes[window].sum(axis=0) / (SLOTS * hop)
            statistics = (np.pad(part, (0, max(BANDS - bands, 0))) for part in (power, fresh, periodic))
            period, voicing = next(periods)
            found, floors = describe.send((*statistics, voicing, cues.NOTHING * level**2))
            gates = decide.send(found)
            before, opened = opened, np.r_[gates, gates[-8:].mean() * (1 - 2 * floors[BANDS:]).clip(0)][:bands]
            cubic = channel.CUBIC * fixed["damping"] / level**2
            if n // hop % 4 == 0:
                v[0] += bank.COUPLING * (neighbours @ v[0] - v[0])
    return np.array(output), xy / np.sqrt(xx * yy), opened


@pytest.mark.parametrize(("rate", "hop", "seconds"), [(8_000, 48, 2), (16_000, 96, 1), (44_100, 264, 0.4)])
def test_the_kernel_follows_the_equations(rate, hop, seconds):
    samples = (3 + voice(rate=rate) + np.random.default_rng(0).normal(0, 0.03, 4 * rate))[: int(seconds * rate)]
    samples[rate // 4] = 100
    denoiser = Denoiser(rate, "audio")
    output, correlation, opened = reference(samples, rate, hop)
    error = (denoiser.process(samples) - output)[denoiser.latency :]
    assert error.std() < 0.01 * output[denoiser.latency :].std()  # the kernel's logarithms are rough
    np.testing.assert_allclose(denoiser.nodes().correlation[0], correlation, atol=1e-4)
    np.testing.assert_allclose(denoiser.nodes().gate[0], opened, atol=0.02)
