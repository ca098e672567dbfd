"""Each part of the sensor network against a plain NumPy statement of its equations."""

import numba
import numpy as np
import pytest

from rtsnn.compiler.lanes import load
from rtsnn.compiler.records import WIDTH, aligned, bundle, record
from rtsnn.fhn.graph import link_weights
from rtsnn.fhn.population import WHOLE
from rtsnn.fhn.sensor import bank, evidence, followers, gate, least_squares, trackers, wells
from tests.fhn.signals import bits, noise, tones


def flat(records):
    return {name: records[name].ravel().astype(float) for name in records.dtype.names}


def student(square):
    return np.maximum(1 + square / 16, 1e-9) ** -8.0


def ring(v, quadrature, turn, cubic=0):
    """One free step of a resonator."""
    w = quadrature + turn * v / 2
    v = (v - turn * w) / (1 + cubic * v**2)
    return v, w + turn * v / 2


@numba.njit
def track(states, constants, links, x, results):
    shared = np.zeros((3, trackers.NODES), np.float32)
    trackers.start(states[0])
    for frame in range(len(x)):
        results[frame, 0] = trackers.predict(states[0], constants, links, shared)
        trackers.update(states[0], constants, x[frame], 0.09, 1.0)
        results[frame, 1] = states[0].level


def test_trackers():
    x, results = bits(2000) + tones(2000) + noise(2000, 0.3), np.zeros((2000, 2))
    constants, links = trackers.design(np.pi, 0, WHOLE)
    track(aligned(1, trackers.TRACKERS), constants, links, x, results)

    c, flow = flat(constants), trackers.flows(constants["rate"].ravel(), 0)
    share, (level, slope), fused_level, fused_slope = np.full(16, 1 / 16), np.zeros((2, 16)), 0, 0
    for sample, (predicted, estimated) in zip(x, results, strict=True):
        received = flow @ share + c["jumps"]
        level = (flow @ (share * level) + c["jumps"] * fused_level) / received
        slope = (flow @ (share * slope) + c["jumps"] * fused_slope) / received * c["has_slope"]
        prediction = level + c["carry"] * slope
        assert predicted == pytest.approx(np.average(prediction, weights=received), abs=2e-3)
        error = sample - prediction
        share = received * np.sqrt(1 - c["rate"]) * student((1 - c["rate"]) * error**2 / 0.09)
        share /= share.sum()
        v = (c["carry"] * slope + c["gain"] * error) / (1 + c["cubic"] * slope**2 / 0.09)
        w = level - c["lead"] * slope + c["recovery"] * v
        level, slope = w + c["lead"] * v, v * c["has_slope"]
        fused_level, fused_slope = share @ level, share @ slope
        assert estimated == pytest.approx(fused_level, abs=2e-3)


@numba.njit
def regress(fits, terms, targets, factor):
    for count in range(len(targets)):
        for index in range(least_squares.TERMS):
            fits[0].batch[count % least_squares.BATCH, index] = terms[count, index]
        least_squares.add(fits[0], count, targets[count])
    least_squares.solve(fits[0], factor)


def test_least_squares():
    random, fits, size = np.random.default_rng(0), aligned(1, least_squares.FIT), least_squares.TERMS
    terms = random.normal(size=(4000, size)) + random.normal(size=(4000, 1))
    targets = terms @ random.normal(size=size) + random.normal(size=4000)
    fits["ridge"] = ridge = np.geomspace(1, 1e6, size)
    regress(fits, terms, targets, np.zeros(least_squares.FACTOR.shape, np.float32))

    ends = np.arange(7, 4000, 8)
    keep = 1 - 8 * np.maximum(1 / least_squares.MEMORY, least_squares.HASTE / (ends + 64))
    weighted = terms.T * np.r_[np.cumprod(keep[:0:-1])[::-1], 1].repeat(8)
    expected = np.linalg.solve(weighted @ terms + np.diag(ridge), weighted @ targets)
    np.testing.assert_allclose(fits["weights"][0], expected, atol=2e-3)


@numba.njit
def excite_and_fuse(banks, constants, x, results):
    for frame in range(len(x)):
        bank.excite(banks[0].blocks, constants, x[frame], 100.0)
        results[frame] = bank.fuse(banks[0], constants, banks[0].blocks)


def test_the_bank():
    banks, constants, x, results = aligned(1, bank.BANK), bank.design(np.pi), noise(500), np.zeros(500)
    banks["fit"]["weights"] = weights = noise(2 * bank.NODES, seed=1)
    excite_and_fuse(banks, constants, x, results)

    c, (v, quadrature) = flat(constants), np.zeros((2, bank.NODES))
    for sample, fused in zip(x, results, strict=True):
        v, quadrature = ring(v + c["rate"] * (sample - v), quadrature, c["turn"], 100 * c["cubic"])
        assert fused == pytest.approx(weights @ np.r_[v, quadrature * c["stretch"]], abs=1e-3)


@numba.njit
def follow(states, constants, x, results):
    for frame in range(len(x)):
        results[frame] = followers.predict(states[0])
        followers.advance(states[0], constants, x[frame] - results[frame], 0.04, 10**6, 0.0)


def test_a_follower_locks_on_to_a_line():
    f, states, results = followers, aligned(1, followers.FOLLOWERS), np.zeros(3000)
    x = np.cos(0.3 * np.arange(3000)) + noise(3000, 0.2)
    v, quadrature, turn, rate, power, opening = first = 0.8, 0, 0.29, 0.05, 0.5, 1
    for name, value in zip(("v", "quadrature", "turn", "rate", "power", "gate", "placed"), (*first, 1), strict=True):
        states[name][0, 0] = value
    follow(states, bank.design(np.pi), x, results)

    baseline = sweep = probe = probe_quadrature = 0
    for sample, predicted in zip(x, results, strict=True):
        assert predicted == pytest.approx(baseline + opening * v, abs=2e-3)
        residual = (sample - baseline - opening * v) / (1 + opening * rate)
        baseline += f.BASELINE_RATE * residual
        error, amplitude, chance = residual - (1 - opening) * v, v**2 + quadrature**2 / (1 - turn**2 / 4), 0.04 * rate
        power += f.POWER_RATE * rate * (amplitude - power)
        slip = f.LOCK * rate**2 * error * quadrature / (amplitude + power + 0.1 * chance)
        sweep -= f.SWEEP * rate * (slip + 0.1 * sweep)
        turn += sweep - slip
        v, quadrature = ring(v + rate * error, quadrature, turn)
        widening = np.clip(f.WIDENING * error * probe / 0.04, -0.1, 0.1)
        probe, probe_quadrature = ring(probe + rate * (error - probe), probe_quadrature, turn)
        rate *= 1 + widening - f.SETTLING * rate
        opening = 1 - f.OPENS_ABOVE * chance / power
    assert 2 * np.arcsin(turn / 2) == pytest.approx(0.3, abs=1e-3)
    assert rate < 0.02


@numba.njit
def settle(states, designs, x, results):
    shared = np.zeros((3, trackers.NODES), np.float32)
    wells.start(states[0])
    states[0].noise = 0.25
    for frame in range(len(x)):
        wells.predict(states[0])
        results[frame] = wells.advance(states[0], designs[0], shared, x[frame], True)


def test_bistable_nodes():
    x, results = bits(2000) - 0.5 + noise(2000, 0.5), np.zeros(2000)
    constants, links = wells.design(0, WHOLE)
    settle(aligned(1, wells.WELLS), bundle(wells=constants, well_links=links, sharpness=1.0), x, results)

    depth, weights, drift = flat(constants)["depth"], wells.COUPLING * link_weights(WIDTH, 0.2, 0), 2.0
    retain = 1 + wells.BISTABILITY * drift / (depth + drift)
    cubic = (retain * (depth + drift) / depth - 1) / (depth + drift) ** 2
    v, share = np.zeros(WIDTH), np.full(WIDTH, 1 / WIDTH)
    for sample, side in zip(x, results, strict=True):
        share = share * (1 + np.tanh(v / 2) * np.tanh(2 * sample))
        share = (share / share.sum() + wells.LEAK) / (1 + WIDTH * wells.LEAK)
        v = v + 4 * sample
        assert side == pytest.approx(share @ np.tanh(v / 2), abs=0.02)
        v = (retain * v + weights @ (share * v) - v * (weights @ share)) / (1 + cubic * v**2)


@numba.njit
def weigh(gates, predictions, x):
    gate.start(gates[0], True)
    for frame in range(len(x)):
        fused = 0.0
        for lane in range(4):
            gates[0].prediction[lane] = predictions[frame, lane]
            fused += gates[0].weight[lane] * predictions[frame, lane]
        gate.reweigh(gates[0], x[frame], fused, 1.0, 1.0)


def test_the_outer_gate():
    gates, x = aligned(1, gate.GATE), noise(600)
    predictions = noise((600, 4), seed=1) * [0.6, 0.1, 0.15, 0.9]
    weigh(gates, predictions, x)

    weight = np.eye(4)[gate.TRACKED]
    for sample, predicted in zip(x, predictions, strict=True):
        credit = gate.DIVERSITY * np.minimum((weight @ predicted - predicted) ** 2, 1)
        weight = weight * student(gate.SHARPNESS * ((sample - predicted) ** 2 - credit))
        weight = (weight / weight.sum() + gate.LEAK) / (1 + 4 * gate.LEAK)
    np.testing.assert_allclose(gates["weight"][0, :4], weight, rtol=1e-2)
    assert weight[1] + weight[2] > 0.9


@numba.njit
def follow_scales(scales, squares, results):
    evidence.start_scales(scales[0].scales)
    for frame in range(len(squares)):
        evidence.follow_scales(scales[0].scales, load(squares, frame * WIDTH))
        results[frame] = scales[0].scales.variance


def test_scales_are_steady_yet_follow_a_jump_either_way():
    truth = np.repeat([1, 1e4, 1e-2], 3000)[:, None]
    squares, results = (truth * noise((9000, WIDTH)) ** 2).astype(np.float32), np.zeros((9000, WIDTH), np.float32)
    follow_scales(aligned(1, record("", scales=evidence.SCALES)), squares, results)
    settled = np.arange(9000) % 3000 > 400
    assert np.median(abs(np.log(results / truth))[settled]) < 0.12
    assert abs(np.log(results / truth))[settled].max() < 2
