"""Each part of the sensor network against a plain NumPy statement of its equations."""

import numba
import numpy as np
import pytest
from scipy import linalg, signal

from rtsnn.compiler.lanes import load, splat
from rtsnn.compiler.records import WIDTH, aligned, bundle, record
from rtsnn.fhn.population import WHOLE
from rtsnn.fhn.sensor import (
    bank,
    evidence,
    floor,
    gate,
    least_squares,
    loops,
    perceptron,
    recall,
    spectrum,
    trackers,
    wells,
    whitening,
)
from rtsnn.fhn.sensor.fitted import FITTED
from tests.fhn.signals import bits, noise, tones

FIT = bundle(**FITTED._asdict())
DESIGN = bundle(bank=bank.design(np.pi, FITTED), wells=wells.design(WHOLE, FITTED), fitted=FIT[0], sharpness=1.0)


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
    constants, links = trackers.design(np.pi, 0, WHOLE, FITTED)
    track(aligned(1, trackers.TRACKERS), constants, links, x, results)

    c, flow = flat(constants), trackers.flows(constants["rate"].ravel(), 0, FITTED)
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
        row = fits[0].batch[count % least_squares.BATCH]
        row[: terms.shape[1]], row[terms.shape[1]] = terms[count], targets[count]
        least_squares.add(fits[0].products, fits[0].batch, count, 3 / (count + 64))
    least_squares.solve(fits[0], factor)


@pytest.mark.parametrize("size", [24, 48])
def test_least_squares(size):
    random, fits = np.random.default_rng(0), aligned(1, least_squares.layout(size))
    terms = random.normal(size=(4000, size)) + random.normal(size=(4000, 1))
    targets = terms @ random.normal(size=size) + random.normal(size=4000)
    fits["ridge"] = ridge = np.geomspace(1, 1e6, size)
    regress(fits, terms, targets, np.zeros((), least_squares.factor_layout(size)))

    keep = 1 - 8 * 3 / (np.arange(7, 4000, 8) + 64)
    weighted = terms.T * np.r_[np.cumprod(keep[:0:-1])[::-1], 1].repeat(8)
    expected = np.linalg.solve(weighted @ terms + np.diag(ridge), weighted @ targets)
    np.testing.assert_allclose(fits["weights"][0], expected, atol=2e-3)


@numba.njit
def excite_and_fuse(banks, constants, x, results):
    for frame in range(len(x)):
        bank.excite(banks[0].blocks, constants, x[frame], 100.0)
        results[frame] = bank.fuse(banks[0], constants, banks[0].blocks)


def test_the_bank():
    banks, constants, x, results = aligned(1, bank.BANK), DESIGN["bank"][0], noise(500), np.zeros(500)
    banks["fit"]["weights"] = weights = noise(2 * bank.NODES, seed=1)
    excite_and_fuse(banks, constants, x, results)

    c, (v, quadrature) = flat(constants), np.zeros((2, bank.NODES))
    for sample, fused in zip(x, results, strict=True):
        v, quadrature = ring(v + c["rate"] * (sample - v), quadrature, c["turn"], 100 * c["cubic"])
        assert fused == pytest.approx(weights @ np.r_[v, quadrature * c["stretch"]], abs=1e-3)


@numba.njit
def follow(states, designs, x, results):
    for frame in range(len(x)):
        results[frame] = loops.predict(states[0])
        loops.advance(states[0], designs[0], x[frame] - results[frame], 0.04, 10**6, 0.0)


def test_a_phase_locked_loop_locks_on_to_a_line():
    f, states, results = FITTED, aligned(1, loops.LOOPS), np.zeros(3000)
    x = np.cos(0.3 * np.arange(3000)) + noise(3000, 0.2)
    v, quadrature, turn, rate, power, opening = first = 0.8, 0, 0.29, 0.05, 0.5, 1
    for name, value in zip(("v", "quadrature", "turn", "rate", "power", "gate", "placed"), (*first, 1), strict=True):
        states[name][0, 0] = value
    follow(states, DESIGN, x, results)

    baseline = sweep = probe = probe_quadrature = 0
    for sample, predicted in zip(x, results, strict=True):
        assert predicted == pytest.approx(baseline + opening * v, abs=2e-3)
        residual = (sample - baseline - opening * v) / (1 + opening * rate)
        baseline += loops.BASELINE_RATE * residual
        error, amplitude, chance = residual - (1 - opening) * v, v**2 + quadrature**2 / (1 - turn**2 / 4), 0.04 * rate
        power += f.power_rate * rate * (amplitude - power)
        slip = f.lock * rate**2 * error * quadrature / (amplitude + power + 0.1 * chance)
        sweep -= f.sweep * rate * (slip + 0.1 * sweep)
        turn += sweep - slip
        v, quadrature = ring(v + rate * error, quadrature, turn)
        widening = np.clip(f.widening * error * probe / 0.04, -0.1, 0.1)
        probe, probe_quadrature = ring(probe + rate * (error - probe), probe_quadrature, turn)
        rate *= 1 + widening - f.narrowing * rate
        opening = 1 - f.opens_above * chance / power
    assert 2 * np.arcsin(turn / 2) == pytest.approx(0.3, abs=1e-3)
    assert rate < 0.02


@numba.njit
def settle(states, designs, x, results):
    wells.start(states[0])
    states[0].noise = 0.25
    for frame in range(len(x)):
        wells.predict(states[0])
        results[frame] = wells.advance(states[0], designs[0], x[frame], True)


def test_bistable_nodes():
    x, results = bits(2000) - 0.5 + noise(2000, 0.5), np.zeros(2000)
    settle(aligned(1, wells.WELLS), DESIGN, x, results)

    depth, drift = flat(DESIGN["wells"][0])["depth"], 2.0
    retain = 1 + FITTED.bistability * drift / (depth + drift)
    cubic = (retain * (depth + drift) / depth - 1) / (depth + drift) ** 2
    v, share = np.zeros(WIDTH), np.full(WIDTH, 1 / WIDTH)
    for sample, side in zip(x, results, strict=True):
        share = share * (1 + np.tanh(v / 2) * np.tanh(2 * sample)) + wells.LEAK
        share /= share.sum()
        v = v + 4 * sample
        assert side == pytest.approx(share @ np.tanh(v / 2), abs=0.02)
        v = retain * v / (1 + cubic * v**2)


@numba.njit
def weigh(gates, errors):
    gate.start(gates[0], splat(1), 1e-4)
    for frame in range(len(errors)):
        gate.reweigh(gates[0], load(errors, frame * WIDTH), 2.0, 0.8)


def test_the_outer_gate():
    gates, errors = aligned(1, gate.GATE), noise((600, 1)) + noise((600, WIDTH), seed=1) * [0.6, 0.1, 0.15, *[0.9] * 5]
    weigh(gates, errors)

    weight = np.eye(WIDTH)[gate.TRACKED]
    for error in errors:
        weight = weight * student(0.8 * error**2 / 2)
        weight = (weight / weight.sum() + 1e-4) / (1 + WIDTH * 1e-4)
    np.testing.assert_allclose(gates["weight"][0], weight, rtol=1e-2)
    assert weight[1] + weight[2] > 0.9


@pytest.mark.parametrize("name", ["live", "lookahead"])
def test_the_perceptrons(name):
    weights, shown = bundle(weights=perceptron.trained(name)), aligned(1, perceptron.SCRATCH)
    shown["inputs"], shown["basis"] = inputs, basis = noise(perceptron.INPUTS), noise(perceptron.BASIS, seed=1)
    found = numba.njit(lambda weights, shown: perceptron.correction(weights[0].weights, shown[0]))(weights, shown)

    first, second, third = (weights["weights"][0][layer] for layer in perceptron.LAYERS)
    hidden = np.maximum(np.r_[np.maximum(np.r_[inputs, 1] @ first, 0), 1] @ second, 0)
    assert found == pytest.approx(np.r_[hidden, 1] @ third @ basis, abs=1e-4)
    assert found != 0


@numba.njit
def remember(states, fitted, x):
    for value in x:
        recall.hear(states[0], fitted[0], value, True)
        recall.remember(states[0], fitted[0], 0.0)


def test_recall_nodes_find_the_period_and_mix_their_lags_by_likelihood():
    x, states = np.resize(np.convolve(noise(437), np.hanning(9), "same"), 9001), aligned(1, recall.RECALL)
    x += noise(9001, 0.5, seed=1)
    remember(states, FIT, x[:-1])
    state = states[0]
    best = state["groups"]["lag"] - state["groups"]["squares"].argmin(axis=2)
    assert (best % 437 == 0).all()

    numba.njit(lambda states, fitted, x: recall.hear(states[0], fitted[0], x, True))(states, FIT, x[-1])
    recent = state["groups"][0]
    upcoming = state["past"][(9001 - recent["lag"][:, None] + np.arange(WIDTH)) % recall.MEMORY] + recent["offset"]
    excess = FITTED.middle_sharpness * (recent["squares"] / recent["squares"].min() - 1)
    weights = np.maximum(1 - excess / 8, 0.01) ** 8
    assert state["prediction"][recall.MIDDLE] == pytest.approx(np.average(upcoming, weights=weights), abs=1e-4)


@numba.njit
def bound(window, scratches):
    return floor._bounds(window, np.inf, 0.0, scratches[0])


def test_a_blocks_bounds_on_the_noise():
    x = 1e9 + tones(40) * 50 + noise(40)
    whole, calm = bound(x, aligned(1, floor.SCRATCH))

    forward, backward, taps = x - x.mean(), x - x.mean(), np.ones(1)
    for _ in range(floor.ORDER):
        backward = np.r_[0, backward[:-1]]
        squares = forward[8:] @ forward[8:] + backward[8:] @ backward[8:]
        reflection = -2 * forward[8:] @ backward[8:] / squares
        forward, backward = forward + reflection * backward, backward + reflection * forward
        taps = np.r_[taps, 0] + reflection * np.r_[0, taps[::-1]]
    assert whole == pytest.approx(squares * (1 - reflection**2) / 64 / (taps @ taps) / floor.BIAS, rel=1e-3)
    assert calm == pytest.approx(np.sort(np.diff(x, 2)[6:] ** 2)[: floor.CALM].mean() / floor.CALM_BIAS, rel=1e-3)


def test_those_bounds_are_unbiased_in_white_noise():
    scratches = aligned(1, floor.SCRATCH)
    np.testing.assert_allclose(np.mean([bound(x, scratches) for x in noise((2000, 40))], axis=0), 1, atol=0.1)


@numba.njit
def model_noise(spectra, constants, scratches, models, rooms, x):
    for value in x:
        spectrum.listen(spectra[0], constants[0], scratches[0], value)
    whitening.fit(models[0], spectra[0].power, 0, constants[0].turns, rooms[0])


def test_the_spectrum_is_welchs_and_the_whitening_filter_is_yule_and_walkers():
    x, spectra, models = (
        signal.lfilter([1], [1, -0.6], noise(4096)),
        aligned(1, spectrum.SPECTRUM),
        aligned(1, whitening.MODEL),
    )
    model_noise(spectra, spectrum.design(), aligned(1, spectrum.SCRATCH), models, aligned(1, whitening.SCRATCH), x)
    power = spectra["power"][0, : spectrum.BINS]
    np.testing.assert_allclose(power[4:-1], signal.welch(x, nperseg=512)[1][4:-1] / 2, rtol=0.05)

    lags = np.fft.irfft(np.r_[np.ones(16), power[16:] / power[4:16].mean()] + 1e-3)[:17]
    taps = np.r_[1, -linalg.solve_toeplitz(lags[:-1], lags[1:])]
    np.testing.assert_allclose(models["taps"][0], taps / taps.sum(), atol=1e-3)


@numba.njit
def follow_scales(scales, fitted, squares, results):
    evidence.start_scales(scales[0].scales)
    for frame in range(len(squares)):
        evidence.follow_scales(scales[0].scales, fitted[0], load(squares, frame * WIDTH))
        results[frame] = scales[0].scales.variance


def test_scales_are_steady_yet_follow_a_jump_either_way():
    truth = np.repeat([1, 1e4, 1e-2], 3000)[:, None]
    squares, results = (truth * noise((9000, WIDTH)) ** 2).astype(np.float32), np.zeros((9000, WIDTH), np.float32)
    follow_scales(aligned(1, record("", scales=evidence.SCALES)), FIT, squares, results)
    settled = np.arange(9000) % 3000 > 400
    assert np.median(abs(np.log(results / truth))[settled]) < 0.12
    assert abs(np.log(results / truth))[settled].max() < 2
