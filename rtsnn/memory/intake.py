"""How a classifier's arguments become a model's examples, whether they are arrays or recordings."""

from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from rtsnn.errors import InputError
from rtsnn.memory.choice import encoder_for
from rtsnn.memory.encoder import Encoder
from rtsnn.memory.examples import MAX_CLASSES, Examples, as_classes, as_example, as_examples, check_same_kind, is_binary
from rtsnn.memory.hearing.encoder import RecordingEncoder
from rtsnn.memory.model import Model, Settings
from rtsnn.memory.patent import PatentNetwork
from rtsnn.memory.recordings import Kind, Recordings, as_recording, as_recordings
from rtsnn.memory.standard import StandardNetwork
from rtsnn.memory.waves.encoder import WaveEncoder
from rtsnn.memory.waves.network import WaveNetwork
from rtsnn.results import Label

Batch = Examples | Recordings


def as_batch(given: Any, model: Model | None, sample_rate: float | None, *, one: bool = False) -> Batch:
    """Check examples, or `one`. They are recordings if they have a rate or the model has."""
    encoder = model.network.encoder if model else None
    if isinstance(given, Recordings):
        sample_rate = given.sample_rate
    elif sample_rate is None and isinstance(encoder, RecordingEncoder):
        sample_rate = encoder.bands.sample_rate
    if sample_rate is None:
        return as_example(given) if one else as_examples(given, encoder.shape if encoder else None)
    return as_recording(given, sample_rate) if one else as_recordings(given, sample_rate)


def as_spikes(cue: Any, encoder: Encoder) -> np.ndarray | None:
    """A cue as one bool a memory neuron, if that is what it is."""
    pattern = (encoder.neurons,)
    if is_binary(cue) and np.shape(cue) in (pattern, (1, *pattern)) and encoder.shape != pattern:
        return np.ravel(cue)
    return None


def arranged(batch: Batch, model: Model) -> Any:
    """What the model's encoder takes: an array of examples, or a list of clips."""
    encoder = model.network.encoder
    if isinstance(batch, Examples):
        return batch.arranged(encoder.shape, model.columns)
    if not isinstance(encoder, RecordingEncoder):
        raise InputError(f"the model takes examples of shape {encoder.shape}, not recordings; fit a new model")
    return batch.arranged(encoder.bands.sample_rate, encoder.bands.channels)


def blank_model(settings: Settings, batch: Batch, targets: np.ndarray, kind: Kind | None) -> Model:
    """A model that has learnt nothing, with an encoder for examples like these."""
    if isinstance(batch, Examples):
        preset = PatentNetwork if settings.preset == "patent" else StandardNetwork
        return Model(settings, [], batch.columns, preset.for_shape(batch.shape[1:]))
    if settings.preset == "patent":
        raise InputError("the patent preset takes images only; use the standard preset for recordings")
    encoder = encoder_for(batch, targets, kind)
    network = WaveNetwork if isinstance(encoder, WaveEncoder) else StandardNetwork
    return Model(settings, [], batch.columns, network.blank(encoder))


def check_kind(kind: Kind | None, model: Model) -> None:
    if kind not in (None, *get_args(Kind)):
        raise InputError(f"unknown kind {kind!r}; choose events or states, or leave it to the recordings")
    if kind not in (None, getattr(model.network.encoder, "kind", None)):
        raise InputError(f"this is no model of {kind}; to change its kind, fit it again on recordings")


def joined_labels(model: Model, present: np.ndarray, classes: ArrayLike | None) -> tuple[list[Label], list[Label]]:
    """The labels of the model's outputs after a lesson, and the `classes` that will still have none."""
    declared = as_classes(classes)
    check_same_kind(present, np.array(model.labels))
    check_same_kind(present, np.array(declared))
    taught = dict.fromkeys([*model.labels, *present.tolist()])
    every = np.array([*dict.fromkeys([*taught, *model.untaught, *declared])]).tolist()  # bools among ints become ints
    if len(every) > MAX_CLASSES:
        raise InputError(f"{len(every)} classes are more than the limit of {MAX_CLASSES}; check the labels")
    return every[: len(taught)], every[len(taught) :]


def lesson_traces(batch: Batch, targets: np.ndarray, model: Model) -> tuple[np.ndarray, np.ndarray]:
    """The traces to learn and their targets. A long recording gives several."""
    encoder, examples = model.network.encoder, arranged(batch, model)
    if not isinstance(encoder, RecordingEncoder):
        return encoder.trace(examples), targets
    traces = [encoder.traces_in(clip) for clip in examples]
    return np.concatenate(traces), np.repeat(targets, [len(some) for some in traces])
