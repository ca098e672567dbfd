import numba
import numpy as np
import pytest
from scipy import integrate, stats

from rtsnn.compiler.lanes import lanes, load, splat, store
from rtsnn.compiler.records import BITS, WIDTH, aligned, pack, record
from rtsnn.fhn import nodes, window


@numba.njit
def integrate_nodes(constants, drive, trace):
    v = w = splat(0)
    for frame in range(len(drive)):
        v, w = nodes.step(v, w, splat(drive[frame]), lanes(constants[0]))
        store(trace, frame * WIDTH, w)


def test_steps_solve_the_differential_equation():
    a, beta, dt = np.array([-1, -0.2, 0, 0.3]), np.array([30, 5, 10, 2]), 2e-5
    time, trace = np.arange(1, 20_001) * dt, np.zeros((20_000, WIDTH), np.float32)
    integrate_nodes(pack(**nodes.discretise(dt, a, 1.5, beta, 0.7, 0.01, 1.2)), np.cos(9 * time), trace)

    def slope(t, state):
        v, w = state.reshape(2, -1)
        return np.r_[(1.5 * v * (a - v**2) - w + np.cos(9 * t)) / 0.01, (beta * v - 0.7 * w) / 1.2]

    exact = integrate.solve_ivp(slope, (0, time[-1]), np.zeros(8), t_eval=time, rtol=1e-8, atol=1e-10).y[4:]
    np.testing.assert_allclose(trace[:, :4], exact.T, atol=5e-3)


def test_a_huge_sample_does_not_blow_a_node_up():
    drive, trace = np.zeros(3000), np.zeros((3000, WIDTH), np.float32)
    drive[10] = 1e6
    integrate_nodes(pack(**nodes.discretise(1e-3, np.array([-1, 0, 1]), 1, 30, 1, 0.01, 1)), drive, trace)
    assert np.isfinite(trace).all()


@numba.njit
def ring(turn, trace, energies):
    v, quadrature = splat(1), splat(0)
    for frame in range(len(trace)):
        v, quadrature = nodes.resonate(v, quadrature, splat(0), load(turn, 0), splat(0))
        store(trace, frame * WIDTH, v)
        store(energies, frame * WIDTH, nodes.energy(v, quadrature, load(turn, 0)))


def test_a_resonator_rings_at_its_tuning_with_constant_energy():
    radians, (trace, energies) = np.geomspace(0.01, 2.8, WIDTH), np.zeros((2, 500, WIDTH), np.float32)
    ring((2 * np.sin(radians / 2)).astype(np.float32), trace, energies)
    np.testing.assert_allclose(trace, np.cos(np.outer(np.arange(1, 501), radians)), atol=1e-3)
    np.testing.assert_allclose(energies, 1, atol=1e-3)


@numba.njit
def draw(generators, values):
    for frame in range(len(values)):
        store(values, frame * WIDTH, nodes.draw_noise(generators[0]))


def test_noise_is_white_independent_and_nearly_gaussian():
    generators, values = aligned(1, record("", random=BITS)), np.zeros((100_000, WIDTH), np.float32)
    generators["random"] = nodes.noise_seeds(0, (WIDTH,))
    draw(generators, values)
    np.testing.assert_allclose(np.cov(np.c_[values[1:], values[:-1]].T), np.eye(2 * WIDTH), atol=0.02)
    assert stats.kstest(values.ravel(), "norm").statistic < 0.015


@numba.njit
def slide(slots, x, y, hop, result):
    for frame in range(len(x)):
        slot = slots[frame // hop % window.SLOTS]
        if frame % hop == 0:
            window.clear(slot)
        window.observe(slot, splat(x[frame]), load(y, frame * WIDTH))
    var_x, var_y, covariance = window.moments(slots, min(len(x), hop * window.SLOTS))
    store(result, 0, window.correlation(var_x, var_y, covariance))


@pytest.mark.parametrize("frames", [60, 160, 2000])
def test_the_window_gives_the_correlation_of_the_latest_samples(frames):
    random = np.random.default_rng(frames)
    x = random.normal(1, 1, frames)
    y = (np.outer(x, np.linspace(-2, 2, WIDTH)) + random.normal(size=(frames, WIDTH))).astype(np.float32)
    x[:-160] *= 1e6  # long gone, so it must leave no trace
    result = np.zeros(WIDTH, np.float32)
    slide(aligned(window.SLOTS, window.SUMS), x, y, 20, result)
    np.testing.assert_allclose(result, np.corrcoef(x[-160:], y[-160:].T)[0, 1:], atol=1e-4)
