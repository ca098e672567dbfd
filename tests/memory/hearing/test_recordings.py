"""`Classifier` on recordings."""

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score

from rtsnn import Classifier, InputError
from rtsnn.memory.hearing.bands import Bands
from tests import recordings as made
from tests.examples import blobs
from tests.recordings import CALLS, RATE, amid, call, call_model, clips, machine_model


@pytest.mark.parametrize(
    ("make", "labels", "rate", "kind"),
    [
        (call, CALLS, 48_000, "events"),
        (made.knock, made.SURFACES, 16_000, "events"),
        (made.knocks, made.PATTERNS, 8000, "events"),
        (made.gesture, made.GESTURES, 100, "events"),
        (made.machine, made.FAULTS, 2000, "states"),
        (made.gait, made.GAITS, 50, "states"),
    ],
)
def test_five_examples_are_enough_with_no_settings(make, labels, rate, kind):
    model = Classifier(sample_rate=rate).fit(*clips(make, labels, rate=rate))
    assert (model.kind_, model.sample_rate_) == (kind, rate)
    assert model.score(*clips(make, labels, each=10, seed=1, rate=rate)) >= 0.95


def test_bands_crowd_where_the_recordings_have_their_power():
    def below_500_hz(surface):
        knocks = [clip[:, None] for clip in clips(made.knock, [surface])[0]]
        return np.sum(Bands.for_clips(knocks, RATE, events=True).corners < 500)

    assert below_500_hz("door") > below_500_hz("glass") + 2


@pytest.mark.parametrize("rate", [8000, 11_025, 48_000])
def test_bands_measure_a_tone_and_an_offset_alike_at_any_rate(rate):
    bands = Bands(8000.0, 1, 256, np.linspace(0, 4000, 11))
    analyser = bands.analyser(rate)
    slices = np.empty((analyser.count(rate), analyser.width))
    analyser.measure(5 + 2 * np.sin(2 * np.pi * 1000 * np.arange(rate)[:, None] / rate), slices)
    # A sine's half of the spectrum holds its amplitude squared over 4, times the Hann window's width of 1.5 bins.
    np.testing.assert_allclose(slices[:, :9].mean(axis=0), [0, 0.75, 0.75, 0, 0, 0, 0, 0, 0], atol=0.01)
    np.testing.assert_allclose(bands.means(slices), 5, atol=1e-3)


def test_gain_type_silence_and_rate_do_not_change_the_answer():
    (clip,), _ = clips(call, ["down"], each=1, seed=2)
    (fast,), _ = clips(call, ["down"], each=1, seed=2, rate=44_100)
    holed = np.where(np.arange(len(clip)) % 500 == 0, np.nan, clip)
    forms = [clip * 1e-20, clip * 1e20 + 1e21, (clip * 2**15).astype(np.int16), clip.tolist(), amid([clip])[0], holed]
    matches = [*call_model().classify_many(forms), call_model().classify(fast, sample_rate=44_100)]
    assert {(match.label, match.known) for match in matches} == {("down", True)}
    assert not call_model().classify(fast).known


@pytest.mark.parametrize("model", [call_model, machine_model])
def test_odd_clips_are_unknown(model):
    noise = np.random.default_rng(0).normal(size=2_000_000)
    for match in model().classify_many([np.zeros(4000), np.ones(1), noise[:7], noise[:4000], noise, np.full(99, 1e99)]):
        assert not match.known
        assert 0 <= match.confidence < 0.5


@pytest.mark.parametrize("clip", [np.zeros(1), np.zeros(9000), np.arange(3.0), np.ones((40, 32))])
@pytest.mark.parametrize("kind", [None, "events", "states"])
def test_odd_clips_can_be_learnt_and_saved(clip, kind, tmp_path):
    Classifier(sample_rate=RATE, kind=kind).fit([clip, clip], ["a", "b"]).save(tmp_path / "model")
    assert np.isfinite(Classifier.load(tmp_path / "model").predict_proba([clip])).all()


@pytest.mark.parametrize(
    ("examples", "options", "complaint"),
    [
        ([], {}, "no recordings"),
        ([np.ones(99), []], {}, "recording 1 is empty"),
        (np.ones(99), {}, "use classify"),
        ([np.full(99, np.nan)], {}, "only missing"),
        ([np.ones((99, 2))], {}, "mix them down"),
        ([np.ones((1, 999))], {}, "transpose"),
        (["yes.wav"], {}, "read a file"),
        ([np.ones(99)], {"sample_rate": 0}, "sample_rate must"),
        ([np.ones(99)], {"sample_rate": 8}, "too far"),
    ],
)
def test_bad_recordings_are_refused_with_a_remedy(examples, options, complaint):
    with pytest.raises(InputError, match=complaint):
        call_model().predict(examples, **options)


def test_settings_that_do_not_fit_are_refused():
    for model, complaint in (
        (Classifier("patent", sample_rate=RATE), "images only"),
        (Classifier(sample_rate=RATE, kind="words"), "unknown kind"),
        (Classifier().fit(*blobs()).set_params(sample_rate=RATE), "not recordings"),
        (Classifier(sample_rate=RATE).fit(*clips(call, ["up"])).set_params(kind="states"), "fit it again"),
    ):
        with pytest.raises(InputError, match=complaint):
            model.partial_fit(*clips(call, ["up"]))


def test_classes_can_be_taught_one_at_a_time_and_at_other_rates():
    model = Classifier(sample_rate=RATE)
    for label, rate in zip(CALLS, (RATE, 16_000, 44_100, RATE), strict=True):
        model.partial_fit(*clips(call, [label], rate=rate), sample_rate=rate)
    assert model.score(*clips(call, CALLS, seed=1)) == 1


def test_one_recording_may_hold_several_examples():
    takes = [amid(clips(call, [label])[0])[0] for label in ("up", "down")]
    model = Classifier(sample_rate=RATE).fit(takes, ["up", "down"])
    assert [len(pool.codes) for pool in model._fitted.network.pools] == [5, 5]
    assert all(match.known for match in model.classify_many(clips(call, ["up", "down"], seed=1)[0]))


def test_part_of_a_clip_recalls_its_class(tmp_path):
    clip = clips(call, ["up"])[0][0]
    memory = call_model().recall(clip[: len(clip) * 3 // 4])
    assert memory.label == call_model().recall(memory.spikes).label == "up"
    memory.draw(tmp_path / "memory.png")


def test_scikit_learn_can_cross_validate_clips_of_unequal_length():
    assert cross_val_score(Classifier(sample_rate=RATE), *clips(call, ["up", "down"], each=4), cv=2).min() == 1
