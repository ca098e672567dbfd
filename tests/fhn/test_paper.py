import numpy as np
import pytest

from benchmarks.quality import paper
from rtsnn import Denoiser, InputError, denoise
from rtsnn.fhn.graph import link_weights
from rtsnn.fhn.nodes import noise_seeds


def reference(x, settings, hop):
    """The network in plain NumPy, for x of shape (frames, channels): outputs, and the last correlations and gates."""
    s, count = settings, settings.nodes
    weights = s.coupling * link_weights(count, s.rewiring, s.seed)
    bits = noise_seeds(s.seed, (x.shape[1], -(-count // 8) * 8))[:, :count].copy()
    hears = np.isin(np.arange(count), s.stimulated or range(count))
    h, g = 1 / s.sample_rate / s.eps_v, 1 / s.sample_rate / s.eps_w
    v, w = np.zeros((2, x.shape[1], count))
    gate, outputs, fused = np.ones_like(v) / count, [], []
    for frame, sample in enumerate(x, 1):
        bits ^= bits << 13
        bits ^= bits >> 17
        bits ^= bits << 5
        noise = (sum(bits >> shift & 255 for shift in (0, 8, 16, 24)) - 510.0) / 147.8
        drive = hears * sample[:, None] + s.bias + np.multiply(s.noise, noise) + v @ weights
        keep = 1 / (1 + g * s.gamma)
        damping = s.b * (v**2 + max(-s.a, 0)) + weights.sum(axis=1) + keep * g * s.beta
        v = (v + h * (s.b * max(s.a, 0) * v - keep * w + drive)) / (1 + h * damping)
        w = keep * (w + g * s.beta * v)
        outputs.append(v if s.read == "v" else w)
        fused.append((gate * outputs[-1]).sum(axis=1))
        if frame % hop == 0:
            recent, heard = np.array(outputs[-8 * hop :]), x[:frame][-8 * hop :]
            correlation = np.array([np.corrcoef(heard[:, c], recent[:, c].T)[0, 1:] for c in range(x.shape[1])])
            best = correlation.max(axis=1, keepdims=True)
            opened = correlation >= s.gate_ratio * best
            gate = np.where(best * len(heard) ** 0.5 < 4, gate, opened / np.maximum(opened.sum(1, keepdims=True), 1))
    return np.array(fused), outputs[-1], correlation, gate


@pytest.mark.parametrize("channels", [1, 10])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"nodes": 1},
        {"nodes": 13, "stimulated": range(9), "noise": [0.3] * 9 + [5] * 4, "seed": 3},
        {"nodes": 33, "a": 0.1, "read": "v", "coupling": 0.3, "rewiring": 0.8, "bias": 0.1, "gate_ratio": 0.2},
    ],
)
def test_the_kernel_follows_the_equations(settings, channels):
    random = np.random.default_rng(0)
    x = np.sin(np.outer(np.arange(1500) / 80, 1 + random.random(channels))) + random.normal(0, 0.2, (1500, channels))
    denoiser = Denoiser(1000, "paper", channels, window_s=0.8, **settings)
    fused, *nodes = reference(x, denoiser.settings, hop=100)
    np.testing.assert_allclose(denoiser.process(x), fused, atol=1e-3)
    np.testing.assert_allclose(denoiser.nodes(), nodes, atol=1e-3)


@pytest.mark.parametrize("name", paper.PUBLISHED)
def test_thirteen_nodes_reach_the_published_correlations(name):
    clean = paper.signals()[name]
    assert paper.correlation(clean, paper.run(clean, nodes=13)) >= paper.PUBLISHED[name]


def test_the_resonance_peak_is_at_middling_noise_and_rises_with_size():
    curves = np.array([paper.resonance(nodes) for nodes in paper.SIZES])
    peaks = curves.max(axis=1)
    assert (peaks > np.maximum(curves[:, 0], curves[:, -1]) + 0.1).all()
    assert (np.diff(peaks) > 0).all()


def test_bistable_nodes_amplify():
    sine = paper.signals()["sine"]
    assert paper.run(sine, nodes=13, noise=2, **paper.BISTABLE) @ sine > 2 * sine @ sine


def test_one_stimulated_node_brings_the_rest_into_step_only_at_middling_noise():
    quiet, middling, loud = map(paper.spikes, paper.RASTER_NOISES)
    assert quiet[:, 1:].sum() < middling[:, 1:].sum() / 2
    assert paper.synchrony(middling) > 0.7 > 0.3 > paper.synchrony(loud)


def test_the_gate_shuts_faulty_nodes_and_rescues_the_output():
    sine = paper.signals()["sine"]
    denoiser = Denoiser(paper.RATE, "paper", **paper.FAULTY)
    assert paper.correlation(sine, denoiser.process(paper.noisy(sine))) > 0.985
    assert paper.correlation(sine, paper.run(sine, gate_ratio=0, **paper.FAULTY)) < 0.92
    assert (denoiser.nodes().gate[0] > 0).tolist() == [True] * 9 + [False] * 4


@pytest.mark.parametrize("seed", range(40))
def test_any_constants_and_input_stay_finite(seed):
    random = np.random.default_rng(seed)
    settings = {name: random.choice([0, 1e-3, 1, 1e4]) for name in ("coupling", "noise", "beta", "gamma")}
    settings |= {name: random.choice([1e-3, 1, 1e4]) for name in ("b", "eps_v", "eps_w")}
    settings |= {name: random.choice([-1e4, -1, 0, 1, 1e4]) for name in ("a", "bias")}
    denoiser = Denoiser(10 ** random.uniform(-3, 9), "paper", 9, window_s=1, **settings)
    assert np.isfinite(denoiser.process(random.normal(size=(2000, 9)) * 10 ** random.uniform(-5, 30, 9))).all()
    denoiser.restore(denoiser.checkpoint())


@pytest.mark.parametrize("settings", [{"noise": [1, 2]}, {"stimulated": [20]}, {"nodes": 10_000}, {"a": np.nan}])
def test_bad_constants_are_refused_by_name(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        denoise(np.zeros(3), 1000, "paper", **settings)
