import numpy as np
import pytest

from rtsnn import Classifier
from rtsnn.memory import lif, patent
from tests.examples import digits

IMAGES, LABELS = digits()


def layer_with(*links):
    return lif.LifEncoder((28, 28), np.array(links, np.uint16))


def run(layer, inputs, voltages=None):
    input_ms = np.full(lif.NEURONS, lif.SILENT, np.int16)
    input_ms[list(inputs)] = list(inputs.values())
    return layer.simulate(input_ms, voltages)


@pytest.fixture(scope="module")
def model():
    return Classifier("patent").fit(IMAGES[:1000], LABELS[:1000])


def test_it_learns(model):
    assert model.score(IMAGES[1000:], LABELS[1000:]) > 0.85
    assert model.recall(IMAGES[0]).label == LABELS[0]


def test_a_stronger_feature_spikes_earlier():
    image = np.zeros((1, 28, 28), np.uint8)
    image[0, 5:7], image[0, 17:19] = 255, 150
    level_bars = lif.input_times(image).reshape(4, 12, 12)[0, :, 6]
    assert level_bars[2] == 0 < level_bars[8]
    assert level_bars[5] == lif.SILENT


@pytest.mark.parametrize(("inputs", "fires"), [({9: 0}, False), ({0: 9, 1: 9, 2: 10}, False), ({0: 9, 9: 0}, True)])
def test_a_passive_neuron_needs_both_its_input_and_a_link(inputs, fires):
    layer = layer_with((0, 9), (1, 9), (2, 9))
    assert np.flatnonzero(layer.passive).tolist() == [9]
    assert (9 in run(layer, inputs).neurons) == fires


def test_the_membrane_follows_the_analytic_curve():
    voltages = np.empty((lif.DURATION_MS, lif.NEURONS), np.float32)
    run(layer_with((0, 9)), {9: 0}, voltages)
    time_ms = np.arange(lif.DURATION_MS) + 1
    expected = lif.REST_MV + 18 * 80 / 70 * (np.exp(-time_ms / 80) - np.exp(-time_ms / 10))
    assert np.allclose(voltages[:, 9], expected, atol=0.1)


def test_a_ring_oscillates_and_dies_out():
    inputs = {0: 8, 1: 0, 2: 0, 3: 0}
    times_ms, neurons = run(layer_with((0, 1), (1, 2), (2, 3), (3, 1)), inputs)
    assert neurons[:13].tolist() == [0] + [1, 2, 3] * 4
    assert 40 < times_ms[-1] < 150
    assert run(layer_with((0, 1), (1, 2), (2, 3)), inputs).neurons.tolist() == [0, 1, 2, 3]


def test_links_grow_from_earlier_to_later_neighbours():
    blank = lif.LifEncoder((28, 28))
    source, target = blank.grown(IMAGES[:1], LABELS[:1], None).links.T.astype(int)
    input_ms = lif.input_times(IMAGES[:1])[0]
    assert set(input_ms[target] - input_ms[source]) == {1, 2}
    assert set(abs(target - source)) <= {1, 11, 12, 13}


def test_grown_rings_ring_and_nothing_fires_without_input(model):
    layer = model._fitted.network.encoder
    trains = layer.spikes(IMAGES[:50])
    assert max(np.bincount(train.neurons).max() for train in trains) > 5
    for train, input_ms in zip(trains, lif.input_times(IMAGES[:50]), strict=True):
        assert (input_ms[train.neurons] != lif.SILENT).all()
        assert train.times_ms[-1] < 150


def taught(row, target, k=1.0):
    """The weights of a neuron that fired, after one presentation."""
    weights = np.array([row, [5, 5, 5]], np.float32)
    spike = np.zeros(1, np.int16), np.zeros(1, np.uint16)
    patent.teach(*spike, target, k, weights, np.empty(3, np.float32), np.empty(2, bool))
    assert weights[1].tolist() == [5, 5, 5]
    return weights[0].tolist()


def test_silence_creates_or_strengthens_the_targets_synapse():
    assert taught([0, 20, 20], 0) == [patent.NEWBORN, 20, 20]
    assert taught([30, 20, 20], 0) == pytest.approx([30 + np.log(31), 20, 20])


@pytest.mark.parametrize("k", [0.0, 0.4, 1.0])
def test_a_wrong_output_is_weakened_by_k(k):
    assert taught([30, 2000, 20], 0, k) == pytest.approx([30 + np.log(31), 2000 - k * np.log(2001), 20])


def test_a_right_output_changes_nothing():
    assert taught([2000, 1500, 20], 0) == [2000, 1500, 20]
